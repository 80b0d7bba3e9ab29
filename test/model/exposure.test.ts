// What a kill shows to the processes around the tree.
import { expect, test } from 'vitest';
import { killTree, killTreeSync } from '../../src/index.js';
import { failureOf } from '../support/failure.mjs';
import { LINUX, MACOS, POSIX } from './kernel/rules.js';
import { failNext, living, on, orphanOf, recordSignals, signalled } from './support.js';

const NOW = { killSignal: 'SIGKILL' };

/** `sudo su -c job`: each wrapper stops itself when its child stops. */
function wrapped(machine, traits) {
  const sudo = machine.spawn({ name: 'sudo', mirrorsStops: true });
  const su = sudo.fork({ name: 'su', mirrorsStops: true });
  return { sudo, su, job: su.fork(traits) };
}

/** Has `parent` fork before each look and each signal for as long as it runs. */
function forkAtEveryChance(machine, parent, place) {
  const children = [];
  machine.system.on('call', (call) => {
    const runs = parent.state === 'running' && !parent.stopped;
    if (runs && /pass|SIG|group/.test(call)) children.push(place(parent.fork()));
  });
  return children;
}

on(POSIX, (boot) => {
  test.for([NOW, { graceMs: 10 }])(
    'a job that forks is never seen to stop (%o)',
    async (options) => {
      const machine = boot();
      const shell = machine.spawn();
      const job = shell.fork({ onSignal: 'ignore' }).setpgid();
      const children = forkAtEveryChance(machine, job, (child) => child);
      await machine.finish(killTree(job.pid, options));
      expect(children.length).toBeGreaterThan(2);
      expect(living(job, ...children)).toEqual([]);
      expect(shell.sawStop).toBe(false);
    },
  );

  test('a wrapper in the tree does not get to pass on the stop of its child', async () => {
    const machine = boot();
    const { sudo, su, job } = wrapped(machine);
    job.setpgid(su.setpgid());
    await machine.finish(killTree(su.pid, NOW));
    expect(living(su, job)).toEqual([]);
    expect(sudo.sawStop).toBe(false);
  });

  test('a root that is to live does not see its job stop', async () => {
    const machine = boot();
    const shell = machine.spawn();
    const job = shell.fork().setpgid();
    await machine.finish(killTree(shell.pid, { ...NOW, includeRoot: false }));
    expect(living(shell, job)).toEqual([shell.pid]);
    expect(shell.sawStop).toBe(false);
  });

  test('those left running die parents first, so that no shell starts its next command', () => {
    const machine = boot();
    const root = machine.spawn().fork().setsid();
    const child = root.fork().setpgid();
    const log = recordSignals(machine);
    killTreeSync(root.pid, NOW);
    expect([...new Set(log.map(({ process }) => process))]).toEqual([root, child]);
  });

  test.for([NOW, {}])(
    'a job that makes daemons is stopped, and its wrappers are continued (%o)',
    async (options) => {
      const machine = boot();
      const { sudo, su, job } = wrapped(machine);
      const daemons = forkAtEveryChance(machine, job.setsid(), (child) => child.setsid());
      await machine.finish(killTree(job.pid, options));
      expect(living(job, ...daemons)).toEqual([]);
      expect([su.received, sudo.received]).toEqual([['SIGCONT'], ['SIGCONT']]);
      expect([su.stopped, sudo.stopped]).toEqual([false, false]);
    },
  );

  test('a job that is a zombie by the time of the freeze brings nobody under suspicion', async () => {
    const machine = boot();
    const { job } = wrapped(machine, { reapMs: 1000 });
    const child = job.fork({ onSignal: 'ignore' });
    await machine.finish(killTree(job.pid, { graceMs: 0 }));
    expect(living(job, child)).toEqual([]);
  });

  test("a stranger that has taken a wrapper's PID is not continued", async () => {
    const machine = boot();
    const { su, job } = wrapped(machine);
    let stranger = null;
    // A daemon among the job's children has the job stopped, with the wrapper as the last look saw it.
    forkAtEveryChance(machine, job.setsid(), (child) => child.setsid());
    machine.system.on('read', ({ scope }, { rows }) => {
      if (stranger || scope === 'pids' || rows.filter(({ ppid }) => ppid === job.pid).length < 2)
        return;
      su.exit();
      stranger = machine.reuse(su.pid);
      machine.before('SIGSTOP', () => stranger.deliver('SIGSTOP'));
    });
    await machine.finish(killTree(job.pid, NOW));
    expect(signalled(stranger)).toEqual([]);
  });

  test('a wrapper that someone else had stopped stays stopped', async () => {
    const machine = boot();
    const { su, job } = wrapped(machine);
    su.deliver('SIGSTOP');
    forkAtEveryChance(machine, job.setsid(), (child) => child.setsid());
    await machine.finish(killTree(job.pid, NOW));
    expect(signalled(su)).toEqual([]);
  });
});

