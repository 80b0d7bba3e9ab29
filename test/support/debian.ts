// Tests that need a program from Debian. They cannot install it: a test file has no network.
import { missingApt } from '../../scripts/toolchain.mjs';
import { isLinux, testIf } from './needs.js';

/** A `test` that runs only if `packages` are installed and `isMet`. List them in .ci/common too. */
export function testWithDebian(packages, { isMet = true, need = 'Linux' } = {}) {
  if (!isLinux || !isMet) return testIf(false, need, { required: true });
  const missing = missingApt(packages);
  return testIf(missing.length === 0, `Debian's ${missing.join(' and ')}`, { required: true });
}
