// Who belongs to a tree, on real processes.
import { readFileSync, writeFileSync } from 'node:fs';
import { describe, expect, onTestFinished } from 'vitest';
import {
  groupStatus,
  identify,
  killGroup,
  killTree,
  signalGroup,
  signalTree,
  track,
} from '../../src/index.js';
import { pidMaxTest } from '../stress/limits.js';
import { failureOf } from '../support/failure.mjs';
import { actor, release } from '../support/fixtures.mjs';
import { isAlive, living, stateOf, until } from '../support/kernel.mjs';
import { isLinux, linuxTest, namespaceTest, posixTest, rootTest } from '../support/needs.js';
import { nextTick, reusePid } from '../support/pids.mjs';
import { outcomes } from '../support/report.js';
import { NEW_NAMESPACE, NOBODY, scenario, withHidepid } from '../support/scenario.js';

posixTest('orphans are found through a session or group that any member leads', async () => {
  const orphan = (script) => `[ [ ${script} [ say member ] say member ] say middle exit ]`;
  const tree = actor(`[ setsid ${orphan('setpgid')} ] [ setpgid ${orphan('')} ]`);
  const [members, middles] = [await tree.all('member', 4), await tree.all('middle', 2)];
  await until(() => living(middles).length === 0);
  await killTree(tree.pid);
  expect(living(members)).toEqual([]);
});

linuxTest('a process whose main thread has exited is killed like any other', async () => {
  const pid = await actor('ignore-term exit-main say ready').one('ready');
  await until(() => stateOf(pid) === 'Z');
  expect(outcomes(await killTree(pid, { graceMs: 50 }))).toEqual({ [pid]: 'killed' });
  expect(isAlive(pid)).toBe(false);
});

describe('a pipeline sibling', () => {
  async function pipeline() {
    const app = actor('setpgid [ say child ] say ready');
    const child = await app.one('child');
    await app.one('ready');
    // The first process plays the shell. The caller cannot: a child of its own counts as adopted.
    const tee = actor(`[ record join ${app.pid} [ say sibling ] say sibling ]`);
    return { app, child, tee, siblings: await tee.all('sibling', 2) };
  }

  for (const killSignal of ['SIGTERM', 'SIGKILL']) {
    posixTest(`shares the group and gets no ${killSignal}`, async () => {
      const { app, child, tee, siblings } = await pipeline();
      expect(Object.keys(outcomes(await killTree(app.pid, { killSignal }))).length).toBe(2);
      expect(living([app.pid, child, ...siblings])).toEqual(siblings);
      expect(tee.heard('signal')).toEqual([]);
    });
  }

  posixTest('is a member of the group all the same', async () => {
    const { app, child, siblings } = await pipeline();
    await killGroup(app.pid, { graceMs: 20 });
    expect(living([app.pid, child, ...siblings])).toEqual([]);
  });
});

posixTest('killGroup leaves descendants in other groups alone', async () => {
  const tree = actor('setsid [ setpgid say other ] [ say member ] say member');
  const [other, members] = [await tree.one('other'), await tree.all('member', 2)];
  await killGroup(tree.pid);
  expect(living([other, ...members])).toEqual([other]);
});

posixTest('a group call on a process that leads no group says so', async () => {
  const pid = await actor('say ready').one('ready');
  for (const call of [killGroup, signalGroup]) {
    expect((await failureOf(() => call(pid))).message).toContain('detached: true');
  }
  expect(isAlive(pid)).toBe(true);
});

const FEW_PIDS = 1000;
const lapTest = isLinux ? pidMaxTest : posixTest;

/**
 * On Linux, less than a lap of the PID clock proves a group. This makes laps short until the end of
 * the test, and returns a way to fork for as long as one may take.
 */
function shortenLaps() {
  if (!isLinux) return async () => {};
  const setting = '/proc/sys/kernel/pid_max';
  const before = readFileSync(setting);
  writeFileSync(setting, String(300 + FEW_PIDS));
  onTestFinished(() => writeFileSync(setting, before));
  return () => actor(`hop ${FEW_PIDS / 2} exit`).closed;
}

