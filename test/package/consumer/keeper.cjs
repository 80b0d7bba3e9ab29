// What only the keeper can do: pass on a command's status, and end a daemon that it left behind.
const assert = require('node:assert/strict');
const { once } = require('node:events');
const { readlinkSync } = require('node:fs');
const { identify, spawnTree, status } = require('proctable');

// The daemon leaves the session, loses its parent, and prints its PID. The command waits for stdin.
const SCRIPT = `(setsid env -i /bin/sh -c 'echo $$; exec /bin/sleep 60' &); read line; exit 7`;

async function start() {
  const tree = spawnTree('/bin/sh', ['-c', SCRIPT], { stdio: ['pipe', 'pipe', 'inherit'] });
  const [announcement] = await once(tree.child.stdout, 'data');
  return { tree, daemon: identify(Number(String(announcement))) };
}

async function main() {
  const ending = await start();
  const keeper = readlinkSync(`/proc/${identify(ending.tree.root).ppid}/exe`);
  const exit = once(ending.tree.child, 'exit');
  ending.tree.child.stdin.end();
  assert.deepEqual(await exit, [7, null]);
  await ending.tree.wait();
  assert.match(status(ending.daemon), /^(gone|zombie|reused)$/);

  const killed = await start();
  const { containment } = await killed.tree.kill();
  assert.match(status(killed.daemon), /^(gone|zombie|reused)$/);

  const [error] = await once(spawnTree('/no/such/command').child, 'error');
  assert.equal(error.code, 'ENOENT');
  console.log(JSON.stringify({ keeper, containment }));
}

main();
