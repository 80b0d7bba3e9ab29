// Calls the whole API with few options, as it is the absent ones that would be inherited.
const { spawn } = require('node:child_process');
const { promisify } = require('node:util');
const { everything } = require('../package/consumer/everything.cjs');

const job = () => spawn('sleep', ['20'], { detached: true });

async function reads(api) {
  const self = api.identify({ pid: process.pid });
  for (const target of [self, self.pid, self.startToken, {}, 'no token']) api.status(target);
  const table = api.snapshot({ include: ['argv', 'cpuTimeMs'] });
  api.ProcessTable.from(JSON.stringify(table)).diff(api.snapshot({ root: self }));
  api.ProcessTable.from([...api.snapshot({ pids: [self.pid] })]).descendants(self);
  const sampler = api.createSampler();
  sampler.snapshot();
  sampler.snapshot();
  sampler.close();
  for await (const update of api.watch()) if (update) break;
  await api.snapshotAsync({ pids: [self, { pid: self.pid }], env: ['PATH'] });
  for (const options of [{ root: self }, { pids: [self], include: ['cpuTimeMs'], maxAgeMs: 9 }]) {
    for await (const update of api.watch(options)) if (update) break;
  }
}

async function kills(api) {
  api.groupStatus(process.pid);
  for (const signal of [api.sendSignal, api.signalTree, api.signalGroup]) signal(job(), 'SIGKILL');
  await api.killGroup(job());
  await api.killTree([job(), {}, 2 ** 31 - 1]);
  await api.killTree(process.pid).catch(() => {});
  const contained = api.contain('sleep', ['20'], { killOnSignal: true, limits: { processes: 9 } });
  contained.attach(spawn(contained.command, contained.args));
  await api.spawnTree('bash', ['-c', 'exec 3> >(sleep 20); sleep 20 &'], { lingerMs: 1 }).result();
  for (const tree of [api.track(job()), api.spawnTree('sleep', ['20']), contained]) {
    tree.members();
    tree.usage();
    tree.sendSignal('SIGCONT');
    JSON.stringify(tree);
    api.snapshot({ root: tree });
    await tree.kill();
    await tree.wait();
  }
}

async function queries(api) {
  const server = require('node:net').createServer().listen(0, '127.0.0.1');
  await require('node:events').once(server, 'listening');
  const { port } = server.address();
  for (const query of [{ port }, { name: 'node' }, { env: { PATH: true } }, { olderThanMs: 1 }]) {
    api.find(query);
    await api.findAsync(query);
  }
  api.listeners();
  await api.listenersAsync({ port });
  await require('proctable/find-process')('port', port);
  server.close();
  api.snapshot({ env: ['PATH'] });
  api.reapOrphans().close();
  const child = job();
  await Promise.all([api.waitForExit(child, { status: true }), child.kill()]);
}

async function dropIns() {
  const { pid } = process;
  await require('proctable/pidtree')(pid);
  await require('proctable/pidusage')(pid);
  await require('proctable/ps-list')();
  for (const name of ['ps-tree', 'pstree.remy']) await promisify(require(`proctable/${name}`))(pid);
}

module.exports = async function tour() {
  const api = { ...require('proctable'), treeKill: require('proctable/tree-kill') };
  await everything(api);
  await reads(api);
  await kills(api);
  await queries(api);
  await dropIns();
};
