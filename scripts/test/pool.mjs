// A vitest pool that gives each test file processes and a network of its own. Tests list every
// process, force PIDs and kill by name or port, so files that run side by side must not meet.
import { spawn, spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { buildFixtures, unshareArguments } from './sandbox.mjs';

const NAME = 'namespaces';

/** The command line to run a worker under. */
function confinement({ refusals = [], inside = [] }) {
  const [init, loopback] = ['init', 'loopback'].map((name) => join(buildFixtures(), name));
  // A container may allow a PID namespace and yet refuse to bring up an interface.
  const hasNetwork = spawnSync('unshare', ['--net', loopback, 'true']).status === 0;
  return [
    ...(hasNetwork ? ['unshare', '--net', loopback] : []),
    ...['unshare', ...unshareArguments(), init, ...refusals],
    ...inside,
    // This one only waits. The tests of the guards need a parent that is not PID 1.
    init,
  ];
}

function createWorker(under, { distPath, env, execArgv }) {
  const [program, ...args] = [...under, process.execPath, ...execArgv];
  let child;
  let ended;
  let file;
  return {
    name: NAME,
    cacheFs: true,
    on: (event, listener) => child.on(event, listener),
    off: (event, listener) => child.off(event, listener),
    send(message) {
      file ??= message.context?.files?.[0].filepath;
      child.send(message);
    },
    deserialize: (message) => message,
    async start() {
      child = spawn(program, [...args, join(distPath, 'workers/forks.js')], {
        env,
        stdio: ['pipe', 'pipe', 'pipe', 'ipc'],
        serialization: 'advanced',
      });
      child.stdout.on('data', (text) => process.stdout.write(text));
      child.stderr.on('data', (text) => process.stderr.write(text));
      ended = new Promise((resolve) => child.once('exit', resolve));
      // vitest reports a crash without saying which of the running files it was.
      ended.then(
        (status) => child.killed || console.error(`${file} crashed, with status ${status}`),
      );
    },
    async stop() {
      // unshare ignores SIGTERM. Its death ends the namespace, and whatever the file left there.
      child.kill('SIGKILL');
      await ended;
    },
  };
}

/**
 * For a vitest that `runSandboxed` has put in a namespace. A kernel's `refusals` are options of
 * test/fixtures/init.c, and `inside` is a command line to run under within the file's namespace.
 */
export function namespacePool(kernel) {
  let under;
  return {
    name: NAME,
    createPoolWorker(options) {
      under ??= confinement(kernel);
      return createWorker(under, options);
    },
  };
}
