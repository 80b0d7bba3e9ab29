// The addon is loaded in the main thread, then in a Worker, and must still work once that is gone.
const assert = require('node:assert/strict');
const { isMainThread, Worker } = require('node:worker_threads');
const proctable = require('proctable');

if (isMainThread) {
  const { startToken } = proctable.identify(process.pid);
  new Worker(__filename).on('exit', () => {
    // Bun reports the exit before it has torn the Worker down, and no event marks the end of that.
    const teardownMs = process.versions.bun ? 300 : 0;
    setTimeout(() => assert.equal(proctable.status(startToken), 'alive'), teardownMs);
  });
} else {
  require('./exercise.cjs')(proctable);
}
