// The main thread never loads the addon, so Node lets go of it when the Worker ends.
const { join } = require('node:path');
const { Worker } = require('node:worker_threads');

new Worker(join(__dirname, 'app.cjs'));
