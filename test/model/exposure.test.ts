// What a kill shows to the processes around the tree.
import { expect, test } from 'vitest';
import { killTree, killTreeSync } from '../../src/index.js';
import { LINUX, MARKING, POSIX } from './kernel/rules.js';
import { living, on, orphanOf, recordSignals, signalled } from './support.js';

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

  test('the job of a shell that is a member is not stopped either', async () => {
    const machine = boot();
    const shell = machine.spawn({ onSignal: 'ignore', stopMs: 0.3 }).setsid();
    const job = shell.fork().setpgid();
    await machine.finish(killTree(shell.pid, { graceMs: 10 }));
    expect([job.received, living(shell, job)]).toEqual([['SIGTERM'], []]);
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
    "a job in its wrapper's group is stopped, and its wrappers are continued (%o)",
    async (options) => {
      const machine = boot();
      const { sudo, su, job } = wrapped(machine, { limited: true });
      const children = forkAtEveryChance(machine, job, (child) => child);
      await machine.finish(killTree(job.pid, options));
      expect(living(job, ...children)).toEqual([]);
      expect([su.received, sudo.received]).toEqual([['SIGCONT'], ['SIGCONT']]);
      expect([su.stopped, sudo.stopped]).toEqual([false, false]);
    },
  );

  test.for([
    ["the wrapper's next command", (su) => su.fork()],
    ["a neighbour's orphan", (su) => orphanOf(su)],
  ])('%s is not mistaken for a child of the job', async ([, start]) => {
    const machine = boot();
    const script = machine.spawn();
    const job = script.fork();
    const strangers = [start(script)];
    for (const call of ['SIGSTOP', 'SIGKILL'])
      machine.before(call, () => strangers.push(start(script)));
    await machine.finish(killTree(job.pid, NOW));
    expect([living(job), signalled(...strangers), strangers.length]).toEqual([[], [], 3]);
  });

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
    // The job is stopped with the wrapper as the last look saw it.
    machine.afterPass(() => {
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
    await machine.finish(killTree(job.pid, NOW));
    expect(signalled(su)).toEqual([]);
  });
});

on(LINUX, (boot) => {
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

  test('a job whose shell exits as the freeze gives up on it is stopped after all', async () => {
    const machine = boot();
    const shell = machine.spawn({ stopMs: Number.POSITIVE_INFINITY }).setsid();
    const job = shell.fork().setpgid();
    const giveUp = () => {
      shell.exit();
      machine.clock.now += 1000;
    };
    machine.before('pass', giveUp, 6);
    await machine.finish(killTree(shell.pid));
    expect([...new Set(job.received)].slice(0, 2)).toEqual(['SIGSTOP', 'SIGTERM']);
  });

  test('an orphan that init has adopted is stopped like any other member', async () => {
    const machine = boot();
    const root = machine.spawn().setsid();
    const orphan = orphanOf(root);
    await machine.finish(killTree(root.pid, NOW));
    expect(orphan.received).toEqual(['SIGSTOP', 'SIGKILL']);
  });
});

on(MARKING, (boot) => {
  test('a last child is found although the PIDs come round during the search', async () => {
    const machine = boot();
    const { kernel } = machine;
    const daemons = [];
    const job = machine.spawn({
      onSignal: (self) => {
        daemons.push(self.fork());
        self.exit();
        machine.before('pass', () => kernel.comeRoundTo(daemons[0].pid));
      },
    });
    await machine.finish(killTree(job.pid, { graceMs: 10 }));
    expect([daemons.length, living(job, ...daemons)]).toEqual([1, []]);
  });

  test.for([
    ['asleep', 0, false],
    ['perhaps in a fork', 0.3, true],
  ])(
    "in a wrapper that is a shell's job, one that is %s when marked",
    async ([, stopMs, isSeen]) => {
      const machine = boot();
      const shell = machine.spawn();
      const su = shell.fork({ mirrorsStops: true }).setpgid();
      const job = su.fork({ stopMs });
      const children = forkAtEveryChance(machine, job, (child) => child);
      await machine.finish(killTree(job.pid));
      expect([living(job, ...children), shell.sawStop, su.stopped]).toEqual([[], isSeen, false]);
    },
  );

  test.for([NOW, {}])(
    'a job that makes daemons is left running, and they are found by its mark (%o)',
    async (options) => {
      const machine = boot();
      const { su, job } = wrapped(machine);
      const daemons = forkAtEveryChance(machine, job.setsid(), (child) => child.setsid());
      await machine.finish(killTree(job.pid, options));
      expect(living(job, ...daemons)).toEqual([]);
      expect(su.sawStop).toBe(false);
    },
  );
});
