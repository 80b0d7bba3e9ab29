import { getEventListeners, once } from 'node:events';
import { constants } from 'node:os';
import { describe, expect, test } from 'vitest';
import { identify, spawnTree, track } from '../../src/index.js';
import { actor, nodeTree, release } from '../support/fixtures.mjs';
import { isAlive, living, until } from '../support/kernel.mjs';
import { linuxTest, namespaceTest, pidfdTest, posixTest } from '../support/needs.js';
import { reusePid } from '../support/pids.mjs';
import { outcomes } from '../support/report.js';
import { scenario } from '../support/scenario.js';

const { SIGTERM } = constants.signals;
const pidsOf = (rows) => rows.map(({ pid }) => pid).sort();

/** A root that exits when it is given a line, and its child. */
async function family(options) {
  const fixture = nodeTree({ exitOnInput: true, children: [{ label: 'child' }] });
  const [child] = await Promise.all([fixture.one('child'), fixture.one('ready')]);
  const orphan = () => {
    fixture.child.stdin.write('\n');
    return fixture.exited;
  };
  return { fixture, child, orphan, tree: track(fixture.child, options) };
}

describe('members', () => {
  test('are remembered, and killed, after the root has exited', async () => {
    const { fixture, child, orphan, tree } = await family();
    expect(tree.root).toEqual(identify(fixture.child));
    await orphan();
    expect(pidsOf(tree.members())).toContain(child);
    expect(pidsOf(tree.members())).not.toContain(fixture.pid);
    const report = await tree.kill();
    expect([isAlive(child), report.containment, tree.members()]).toEqual([false, 'observed', []]);
  });

  pidfdTest('are found by the polls, with nobody asking', async () => {
    const seen = await scenario(async ({ track, actor, release, ...tools }) => {
      const fixture = actor('say ready await [ setsid say late ] await exit');
      const tree = track(await fixture.one('ready'), { pollMs: 5 });
      release(fixture.pid);
      const late = await fixture.one('late');
      // A member is held by a descriptor.
      await tools.until(() => tools.openDescriptors().filter((it) => /pidfd/.test(it)).length > 1);
      release(fixture.pid);
      await fixture.exited;
      await tree.kill();
      return tools.isAlive(late);
    });
    expect(seen).toBe(false);
  });

  posixTest('include an orphan born, unseen, in the session of a dead root', async () => {
    const fixture = actor('say ready await [ [ say orphan ] exit ] exit', { detached: true });
    const tree = track(await fixture.one('ready'));
    release(fixture.pid);
    const [orphan] = await Promise.all([fixture.one('orphan'), fixture.exited]);
    await tree.kill();
    expect(isAlive(orphan)).toBe(false);
  });

  test('are copies', async () => {
    const { fixture, child, tree } = await family();
    for (const row of [tree.root, ...tree.members()]) row.pid = 0;
    await tree.kill();
    expect(living([fixture.pid, child])).toEqual([]);
  });

  test('are none for a target that is gone', async () => {
    const fixture = nodeTree({ exitOnInput: true });
    fixture.child.stdin.write('\n');
    await fixture.exited;
    const tree = track(fixture.child);
    expect([tree.root, tree.members(), tree.toJSON()]).toEqual([null, [], []]);
    await tree.wait();
    expect(outcomes(await tree.kill())).toEqual({ [fixture.pid]: 'gone' });
  });

  namespaceTest("never include a stranger that takes the root's PID", async () => {
    const fixture = actor('[ say child ] say ready await exit');
    const [child, root] = [await fixture.one('child'), await fixture.one('ready')];
    const tree = track(root);
    release(root);
    const stranger = await reusePid(root, () => actor('setsid [ say ready ] say ready'));
    const strangers = await stranger.all('ready', 2);
    expect(pidsOf(tree.members())).toEqual([child]);
    await tree.kill();
    expect(living([child, ...strangers])).toEqual(strangers);
  });
});

