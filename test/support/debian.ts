// Tests that need a program from Debian.
import { ensureApt } from '../../scripts/toolchain.mjs';
import { isLinux, testIf } from './needs.js';

/** Installs `packages` if it may, and gives a `test` that runs only if they are there and `isMet`. */
export async function testWithDebian(packages, { isMet = true, need = 'Linux' } = {}) {
  let lacks = isLinux && isMet ? undefined : need;
  if (!lacks) await ensureApt(packages).catch((error) => (lacks = `${packages}: ${error.message}`));
  return testIf(!lacks, lacks, { required: true });
}
