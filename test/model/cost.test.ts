// What a kill and a tracked tree read, counted in calls and rows.
import { expect, test } from 'vitest';
import { killTree, signalTree, spawnTree, track } from '../../src/index.js';
import { isPass } from './kernel/reading.js';
import { LINUX, MACOS, RULES } from './kernel/rules.js';
import { heardBy, living, NEVER, on, orphanOf, signalled } from './support.js';

function recordReads({ system }) {
  const reads = [];
  system.on('read', (query, { rows }) => reads.push({ ...query, rows }));
  return reads;
}

const spawnMany = (machine, count, traits) =>
  Array.from({ length: count }, () => machine.spawn(traits).setsid());

on(
  LINUX.filter((name) => RULES[name].readsKin),
  (boot) => {
    test('a session that is reaped at once is proven empty without a thorough search', async () => {
      const machine = boot();
      const root = machine.spawn({ reapMs: 0.5 }).setsid();
      const orphan = orphanOf(root);
      const reads = recordReads(machine);
      await machine.finish(killTree(root.pid));
      expect(living(root, orphan)).toEqual([]);
      expect(
        reads.filter(({ scope, search }) => scope === 'all' || search === 'everywhere'),
      ).toEqual([]);
    });

    test.for([0, NEVER])(
      'an orphan that went elsewhere is found, and asked politely (leader reaped in %d ms)',
      async (reapMs) => {
        const machine = boot();
        const root = machine.spawn({ reapMs }).setsid();
        const stray = orphanOf(root, { strays: true }).setpgid();
        machine.clock.pass(50);
        const report = await machine.finish(killTree(root.pid));
        expect([heardBy(stray), stray.isDead]).toEqual([['SIGTERM'], true]);
        expect(report.durationMs).toBeLessThan(20);
      },
    );

    test('signalTree, which has no proof to follow, searches everywhere at once', () => {
      const root = boot().spawn().setsid();
      const stray = orphanOf(root, { strays: true });
      expect(signalTree(root.pid).map(({ pid }) => pid)).toEqual([root.pid, stray.pid]);
    });

    test("under a keeper, the children of the caller's ancestors are not searched", async () => {
      const machine = boot();
      const tree = spawnTree('command');
      const orphan = orphanOf(machine.system.command.setsid());
      const reads = recordReads(machine);
      await machine.finish(tree.kill());
      expect(heardBy(orphan)).toEqual(['SIGTERM']);
      expect(new Set(reads.filter(isPass).map(({ search }) => search))).toEqual(
        new Set(['nowhere']),
      );
    });

    test('a stray does not die unseen with its group, and take the link to its child along', async () => {
      const machine = boot();
      const root = machine.spawn().fork().setsid();
      const child = orphanOf(root, { strays: true }).fork().setsid();
      await machine.finish(killTree(root.pid, { killSignal: 'SIGKILL' }));
      expect(living(root, child)).toEqual([]);
    });

    test('nor does one that is to be spared', async () => {
      const machine = boot();
      const root = machine.spawn().setsid();
      const precious = orphanOf(root, { strays: true, name: 'precious' });
      machine.before('SIGSTOP', () => root.fork());
      const spare = ({ name }) => name === 'precious';
      await machine.finish(killTree(root.pid, { killSignal: 'SIGKILL', spare }));
      expect(signalled(precious)).toEqual([]);
    });
  },
);

on(LINUX, (boot) => {
  test('idle trees share one timer, and a stranger that is born is read once', async () => {
    const machine = boot();
    const roots = spawnMany(machine, 30);
    const trees = roots.map(({ pid }) => track(pid));
    machine.kernel.shell.fork();
    await machine.idle(3000);
    const reads = recordReads(machine);
    const strangers = [];
    for (let i = 0; i < 10; i++) {
      strangers.push(machine.kernel.shell.fork().pid);
      await machine.idle(300);
    }
    expect(machine.system.timers.size).toBe(1);
    expect(reads.flatMap(({ rows }) => rows.map(({ pid }) => pid))).toEqual(strangers);

    // Only the tree that forks looks, and it does so before the link to the daemon is lost.
    const middle = roots[7].fork();
    const daemon = middle.fork().setsid();
    await machine.idle(300);
    expect(reads.filter(isPass)).toHaveLength(1);
    middle.exit();
    expect(trees[7].members().map(({ pid }) => pid)).toEqual([roots[7].pid, daemon.pid]);
  });

  test('a tree that has not looked for a lap of the PIDs keeps the proof of its group', async () => {
    const machine = boot();
    const leader = machine.spawn().setsid();
    const tree = track(leader.pid);
    // Sixty at a time, which is few enough to be tried one by one.
    const { kernel } = machine;
    for (let step = 0; step < 400; step++) {
      kernel.comeRoundTo(kernel.lastPid + 61);
      await machine.idle(260);
    }
    const worker = leader.fork();
    leader.exit();
    await machine.finish(tree.kill());
    expect(living(worker)).toEqual([]);
  });
});

on([...MACOS, 'Windows'], (boot) => {
  test('trackers share their reads of the table', async () => {
    const machine = boot();
    for (const { pid } of spawnMany(machine, 30)) track(pid);
    await machine.idle(5000);
    const reads = recordReads(machine);
    await machine.idle(1000);
    expect(reads.length).toBeGreaterThanOrEqual(4);
    expect(reads.length).toBeLessThanOrEqual(8);
  });

  test('kills that wait together share their proof', async () => {
    const machine = boot();
    const roots = spawnMany(machine, 30, { exitMs: NEVER });
    const kills = Promise.all(roots.map(({ pid }) => killTree(pid)));
    const reads = recordReads(machine);
    for (const root of roots) root.finishExit();
    await machine.finish(kills);
    expect(reads.filter(isPass).length).toBeLessThanOrEqual(2);
  });
});
