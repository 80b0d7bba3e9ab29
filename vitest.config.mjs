import { availableParallelism, constants } from 'node:os';
import { parseArgs } from 'node:util';
import { defineConfig } from 'vitest/config';
import { likeAMac } from './scripts/test/like-a-mac.mjs';
import { namespacePool } from './scripts/test/pool.mjs';
import { SummaryReporter } from './scripts/test/summary-reporter.mjs';
import { atMost } from './test/support/time.mjs';

// These never reach the kernel, so they need no build.
const SIMULATED = ['test/{core,model}/**/*.test.ts'];
// With no namespace around them, only the tests that never ask proctable to signal are run.
const HARMLESS = [
  ...SIMULATED,
  'test/types/*.test.ts',
  'test/table/{columns,scope,table}.test.ts',
  'test/monitor/{sampler,sampler-histories,watch}.test.ts',
];
// Pidfds change how a process is signalled, awaited and sampled, and how its kin are found. These
// test something else, or a layer above calls whose own tests are repeated.
const NOT_REPEATED = [
  'test/{cli,compat,docs,embed,system,types}/**',
  'test/hosts/{frozen,messages,pollution}.test.ts',
  'test/kill/arguments.test.ts',
  'test/monitor/{exporter,short-intervals,totals}.test.ts',
  'test/owned/{clients,differential,reception,recipes,result}.test.ts',
  'test/stress/soak.test.ts',
  'test/table/{accounting,saved,table,targets,variables}.test.ts',
];
// No namespace hides the machine's count of forks. The sampler takes its short cut only while that
// count matches its own namespace's, so these wait until the other files have ended.
const ALONE = ['test/monitor/sampler-histories.test.ts'];

const { PROCTABLE_IN_NAMESPACE, PROCTABLE_PASSES, PROCTABLE_UNCONFINED } = process.env;
const reporters = ['default', new SummaryReporter()];
const testTimeout = atMost(13_000);

// vitest does not pass this option on to projects.
const { exclude: unwanted = [] } = parseArgs({
  options: { exclude: { type: 'string', multiple: true } },
  strict: false,
}).values;

const OLD_KERNEL = {
  refusals: [`--no-pidfd=${constants.errno.EPERM}`],
  env: { PROCTABLE_NO_PIDFD: '1' },
};

/** A vitest project. `kernel` is as for `namespacePool`, with the `env` that tells the tests of it. */
function project(name, { include, exclude = [], kernel = {}, isAlone = false }) {
  const inNamespace = Boolean(PROCTABLE_IN_NAMESPACE);
  const test = {
    name,
    include,
    // test/windows and test/package have runners of their own.
    exclude: ['test/{windows,package}/**', ...exclude, ...unwanted],
    env: kernel.env ?? {},
    pool: inNamespace ? namespacePool(kernel) : 'forks',
    // Most tests wait more than they compute. With no namespaces, files would see one another.
    maxWorkers: inNamespace && !isAlone ? Math.min(2 * availableParallelism(), 16) : 1,
    sequence: { groupOrder: isAlone ? 2 : 1 },
    setupFiles: ['test/support/setup.ts'],
    testTimeout,
    hookTimeout: testTimeout,
  };
  return { test };
}

function pass(name, { exclude = [], kernel } = {}) {
  return [
    project(name, { include: ['test/**/*.test.ts'], exclude: [...exclude, ...ALONE], kernel }),
    project(`${name}, alone`, { include: ALONE, exclude, kernel, isAlone: true }),
  ];
}

function projects() {
  if (PROCTABLE_PASSES === 'mac') {
    if (!PROCTABLE_IN_NAMESPACE) throw new Error('--like-a-mac needs a Linux PID namespace');
    return pass('like a Mac', { exclude: SIMULATED, kernel: likeAMac() });
  }
  if (PROCTABLE_UNCONFINED) return [project('unconfined', { include: HARMLESS })];
  if (!PROCTABLE_IN_NAMESPACE || !PROCTABLE_PASSES) return pass('as is');
  const exclude = [...SIMULATED, ...(PROCTABLE_PASSES === 'all' ? [] : NOT_REPEATED)];
  return [...pass('as is'), ...pass('no pidfds', { exclude, kernel: OLD_KERNEL })];
}

const unit = { include: SIMULATED, pool: 'threads', isolate: false, maxWorkers: '100%' };

export default defineConfig(({ mode }) => ({
  test: { reporters, testTimeout, ...(mode === 'unit' ? unit : { projects: projects() }) },
}));
