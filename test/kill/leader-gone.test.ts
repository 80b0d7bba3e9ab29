// A detached child that has exited and left a worker. With no stream and no mark, only the PID clock
// can prove that the worker's group is still the child's.
import { readFileSync } from 'node:fs';
import { describe, expect } from 'vitest';
import { pidMaxTest, withPids } from '../stress/limits.js';
import { scenario } from '../support/scenario.js';

const MOST_PIDS = 4_194_000;
const FEW_PIDS = 3000;

// The count is the whole machine's, and proctable takes a lap for half of the PIDs.
const forksSinceBoot = () =>
  Number(/^processes (\d+)/m.exec(readFileSync('/proc/stat', 'utf8'))[1]);
/** So many that boot is laps away, and yet the forks of other tests make no lap during this one. */
const pidsForLapsSinceBoot = () => Math.min(forksSinceBoot(), MOST_PIDS);

async function abandon({ ACTOR, actor, allStats, require, input, ...tools }) {
  const { spawn } = require('node:child_process');
  const { once } = require('node:events');
  // Above those that the kernel passes over after a wrap.
  tools.setNextPid(1000);
  if (input.readsEarlier) {
    await tools.killTree(await actor('say ready').one('ready'));
    await tools.nextTick();
  }
  const words = input.forks ? [] : ['[', ']'];
  const child = spawn(ACTOR, [...words, 'exit'], { detached: true, stdio: 'ignore' });
  // Node cannot reap it before this function yields, and the kernel's row reads no clock.
  const { pid, start } = tools.statOf(child.pid);
  const scope = tools.identify(process.pid).startToken.split(':').slice(3);
  const token = ['pt1', pid, start, ...scope].join(':');
  await once(child, 'exit');
  if (input.forks) {
    await actor(`hop ${input.forks} exit`).closed;
    // The clock now stands as if it had hardly moved.
    const stranger = await tools.reusePid(pid, () => actor('setsid [ say worker ] exit'));
    await Promise.all([stranger.one('worker'), stranger.exited]);
  }
  const worker = allStats().find(({ pgid }) => pgid === pid).pid;
  const switches = () => {
    const status = require('node:fs').readFileSync(`/proc/${worker}/status`, 'utf8');
    return /^voluntary_ctxt_switches:.*/m.exec(status)[0];
  };
  await tools.until(() => tools.stateOf(worker) === 'S');
  const before = switches();
  // A reading in the tick of the child's birth counts as an earlier one, and the call takes one.
  await tools.nextTick();
  const end = await tools[input.call ?? 'killTree']({ child, token, pid }[input.target]).catch(
    (error) => error,
  );
  // Even a stop and a continue would have woken it.
  const fate = tools.isAlive(worker) ? (switches() === before ? 'untouched' : 'woken') : 'dead';
  return { code: end.code ?? null, fate };
}

const run = (pids, input) => scenario(abandon, { under: withPids(pids), input });
const DEAD = { code: null, fate: 'dead' };
const UNVERIFIED = { code: 'EUNVERIFIED', fate: 'untouched' };

describe.for(['child', 'token'])('the worker of a %s', (target) => {
  for (const call of ['killTree', 'killGroup']) {
    pidMaxTest(`dies by ${call} within a lap of boot`, async ({ skip }) => {
      skip(forksSinceBoot() > 0.48 * MOST_PIDS, 'needs less than a lap of forks since boot');
      expect(await run(MOST_PIDS, { target, call })).toEqual(DEAD);
    });
  }

  pidMaxTest('dies within a lap of an earlier reading', async () => {
    expect(await run(pidsForLapsSinceBoot(), { target, readsEarlier: true })).toEqual(DEAD);
  });

  pidMaxTest('is left unverified with no such reading', async () => {
    expect(await run(pidsForLapsSinceBoot(), { target })).toEqual(UNVERIFIED);
  });

  pidMaxTest("is not mistaken for a stranger's daemon after a real lap", async () => {
    const input = { target, readsEarlier: true, forks: FEW_PIDS };
    expect(await run(FEW_PIDS, input)).toEqual(UNVERIFIED);
  });
});

pidMaxTest('the worker of a bare number is left unverified, whatever the clock says', async () => {
  expect(await run(MOST_PIDS, { target: 'pid', readsEarlier: true })).toEqual(UNVERIFIED);
});
