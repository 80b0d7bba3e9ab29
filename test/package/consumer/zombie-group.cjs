// A group whose one member is a zombie. To a signal Linux answers success and macOS EPERM, and both
// mean that nobody is left.
const assert = require('node:assert/strict');
const { spawn } = require('node:child_process');
const { groupStatus, identify, killGroup, signalGroup, status } = require('proctable');

async function main() {
  if (process.platform === 'win32') {
    assert.throws(() => signalGroup(process.pid, 'SIGTERM'), { code: 'ENOTSUP' });
    return { groups: false };
  }

  const child = spawn('/bin/sleep', ['60'], { detached: true, stdio: 'ignore' });
  const leader = identify(child);
  child.kill('SIGKILL');
  // Node reaps only from its event loop, so the zombie stays until this function first waits.
  const deadline = Date.now() + 30_000;
  while (status(leader) !== 'zombie') assert(Date.now() < deadline, 'the child did not exit');

  assert.equal(groupStatus(leader), 'gone');
  assert.equal(signalGroup(leader, 'SIGTERM'), 'gone');
  assert.equal(status(leader), 'zombie');
  await killGroup(leader);
  return { groups: true };
}

main().then((result) => console.log(JSON.stringify(result)));
