// Kills random trees, several at a time, and kills them again once their PIDs are other people's.
const { spawn } = require('node:child_process');
const { readdirSync, readFileSync } = require('node:fs');
const { dirname, join } = require('node:path');
const createRandom = require('./random.cjs');
const randomTree = require('./random-tree.cjs');

const LANES = 3;
const CROWD = 24;
const MOST_REMEMBERED = 100;

function nameOf(pid) {
  try {
    return readFileSync(`/proc/${pid}/comm`, 'latin1').trim();
  } catch {
    return undefined;
  }
}

module.exports = async (tools) => {
  const { ACTOR, identify, isAlive, listenTo, input, statOf, until } = tools;
  const { killGroup, killTree, killTreeSync, sendSignal, signalGroup, signalTree, track } = tools;
  const counts = { succeeded: 0, unverified: 0, escalated: 0, escaped: 0, reused: 0 };
  const faults = [];
  const dead = [];

  const start = (program, args) => listenTo(spawn(program, args, { stdio: ['pipe', 'pipe', 2] }));
  const livingOf = (id) =>
    readdirSync('/proc').flatMap((pid) => {
      const name = pid > 0 && nameOf(pid);
      const isOurs = name === `sure${id}` || name === `loose${id}`;
      const stat = isOurs && statOf(Number(pid));
      return stat && isAlive(pid) ? { ...stat, isSure: name === `sure${id}` } : [];
    });

  /** Undefined if the kill says that it cannot tell, which a PID handed out again may make it. */
  async function unlessUnverified(kill) {
    try {
      return await kill();
    } catch (error) {
      if (error.code === 'EUNVERIFIED') return undefined;
      throw error;
    }
  }

  async function killNew(tree, row, id, { oneIn, pick }) {
    const target = pick([row, row.startToken, tree.pid, tree.child]);
    const options = {
      graceMs: pick([0, 2, 10, 30]),
      confirmMs: 20_000,
      order: pick(['together', 'root-first', 'leaves-first']),
      killSignal: oneIn(5) ? 'SIGKILL' : 'SIGTERM',
    };
    const killTracked = async () => {
      const tracked = track(target);
      return tracked.kill(options).finally(() => tracked.release());
    };
    const kill = pick([killTree, killTree, killTreeSync, killTracked]);
    const report = await unlessUnverified(() => kill(target, options));
    const living = livingOf(id);
    counts[report ? 'succeeded' : 'unverified']++;
    if (!report) return;
    if (report.escalated) counts.escalated++;
    const observed = new Set(report.processes.map(({ pid }) => pid));
    const left = living.filter(({ pid, isSure }) => isSure || observed.has(pid));
    if (left.length > 0) throw new Error(`Survivors: ${JSON.stringify({ left, options, report })}`);
    if (living.length > 0) counts.escaped++;
  }

  async function killOld({ pick }) {
    if (dead.length > MOST_REMEMBERED) dead.shift();
    const reissued = dead.filter(({ pid }) => statOf(pid));
    const target = pick(pick([dead, reissued.length > 0 ? reissued : dead]));
    const kill = pick([killTree, killGroup, signalTree, signalGroup, sendSignal]);
    const result = await unlessUnverified(() => kill(target));
    if (result === 'reused' || result?.processes?.[0]?.outcome === 'reused') counts.reused++;
    if (result === 'sent' || result?.[0]?.pid || result?.escalated) {
      throw new Error(`${kill.name} reached the dead: ${JSON.stringify(result)}`);
    }
  }

  // By SIGALRM, which the crowd discounts: this check and this kill are not one step.
  async function sweep(tree, id) {
    let isClosed = false;
    tree.closed.then(() => (isClosed = true));
    await until(() => {
      for (const { pid, state } of isClosed ? [] : livingOf(id)) {
        try {
          process.kill(pid, state === 'T' ? 'SIGKILL' : 'SIGALRM');
        } catch {
          // It has just exited.
        }
      }
      return isClosed;
    }, `tree ${id} is swept away`);
    await tree.exited;
  }

  let next = 0;
  async function lane() {
    while (next < input.kills && faults.length === 0) {
      const id = next++;
      const random = createRandom(input.seed * input.kills + id);
      const { script, ready } = randomTree(random, id);
      const tree = start(ACTOR, script.split(' '));
      const note = (error) => faults.push({ id, script, error: error.stack });
      await tree.all('ready', ready);
      const row = identify(tree.pid);
      await killNew(tree, row, id, random).catch(note);
      await sweep(tree, id);
      dead.push(random.oneIn(4) ? tree.child : row);
      await killOld(random).catch(note);
    }
  }

  tools.setNextPid(300);
  const crowd = start(join(dirname(ACTOR), 'crowd'), [CROWD, 3600]);
  await crowd.one('ready');
  await Promise.all(Array.from({ length: LANES }, lane));
  // A short run may end before the numbers have come round.
  const random = createRandom(input.seed);
  await until(async () => {
    await killOld(random);
    return counts.reused >= input.reuses;
  }, 'enough PIDs are reused');
  crowd.child.stdin.end();
  await crowd.closed;
  const [, , bystanders] = crowd.lines.find(([word]) => word === 'done');
  return { ...counts, bystanders, hits: crowd.lines.filter(([word]) => word === 'hit'), faults };
};
