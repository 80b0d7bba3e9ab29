// Tests, benchmarks and stress runs kill processes. On Linux they run in a private PID namespace,
// under an init that reaps, so that a bug cannot reach the machine.
import { execFileSync, spawnSync } from 'node:child_process';
import { chmodSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const UNSHARE = ['-pf', '--mount-proc', '--kill-child'];

/** Those that every POSIX system builds. */
export const PORTABLE_FIXTURES = ['actor'];
const LINUX_PROGRAMS = ['crowd', 'init', 'loopback', 'neighbour', 'puppet', 'spawner'];
const LINUX_LIBRARIES = ['faults', 'like-a-mac'];

/** Compiles the C fixtures, once, into a folder that every user can read, and returns it. */
export function buildFixtures() {
  if (process.env.PROCTABLE_FIXTURES) return process.env.PROCTABLE_FIXTURES;
  const folder = mkdtempSync(join(tmpdir(), 'proctable-'));
  chmodSync(folder, 0o755);
  process.on('exit', () => rmSync(folder, { recursive: true, force: true }));
  const names =
    {
      linux: [...PORTABLE_FIXTURES, ...LINUX_PROGRAMS, ...LINUX_LIBRARIES],
      win32: [],
    }[process.platform] ?? PORTABLE_FIXTURES;
  for (const name of names) {
    const source = fileURLToPath(new URL(`../../test/fixtures/${name}.c`, import.meta.url));
    const flags = ['-O1', '-Wall', '-Wextra', '-pthread', source, '-o', join(folder, name)];
    if (LINUX_LIBRARIES.includes(name)) flags.push('-shared', '-fPIC', '-ldl');
    execFileSync(process.env.CC ?? 'cc', flags, { stdio: 'inherit' });
  }
  process.env.PROCTABLE_FIXTURES = folder;
  return folder;
}

/** The arguments with which `unshare` makes a PID namespace for this user, if it can. */
export function unshareArguments() {
  if (process.platform !== 'linux') return undefined;
  const works = (flags) => spawnSync('unshare', [...flags, 'true']).status === 0;
  return [UNSHARE, ['--map-root-user', ...UNSHARE]].find(works);
}

/**
 * Whether this is a Linux that gives us no namespace, where the tests that signal must be left out.
 * It says so, and in CI it throws. Other systems have no namespaces, and run every test.
 */
export function isUnconfined() {
  if (process.platform !== 'linux' || unshareArguments()) return false;
  const cause = `\`unshare ${UNSHARE.join(' ')}\` cannot make a PID namespace here`;
  if (process.env.CI) throw new Error(`CI must run every test, and ${cause}.`);
  console.error(
    `Warning: ${cause}, so the tests that could reach this machine are left out. ` +
      'To run them, be root, allow user namespaces, or use a container with --privileged.',
  );
  return true;
}

/**
 * Runs a command, in a namespace if one can be had, and returns its exit status. With `noPidfd`,
 * an errno value, the pidfd calls fail with it. With `noMark`, no process may set another's
 * RLIMIT_LOCKS.
 */
export function runSandboxed(command, { noPidfd, noMark, env } = {}) {
  const fixtures = buildFixtures();
  const unshare = unshareArguments();
  const init = [join(fixtures, 'init'), ...(noPidfd ? [`--no-pidfd=${noPidfd}`] : [])];
  if (noMark) init.push('--no-mark');
  const [program, ...args] = [
    ...(unshare ? ['unshare', ...unshare] : []),
    ...(process.platform === 'linux' ? init : []),
    ...command,
  ];
  const { status } = spawnSync(program, args, {
    stdio: 'inherit',
    env: {
      ...process.env,
      ...env,
      PROCTABLE_IN_NAMESPACE: unshare ? '1' : '',
      PROCTABLE_UNCONFINED: !unshare && isUnconfined() ? '1' : '',
      PROCTABLE_NO_PIDFD: noPidfd ? '1' : '',
      PROCTABLE_NO_MARK: noMark ? '1' : '',
    },
  });
  return status ?? 1;
}
