// Every public call, with what it must have done if it returns. `tree` is { root, pids }: the row
// of a session leader, and the PIDs of its whole tree, which is also its group.
const assert = require('node:assert/strict');

const COLUMNS = ['state', 'uid', 'threads', 'cpuTimeMs', 'rssBytes', 'argv', 'exe', 'cwd'];

module.exports = (api, killOptions) => {
  const { isAlive, living, until } = api;

  const lists = (rows, { root, pids }) => {
    const found = [...rows].filter((row) => row.sid === root.pid && !row.zombie);
    assert.deepEqual(new Set(found.map(({ pid }) => pid)), new Set(pids));
    assert.equal(found.find(({ pid }) => pid === root.pid).startToken, root.startToken);
  };
  const isTable = (table, tree) => {
    assert(table.complete);
    lists(table, tree);
  };
  const isAliveOrUnknown = (status) => assert.match(status, /^(alive|unknown)$/);
  const allDead = (_, { pids }) => assert.deepEqual(living(pids), []);
  const allDie = (_, { pids }) => until(() => living(pids).length === 0);

  const sample = (include) => () => {
    const sampler = api.createSampler({ include });
    try {
      sampler.snapshot();
      return sampler.snapshot();
    } finally {
      sampler.close();
    }
  };
  const tracked = async (root, use) => {
    const tree = api.track(root);
    try {
      return await use(tree);
    } finally {
      tree.release();
    }
  };
  const firstUpdate = async ({ root }) => {
    for await (const { table } of api.watch({ root })) return table;
  };
  const waitForKilled = ({ pids }) => {
    const exited = api.waitForExit(pids);
    for (const pid of pids) process.kill(pid, 'SIGKILL');
    return exited;
  };

  const reads = {
    snapshot: [() => api.snapshot(), isTable],
    'snapshot of every column': [() => api.snapshot({ include: COLUMNS }), isTable],
    'snapshot of a root': [({ root }) => api.snapshot({ root }), isTable],
    'snapshot of PIDs': [({ pids }) => api.snapshot({ pids }), isTable],
    snapshotAsync: [() => api.snapshotAsync(), isTable],
    'sampler of events': [sample([]), isTable],
    'sampler of stat files': [sample(['cpuTimeMs']), isTable],
    watch: [firstUpdate, isTable],
    members: [({ root }) => tracked(root, (tree) => tree.members()), lists],
    identify: [
      ({ root }) => api.identify(root),
      (row, { root }) => assert.equal(row.pid, root.pid),
    ],
    status: [({ root }) => api.status(root), isAliveOrUnknown],
    groupStatus: [({ root }) => api.groupStatus(root), isAliveOrUnknown],
  };
  const kills = {
    killTree: [({ root }) => api.killTree(root, killOptions), allDead],
    killTreeSync: [({ root }) => api.killTreeSync(root, killOptions), allDead],
    killGroup: [({ root }) => api.killGroup(root, killOptions), allDead],
    'kill of a tracked tree': [({ root }) => tracked(root, (it) => it.kill(killOptions)), allDead],
    signalTree: [({ root }) => api.signalTree(root, 'SIGKILL'), allDie],
    signalGroup: [({ root }) => api.signalGroup(root, 'SIGKILL'), allDie],
    sendSignal: [
      ({ root }) => api.sendSignal(root, 'SIGKILL'),
      (_, { root }) => until(() => !isAlive(root.pid)),
    ],
    waitForExit: [waitForKilled, allDead],
  };
  return { reads, kills };
};