on(LINUX, (boot) => {
  test("a quiet job in its wrapper's group is not stopped", async () => {
    const machine = boot();
    const { su, job } = wrapped(machine);
    const child = job.fork();
    await machine.finish(killTree(job.pid, NOW));
    expect(living(job, child)).toEqual([]);
    expect(su.sawStop).toBe(false);
  });

  test('if it forks in the instant before its SIGKILL, the kill names the orphan', async () => {
    const machine = boot();
    const { job } = wrapped(machine);
    let orphan = null;
    machine.before('SIGKILL', () => (orphan = job.fork()));
    const error = await failureOf(() => machine.finish(killTree(job.pid, NOW)));
    expect(error).toMatchObject({ code: 'EUNVERIFIED', pid: orphan.pid });
    expect(signalled(orphan)).toEqual([]);
  });

  test.for([
    [
      'init shares the group',
      (machine, job) => Object.assign(machine.kernel.init, { group: job.group }),
    ],
    [
      'the PIDs wrap round',
      (machine) => machine.before('SIGKILL', () => machine.kernel.comeRoundTo(300)),
    ],
    [
      'the next read fails',
      (machine) => machine.before('SIGKILL', () => failNext(machine, 'read')),
    ],
    [
      'reads go on failing',
      (machine) => machine.before('SIGKILL', () => failNext(machine, 'read', 2)),
    ],
  ])('nor does it succeed if %s', async ([, arrange]) => {
    const machine = boot();
    const { job } = wrapped(machine);
    arrange(machine, job);
    machine.before('SIGKILL', () => job.fork());
    const error = await failureOf(() => machine.finish(killTree(job.pid, NOW)));
    expect(error.code).toBe('EUNVERIFIED');
  });

  test('nor if that orphan has the PID of a member that was killed a moment before', async () => {
    const machine = boot();
    const { job } = wrapped(machine, { reapMs: 0 });
    const child = job.fork();
    let orphan = null;
    machine.system.on('call', (call) => {
      if (orphan || !call.includes('SIGKILL') || living(job).length > 0) return;
      machine.kernel.comeRoundTo(job.pid);
      orphan = child.fork();
    });
    const error = await failureOf(() => machine.finish(killTree(job.pid, NOW)));
    expect(orphan.pid).toBe(job.pid);
    expect(error).toMatchObject({ code: 'EUNVERIFIED', pid: orphan.pid });
  });

  test('nor if that orphan leaves a child behind', async () => {
    const machine = boot();
    const { job } = wrapped(machine);
    let heir = null;
    machine.before('SIGKILL', () => {
      const orphan = job.fork();
      machine.clock.after(5, () => (heir = orphan.fork()));
      machine.clock.after(30, () => orphan.exit());
    });
    const error = await failureOf(() => machine.finish(killTree(job.pid, NOW)));
    expect(error).toMatchObject({ code: 'EUNVERIFIED', pid: heir.pid });
  });

  test('one whose last child has already exited still counts as forking', async () => {
    const machine = boot();
    const { job } = wrapped(machine);
    const children = [];
    machine.afterPass(() => job.fork({ reapMs: 1000 }).exit());
    machine.before('SIGTERM', () => job.stopped || children.push(job.fork()));
    await machine.finish(killTree(job.pid));
    expect(living(job, ...children)).toEqual([]);
  });

  test('a wrapper is continued if its job has slipped into a group that is stopped', async () => {
    const machine = boot();
    const { su, job } = wrapped(machine);
    const leader = job.setpgid().fork().setpgid();
    const orphan = leader.fork();
    const targets = [job.pid, leader.pid];
    machine.afterPass(() => leader.exit());
    machine.before('SIGSTOP', () => orphan.fork());
    machine.before('group', () => job.setpgid(leader));
    await machine.finish(killTree(targets, NOW));
    expect([su.sawStop, su.stopped]).toEqual([true, false]);
  });

  test('an orphan that init has adopted is stopped like any other member', async () => {
    const machine = boot();
    const root = machine.spawn().setsid();
    const orphan = orphanOf(root);
    await machine.finish(killTree(root.pid, NOW));
    expect(orphan.received).toEqual(['SIGSTOP', 'SIGKILL']);
  });

  test("the wrapper's next command is not mistaken for such an orphan", async () => {
    const machine = boot();
    const { su, job } = wrapped(machine);
    let next = null;
    machine.before('SIGKILL', () => (next = su.fork()));
    await machine.finish(killTree(job.pid, NOW));
    expect(living(job, next)).toEqual([next.pid]);
  });

  test('nor is an old orphan whose PID the counter passes on its next lap', async () => {
    const machine = boot();
    const { su, job } = wrapped(machine);
    const stranger = orphanOf(su);
    machine.kernel.comeRoundTo(stranger.pid);
    machine.before('SIGKILL', () => su.fork());
    await machine.finish(killTree(job.pid, NOW));
    expect(living(job, stranger)).toEqual([stranger.pid]);
  });

  test('nor is an orphan that was in the group before the kill', async () => {
    const machine = boot();
    const { su, job } = wrapped(machine);
    const stranger = orphanOf(su);
    machine.before('SIGKILL', () => su.fork());
    await machine.finish(killTree(job.pid, NOW));
    expect(living(job, stranger)).toEqual([stranger.pid]);
  });
});

on(MACOS, (boot) => {
  test("with no PID clock, a job in its wrapper's group is stopped, and that is undone", async () => {
    const machine = boot();
    const { su, job } = wrapped(machine);
    await machine.finish(killTree(job.pid, NOW));
    expect([su.received, su.stopped]).toEqual([['SIGCONT'], false]);
  });
});
