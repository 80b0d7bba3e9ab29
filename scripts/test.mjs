// Runs the suite, and on Linux runs it again with pidfds refused. Arguments go to vitest.
import { constants } from 'node:os';
import { fileURLToPath } from 'node:url';
import { runSandboxed } from './sandbox.mjs';

const cli = fileURLToPath(new URL('../node_modules/vitest/vitest.mjs', import.meta.url));
const vitest = [process.execPath, cli, 'run', ...process.argv.slice(2)];

process.exitCode = runSandboxed(vitest);
if (process.exitCode === 0 && process.platform === 'linux') {
  console.log('Again, with pidfds refused by seccomp:');
  const filtered = process.argv.length > 2 ? ['--passWithNoTests'] : [];
  process.exitCode = runSandboxed([...vitest, ...filtered], { noPidfd: constants.errno.EPERM });
}
