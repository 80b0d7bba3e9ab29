import { checkAbortSignal, checkOptions } from '../core/checks.js';
import { abortError, ProcessTableError, withCode } from '../core/errors.js';
import { isTree, type TreeTarget } from '../core/target.js';
import type { WaitOptions } from '../identity/wait.js';
import type { ObservedTree } from '../members/observe.js';
import { currentSystem } from '../system/current.js';
import { type Reads, readInBackground } from '../system/reads.js';
import { Alarm, pollDelay } from '../system/steps.js';
import { type Endpoint, type Listener, searchListeners } from './holders.js';
import { type ListenersOptions, listenersAmong } from './listeners.js';
import { byProtocol, checkHasPort, ENDPOINT_CHECKS } from './port.js';
import { checkRoot, type Members, observeRoot, type Root } from './root.js';

/** Options of `waitForListener`, which needs `root` or `port`. */
export interface ListenerWaitOptions extends ListenersOptions, WaitOptions {}

type OwnedTree = TreeTarget & { wait(options: WaitOptions): Promise<void> };

function isOwned(root: unknown): root is OwnedTree {
  return isTree(root) && 'wait' in root;
}

/**
 * Observes a `ProcessTree` through its own methods. It knows its daemons, and knows that it is not
 * empty while its command has yet to start.
 */
function borrowTree(tree: OwnedTree, alarm: Alarm): ObservedTree {
  const done = new AbortController();
  let end: PromiseSettledResult<void> | undefined;
  void Promise.allSettled([tree.wait({ signal: done.signal })]).then(([result]) => {
    end = result;
    alarm.ring();
  });
  return {
    read: () => ({ rows: tree.members(), complete: true }),
    isEmpty() {
      if (end?.status === 'rejected') throw end.reason;
      return end !== undefined;
    },
    close: () => done.abort(),
  };
}

function* firstListener(
  endpoint: Endpoint,
  members: Members | undefined,
): Reads<Listener | undefined> {
  // Without a port, try only the first protocol: the UDP socket of any DNS lookup would pass for a
  // server.
  const places = byProtocol(endpoint);
  for (const where of endpoint.port === undefined ? places.slice(0, 1) : places) {
    const [first] = members
      ? yield* listenersAmong(members, where)
      : (yield* searchListeners(where)).found;
    if (first && (first.holders || !members)) return first;
    if (first && endpoint.port !== undefined) {
      const message = `EACCES: port ${endpoint.port} is in use, but the system will not show whether by this tree`;
      throw new ProcessTableError(message, { code: 'EACCES' });
    }
  }
  return undefined;
}

/**
 * Resolves once a socket listens, on `port` or in the tree of `root`. It rejects with `ESRCH` as
 * soon as that tree is empty.
 */
export async function waitForListener(options: ListenerWaitOptions): Promise<Listener> {
  const system = currentSystem();
  const request = checkOptions<Endpoint & { root: Root; signal: AbortSignal }>(options, {
    ...ENDPOINT_CHECKS,
    root: checkRoot,
    signal: checkAbortSignal,
  });
  const { root, port, signal } = request;
  checkHasPort(request, 'address');
  if (!root && port === undefined) {
    throw withCode(new TypeError('waitForListener needs a "root" or a "port"'), 'ERR_MISSING_ARGS');
  }
  if (signal?.aborted) throw abortError(signal);

  const alarm = new Alarm();
  const given = options.root;
  const server = root && (isOwned(given) ? borrowTree(given, alarm) : observeRoot(system, root));
  signal?.addEventListener('abort', alarm.ring);
  try {
    // No system sends an event when a socket starts to listen.
    for (const startedAt = system.now(); ; ) {
      const listener = await readInBackground(system, firstListener(request, server?.read()));
      if (listener) return listener;
      const isOver = signal?.aborted || server?.isEmpty();
      if (!isOver) await alarm.wait(system, pollDelay(system.now() - startedAt));
      if (signal?.aborted) throw abortError(signal);
      if (server?.isEmpty()) {
        const message = `ESRCH: every process of the tree has exited, and none listens${port ? ` on port ${port}` : ''}`;
        throw new ProcessTableError(message, { code: 'ESRCH' });
      }
    }
  } finally {
    signal?.removeEventListener('abort', alarm.ring);
    server?.close();
  }
}
