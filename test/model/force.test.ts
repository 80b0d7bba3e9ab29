// The freeze, SIGKILL and the proof.
import { expect, test } from 'vitest';
import { killTree, killTreeSync } from '../../src/index.js';
import { failureOf } from '../support/failure.mjs';
import { outcomes } from '../support/report.js';
import { isPass } from './kernel/reading.js';
import { EVERY_SYSTEM, LINUX, POSIX } from './kernel/rules.js';
import { living, NEVER, on, recordSignals } from './support.js';

const NOW = { killSignal: 'SIGKILL' };

on(EVERY_SYSTEM, (boot) => {
  test('a member that cannot die ends in ETIMEDOUT, and the rest are killed', async () => {
    const machine = boot();
    const root = machine.spawn();
    // macOS would count one that is stuck in its exit as dead, were it not waiting for the event.
    const stuck = root.fork({ exitMs: NEVER });
    const error = await failureOf(() => machine.finish(killTree(root.pid, NOW)));
    expect(error).toMatchObject({ code: 'ETIMEDOUT', pid: stuck.pid });
    expect(outcomes(error.report)).toEqual({ [root.pid]: 'killed', [stuck.pid]: 'survived' });
  });

  test('a denied member does not stop the rest, and is not waited for after SIGKILL', async () => {
    const machine = boot();
    const root = machine.spawn({ denied: true });
    const child = root.fork();
    const error = await failureOf(() => machine.finish(killTree(root.pid, NOW)));
    expect(outcomes(error.report)).toEqual({ [root.pid]: 'denied', [child.pid]: 'killed' });
    expect(error.report.durationMs).toBeLessThan(10);
  });

  test('with no last pass to be had, the known members die and the call rejects', async () => {
    const machine = boot();
    const root = machine.spawn();
    const child = root.fork();
    let passes = 0;
    machine.system.fails = (call) => call === 'pass' && ++passes > 1;
    const error = await failureOf(() =>
      machine.finish(killTree(root.pid, { graceMs: NEVER, confirmMs: NEVER })),
    );
    expect(error.code).toBe('EUNVERIFIED');
    expect(error.message).toContain('Out of descriptors');
    expect(living(root, child)).toEqual([]);
  });

  test.for([{}, NOW])('100 among 1,000 take a few passes (%o)', async (options) => {
    const machine = boot();
    for (let i = 0; i < 900; i++) machine.kernel.shell.fork();
    const root = machine.spawn().setsid();
    for (let i = 1; i < 100; i++) root.fork();
    const sizes = [];
    machine.system.on('read', (query, { rows }) => isPass(query) && sizes.push(rows.length));
    expect((await machine.finish(killTree(root.pid, options))).processes).toHaveLength(100);
    expect(sizes.length).toBeLessThanOrEqual(5);
    // The tree, the caller, its shell and init, and not one bystander.
    if (machine.kernel.rules.readsKin) expect(Math.max(...sizes)).toBe(103);
  });
});

