// node scripts/test/suite.mjs [--once] [FILTER...]
// Runs the suite on what is already built. On Linux it runs again with pidfds refused, unless
// `--once` is given. The other arguments go to vitest.
import { constants } from 'node:os';
import { fileURLToPath } from 'node:url';
import { runSandboxed } from './sandbox.mjs';

const cli = fileURLToPath(new URL('../../node_modules/vitest/vitest.mjs', import.meta.url));
const args = process.argv.slice(2).filter((word) => word !== '--once');
const vitest = [process.execPath, cli, 'run', ...args];

process.exitCode = runSandboxed(vitest);
if (process.exitCode === 0 && process.platform === 'linux' && !process.argv.includes('--once')) {
  console.log('Again, as on an old kernel, with no pidfds and with whole passes:');
  const filtered = args.length > 0 ? ['--passWithNoTests'] : [];
  process.exitCode = runSandboxed([...vitest, ...filtered], { noPidfd: constants.errno.EPERM });
}
