// A C++ exception has to unwind through the addon and become an Error. Where the compiler's settings
// or the linked runtime are wrong, the process dies instead.
const assert = require('node:assert/strict');
const { status } = require('proctable');

assert.equal(status(process.pid), 'alive');
// The API checks its arguments first, so only a direct call can make the addon throw on any system.
const path = process.report
  .getReport()
  .sharedObjects.find((file) => /proctable[\w.]*\.node$/.test(file));
const { read } = require(path);
assert.throws(() => read({ columns: ['no such column'] }), { syscall: 'read' });
assert.equal(status(process.pid), 'alive');
console.log(JSON.stringify({ caught: true }));
