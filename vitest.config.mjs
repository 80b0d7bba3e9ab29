import { availableParallelism, constants } from 'node:os';
import { parseArgs } from 'node:util';
import { defineConfig } from 'vitest/config';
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

const { PROCTABLE_IN_NAMESPACE, PROCTABLE_REPEAT, PROCTABLE_UNCONFINED } = process.env;
const reporters = ['default', new SummaryReporter()];
const testTimeout = atMost(13_000);

// vitest does not pass this option on to projects.
const { exclude: unwanted = [] } = parseArgs({
  options: { exclude: { type: 'string', multiple: true } },
  strict: false,
}).values;

/** A vitest project. With `noPidfd`, an errno value, it runs as on an old kernel. */
function project(name, { include, exclude = [], noPidfd, isAlone = false }) {
  const inNamespace = Boolean(PROCTABLE_IN_NAMESPACE);
  const test = {
    name,
    include,
    // test/windows and test/package have runners of their own.
    exclude: ['test/{windows,package}/**', ...exclude, ...unwanted],
    env: noPidfd ? { PROCTABLE_NO_PIDFD: '1' } : {},
    pool: inNamespace ? namespacePool({ noPidfd }) : 'forks',
    // Most tests wait more than they compute. With no namespaces, files would see one another.
    maxWorkers: inNamespace && !isAlone ? Math.min(2 * availableParallelism(), 16) : 1,
    sequence: { groupOrder: isAlone ? 2 : 1 },
    setupFiles: ['test/support/setup.ts'],
    testTimeout,
    hookTimeout: testTimeout,
  };
  return { test };
}

function pass(name, { exclude = [], noPidfd } = {}) {
  return [
    project(name, { include: ['test/**/*.test.ts'], exclude: [...exclude, ...ALONE], noPidfd }),
    project(`${name}, alone`, { include: ALONE, exclude, noPidfd, isAlone: true }),
  ];
}

function projects() {
  if (PROCTABLE_UNCONFINED) return [project('unconfined', { include: HARMLESS })];
  if (!PROCTABLE_IN_NAMESPACE || !PROCTABLE_REPEAT) return pass('as is');
  const exclude = [...SIMULATED, ...(PROCTABLE_REPEAT === 'all' ? [] : NOT_REPEATED)];
  return [...pass('as is'), ...pass('no pidfds', { exclude, noPidfd: constants.errno.EPERM })];
}

const unit = { include: SIMULATED, pool: 'threads', isolate: false, maxWorkers: '100%' };

export default defineConfig(({ mode }) => ({
  test: { reporters, testTimeout, ...(mode === 'unit' ? unit : { projects: projects() }) },
}));