on(POSIX, (boot) => {
  test('a root that forks daemons at every chance leaves none', async () => {
    const machine = boot();
    const root = machine.spawn({ stopMs: 0.2 });
    const daemons = [];
    machine.system.on('call', (call) => {
      const runs = root.state === 'running' && !root.stopped;
      if (runs && ['pass', 'SIGSTOP', 'SIGKILL'].includes(call)) daemons.push(root.fork().setsid());
    });
    await machine.finish(killTree(root.pid, NOW));
    expect(daemons.length).toBeGreaterThan(2);
    expect(living(root, ...daemons)).toEqual([]);
  });

  test('a member that is continued during the freeze is stopped again', async () => {
    const machine = boot();
    const root = machine.spawn();
    let daemon = null;
    machine.before('pass', () => root.deliver('SIGCONT'), 2);
    machine.before('SIGKILL', () => {
      if (!root.stopped) daemon = root.fork().setsid();
    });
    await machine.finish(killTree(root.pid, NOW));
    expect(daemon).toBeNull();
  });

  test("a stranger's group that took the number just before SIGSTOP is not left stopped", async () => {
    const machine = boot();
    const root = machine.spawn({ stopMs: NEVER }).setsid();
    let stranger = null;
    machine.before('pass', () => root.fork(), 2);
    machine.before('group', () => {
      for (const process of [...root.children, root]) process.exit();
      stranger = machine.reuse(root.pid).setsid();
    });
    await machine.finish(killTree(root.pid, NOW));
    const { groupSignalByHandle } = machine.kernel.rules;
    expect(stranger.received).toEqual(groupSignalByHandle ? [] : ['SIGSTOP', 'SIGCONT']);
  });

  test('a member that never stops holds up the kill only briefly', () => {
    const report = killTreeSync(boot().spawn({ stopMs: NEVER }).pid, NOW);
    expect(report.durationMs).toBeLessThan(150);
  });

  test('a member gets its time to stop, even if the killer was held up before the signal', () => {
    const machine = boot();
    const root = machine.spawn({ stopMs: 5 });
    let wasStopped = false;
    machine.before('SIGSTOP', () => machine.clock.pass(1000));
    machine.before('SIGKILL', () => (wasStopped = root.stopped));
    killTreeSync(root.pid, NOW);
    expect(wasStopped).toBe(true);
  });

  test('a stopped group dies before the parent whose death would thaw it', async () => {
    const machine = boot();
    const root = machine.spawn();
    const job = root.fork({ onSignal: 'ignore' }).setpgid();
    machine.before('pass', () => job.fork(), 2);
    const log = recordSignals(machine);
    await machine.finish(killTree(root.pid, NOW));
    expect(log.some(({ signal, toGroup }) => signal === 'SIGKILL' && toGroup)).toBe(true);
    expect(job.wasHungUp).toBe(false);
  });

  test('the handles know whom to continue, should the thread end during the freeze', () => {
    const machine = boot();
    const { system } = machine;
    const covered = [];
    system.on('signal', (process, signal) => {
      if (signal === 'SIGSTOP')
        covered.push([...system.handles].some((it) => it.wouldThaw(process)));
    });
    killTreeSync(machine.spawn().fork().parent.pid, NOW);
    expect(covered).toEqual([true, true]);
  });

  test('an unexpected error during the freeze leaves nothing stopped', () => {
    const machine = boot();
    const root = machine.spawn();
    machine.system.on('read', () => root.stopped && expect.unreachable('a bug'));
    expect(() => killTreeSync(root.pid, NOW)).toThrow('a bug');
    expect(root.received).toEqual(['SIGSTOP', 'SIGCONT']);
  });

  test('a denied member that forks and exits after the last pass is no success', async () => {
    // At whichever call it does so.
    for (let nth = 1, isDone = false; !isDone; nth++) {
      const machine = boot();
      const root = machine.spawn({ denied: true }).setsid();
      let [calls, heir] = [0, undefined];
      machine.system.on('call', () => {
        if (++calls !== nth + 3) return;
        heir = root.fork();
        root.exit();
      });
      const resolved = await machine.finish(killTree(root.pid, NOW)).then(
        () => true,
        () => false,
      );
      if (resolved) expect(living(heir)).toEqual([]);
      isDone = !heir;
    }
  });
});

on(LINUX, (boot) => {
  test('a lineage that hops ahead of every pass is caught as a group', async () => {
    const machine = boot();
    const root = machine.spawn({ reapMs: NEVER }).setsid();
    let hopper = root.fork();
    machine.system.on('call', () => {
      if (hopper.state !== 'running' || hopper.stopped) return;
      const heir = hopper.fork();
      hopper.exit();
      hopper = heir;
    });
    await machine.finish(killTree(root.pid, NOW));
    expect(living(root, hopper)).toEqual([]);
  });
});
