// Processes that the caller may not read, as under `hidepid`.
import { describe, expect, test } from 'vitest';
import { killGroup, killTree, signalTree, status } from '../../src/index.js';
import { failureOf } from '../support/failure.mjs';
import { outcomes } from '../support/report.js';
import { LINUX } from './kernel/rules.js';
import { living, on, orphanOf, pipeline, signalled } from './support.js';

const QUICK = { graceMs: 20, confirmMs: 50 };

/** At the kill's first wait `root` goes out of sight and forks. The result then has the `child`. */
function hideAndFork(machine, root) {
  const late = {};
  machine.before('wait', () => {
    root.hidden = true;
    late.child = root.fork();
  });
  return late;
}

on(LINUX, (bootPlain) => {
  describe.for(['unreadable', 'hidden'])('where they are %s', (withholding) => {
    function boot() {
      const machine = bootPlain();
      machine.kernel.withholding = withholding;
      machine.kill = (root) => machine.finish(killTree(root.pid, QUICK));
      return machine;
    }

    test('an unrelated one does not fail a kill', async () => {
      const machine = boot();
      machine.spawn({ hidden: true });
      const root = machine.spawn().setsid();
      expect(outcomes(await machine.kill(root))).toEqual({ [root.pid]: 'exited' });
    });

    test('a group that is reaped while it is being probed is gone', () => {
      const machine = boot();
      machine.spawn({ hidden: true });
      const root = machine.spawn().setsid();
      machine.before('probe', () => machine.before('read', () => root.exit()));
      expect(signalTree(root.pid)).toEqual([]);
    });

    test("an ancestor beyond the caller's hidden parent is still refused", async () => {
      const machine = boot();
      const { caller, shell } = machine.kernel;
      caller.parent = shell.fork({ name: 'sudo', hidden: true });
      const error = await failureOf(() => machine.kill(shell));
      expect(error).toMatchObject({ code: 'ERR_UNSAFE_TARGET', pid: shell.pid });
      expect(signalled(...machine.kernel.born)).toEqual([]);
    });

    test('a target is unknown, not gone, and gets no signal', async () => {
      const machine = boot();
      const root = machine.spawn({ hidden: true });
      expect(status(root.pid)).toBe('unknown');
      expect((await failureOf(() => machine.kill(root))).code).toBe('EUNVERIFIED');
      expect(signalled(root)).toEqual([]);
    });

    test('a child outside our groups fails the kill', async () => {
      const machine = boot();
      const root = machine.spawn();
      const child = root.fork({ hidden: true });
      const error = await failureOf(() => machine.kill(root));
      expect(outcomes(error.report)).toEqual({ [root.pid]: 'exited', [child.pid]: 'unverified' });
    });

    test('one in our group dies with the group, and that is force', async () => {
      const machine = boot();
      const root = machine.spawn({ reapMs: Number.POSITIVE_INFINITY }).setsid();
      const orphan = orphanOf(root, { hidden: true });
      expect((await machine.kill(root)).escalated).toBe(true);
      expect(living(orphan)).toEqual([]);
    });

    test("another user's in our group fails the kill, and signalTree", async () => {
      const machine = boot();
      const root = machine.spawn({ onSignal: 'ignore' }).setsid();
      const { pid } = orphanOf(root, { hidden: true, denied: true });
      for (const call of [() => signalTree(root.pid), () => machine.kill(root)]) {
        expect(await failureOf(call)).toMatchObject({ code: 'EUNVERIFIED', pid });
      }
    });

    test("one in the leader's session and not its group does not fail killGroup", async () => {
      const machine = boot();
      const leader = machine.spawn().setsid();
      const outside = leader.fork({ hidden: true }).setpgid();
      await machine.finish(killGroup(leader.pid, QUICK));
      expect(living(leader, outside)).toEqual([outside.pid]);
    });

    test('a pipeline sibling is not hit by a group signal, nor is its child taken', async () => {
      const machine = boot();
      const { app, tee } = pipeline(machine, { onSignal: 'ignore' });
      tee.hidden = true;
      const helper = tee.fork();
      expect((await failureOf(() => machine.kill(app))).code).toBe('EUNVERIFIED');
      expect(living(app)).toEqual([]);
      expect(signalled(tee, helper)).toEqual([]);
    });

    test('a group that a member founds while it cannot be asked about is not forgotten', async () => {
      const machine = boot();
      const root = machine.spawn({ onSignal: 'ignore' });
      let heir = null;
      machine.before('open', () => (root.hidden = true));
      machine.clock.after(10, () => {
        heir = root.setpgid().fork();
        root.exit();
      });
      const resolved = await machine.kill(root).then(
        () => true,
        () => false,
      );
      expect(heir.isDead).toBe(resolved);
    });

    test.for(['in its group', 'in no group of ours'])(
      'the child of an excluded root that goes out of sight is not overlooked, %s',
      async (place) => {
        const machine = boot();
        const root = place === 'in its group' ? pipeline(machine).app : machine.spawn();
        root.fork({ onSignal: 'ignore' });
        const late = hideAndFork(machine, root);
        const kill = () => machine.finish(killTree(root.pid, { ...QUICK, includeRoot: false }));
        const { holds } = machine.kernel.rules;
        const report = holds ? await kill() : (await failureOf(kill)).report;
        expect(outcomes(report)[late.child.pid]).toBe(holds ? 'killed' : 'unverified');
        expect(signalled(root, late.child)).toEqual(holds ? [late.child.pid] : []);
      },
    );

    test('nor is the child of a member that goes out of sight and then exits', async () => {
      const machine = boot();
      const root = machine.spawn({ onSignal: 'ignore', limited: true });
      const late = hideAndFork(machine, root);
      machine.before('wait', () => machine.clock.after(15, () => root.exit()));
      const { holds } = machine.kernel.rules;
      const kill = () => machine.kill(root);
      const report = holds ? await kill() : (await failureOf(kill)).report;
      expect(outcomes(report)[late.child.pid]).toBe(holds ? 'killed' : 'unverified');
    });

    test('nor of one that exits just after a look from which it was hidden', async () => {
      const machine = boot();
      const root = machine.spawn();
      const child = root.fork();
      machine.before('pass', () => (root.hidden = true));
      machine.afterPass(() => root.exit());
      const { report } = await failureOf(() => machine.kill(root));
      expect(outcomes(report)[child.pid]).toBe('unverified');
    });

    test('an excluded root that is hidden at first is left alone once it comes into sight', async () => {
      const machine = boot();
      const outer = machine.spawn();
      const inner = outer.fork({ hidden: true });
      const doomed = outer.fork();
      machine.before('pass', () => (inner.hidden = false));
      const options = { ...QUICK, includeRoot: false };
      await failureOf(() => machine.finish(killTree([outer.pid, inner.pid], options)));
      expect(signalled(outer, inner, doomed)).toEqual([doomed.pid]);
    });

    test.for(['probe', 'SIGTERM'])(
      'signalTree reaches the heir of a root that forks before the %s and exits unsignalled',
      (call) => {
        const machine = boot();
        machine.spawn({ hidden: true });
        const root = machine.spawn().setsid();
        let heir = null;
        machine.before(call, () => (heir = root.fork()));
        machine.before('SIGTERM', () => root.exit());
        expect(signalTree(root.pid).map(({ pid }) => pid)).toEqual([heir.pid]);
        expect(heir.received).toEqual(['SIGTERM']);
      },
    );

    test('a member that goes out of sight is followed, with its children, by a pidfd', async () => {
      const machine = boot();
      const root = machine.spawn({ onSignal: 'ignore', limited: true });
      const late = hideAndFork(machine, root);
      const code = await machine.kill(root).then(
        () => 'none',
        (error) => error.code,
      );
      expect(code).toBe(machine.kernel.rules.holds ? 'none' : 'EUNVERIFIED');
      expect(living(root, late.child)).toHaveLength(code === 'none' ? 0 : 2);
    });
  });
});