describe('a saved leader that is gone, perhaps a lap ago', () => {
  async function abandonedGroup() {
    const lap = shortenLaps();
    const leader = actor('[ say orphan ] say ready await exit', { detached: true });
    const [row, orphan] = [identify(await leader.one('ready')), await leader.one('orphan')];

    release(leader.pid);
    await leader.exited;
    // Or these would lead to the orphan.
    for (const stream of leader.child.stdio) stream.destroy();
    await nextTick();
    await lap();
    return { targets: [row, leader.child, leader.pid], orphan };
  }

  lapTest('proves nothing by its number: the orphans are listed and left', async () => {
    const { targets, orphan } = await abandonedGroup();
    for (const target of targets) {
      expect(groupStatus(target)).toBe('unknown');
      for (const call of [killTree, killGroup, signalTree, signalGroup]) {
        const error = await failureOf(() => call(target));
        expect(error).toMatchObject({ code: 'EUNVERIFIED', pid: orphan });
        expect(error.message).toMatch(/track\(\).*trustGroup/);
        expect(outcomes(error.report)[orphan]).toBe('unverified');
      }
    }
    expect(isAlive(orphan)).toBe(true);
  });

  for (const call of [killTree, killGroup]) {
    lapTest(`is taken on trust by ${call.name} with trustGroup`, async () => {
      const { targets, orphan } = await abandonedGroup();
      await call(targets[0], { trustGroup: true });
      expect(isAlive(orphan)).toBe(false);
      expect(groupStatus(targets[0])).toBe('gone');
    });
  }

  lapTest('is not trusted for processes that started before it', async () => {
    const { targets, orphan } = await abandonedGroup();
    const [form, , start, ...scope] = identify(orphan).startToken.split(':');
    const later = [form, targets[0].pid, BigInt(start) + 1n, ...scope].join(':');
    expect((await failureOf(() => killGroup(later, { trustGroup: true }))).code).toBe(
      'EUNVERIFIED',
    );
    expect(isAlive(orphan)).toBe(true);
  });

  lapTest('is proved by a saved member that is still in the group', async () => {
    const lap = shortenLaps();
    const leader = actor(
      '[ say witness await [ [ say unsaved ] say middle exit ] ] say ready await exit',
      { detached: true },
    );
    const witness = await leader.one('witness');
    const saved = JSON.stringify([identify(await leader.one('ready')), identify(witness)]);
    release(leader.pid);
    release(witness);
    const [unsaved, middle] = [await leader.one('unsaved'), await leader.one('middle')];
    await Promise.all([leader.exited, until(() => !isAlive(middle))]);
    await lap();
    await killTree(JSON.parse(saved));
    expect(living([witness, unsaved])).toEqual([]);
  });
});

pidMaxTest(
  "a recycled group id is a stranger's, to a saved ref and to a tracked tree",
  async () => {
    const lap = shortenLaps();
    const leader = actor('say ready await exit', { detached: true });
    const row = identify(await leader.one('ready'));
    const tree = track(row);
    release(leader.pid);
    await leader.exited;
    await lap();
    const stranger = await reusePid(leader.pid, () => actor('setsid [ record say daemon ] exit'));
    const daemon = await stranger.one('daemon');
    await stranger.exited;

    expect((await failureOf(() => killTree(row))).code).toBe('EUNVERIFIED');
    expect(outcomes(await tree.kill())).toEqual({ [leader.pid]: 'gone' });
    expect(isAlive(daemon)).toBe(true);
    expect(stranger.heard('signal')).toEqual([]);
  },
);

describe('a tree that forks while it is being killed', () => {
  const scripts = {
    'a root that ignores SIGTERM': 'ignore-term say ready spawner 600 200',
    'a group whose root dies of it': 'setsid say ready spawner 600 200',
    'several forkers in groups of their own': 'ignore-term 3*[ setpgid spawner 200 500 ] say ready',
    'a lineage that forks and exits without pause': 'setsid ignore-term [ hop 2000000 ] say ready',
  };
  for (const [name, script] of Object.entries(scripts)) {
    namespaceTest(`leaves nothing: ${name}`, async () => {
      const survivors = await scenario(
        async ({ actor, allStats, killTree, input }) => {
          const counts = [];
          while (counts.length < 10) {
            const tree = actor(input);
            await killTree(await tree.one('ready'), { graceMs: 20 });
            const others = allStats().filter(
              ({ pid, state }) => pid > process.pid && !'ZX'.includes(state),
            );
            counts.push(others.length);
            // A lineage can hide from a listing, but it holds the pipe.
            if (others.length === 0) await tree.closed;
          }
          return counts;
        },
        { under: NEW_NAMESPACE, input: script },
      );
      expect(survivors).toEqual(Array(10).fill(0));
    });
  }
});

describe('under hidepid', () => {
  // A process that has changed its user without an exec is hidden even from that user.
  const killHidden = (level, script) =>
    scenario(
      async ({ ACTOR, actor, killTree, input }) => {
        const visible = `uid ${input.user} exec ${ACTOR} say root`;
        const tree = actor(`${input.script} ${visible}`, { gid: input.user });
        const [root, hidden] = [await tree.one('root'), await tree.one('hidden')];
        process.setgroups([]);
        process.setgid(input.user);
        process.setuid(input.user);
        const end = await killTree(root, { graceMs: 100, confirmMs: 500 }).catch((error) => error);
        const left = (end.report?.processes ?? []).filter(
          ({ outcome }) => outcome === 'unverified',
        );
        if (!end.code) await tree.closed;
        return { code: end.code ?? null, named: left.map(({ pid }) => pid === hidden) };
      },
      { under: withHidepid(level), input: { user: NOBODY, script } },
    );

  for (const level of [1, 2]) {
    rootTest(`=${level}, a hidden member of our group dies with the group`, async () => {
      const result = await killHidden(level, `setsid [ uid ${NOBODY} ignore-term say hidden ]`);
      expect(result).toEqual({ code: null, named: [] });
    });

    rootTest(`=${level}, a hidden child that nothing can reach fails the kill`, async () => {
      const result = await killHidden(level, `[ uid ${NOBODY} say hidden ]`);
      expect(result).toEqual({ code: 'EUNVERIFIED', named: [true] });
    });
  }
});
