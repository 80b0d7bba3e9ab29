// Prints where its addon and its keeper came from, or why there are none. With an argument, it
// evaluates that between two commands.
const fs = require('node:fs');
const { capabilities, contain, identify, spawnTree } = require('proctable');

async function keeperOfCommand() {
  const tree = spawnTree('/bin/sleep', ['20']);
  if (!tree.root) return (await tree.result().catch((error) => error)).code;
  const keeper = fs
    .readFileSync(`/proc/${identify(tree.root).ppid}/cmdline`, 'utf8')
    .split('\0')[0];
  await tree.kill();
  return keeper;
}

async function main() {
  const { available, reason } = capabilities();
  if (!available) return { reason };
  const [addon] = /\/.*\.node/.exec(fs.readFileSync('/proc/self/maps', 'utf8'));
  const keeper = await keeperOfCommand();
  if (!process.argv[2]) return { addon, keeper };
  new Function('fs', 'keeper', process.argv[2])(fs, keeper);
  let offered;
  try {
    offered = contain('true').command;
  } catch (error) {
    offered = error.code;
  }
  return { later: [await keeperOfCommand(), offered] };
}

main().then((result) => console.log(JSON.stringify(result)));
