// The course of a kill and its options, on real processes.
import { constants } from 'node:os';
import { describe, expect, test } from 'vitest';
import { killTree, killTreeSync } from '../../src/index.js';
import { failureOf } from '../support/failure.mjs';
import { actor, nodeTree, release } from '../support/fixtures.mjs';
import { isAlive, living, openDescriptors, stateOf, until } from '../support/kernel.mjs';
import { linuxTest, posixTest } from '../support/needs.js';
import { outcomes } from '../support/report.js';
import { scenario } from '../support/scenario.js';
import { atMost } from '../support/time.mjs';

const { SIGINT, SIGTERM } = constants.signals;
const FOR_EVER = { graceMs: Number.POSITIVE_INFINITY };

posixTest('each member gets the polite signal exactly once, then SIGKILL', async () => {
  const tree = actor('record setsid 3*[ [ say ready ] say ready ] say ready');
  const pids = await tree.all('ready', 7);
  const graceMs = atMost(300);
  const report = await killTree([tree.pid, ...pids], { killSignal: 'SIGINT', graceMs });
  await tree.closed;
  expect(pids.map((pid) => tree.signalsBesideThaws(pid))).toEqual(pids.map(() => [SIGINT]));
  expect(report).toMatchObject({ escalated: true, containment: 'observed' });
  expect(report.durationMs).toBeGreaterThanOrEqual(graceMs);
  expect(report.processes.map(({ outcome, name }) => [outcome, name])).toEqual(
    pids.map(() => ['killed', 'actor']),
  );
});

posixTest(
  'the grace ends as soon as all are dead, and Node still gets its exit status',
  async () => {
    const tree = actor('[ say ready ] [ say zombie exit ] say ready');
    const [pids, zombie] = [await tree.all('ready', 2), await tree.one('zombie')];
    await until(() => stateOf(zombie) === 'Z');
    const report = await killTree(tree.child, FOR_EVER);
    expect(report.escalated).toBe(false);
    expect(outcomes(report)).toEqual({
      [pids[0]]: 'exited',
      [pids[1]]: 'exited',
      [zombie]: 'gone',
    });
    await tree.exited;
    expect(tree.child.signalCode).toBe('SIGTERM');
  },
);

posixTest('SIGKILL skips the polite phase', async () => {
  const tree = actor('record say ready');
  const report = await killTree(await tree.one('ready'), { ...FOR_EVER, killSignal: 9 });
  await tree.closed;
  expect([outcomes(report), tree.heard('signal')]).toEqual([{ [tree.pid]: 'killed' }, []]);
});

posixTest('a stopped member is continued, so that its handler runs', async () => {
  const tree = actor('[ hold-term say member stop await-term say cleaned exit ]');
  const pid = await tree.one('member');
  await until(() => stateOf(pid) === 'T');
  expect(outcomes(await killTree(tree.pid, FOR_EVER))[pid]).toBe('exited');
  expect(await tree.one('cleaned')).toBe(pid);
});

posixTest('a helper born in the grace gets no polite signal, and is killed after it', async () => {
  const tree = actor(
    'setsid hold-term say ready await-term [ hold-term say helper await-term say asked ] exit',
  );
  const force = new AbortController();
  const killed = killTree(await tree.one('ready'), { ...FOR_EVER, force: force.signal });
  const helper = await tree.one('helper');
  await tree.exited;
  force.abort();
  expect(outcomes(await killed)).toEqual({ [tree.pid]: 'exited', [helper]: 'killed' });
  await tree.closed;
  expect(tree.heard('asked')).toEqual([]);
});

posixTest('without escalate a stubborn process survives, running, and is named', async () => {
  const tree = actor('[ say meek ] ignore-term say stubborn');
  const [meek, stubborn] = [await tree.one('meek'), await tree.one('stubborn')];
  const error = await failureOf(() => killTree(tree.pid, { escalate: false, graceMs: 500 }));
  expect(error).toMatchObject({ name: 'ProcessTreeKillError', code: 'ETIMEDOUT', pid: stubborn });
  expect(error.message).toContain(`${stubborn} "actor"`);
  expect(outcomes(error.report)).toEqual({ [meek]: 'exited', [stubborn]: 'survived' });
  expect(stateOf(stubborn)).toMatch(/[RS]/);
});

