// On Linux and macOS this works only if the keeper was installed, and is executable.
const assert = require('node:assert/strict');
const { once } = require('node:events');
const { spawnTree, status } = require('proctable');

async function main() {
  const tree = spawnTree(process.execPath, ['tree.cjs'], { stdio: ['ignore', 'pipe', 'inherit'] });
  const [announcement] = await once(tree.child.stdout, 'data');
  const grandchild = tree.members().find(({ pid }) => pid === Number(String(announcement)));
  const { containment } = await tree.kill();
  assert.match(status(grandchild), /^(gone|zombie|reused)$/);
  console.log(JSON.stringify({ containment }));
}

main();
