// npm run stress [-- PART...]
// The long versions of what the suite samples. PROCTABLE_SEED repeats a run.
import { spawnSync } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { constants } from 'node:os';
import { fileURLToPath } from 'node:url';
import { runSandboxed, unshareArguments } from './sandbox.mjs';

process.chdir(fileURLToPath(new URL('../..', import.meta.url)));
process.env.PROCTABLE_SEED ??= String(randomInt(1e6));

function vitest(filters, options) {
  const cli = ['node_modules/vitest/vitest.mjs', 'run', '--reporter=verbose'];
  return runSandboxed([process.execPath, ...cli, ...filters], options);
}

/** With pidfds, and then without. */
function onKernel(...filters) {
  if (!unshareArguments()) {
    console.error('This part needs a Linux PID namespace.');
    return 1;
  }
  const env = { PROCTABLE_LONG: '1' };
  return vitest(filters, { env }) || vitest(filters, { env, noPidfd: constants.errno.EPERM });
}

const script = (...args) => spawnSync(process.execPath, args, { stdio: 'inherit' }).status ?? 1;

const PARTS = {
  histories: () => vitest(['test/model'], { env: { PROCTABLE_HISTORIES: '100000' } }),
  mutations: () => script('scripts/test/mutations.mjs'),
  recycling: () => onKernel('test/stress/recycling'),
  size: () => onKernel('test/stress/size'),
  leaks: () => onKernel('test/stress/leaks'),
  soak: () => script('scripts/test/soak.mjs', '--packed'),
  'soak-no-mark': () => script('scripts/test/soak.mjs', '--packed', '--no-mark'),
  faults: () => onKernel('test/faults'),
  fuzz: () => script('scripts/test/native.mjs', '--long', 'fuzz'),
};

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS);
const unknown = names.find((name) => !Object.hasOwn(PARTS, name));
if (unknown) throw new Error(`There is no part "${unknown}". Try ${Object.keys(PARTS).join(', ')}`);

const results = names.map((name) => {
  console.log(`\n${name}, with PROCTABLE_SEED=${process.env.PROCTABLE_SEED}:`);
  const began = performance.now();
  const passed = PARTS[name]() === 0;
  if (!passed) process.exitCode = 1;
  const seconds = Math.round((performance.now() - began) / 1000);
  return `${name}: ${passed ? 'passed' : 'FAILED'} in ${seconds} s`;
});
console.log(`\n${results.join('\n')}`);
