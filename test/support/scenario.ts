import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { atMost } from './time.mjs';

const checkout = fileURLToPath(new URL('../..', import.meta.url));

/** Linux only: the compiled test/fixtures/init.c, whose options take things away from a command. */
export const INIT = join(process.env.PROCTABLE_FIXTURES, 'init');
export const NOBODY = 65534;
export const NEW_NAMESPACE = ['unshare', '-pf', '--mount-proc', '--kill-child', INIT];

/**
 * Runs `body` in a new Node process, on the built package, and returns its result through JSON.
 * The body is sent as text, so it sees only its argument: the API, the exports of fixtures.mjs,
 * kernel.mjs, marks.mjs, orphans.mjs and pids.mjs, `require`, `failureOf`, and `input`.
 *
 * `under` is a command line to run Node under, such as NEW_NAMESPACE. `from` is a copy of the
 * package to use in place of the checkout.
 */
export async function scenario(
  body,
  { under = [], from = checkout, input = null, env = {}, timeout = atMost(12_000) } = {},
) {
  const [program, ...args] = [
    ...under,
    process.execPath,
    join(from, 'test/support/scenario-runner.mjs'),
    String(body),
    JSON.stringify(input),
  ];
  const child = spawn(program, args, {
    // Not a pipe for stderr: a fixture that outlives the scenario would hold it open.
    stdio: ['ignore', 'pipe', 'inherit'],
    env: { ...process.env, ...env },
    timeout,
    killSignal: 'SIGKILL',
  });
  const [stdout, [code, signal]] = await Promise.all([text(child.stdout), once(child, 'exit')]);
  if (code !== 0) throw new Error(`The scenario ended with ${signal ?? code}`);
  return stdout === '' ? undefined : JSON.parse(stdout);
}

/** A new namespace whose /proc has the given `hidepid`. The body must then drop root. */
export function withHidepid(level) {
  const remount = `mount -o remount,hidepid=${level} /proc && exec "$@"`;
  return [...NEW_NAMESPACE, 'sh', '-c', remount, 'sh'];
}
