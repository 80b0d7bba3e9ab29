// Once a leader is reaped, its number alone proves nothing.
import { describe, expect, test } from 'vitest';
import {
  groupStatus,
  killGroup,
  killTree,
  signalGroup,
  signalTree,
  track,
} from '../../src/index.js';
import { failureOf } from '../support/failure.mjs';
import { outcomes } from '../support/report.js';
import { LINUX, POSIX } from './kernel/rules.js';
import { heardBy, living, NEVER, on, signalled } from './support.js';

/** A stranger's daemon, in a session that has `pid` for its id and no leader. */
function daemonUnder(machine, pid) {
  const leader = machine.reuse(pid).setsid();
  const daemon = leader.fork({ name: 'stranger' });
  leader.exit();
  return daemon;
}

function abandoned(machine) {
  const leader = machine.spawn().setsid();
  const [saved, worker] = [machine.rowOf(leader), leader.fork()];
  leader.exit();
  return { saved, worker };
}

/** A tracked leader hands over to a worker that no pass has seen. */
function handOver(machine) {
  const leader = machine.spawn().setsid();
  const tree = track(leader.pid, { pollMs: NEVER });
  const worker = leader.fork();
  leader.exit();
  return { tree, worker };
}

on(POSIX, (boot) => {
  test('a lap that left no process behind does not pass a stranger off as ours', async () => {
    const machine = boot();
    const leader = machine.spawn().setsid();
    machine.spawn().exit();
    machine.kernel.comeRoundTo(leader.pid);
    const tree = track(leader.pid, { pollMs: NEVER });
    leader.exit();
    const stranger = daemonUnder(machine, leader.pid);
    await machine.finish(Promise.allSettled([tree.kill()]));
    expect(signalled(stranger)).toEqual([]);
  });

  test('long after the last birth, an heir whose PID is far from the id is still ours', async () => {
    const machine = boot();
    const leader = machine.spawn().setsid();
    machine.clock.pass(60_000);
    machine.kernel.comeRoundTo(leader.pid + 5000);
    const tree = track(leader.pid, { pollMs: NEVER });
    const heir = leader.fork();
    leader.exit();
    await machine.finish(tree.kill());
    expect(living(heir)).toEqual([]);
  });

  test('without proof, those that carry the id are listed and not signalled', async () => {
    const machine = boot();
    machine.forkManyLaps();
    const { saved, worker } = abandoned(machine);
    machine.clock.pass(20);
    expect(groupStatus(saved)).toBe('unknown');
    for (const call of [killTree, killGroup, signalTree, signalGroup]) {
      for (const target of [saved, { pid: saved.pid, exitCode: 0 }]) {
        const error = await failureOf(() => machine.finish(call(target)));
        expect(error).toMatchObject({ code: 'EUNVERIFIED', pid: worker.pid });
        expect(error.message).toMatch(/track.*trustGroup/);
      }
    }
    expect(signalled(worker)).toEqual([]);
  });

  test('trustGroup accepts those that started no earlier than the leader', async () => {
    const machine = boot();
    const elder = machine.spawn();
    machine.clock.pass(20);
    const leader = machine.spawn().setpgid();
    const [saved, worker] = [machine.rowOf(leader), leader.fork()];
    elder.setpgid(leader);
    leader.exit();
    const error = await failureOf(() => machine.finish(killGroup(saved, { trustGroup: true })));
    expect(outcomes(error.report)).toEqual({
      [leader.pid]: 'gone',
      [worker.pid]: 'exited',
      [elder.pid]: 'unverified',
    });
    expect(signalled(elder)).toEqual([]);
  });

  test('proof: a saved member that is still in the group', async () => {
    const machine = boot();
    const leader = machine.spawn().setsid();
    const witness = leader.fork();
    const saved = [leader, witness].map((it) => machine.rowOf(it));
    const unknown = leader.fork();
    leader.exit();
    await machine.finish(killTree(saved));
    expect(living(witness, unknown)).toEqual([]);
  });

  test('proof: the number has not been handed out since the last pass', async () => {
    const machine = boot();
    const { tree, worker } = handOver(machine);
    await machine.finish(tree.kill());
    expect(living(worker)).toEqual([]);
  });

  test('proof: a tracked tree keeps it fresh, however long its pollMs', async () => {
    const machine = boot();
    const leader = machine.spawn().setsid();
    // Further on than a second's forks, or a Mac could not rule out a lap.
    machine.kernel.comeRoundTo(leader.pid + 25_000);
    const tree = track(leader.pid, { pollMs: 600_000 });
    await machine.idle(200_000);
    const worker = leader.fork();
    leader.exit();
    await machine.finish(tree.kill());
    expect(living(worker)).toEqual([]);
  });

  test('a tree is not saved from a pass that may have missed a member', () => {
    const machine = boot();
    const leader = machine.spawn().setsid();
    const tree = track(leader.pid, { pollMs: NEVER });
    const worker = leader.fork();
    machine.system.unsettles = () => (it) => it === worker;
    expect(() => tree.toJSON()).toThrow(expect.objectContaining({ code: 'EAGAIN' }));
    machine.system.unsettles = () => undefined;
    expect(tree.toJSON().map(({ pid }) => pid)).toEqual([leader.pid, worker.pid]);
    tree.release();
  });

  test('after a lap of the PIDs, only a pidfd is still proof for one that has lost its mark', async () => {
    const machine = boot();
    const { tree, worker } = handOver(machine);
    worker.mark = undefined;
    machine.kernel.comeRoundTo(worker.pid - 2);
    const code = await machine.finish(tree.kill()).then(
      () => 'none',
      (error) => error.code,
    );
    expect(code).toBe(machine.kernel.rules.groupSignalByHandle ? 'none' : 'EUNVERIFIED');
    expect(worker.isDead).toBe(code === 'none');
  });

  test("a tracked group that emptied, and whose id a stranger's daemon took", async () => {
    const machine = boot();
    const leader = machine.spawn().setsid();
    const tree = track(leader.pid, { pollMs: NEVER });
    const daemon = daemonUnder(machine, leader.exit().pid);
    const code = await machine.finish(tree.kill()).then(
      () => 'none',
      (error) => error.code,
    );
    // A pidfd shows that ours is empty. Elsewhere nobody can tell.
    expect(code).toBe(machine.kernel.rules.groupSignalByHandle ? 'none' : 'EUNVERIFIED');
    expect(signalled(daemon)).toEqual([]);
  });
});

