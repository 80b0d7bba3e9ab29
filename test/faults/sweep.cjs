// Fails each public call at one native call after another, and judges what comes of it.
const assert = require('node:assert/strict');
const { inspect } = require('node:util');
const createRandom = require('../stress/random.cjs');
const listCalls = require('./calls.cjs');
const withFaults = require('./injector.cjs');

// Such a wait must end in an error. Any other has all the time that a busy machine may need.
const HOPELESS = { graceMs: 2, confirmMs: 10 };
const HOPEFUL = { graceMs: 2, confirmMs: 20_000 };

/** A copy of the package with its addon loaded, but not yet called. */
function loadAfresh() {
  for (const file of Object.keys(require.cache)) delete require.cache[file];
  const api = require('../../dist/index.js');
  const { modules } = require('../../dist/base.js');
  assert.throws(() => api.snapshot('only to link the loader'), TypeError);
  modules['src/system/load.ts'].loadAddon();
  return api;
}

module.exports = async (tools) => {
  const { actor, identify, living, openDescriptors, stateOf } = tools;
  const { code, seed, points, lasting, period } = tools.input;
  // These cost only speed.
  const isHarmless = code === 'EINTR' || code === 'EAGAIN';
  const killOptions = lasting ? HOPELESS : HOPEFUL;
  const { reads, kills } = listCalls(tools, killOptions);
  const random = createRandom(seed);
  const totals = { runs: 0, injected: 0, errors: 0, faults: [] };

  async function plant() {
    const fixture = actor('setsid [ ignore-term [ threads 1 say ready ] say ready ] say ready');
    const pids = await fixture.all('ready', 3);
    return { fixture, pids, root: identify(fixture.pid) };
  }

  async function uproot({ fixture }) {
    fixture.stop();
    await fixture.exited;
    fixture.child.stdin.destroy();
  }

  function judgeError(error, failed) {
    totals.errors++;
    if (isHarmless) throw error;
    if (error.name === 'ProcessTableError') return assert.equal(error.code, code);
    if (error.name !== 'ProcessTreeKillError') throw error;
    if (error.code !== 'ETIMEDOUT' || !lasting) assert.equal(error.code, 'EUNVERIFIED');
    // On a busy machine a hopeless wait can run out before any call has failed.
    if (lasting && failed === 0) return assert.equal(error.cause, undefined);
    if (error.code === 'EUNVERIFIED') assert.equal(error.cause?.code, code, error.message);
  }

  const held = () => openDescriptors().filter((link) => /^\/proc|anon_inode|pidfd/.test(link));

  async function attempt(name, [call, check], plan, tree) {
    const before = held();
    const { value, error, seen, failed } = await withFaults({ code, ...plan }, () => call(tree));
    totals.runs++;
    totals.injected += failed;
    try {
      if (error) judgeError(error, failed);
      else await check(value, tree);
      const stopped = living(tree.pids).filter((pid) => stateOf(pid) === 'T');
      assert.deepEqual(stopped, [], 'left stopped');
      assert.deepEqual(held(), before, 'descriptors leaked');
    } catch (fault) {
      totals.faults.push(`${name}, ${JSON.stringify(plan)}: ${inspect(fault)}`);
    }
    return seen;
  }

  async function sweep(run) {
    if (period) return run({ period, skip: 0 });
    const calls = await run({ count: 0 });
    const step = Math.ceil(calls / points);
    for (let skip = random.below(step); skip < calls && totals.faults.length < 5; skip += step) {
      await run(lasting ? { skip } : { skip, count: 1 });
    }
  }

  const lastingTree = await plant();
  for (const [name, call] of Object.entries(reads)) {
    await sweep((plan) => attempt(name, call, plan, lastingTree));
  }
  await uproot(lastingTree);
  for (const [name, call] of Object.entries(kills)) {
    await sweep(async (plan) => {
      const tree = await plant();
      return attempt(name, call, plan, tree).finally(() => uproot(tree));
    });
  }
  await sweep(async (plan) => {
    const tree = await plant();
    const { killTree } = listCalls({ ...tools, ...loadAfresh() }, killOptions).kills;
    return attempt('the first call', killTree, plan, tree).finally(() => uproot(tree));
  });
  return totals;
};