describe('kill', () => {
  posixTest("takes its defaults from track, and a call's options override them", async () => {
    const fixture = actor('record say ready');
    const options = { killSignal: 'SIGHUP', graceMs: 10, escalate: false };
    const tree = track(await fixture.one('ready'), options);
    await expect(tree.kill()).rejects.toMatchObject({ code: 'ETIMEDOUT' });
    await until(() => fixture.signalsOf(fixture.pid).includes(constants.signals.SIGHUP));
    expect(outcomes(tree.killSync({ escalate: true }))).toEqual({ [fixture.pid]: 'killed' });
  });

  posixTest('kills that overlap send one polite signal, and the shorter grace wins', async () => {
    const fixture = actor('record [ say ready ] say ready');
    const pids = await fixture.all('ready', 2);
    const tree = track(fixture.child);
    const patient = tree.kill({ graceMs: Number.POSITIVE_INFINITY });
    await until(() => pids.every((pid) => fixture.signalsBesideThaws(pid).length > 0));
    await Promise.all([patient, tree.kill({ graceMs: 100 }), tree.wait(), fixture.closed]);
    expect(pids.map((pid) => fixture.signalsBesideThaws(pid))).toEqual([[SIGTERM], [SIGTERM]]);
    expect(living(pids)).toEqual([]);
    const processes = Array(2).fill({ outcome: 'killed' });
    expect(await patient).toMatchObject({ escalated: true, processes });
  });

  posixTest('killSync finishes a kill that is under way', async () => {
    const fixture = actor('ignore-term say ready');
    const tree = track(await fixture.one('ready'));
    const patient = tree.kill({ graceMs: Number.POSITIVE_INFINITY });
    tree.killSync({ graceMs: 0 });
    expect(isAlive(fixture.pid)).toBe(false);
    await patient;
  });

  test('of a tree that is dead succeeds', async () => {
    const { fixture, tree } = await family();
    await tree.kill();
    expect(outcomes(await tree.kill())[fixture.pid]).toBe('gone');
    expect(tree.killSync().escalated).toBe(false);
  });

  test('is what disposal does', async () => {
    const { fixture, child, tree } = await family();
    await tree[Symbol.asyncDispose]();
    expect(living([fixture.pid, child])).toEqual([]);
  });

  test('with bad options signals nobody', async () => {
    const { fixture, tree } = await family();
    await expect(tree.kill({ grace: 1 })).rejects.toThrow('Unknown option "grace"');
    expect(() => tree.killSync({ graceMs: -1 })).toThrow(RangeError);
    expect(() => track(fixture.child, { pollMs: 0 })).toThrow('options.pollMs');
    expect(isAlive(fixture.pid)).toBe(true);
    await tree.kill();
  });
});

describe('signal', () => {
  test.each(['before', 'after'])('kills when aborted %s the call', async (when) => {
    const abort = new AbortController();
    if (when === 'before') abort.abort();
    const { fixture, child, tree } = await family({ signal: abort.signal });
    abort.abort();
    await tree.wait();
    expect(living([fixture.pid, child])).toEqual([]);
  });

  for (const when of ['before', 'after']) {
    posixTest(`makes only wait() reject if the kill fails, aborted ${when} the call`, async () => {
      const code = await scenario(
        async ({ actor, failureOf, input, track }) => {
          const abort = new AbortController();
          if (input === 'before') abort.abort();
          const options = { signal: abort.signal, escalate: false, graceMs: 10 };
          const tree = track(await actor('ignore-term say ready').one('ready'), options);
          abort.abort();
          const { code } = await failureOf(() => tree.wait());
          await new Promise(setImmediate); // an uncaught error would come by now
          return code;
        },
        { input: when },
      );
      expect(code).toBe('ETIMEDOUT');
    });
  }
});

describe('wait', () => {
  posixTest('outlasts the root, and a member born while it waits', async () => {
    const fixture = actor('say ready await [ say late await exit ] exit', { detached: true });
    const tree = track(await fixture.one('ready'));
    const waits = [tree.wait(), tree.wait()].map((wait) => wait.then(() => fixture.heard('late')));
    const alive = Promise.all(waits.map(async (wait) => living(await wait)));
    release(fixture.pid);
    const [late] = await Promise.all([fixture.one('late'), fixture.exited]);
    tree.members();
    await new Promise(setImmediate);
    release(late);
    expect([await Promise.all(waits), await alive]).toEqual([
      [[late], [late]],
      [[], []],
    ]);
  });

  test('rejects when aborted, and leaves the tree alone', async () => {
    const { fixture, tree } = await family();
    const signal = AbortSignal.timeout(1);
    await expect(tree.wait({ signal })).rejects.toMatchObject({ name: 'AbortError' });
    expect(isAlive(fixture.pid)).toBe(true);
    await tree.kill();
  });

  posixTest('by two callers, on a group in doubt, lets the event loop turn', async () => {
    await scenario(async ({ track, actor }) => {
      const fixture = actor('[ say orphan ] exit', { detached: true });
      const [orphan] = await Promise.all([fixture.one('orphan'), fixture.exited]);
      const tree = track(fixture.child);
      const waits = Promise.all([tree.wait(), tree.wait()]);
      tree.members();
      setImmediate(() => process.kill(orphan, 'SIGKILL'));
      await waits;
    });
  });
});

test('release() lets go of everything, and kills nothing', async () => {
  const abort = new AbortController();
  const listeners = process.listenerCount('exit');
  const { fixture, child, tree } = await family({ signal: abort.signal, killOnExit: true });
  expect(process.listenerCount('exit')).toBe(listeners + 1);
  const waiting = tree.wait();
  tree.release();
  await waiting;
  expect(process.listenerCount('exit')).toBe(listeners);
  expect(getEventListeners(abort.signal, 'abort')).toEqual([]);
  expect([tree.members(), tree.toJSON(), (await tree.kill()).processes]).toEqual([[], [], []]);
  expect(living([fixture.pid, child])).toHaveLength(2);
  await track(fixture.child).kill();
});

