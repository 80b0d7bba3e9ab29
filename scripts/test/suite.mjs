// node scripts/test/suite.mjs [--once | --twice | --like-a-mac] [FILTER...]
// Runs the suite on what is already built. On Linux some files run again with pidfds refused: none
// with `--once`, and with `--twice` all that reach the kernel. With `--like-a-mac` those run
// once, as like-a-mac.mjs describes. The other arguments go to vitest.
import { chmodSync, existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { runSandboxed } from './sandbox.mjs';

const PASSES = { '--once': '', '--twice': 'all', '--like-a-mac': 'mac' };

const installed = (path) => fileURLToPath(new URL(`../../node_modules/${path}`, import.meta.url));

const cli = installed('vitest/vitest.mjs');
const words = process.argv.slice(2);
const flag = words.find((word) => Object.hasOwn(PASSES, word));
const vitest = [process.execPath, cli, 'run', ...words.filter((word) => word !== flag)];

// node-pty's tarball lacks the run bit of the helper with which it starts every program on macOS.
if (process.platform === 'darwin' || flag === '--like-a-mac') {
  for (const cpu of ['arm64', 'x64']) {
    const helper = installed(`node-pty/prebuilds/darwin-${cpu}/spawn-helper`);
    if (existsSync(helper)) chmodSync(helper, 0o755);
  }
}

process.exitCode = runSandboxed(vitest, { env: { PROCTABLE_PASSES: PASSES[flag] ?? 'some' } });
