// A parent and a child. The child prints its PID when both are up, and both give up after a minute.
const { spawn } = require('node:child_process');

if (process.argv[2] === 'child') {
  console.log(String(process.pid));
} else {
  // On Windows a child that is not detached would die with its parent, with no help from a kill.
  spawn(process.execPath, [__filename, 'child'], { stdio: 'inherit', detached: true });
}
setTimeout(() => process.exit(), 60_000);
