// The addon is loaded in the main thread, then in a Worker, and must still work once that is gone.
const assert = require('node:assert/strict');
const { isMainThread, Worker } = require('node:worker_threads');
const proctable = require('proctable');

if (isMainThread) {
  const { startToken } = proctable.identify(process.pid);
  new Worker(__filename).on('exit', () => assert.equal(proctable.status(startToken), 'alive'));
} else {
  require('./exercise.cjs')(proctable);
}