on(LINUX, (boot) => {
  const TARGETS = {
    token: (machine, leader) => machine.rowOf(leader).startToken,
    ChildProcess: (machine, leader) => machine.childProcessOf(leader),
  };
  const readClock = (machine) => signalTree(machine.kernel.shell.fork().pid, 0);

  describe.for(Object.keys(TARGETS))('a leader that was gone at first, as a %s', (kind) => {
    function leave(machine, leader = machine.spawn().setsid()) {
      const [target, worker] = [TARGETS[kind](machine, leader), leader.fork()];
      leader.exit();
      return { target, worker };
    }

    test('proof: less than a lap has passed since boot', async () => {
      const machine = boot();
      const { target, worker } = leave(machine);
      await machine.finish(killTree(target));
      expect(heardBy(worker)).toEqual(['SIGTERM']);
    });

    test('proof: less than a lap has passed since a reading before its birth', async () => {
      const machine = boot();
      machine.forkManyLaps();
      readClock(machine);
      const { target, worker } = leave(machine);
      await machine.finish(killTree(target));
      expect(heardBy(worker)).toEqual(['SIGTERM']);
    });

    test.for(['lived', 'was gone'])(
      'a reading most of a lap after its birth, when it %s, is no proof',
      async (state) => {
        const machine = boot();
        const leader = machine.spawn().setsid();
        const target = TARGETS[kind](machine, leader);
        if (state === 'was gone') leader.exit();
        machine.kernel.comeRoundTo(leader.pid - 10);
        readClock(machine);
        const daemon = daemonUnder(machine, leader.exit().pid);
        const error = await failureOf(() => machine.finish(killTree(target)));
        expect([error.code, signalled(daemon)]).toEqual(['EUNVERIFIED', []]);
      },
    );
  });

  test('the token of a job proves nothing: its sibling may be a child of init, as the shell', async () => {
    const machine = boot();
    const { init } = machine.kernel;
    const app = init.fork().setpgid();
    const [saved, tee] = [machine.rowOf(app), init.fork().setpgid(app)];
    app.exit();
    const error = await failureOf(() => machine.finish(killTree(saved)));
    expect([error.code, signalled(tee)]).toEqual(['EUNVERIFIED', []]);
  });

  test('a bare number may be from an earlier boot, so this one proves nothing of it', async () => {
    const machine = boot();
    const { saved, worker } = abandoned(machine);
    const error = await failureOf(() => machine.finish(killTree(saved.pid)));
    expect([error.code, signalled(worker)]).toEqual(['EUNVERIFIED', []]);
  });

  test('a PID clock that could not be read once is not compared with its estimate', async () => {
    const machine = boot();
    const leader = machine.spawn().setsid();
    machine.kernel.forks += 1e9;
    const tree = track(leader.pid, { pollMs: NEVER });
    const daemon = daemonUnder(machine, leader.exit().pid);
    machine.system.fails = (call) => call === 'clock';
    await machine.finish(Promise.allSettled([tree.kill()]));
    expect(signalled(daemon)).toEqual([]);
  });
});
