// A test that needs more than the machine gives is skipped with the reason, except in CI on Linux.
import { readFileSync } from 'node:fs';
import { test } from 'vitest';
import { isLinux, isWindows } from './platform.mjs';

export { isLinux, isWindows };
/** Set by `npm run test:windows`. */
export const isWine = process.env.PROCTABLE_TEST_WINE === '1';
export const hasPidfds = isLinux && !process.env.PROCTABLE_NO_PIDFD;

const inNamespace = Boolean(process.env.PROCTABLE_IN_NAMESPACE);
// Root in a user namespace of one user cannot become another.
const isRealRoot =
  isLinux && process.getuid() === 0 && !/\s1\s*$/.test(readFileSync('/proc/self/uid_map', 'utf8'));

/** A `test` that runs only if `isMet`. On Linux in CI, a `required` need that is not met fails. */
export function testIf(isMet, need, { required = false } = {}) {
  return (name, body, timeout) =>
    test(
      name,
      (context) => {
        if (!isMet && required && isLinux && process.env.CI) throw new Error(`CI needs ${need}`);
        context.skip(!isMet, `needs ${need}`);
        return body(context);
      },
      timeout,
    );
}

export const posixTest = testIf(!isWindows, 'POSIX');
export const linuxTest = testIf(isLinux, 'Linux');
export const pidfdTest = testIf(hasPidfds, 'pidfds');
export const namespaceTest = testIf(inNamespace, 'a Linux PID namespace', { required: true });
export const rootTest = testIf(inNamespace && isRealRoot, 'root on Linux', { required: true });
