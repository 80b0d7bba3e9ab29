// How the keeper learns of its owner's end. kill-loops.test.ts has what it does to the tree.
import { constants } from 'node:os';
import { describe, expect } from 'vitest';
import { EVERY_SETTING, WITH_SUBREAPER } from './settings.js';

const { SIGTERM } = constants.signals;

/** Ends the owner of a tree in which `count` processes say "ready", and sees it through. */
async function endOwner({
  listenTo,
  release,
  ACTOR,
  living,
  stateOf,
  until,
  require,
  input,
  signalTree,
}) {
  const { script, count, how, options, after } = input;
  const spec = { command: ACTOR, args: script.split(' '), options, after };
  const owner = require('node:child_process').spawn(
    process.execPath,
    [input.OWNER, JSON.stringify({ ...spec, inWorker: how === 'worker' })],
    { detached: true, stdio: ['pipe', 'pipe', 'inherit'] },
  );
  const fixture = listenTo(owner);
  const [keeper, pids] = [await fixture.one('keeper'), await fixture.all('ready', count)];
  await fixture.one('owner');

  if (how === 'group') process.kill(-owner.pid, 'SIGKILL');
  else if (how === 'tree') {
    // Stopped, so that the owner dies only after everyone has had the signal.
    owner.kill('SIGSTOP');
    await until(() => stateOf(owner.pid) === 'T');
    signalTree(owner);
    await fixture.all('signal', count);
    owner.kill('SIGKILL');
  } else if (how === 'worker') owner.kill('SIGUSR2');
  else if (how === 'idle') owner.stdin.end('\n');
  else owner.kill('SIGKILL');

  // One that cleans up has to be let go on, which shows that it is being given its time.
  if (script.includes('cleaning')) release(await fixture.one('cleaning'));
  await until(() => living([keeper]).length === 0);
  const left = living(pids).length;
  const ownerLives = how === 'worker' && living([owner.pid]).length === 1;
  for (const pid of living(pids)) process.kill(pid, 'SIGKILL');
  owner.kill('SIGKILL');
  await fixture.closed;
  const signals = pids.flatMap((pid) => fixture.signalsOf(pid));
  const said = ['cleaned', 'finished'].filter((label) => fixture.heard(label).length > 0);
  return { left, signals, said, ownerLives };
}

describe.each(EVERY_SETTING)('$name', ({ test }) => {
  const endings = {
    sigkill: 'the owner is SIGKILLed',
    group: "the owner's whole group is SIGKILLed",
    worker: 'the Worker is terminated',
    idle: 'the owner runs out of work',
  };
  for (const [how, title] of Object.entries(endings)) {
    const common = { how, after: how === 'idle' ? 'unref' : undefined };

    test(`when ${title}, the tree gets its grace`, async (run) => {
      const script = 'hold-term say ready await-term say cleaning await say cleaned exit';
      const options = { detached: true, graceMs: 60_000 };
      expect(await run(endOwner, { ...common, script, count: 1, options })).toEqual({
        left: 0,
        signals: [],
        said: ['cleaned'],
        ownerLives: how === 'worker',
      });
    });

    test(`when ${title}, each gets one polite signal, and then SIGKILL`, async (run) => {
      const script = 'record 2*[ setsid say ready ] say ready';
      const options = { detached: true, graceMs: 500 };
      const seen = await run(endOwner, { ...common, script, count: 3, options });
      expect(seen).toMatchObject({ left: 0, signals: [SIGTERM, SIGTERM, SIGTERM] });
    });
  }

  test("a tree that was signalled along with its owner's is not asked twice", async (run) => {
    const input = { how: 'tree', script: 'record say ready', count: 1, options: { graceMs: 500 } };
    expect(await run(endOwner, input)).toMatchObject({ left: 0, signals: [SIGTERM] });
  });

  test('after release() the tree outlives the owner, and the keeper does not', async (run) => {
    const script = 'record [ say ready ] say ready';
    const seen = await run(endOwner, { script, count: 2, after: 'release' });
    expect(seen).toMatchObject({ left: 2, signals: [] });
  });
});

describe.each(WITH_SUBREAPER)('$name', ({ test }) => {
  test("a daemon is killed after the command has died with the owner's group", async (run) => {
    const script = '[ setsid [ record say ready ] exit ]';
    const seen = await run(endOwner, { script, count: 1, how: 'group', options: { graceMs: 500 } });
    expect(seen).toMatchObject({ left: 0, signals: [SIGTERM] });
  });

  test('a lineage that forks, calls setsid and exits without pause is caught', async (run) => {
    const script = 'ignore-term say ready hop-setsid 200000 say finished';
    // The keeper then tries for a second. One that is too slow still wins by luck every other time.
    const options = { graceMs: 20, confirmMs: 1, leftovers: 'wait' };
    for (let round = 0; round < 4; round++) {
      expect(await run(endOwner, { script, count: 1, options })).toMatchObject({ said: [] });
    }
  });
});
