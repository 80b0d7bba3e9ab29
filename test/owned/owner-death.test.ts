// What the keeper does by itself.
import { constants } from 'node:os';
import { describe, expect } from 'vitest';
import { ACTOR as ACTOR_PATH } from '../support/fixtures.mjs';
import { EVERY_SETTING, WITH_SUBREAPER } from './settings.js';

const { SIGINT, SIGTERM } = constants.signals;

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
  const spec = { command: ACTOR, args: script.split?.(' ') ?? script, options, after };
  const owner = require('node:child_process').spawn(
    process.execPath,
    [input.OWNER, JSON.stringify({ ...spec, inWorker: how === 'worker' })],
    { detached: true, stdio: ['pipe', 'pipe', 'inherit'] },
  );
  const fixture = listenTo(owner);
  const [keeper, pids] = [await fixture.one('keeper'), await fixture.all('ready', count)];
  await fixture.one('owner');
  if (input.stopped) await until(() => stateOf(pids[0]) === 'T');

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

  test('the keeper follows killSignal and escalate', async (run) => {
    const options = { killSignal: 'SIGINT', escalate: false, graceMs: 500 };
    const seen = await run(endOwner, { script: 'record say ready', count: 1, options });
    expect(seen).toMatchObject({ left: 1, signals: [SIGINT] });
  });

  test("killSignal: 'SIGKILL' waits for no grace", async (run) => {
    const options = { killSignal: 'SIGKILL', graceMs: 60_000 };
    const seen = await run(endOwner, { script: 'record 2*[ say ready ]', count: 2, options });
    expect(seen).toMatchObject({ left: 0, signals: [] });
  });

  test('a stopped member is continued, so that it can clean up', async (run) => {
    const script = 'hold-term say ready stop await-term say cleaned exit';
    const options = { detached: true, graceMs: 60_000 };
    const seen = await run(endOwner, { script, count: 1, options, stopped: true });
    expect(seen).toMatchObject({ left: 0, said: ['cleaned'] });
  });

  test('a shell is asked before its command, and so does not go on to the next', async (run) => {
    // The others widen the gap between the two signals.
    const shell = ['sh', '-c', '"$0" say ready; echo finished $$', ACTOR_PATH];
    const script = [...'200*[ say ready ] exec'.split(' '), ...shell];
    expect(await run(endOwner, { script, count: 201 })).toMatchObject({ left: 0, said: [] });
  });

  test('a parent that forks until it is killed leaves nothing', async (run) => {
    const script = 'ignore-term say ready spawner 500 1000';
    // The scenario ends only when all have let go of stdout.
    const seen = await run(endOwner, { script, count: 1, options: { graceMs: 20 } });
    expect(seen.left).toBe(0);
  });

  test('orphans in a session whose leader has gone are killed', async (run) => {
    const options = { detached: true, leftovers: 'wait' };
    const script = '[ [ say ready ] exit ] exit';
    expect(await run(endOwner, { script, count: 1, options })).toMatchObject({ left: 0 });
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
