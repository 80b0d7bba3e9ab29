// Reads, kills, track, spawnTree and contain, for a host or a bundle to run. It uses no timer, so it
// works where they are faked, and it judges by /proc.

// An ES module bundle with no banner has no `require` for these.
const builtin = (name) => process.getBuiltinModule?.(name) ?? require(name);

const assert = builtin('node:assert/strict');
const { spawn } = builtin('node:child_process');
const { once } = builtin('node:events');
const { readFileSync } = builtin('node:fs');

const stdio = ['pipe', 'pipe', 'inherit'];
// The shell's child prints its PID. Only SIGKILL ends it, so a kill must wait out the grace.
const STUBBORN = ['-c', `sh -c 'trap "" TERM; echo $$; exec sleep 60' & wait`];

function isAlive(pid) {
  try {
    return !/\) [ZX] /.test(readFileSync(`/proc/${pid}/stat`, 'latin1'));
  } catch (error) {
    if (error.code === 'ENOENT' || error.code === 'ESRCH') return false;
    throw error;
  }
}

async function pidsOf(child) {
  const [announcement] = await once(child.stdout, 'data');
  return [child.pid, Number(String(announcement))];
}

async function killing(kill, start = () => spawn('sh', STUBBORN, { stdio })) {
  const started = start();
  const pids = await pidsOf(started.child ?? started);
  assert.deepEqual(pids.filter(isAlive), pids);
  const report = await kill(started, pids);
  assert.equal(report.escalated, true);
  assert.deepEqual(pids.filter(isAlive), []);
  return report;
}

const options = { graceMs: 20 };

const parts = {
  async reads({ killTree, snapshot, snapshotAsync, watch }) {
    await killing(async (child, [parent, pid]) => {
      const row = snapshot().get(pid);
      assert.equal(row.ppid, parent);
      assert.equal((await snapshotAsync()).get(pid).startToken, row.startToken);
      const updates = watch({ root: child, intervalMs: 1 });
      await updates.next();
      assert.equal((await updates.next()).value.table.size, 2);
      await updates.return();
      return killTree(child, options);
    });
  },

  async kills({ killTree, killTreeSync, waitForExit }) {
    await killing((child) => killTreeSync(child, options));
    await killing(async (child, pids) => {
      const [, report] = await Promise.all([waitForExit(pids), killTree(child, options)]);
      return report;
    });
  },

  async track({ track }) {
    await killing((child) => track(child).kill(options));
  },

  async spawnTree({ spawnTree }) {
    const { child } = spawnTree('sh', ['-c', 'exit 7']);
    const events = await Promise.all(['spawn', 'exit', 'close'].map((name) => once(child, name)));
    assert.equal(JSON.stringify(events), '[[],[7,null],[7,null]]');
    const [error] = await once(spawnTree('/no/such/command').child, 'error');
    assert.equal(error.code, 'ENOENT');
    const start = () => spawnTree('sh', STUBBORN, { stdio });
    return (await killing((tree) => tree.kill(options), start)).containment;
  },

  async contain({ contain }) {
    const tree = contain('sh', STUBBORN);
    const child = spawn(tree.command, tree.args, { stdio });
    const [, pid] = await pidsOf(child);
    assert.equal((await tree.kill(options)).escalated, true);
    assert.equal(isAlive(pid), false);
  },

  async dropIn({ treeKill, waitForExit }) {
    const child = spawn('sh', STUBBORN, { stdio });
    const pids = await pidsOf(child);
    const exited = waitForExit(pids);
    assert.ifError(await new Promise((resolve) => treeKill(child.pid, 'SIGKILL', resolve)));
    await exited;
    assert.deepEqual(pids.filter(isAlive), []);
  },
};

/** Runs all the parts, and gives what the program should print. */
async function everything(api) {
  const results = {};
  for (const [name, part] of Object.entries(parts)) results[name] = await part(api);
  return JSON.stringify({ containment: results.spawnTree });
}

module.exports = { everything, isAlive, parts };
