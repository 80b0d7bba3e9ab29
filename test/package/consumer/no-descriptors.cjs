// Prints the status of this process without a free descriptor, and then with.
const { closeSync, openSync } = require('node:fs');
const { status } = require('proctable');

const taken = [];
try {
  for (;;) taken.push(openSync('/dev/null'));
} catch {
  // That was the last.
}
const without = status(process.pid);
for (const fd of taken) closeSync(fd);
console.log(without, status(process.pid));
