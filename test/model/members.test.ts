// Who is in a tree, and who is spared.
import { expect, test } from 'vitest';
import { killGroup, killTree, signalTree, track } from '../../src/index.js';
import { failureOf } from '../support/failure.mjs';
import { outcomes } from '../support/report.js';
import { EVERY_SYSTEM, LINUX, MACOS, POSIX } from './kernel/rules.js';
import { failNext, living, on, orphanOf, pipeline, signalled } from './support.js';

const spare = ({ name }) => name === 'precious';

on(EVERY_SYSTEM, (boot) => {
  test('the new holder of a PID gets no signal', async () => {
    const machine = boot();
    const root = machine.spawn();
    const saved = machine.rowOf(root);
    const stranger = machine.reuse(root.exit().pid).setsid();
    const child = stranger.fork();
    for (const target of [saved, saved.startToken, { pid: root.pid, exitCode: 0 }]) {
      expect(outcomes(await machine.finish(killTree(target)))).toEqual({ [root.pid]: 'reused' });
    }
    expect(signalled(stranger, child)).toEqual([]);
  });

  test('spare leaves a process and its descendants alone', async () => {
    const machine = boot();
    const root = machine.spawn({ onSignal: 'ignore' }).setsid();
    const precious = root.fork({ name: 'precious' });
    const heir = precious.fork();
    const report = await machine.finish(killTree(root.pid, { spare, graceMs: 10 }));
    expect(outcomes(report)).toEqual({
      [root.pid]: 'killed',
      [precious.pid]: 'spared',
      [heir.pid]: 'spared',
    });
    expect(signalled(precious, heir)).toEqual([]);
  });

  test('a spare that throws at the start stops the kill before any signal', async () => {
    const machine = boot();
    const root = machine.spawn();
    const error = await failureOf(() =>
      killTree(root.pid, { spare: () => expect.unreachable('oops') }),
    );
    expect(error.message).toContain('oops');
    expect(signalled(root)).toEqual([]);
    expect(machine.system.handles.size).toBe(0);
  });

  test('a spare that throws later leaves that process unverified, and the rest dead', async () => {
    const machine = boot();
    const root = machine.spawn();
    let late = null;
    machine.afterPass(() => (late = root.fork()));
    const picky = ({ pid }) => pid !== root.pid && expect.unreachable('oops');
    const error = await failureOf(() => machine.finish(killTree(root.pid, { spare: picky })));
    expect(error).toMatchObject({ code: 'EUNVERIFIED', pid: late.pid });
    expect(living(root, late)).toEqual([late.pid]);
    expect(signalled(late)).toEqual([]);
  });
});

on(POSIX, (boot) => {
  test('orphans are found by the groups and sessions that members lead', async () => {
    const machine = boot();
    const root = machine.spawn();
    const [session, job] = [root.fork().setsid(), root.fork().setpgid()];
    const orphans = [orphanOf(session).setpgid(), orphanOf(job)];
    orphans.push(orphans[1].fork().setsid());
    const unclaimed = orphanOf(root);
    await machine.finish(killTree(root.pid));
    expect(living(root, session, job, ...orphans)).toEqual([]);
    // It is in the caller's group, where nothing says whose it is.
    expect(signalled(unclaimed)).toEqual([]);
  });

  test('killGroup takes the group, siblings and all, and no descendant outside it', async () => {
    const machine = boot();
    const { app, tee } = pipeline(machine);
    const outside = app.fork().setpgid();
    await machine.finish(killGroup(app.pid));
    expect(living(app, tee, outside)).toEqual([outside.pid]);
  });

  test('a pipeline sibling is no member, even once its shell has exited', async () => {
    const machine = boot();
    const { shell, app, tee } = pipeline(machine, { onSignal: 'ignore' });
    const helper = tee.fork();
    machine.before('wait', () => shell.exit());
    await machine.finish(killTree(app.pid, { graceMs: 50 }));
    expect(living(app)).toEqual([]);
    expect(signalled(tee, helper)).toEqual([]);
  });

  test("the orphans in a spared process's group are spared with it", async () => {
    const machine = boot();
    const root = machine.spawn().setsid();
    const orphan = orphanOf(root.fork({ name: 'precious' }).setpgid());
    const report = await machine.finish(killTree(root.pid, { spare }));
    expect(outcomes(report)[orphan.pid]).toBe('spared');
    expect(signalled(orphan)).toEqual([]);
  });
});

on(MACOS, (boot) => {
  test('a sibling that is exiting, and so has no session, does not bring in its children', () => {
    const { app, tee } = pipeline(boot());
    const child = tee.fork().setpgid();
    Object.assign(tee, { exitMs: 5 }).exit();
    expect(signalTree(app.pid).map(({ pid }) => pid)).toEqual([app.pid]);
    expect(signalled(child)).toEqual([]);
  });
});

on(LINUX, (boot) => {
  test.for(['exit', 'setsid'])(
    'a sibling that leaves the group as its shell calls %s is not taken for an orphan',
    async (call) => {
      const machine = boot();
      const { shell, app, tee } = pipeline(machine);
      machine.afterPass(() => {
        shell[call]();
        tee.setsid();
      });
      await machine.finish(killTree(app.pid));
      expect(living(app)).toEqual([]);
      expect(signalled(tee)).toEqual([]);
    },
  );

  test('a sibling that ends with its shell does not bring in its children', async () => {
    const machine = boot();
    const { shell, app, tee } = pipeline(machine);
    const daemon = tee.fork().setsid();
    machine.afterPass(() => {
      shell.exit();
      tee.exit();
    });
    await machine.finish(killTree(app.pid));
    expect([living(app), signalled(daemon)]).toEqual([[], []]);
  });

  test("an orphan is no sibling because a stranger has taken its parent's PID", async () => {
    const machine = boot();
    const { shell, app, tee } = pipeline(machine);
    shell.setsid();
    machine.afterPass(() => {
      shell.exit();
      machine.kernel.comeRoundTo(shell.pid);
      machine.spawn();
    });
    await machine.finish(killTree(app.pid));
    expect(living(app, tee)).toEqual([]);
  });

  test('a bystander that passes skip is seen again when it could join our group', async () => {
    const machine = boot();
    const bystander = machine.spawn();
    const root = machine.spawn({ onSignal: 'ignore' });
    const tree = track(root.pid, { killSignal: 'SIGKILL' });
    bystander.setpgid(root.setpgid());
    // A fork in the freeze makes the kill reach for the group signal.
    machine.before('SIGSTOP', () => root.fork());
    await machine.finish(tree.kill());
    expect(living(root)).toEqual([]);
    expect(signalled(bystander)).toEqual([]);
  });

  test("a probe that fails does not cut a spared process's link to its child", async () => {
    const machine = boot();
    const root = machine.spawn({ onSignal: 'ignore' }).setsid();
    const { shell, app } = pipeline(machine, { onSignal: 'ignore' });
    let child = null;
    machine.before('wait', () => {
      // After a wrap, so that a pass comes to the child before its parent.
      const precious = orphanOf(root, { name: 'precious' });
      machine.kernel.comeRoundTo(300);
      child = precious.fork();
      // To place this one, its parent has to be read apart from the pass.
      shell.fork({ hidden: true }).fork().setpgid(app);
      failNext(machine, 'read');
    });
    await machine.finish(killTree([root.pid, app.pid], { spare, graceMs: 100 }));
    expect(signalled(child)).toEqual([]);
  });
});
