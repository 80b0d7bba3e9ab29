// A drop-in for kill-port 2: SIGKILL for whoever listens on a port, and for nobody else.
import { findAsync, type ProcessRow, sendSignal, waitForExit } from '../index.js';
import { expectRestart } from '../shared/restarts.js';
import { parsePid as parseInteger } from './pids.js';
import { holdersOf, isPort, socketsOn, unseenHolder } from './sockets.js';

const CONFIRM_MS = 5000;

// The original's error has no code, so its callers tell a free port by these very words.
const PORT_IS_FREE = 'No process running on port';

/**
 * The oldest goes first, so that a server is dead before it could replace a worker. The caller
 * itself goes last.
 */
function inOrder(holders: ProcessRow[]): ProcessRow[] {
  const isCaller = (row: ProcessRow): number => Number(row.pid === process.pid);
  return holders.sort(
    (a, b) => isCaller(a) - isCaller(b) || a.startTime - b.startTime || a.pid - b.pid,
  );
}

/** The original is slow enough for the port to be free when it resolves. Here that takes a wait. */
async function killAll(holders: ProcessRow[]): Promise<void> {
  const failures: unknown[] = [];
  for (const row of inOrder(holders)) {
    try {
      sendSignal(row, 'SIGKILL');
    } catch (error) {
      failures.push(error); // one that is denied does not shield the rest
    }
  }
  if (failures.length > 0) throw failures[0];
  const signal = AbortSignal.timeout(CONFIRM_MS);
  await waitForExit(holders, { signal }).catch((cause: unknown) => {
    if (!signal.aborted) throw cause;
    const message = `A holder of the port still lives ${CONFIRM_MS} ms after SIGKILL`;
    throw Object.assign(new Error(message, { cause }), { code: 'ETIMEDOUT' });
  });
}

function inUse(port: number, byWhom: string): Error {
  return Object.assign(new Error(`Port ${port} is ${byWhom}`), { code: 'EADDRINUSE' });
}

/** Kills the processes that listen on `port`, and resolves once they have exited. */
async function killPort(
  port: number | string,
  method: 'tcp' | 'udp' = 'tcp',
): Promise<killPort.Result> {
  const number = parseInteger(port);
  if (!number) throw new Error(`The port must be a number other than 0. Received ${String(port)}`);
  const isWindows = process.platform === 'win32';
  const protocol = (isWindows ? method.toLowerCase() : method) === 'udp' ? 'udp' : 'tcp';

  const all = await socketsOn(number);
  if (
    all.length === 0 &&
    isPort(number) &&
    !(await findAsync({ port: number, protocol })).complete
  ) {
    throw inUse(number, 'taken by a socket that does not listen');
  }
  if (all.length === 0 && !isWindows) throw new Error(PORT_IS_FREE);
  const sockets = all.filter((socket) => socket.protocol === protocol);
  if (sockets.length === 0) {
    return {
      stdout: '',
      stderr: `Nothing listens on ${protocol} port ${number}\n`,
      cmd: '',
      code: 1,
    };
  }
  const holders = holdersOf(sockets);
  const afterRestart = expectRestart(holders);
  await killAll(holders);
  const [heir] = await afterRestart(async () => {
    const left = (await socketsOn(number)).filter((it) => it.protocol === protocol);
    // A hidden process may have shared a socket with those we killed, as nginx's master does with
    // its workers.
    if (left.some((it) => it.holders === null)) throw unseenHolder(number);
    return holdersOf(left);
  });
  if (heir)
    throw inUse(number, `in use again, by process ${heir.pid} (${JSON.stringify(heir.name)})`);
  return { stdout: '', stderr: '', cmd: '', code: 0 };
}

declare namespace killPort {
  /** In the shape of a shell command's result, which is what the original gives. */
  interface Result {
    stdout: string;
    stderr: string;
    /** Empty, as nothing is run. */
    cmd: string;
    /** 0 if the holders were killed, and 1 if there were none. */
    code: number;
  }
}

export = killPort;
