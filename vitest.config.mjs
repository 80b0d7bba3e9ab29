import { defineConfig } from 'vitest/config';
import { SkipReporter } from './scripts/test/skip-reporter.mjs';

// These never reach the kernel, so they need no build, and a run without pidfds has nothing to
// learn from them.
const SIMULATED = ['test/{core,model}/**/*.test.ts'];
// With no namespace around them, only the tests that never ask proctable to signal are run.
const HARMLESS = [
  ...SIMULATED,
  'test/types/*.test.ts',
  'test/table/{columns,scope,table}.test.ts',
  'test/monitor/{sampler,sampler-histories,watch}.test.ts',
];

const common = { reporters: ['default', new SkipReporter()], testTimeout: 30_000 };

const unit = { ...common, include: SIMULATED, pool: 'threads', isolate: false, maxWorkers: '100%' };

const suite = {
  ...common,
  include: process.env.PROCTABLE_UNCONFINED ? HARMLESS : ['test/**/*.test.ts'],
  // test/windows and test/package have runners of their own.
  exclude: ['test/{windows,package}/**', ...(process.env.PROCTABLE_NO_PIDFD ? SIMULATED : [])],
  setupFiles: ['test/support/setup.ts'],
  // Tests count descriptors, force PIDs and time a grace, so they need the namespace to themselves.
  fileParallelism: false,
  hookTimeout: 30_000,
};

export default defineConfig(({ mode }) => ({ test: mode === 'unit' ? unit : suite }));
