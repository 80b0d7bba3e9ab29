// node scripts/test/suite.mjs [--once | --twice] [FILTER...]
// Runs the suite on what is already built. On Linux some files run again with pidfds refused: none
// with `--once`, and with `--twice` all that reach the kernel. The other arguments go to vitest.
import { fileURLToPath } from 'node:url';
import { runSandboxed } from './sandbox.mjs';

const REPEATS = { '--once': '', '--twice': 'all' };

const cli = fileURLToPath(new URL('../../node_modules/vitest/vitest.mjs', import.meta.url));
const words = process.argv.slice(2);
const flag = words.find((word) => Object.hasOwn(REPEATS, word));
const vitest = [process.execPath, cli, 'run', ...words.filter((word) => word !== flag)];

process.exitCode = runSandboxed(vitest, { env: { PROCTABLE_REPEAT: REPEATS[flag] ?? 'some' } });
