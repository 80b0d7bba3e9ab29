import { defineConfig } from 'vitest/config';

// These never reach the kernel, so a run without pidfds has nothing to learn from them.
const simulated = process.env.PROCTABLE_NO_PIDFD ? ['test/core/**', 'test/model/**'] : [];

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    // test/windows and test/package have runners of their own.
    exclude: ['test/windows/**', 'test/package/**', ...simulated],
    setupFiles: ['test/support/setup.ts'],
    // Tests count descriptors, force PIDs and time a grace, so they need the namespace to themselves.
    fileParallelism: false,
    testTimeout: 30_000,
    hookTimeout: 30_000,
  },
});