describe('order', () => {
  const step = (label) => `say ready await-term say ${label} await exit`;
  const chain = `hold-term [ [ ${step('leaf')} ] ${step('middle')} ] ${step('root')}`;
  const asked = (tree) => tree.lines.map(([label]) => label).filter((label) => label !== 'ready');

  posixTest('root-first signals the rest when the root has exited', async () => {
    const tree = actor(chain);
    await tree.all('ready', 3);
    const killed = killTree(tree.pid, { ...FOR_EVER, order: 'root-first' });
    const root = await tree.one('root');
    expect(asked(tree)).toEqual(['root']);
    release(root);
    for (const label of ['middle', 'leaf']) release(await tree.one(label));
    expect((await killed).escalated).toBe(false);
  });

  posixTest('leaves-first signals a parent when its children have exited', async () => {
    const tree = actor(chain);
    await tree.all('ready', 3);
    const killed = killTree(tree.pid, { ...FOR_EVER, order: 'leaves-first' });
    for (const label of ['leaf', 'middle', 'root']) {
      const pid = await tree.one(label);
      expect(asked(tree).at(-1)).toBe(label);
      release(pid);
    }
    expect((await killed).escalated).toBe(false);
  });

  for (const order of ['root-first', 'leaves-first']) {
    posixTest(`${order} reaches everyone within the grace, though nobody exits`, async () => {
      const tree = actor('record [ [ say ready ] say ready ] say ready');
      const pids = await tree.all('ready', 3);
      // A level may have as little as a third of this in which to run its handler.
      await killTree(tree.pid, { order, graceMs: atMost(600) });
      await tree.closed;
      expect(pids.map((pid) => tree.signalsBesideThaws(pid))).toEqual(pids.map(() => [SIGTERM]));
      const terms = tree.lines.filter(
        ([word, , signal]) => word === 'signal' && signal === SIGTERM,
      );
      expect(terms.at(order === 'root-first' ? 0 : -1)[1]).toBe(tree.pid);
    });
  }
});

posixTest('includeRoot: false leaves the root alone', async () => {
  const tree = actor('setsid [ ignore-term say child ] record say root');
  const child = await tree.one('child');
  const report = await killTree(await tree.one('root'), { includeRoot: false, graceMs: 20 });
  expect(outcomes(report)).toEqual({ [child]: 'killed' });
  expect(living([tree.pid, child])).toEqual([tree.pid]);
  expect(tree.heard('signal')).toEqual([]);
});

posixTest('spare leaves a process and its descendants alone', async () => {
  const tree = actor('setsid [ record [ say below ] say spared ] ignore-term say root');
  const [root, spared, below] = await Promise.all(
    ['root', 'spared', 'below'].map((it) => tree.one(it)),
  );
  const report = await killTree(root, { spare: ({ pid }) => pid === spared, graceMs: 20 });
  expect(outcomes(report)).toEqual({ [root]: 'killed', [spared]: 'spared', [below]: 'spared' });
  expect(living([root, spared, below])).toEqual([spared, below]);
  expect(tree.heard('signal')).toEqual([]);
});

test('killTreeSync has killed by the time that it returns', async () => {
  const tree = nodeTree({ ignoreTerm: true, children: [{}] });
  const pids = await tree.all('ready', 2);
  expect(killTreeSync(tree.child).escalated).toBe(true);
  expect(living(pids)).toEqual([]);
});

test("killTreeSync works in an 'exit' handler", async () => {
  const pids = await scenario(async ({ killTreeSync, nodeTree }) => {
    const tree = nodeTree({ children: [{ label: 'child', ignoreTerm: true }] });
    const child = await tree.one('child');
    // Its root only: the runner's own clean-up must not do the work.
    tree.stop = () => {};
    process.on('exit', () => killTreeSync(tree.child));
    return [tree.pid, child];
  });
  expect(pids.map(isAlive)).toEqual([false, false]);
});

linuxTest('a kill leaves no descriptor open, whether it succeeds or fails', async () => {
  const tree = actor('ignore-term 20*[ say ready ]');
  await tree.all('ready', 20);
  const ours = () => openDescriptors().filter((link) => /anon_inode|pidfd|\/proc/.test(link));
  const before = ours();
  await failureOf(() => killTree(tree.pid, { escalate: false, graceMs: 0 }));
  await failureOf(() => killTree(tree.pid, { spare: () => JSON.parse('') }));
  await killTree(tree.pid, { graceMs: 0 });
  expect(ours()).toEqual(before);
});