describe('toJSON', () => {
  const killSaved = (input) =>
    scenario(async ({ killTree, input: saved }) => void (await killTree(JSON.parse(saved))), {
      input,
    });

  test('lets another process kill the orphans', async () => {
    const { child, orphan, tree } = await family();
    await orphan();
    const saved = JSON.stringify(tree);
    tree.release();
    await killSaved(saved);
    expect(isAlive(child)).toBe(false);
  });

  posixTest("finds what was orphaned in a dead root's session after it was saved", async () => {
    const script = '[ say child await [ [ say orphan ] exit ] ] say ready await exit';
    const fixture = actor(script, { detached: true });
    const child = await fixture.one('child');
    const tree = track(await fixture.one('ready'));
    release(fixture.pid);
    await fixture.exited;
    const saved = JSON.stringify(tree);
    tree.release();
    release(child);
    const orphan = await fixture.one('orphan');
    await killSaved(saved);
    expect(living([child, orphan])).toEqual([]);
  });
});

describe('in a program of its own', () => {
  const main = new URL('../../dist/index.mjs', import.meta.url).href;

  /** Runs `source`, in which `track` and `pid` are defined, to its end. */
  async function run(source, pid) {
    const script = `const { track } = await import('${main}'); const pid = ${pid}; ${source}`;
    const args = ['--input-type=module', '-e', script];
    const { child } = spawnTree(process.execPath, args, { stdio: 'ignore', timeout: 20_000 });
    return (await once(child, 'exit'))[0];
  }

  test.each([
    ['runs out of work', '', 0],
    ['calls process.exit', 'process.exit(3)', 3],
    ['throws', 'throw new Error()', 1],
  ])('killOnExit kills when it %s, and keeps the exit code', async (_, ending, code) => {
    const fixture = nodeTree({ ignoreTerm: true, children: [{}] });
    const pids = await fixture.all('ready', 2);
    const source = `track(pid, { killOnExit: true, graceMs: 10 }); ${ending}`;
    expect([await run(source, fixture.pid), living(pids)]).toEqual([code, []]);
  });

  test('tracking neither keeps it alive nor kills', async () => {
    const pid = await nodeTree({}).one('ready');
    expect([await run('track(pid, { pollMs: 1 })', pid), isAlive(pid)]).toEqual([0, true]);
  });

  posixTest('wait() does keep it alive', async () => {
    const pid = await actor('say ready await sleep 200 exit').one('ready');
    const source = 'const wait = track(pid).wait(); process.kill(pid, "SIGUSR1"); await wait';
    expect([await run(source, pid), isAlive(pid)]).toEqual([0, false]);
  });

  namespaceTest('with includeRoot: false it tracks its own descendants', async () => {
    const seen = await scenario(async ({ track, actor, living, failureOf }) => {
      const refusals = [await failureOf(() => track(process.pid))];
      const tree = track(process.pid, { includeRoot: false });
      refusals.push(await failureOf(() => tree.kill({ includeRoot: true })));
      const rounds = [];
      for (const _ of ['once', 'and again']) {
        await tree.wait();
        const pids = await actor('[ say ready ] say ready').all('ready', 2);
        const members = tree.members().length;
        await Promise.all([tree.wait(), tree.kill()]);
        rounds.push({ members, left: living(pids) });
      }
      return { codes: refusals.map(({ code }) => code), rounds };
    });
    const round = { members: 2, left: [] };
    expect(seen).toEqual({ codes: Array(2).fill('ERR_UNSAFE_TARGET'), rounds: [round, round] });
  });

  linuxTest('handles and listeners are freed, however a tree ends', async () => {
    await scenario(async ({ track, actor, openDescriptors, until }) => {
      const endings = [
        (tree) => tree.kill(),
        (tree) => tree.killSync(),
        (tree) => tree.release(),
        (tree) => Promise.all([tree.kill(), tree.release()]),
        (_, fixture) => fixture.stop(),
      ];
      const listeners = process.listenerCount('exit');
      for (const end of endings) {
        const fixture = actor('3*[ say ready ] say ready');
        await fixture.all('ready', 4);
        await end(track(fixture.child, { killOnExit: true }), fixture);
        await until(() => process.listenerCount('exit') === listeners);
        await until(() => !openDescriptors().some((file) => /pidfd/.test(file)));
      }
    });
  });

  pidfdTest('a long-lived tree does not keep a handle for each member that has died', async () => {
    await scenario(async ({ track, actor, release, openDescriptors, until }) => {
      const held = () => openDescriptors().filter((file) => /pidfd/.test(file)).length;
      const fixture = actor('reap 20*[ say brief await exit ]');
      const brief = await fixture.all('brief', 20);
      track(fixture.child);
      await until(() => held() === 21);
      brief.forEach(release);
      await until(() => held() === 1);
    });
  });
});
