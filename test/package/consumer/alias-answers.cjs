// Calls every alias on a tree of two processes, and prints which of the answers are right.
const { spawn } = require('node:child_process');
const { once } = require('node:events');
const { promisify } = require('node:util');
const find = require('@proctable/find-process');
const killPort = require('@proctable/kill-port');
const { pidtree } = require('@proctable/pidtree');
const pidusage = require('@proctable/pidusage');
const psList = require('@proctable/ps-list');
const psTree = require('@proctable/ps-tree');
const remy = require('@proctable/pstree.remy');
const treeKill = require('@proctable/tree-kill');

const SERVER = `
  const server = require('node:net').createServer().unref();
  server.listen(0, '127.0.0.1', () => console.log(String(server.address().port)));
  setTimeout(() => {}, 60_000);`;

/** A process, the number that it announces, and the signal that ends it, once its pipe has closed. */
async function start(args) {
  const child = spawn(process.execPath, args, { stdio: ['ignore', 'pipe', 'inherit'] });
  const ending = once(child, 'close').then(([, signal]) => signal);
  return [child.pid, Number(await once(child.stdout, 'data')), ending];
}

(async () => {
  const [parent, child, treeEnding] = await start(['tree.cjs']);
  const [, port, serverEnding] = await start(['--eval', SERVER]);
  const isChild = (pids) => String(pids) === String(child);
  const right = {
    pidtree: isChild(await pidtree(parent)) && isChild(await promisify(pidtree)(parent)),
    'ps-tree': isChild((await promisify(psTree)(parent)).map(({ PID }) => PID)),
    'pstree.remy': remy.hasPS && isChild(await promisify(remy)(parent)),
    pidusage: (await pidusage(child)).ppid === parent && pidusage.clear() === undefined,
    'find-process': (await find.default('pid', child))[0].ppid === parent,
    'ps-list': (await psList()).find(({ pid }) => pid === child).ppid === parent,
    'kill-port': (await killPort(port).then(() => serverEnding)) === 'SIGKILL',
    'tree-kill': (await promisify(treeKill)(parent).then(() => treeEnding)) === 'SIGTERM',
  };
  console.log(JSON.stringify(right));
})();
