// The polite phase: who is asked, when, and how often.
import { expect, test } from 'vitest';
import { killTree, killTreeSync, track } from '../../src/index.js';
import { failureOf } from '../support/failure.mjs';
import { outcomes } from '../support/report.js';
import { LINUX, POSIX } from './kernel/rules.js';
import {
  failNext,
  heardBy,
  living,
  NEVER,
  on,
  orphanOf,
  pipeline,
  recordSignals,
} from './support.js';

function chain(machine, traits) {
  const root = machine.spawn(traits);
  const child = root.fork(traits);
  return [root, child, child.fork(traits)];
}

on(POSIX, (boot) => {
  /** For each of a chain of three, the tenth of the grace in which it was asked. */
  async function turnsOf(order, traits) {
    const machine = boot();
    const members = chain(machine, traits);
    const log = recordSignals(machine);
    await machine.finish(killTree(members[0].pid, { order, graceMs: 3000 }));
    const asked = log.filter(({ signal }) => signal === 'SIGTERM');
    expect(asked).toHaveLength(3);
    return members.map((it) => Math.floor(asked.find(({ process }) => process === it).at / 300));
  }

  test.for([
    ['together', [0, 0, 0], [0, 0, 0]],
    ['root-first', [0, 5, 5], [0, 1, 1]],
    ['leaves-first', [6, 3, 0], [2, 1, 0]],
  ])('%s', async ([order, whenStubborn, whenSlow]) => {
    expect(await turnsOf(order, { onSignal: 'ignore' })).toEqual(whenStubborn);
    expect(await turnsOf(order, { exitMs: 310 })).toEqual(whenSlow);
  });

  test('an endless grace ends with the last exit', async () => {
    const machine = boot();
    const [root] = chain(machine, { exitMs: 40 });
    const report = await machine.finish(killTree(root.pid, { graceMs: NEVER }));
    expect(report.escalated).toBe(false);
    expect(report.durationMs).toBeGreaterThan(40);
    expect(report.durationMs).toBeLessThan(50);
  });

  test('a helper born during the grace is not asked, and is killed', async () => {
    const machine = boot();
    let helper = null;
    const onSignal = (self) => {
      helper = self.fork();
      self.exit();
    };
    const root = machine.spawn({ onSignal }).setsid();
    const report = await machine.finish(killTree(root.pid, { graceMs: 100 }));
    expect(outcomes(report)).toEqual({ [root.pid]: 'exited', [helper.pid]: 'killed' });
    expect(helper.received).not.toContain('SIGTERM');
  });

  test('a member that stops itself during the grace is continued', async () => {
    const machine = boot();
    const onSignal = (self) => machine.clock.after(40, () => self.deliver('SIGSTOP'));
    const root = machine.spawn({ onSignal });
    machine.system.on(
      'signal',
      (_, signal) => signal === 'SIGCONT' && machine.clock.after(1, () => root.exit()),
    );
    const report = await machine.finish(killTree(root.pid, { graceMs: NEVER }));
    expect(report.durationMs).toBeLessThan(100);
  });

  test('force cuts the grace short', async () => {
    const machine = boot();
    const root = machine.spawn({ onSignal: 'ignore' });
    const force = new AbortController();
    machine.system.setTimer(700, () => force.abort(), false);
    const report = await machine.finish(killTree(root.pid, { force: force.signal }));
    expect(report.escalated).toBe(true);
    expect(Math.round(report.durationMs / 10)).toBe(70);
  });

  test('without escalation a stubborn process survives', async () => {
    const machine = boot();
    const root = machine.spawn({ onSignal: 'ignore' });
    const error = await failureOf(() => machine.finish(killTree(root.pid, { escalate: false })));
    expect(error).toMatchObject({ code: 'ETIMEDOUT', pid: root.pid });
    expect(heardBy(root)).toEqual(['SIGTERM']);
  });

  test('killTreeSync waits half a second', () => {
    const report = killTreeSync(boot().spawn({ onSignal: 'ignore' }).pid);
    expect(Math.round(report.durationMs / 10)).toBe(50);
  });

  test('a denied member is waited for through the grace, and may exit by itself', async () => {
    const machine = boot();
    const root = machine.spawn({ denied: true });
    machine.clock.after(60, () => root.exit());
    expect(outcomes(await machine.finish(killTree(root.pid)))).toEqual({ [root.pid]: 'exited' });
  });

  test.for(['stopped before', 'frozen by us'])(
    'a job that is %s runs its handler, and nobody gets SIGHUP',
    async (how) => {
      const machine = boot();
      const shell = machine.spawn();
      const root = shell.fork().setpgid();
      const heard = [];
      const onSignal = (self, signal) => heard.push(signal) && self.exit();
      const child = root.fork({ onSignal });
      if (how === 'stopped before') child.deliver('SIGSTOP');
      else machine.afterPass(() => root.fork());
      const report = await machine.finish(killTree(root.pid));
      expect(heard).toEqual(['SIGTERM']);
      expect(report.escalated).toBe(false);
    },
  );

  test('a tree is held still while it is asked, so that the signal orphans nobody', async () => {
    const machine = boot();
    const root = machine.spawn({ limited: true });
    const children = [];
    const fork = () => root.stopped || children.push(root.fork());
    for (const call of ['SIGSTOP', 'SIGTERM']) machine.before(call, fork);
    await machine.finish(killTree(root.pid));
    expect(children.map(heardBy)).toEqual([['SIGTERM']]);
    expect(living(root, ...children)).toEqual([]);
  });

  test('root-first: the helper of one to whom the root has passed the signal is not asked', async () => {
    const machine = boot();
    let helper = null;
    const root = machine.spawn({ onSignal: () => child.deliver('SIGTERM') });
    const child = root.fork({ onSignal: (self) => (helper ??= self.fork()) });
    await machine.finish(killTree(root.pid, { order: 'root-first', graceMs: 100 }));
    expect(heardBy(helper)).toEqual(['SIGKILL']);
  });
});

on(LINUX, (boot) => {
  test('a tree that does not fork is asked after one pass', async () => {
    const machine = boot();
    const [root] = chain(machine);
    const calls = [];
    machine.system.on('call', (call) => calls.push(call));
    await machine.finish(killTree(root.pid));
    const before = calls.slice(0, calls.indexOf('SIGTERM'));
    expect(before.filter((call) => call === 'pass')).toHaveLength(1);
  });

  test("a job's child that is born in the instant before the signal is asked too", async () => {
    const machine = boot();
    const { app } = pipeline(machine);
    let child = null;
    machine.before('SIGTERM', () => (child = app.fork()));
    const report = await machine.finish(killTree(app.pid));
    expect([heardBy(child), report.escalated]).toEqual([['SIGTERM'], false]);
  });

  test('a job is asked as a group, which reaches the child of a child that nobody saw', async () => {
    const machine = boot();
    const make = machine
      .spawn()
      .fork({ onSignal: (self) => self.exit() })
      .setpgid();
    let compiler = null;
    // One that ends by itself meanwhile does not stand in the way.
    const done = make.fork();
    machine.system.on(
      'call',
      (call, it) =>
        call === 'probe' && it === done && machine.system.interruptHolds > 0 && done.exit(),
    );
    machine.before('group', () => (compiler = make.fork().fork()));
    await machine.finish(killTree(make.pid));
    expect([make.received, compiler.received]).toEqual([['SIGTERM'], ['SIGTERM']]);
  });

  test('one that leaves the group just before that gets a signal of its own', async () => {
    const machine = boot();
    const job = machine.spawn().fork().setpgid();
    const daemon = job.fork();
    machine.before('group', () => daemon.setsid());
    await machine.finish(killTree(job.pid));
    expect(daemon.received).toEqual(['SIGTERM']);
  });

  test('a job that heeds the signal has its earlier child asked, and not its helper', async () => {
    const machine = boot();
    const children = [];
    const { app } = pipeline(machine, { onSignal: (self) => children.push(self.fork()) });
    machine.afterPass(() => machine.afterPass(() => children.push(app.fork())));
    await machine.finish(killTree(app.pid, { graceMs: 100 }));
    expect(children.map(heardBy)).toEqual([['SIGTERM'], ['SIGKILL']]);
  });

  test.for(['together', 'root-first', 'leaves-first'])(
    '%s: those above the init of a PID namespace are asked when all in it have ended',
    async (order) => {
      const machine = boot();
      const shell = machine.spawn();
      const sandbox = shell.fork();
      const init = sandbox.fork({ isInit: true });
      let hasSaved = false;
      const save = (self) =>
        machine.clock.after(3000, () => {
          hasSaved = !self.isDead;
          self.exit();
          init.exit();
        });
      init.fork({ onSignal: save });
      shell.watchers.add(() => sandbox.exit());
      sandbox.watchers.add(() => init.exit());
      const report = await machine.finish(killTree(shell.pid, { order }));
      expect([hasSaved, report.escalated]).toEqual([true, false]);
    },
  );

  test('a helper that a member has adopted is still a helper', async () => {
    const machine = boot();
    let helper = null;
    const onSignal = (self) => {
      helper = self.fork();
      self.exit();
    };
    const reaper = machine.spawn({ subreaper: true, exitMs: 50 });
    reaper.fork({ onSignal });
    await machine.finish(killTree(reaper.setsid().pid, { graceMs: 100 }));
    expect(heardBy(helper)).toEqual(['SIGKILL']);
  });

  test.for([5000, NEVER])(
    'a server that has to end its own sandbox is asked in time (%d)',
    async (graceMs) => {
      const machine = boot();
      const server = machine.spawn({ onSignal: (self) => [init, self].map((it) => it.exit()) });
      const init = server.fork({ isInit: true, onSignal: 'ignore' });
      const report = await machine.finish(killTree(server.pid, { graceMs }));
      expect([report.escalated, Math.floor(report.durationMs / 100)]).toEqual([false, 25]);
    },
  );

  test.for(['root-first', 'leaves-first'])(
    '%s: a child that is born while its parent awaits its turn is asked too',
    async (order) => {
      const machine = boot();
      const [root, middle] = chain(machine, { exitMs: 30 });
      let child = null;
      machine.clock.after(10, () => (child = middle.fork()));
      await machine.finish(killTree(root.pid, { order }));
      expect(heardBy(child)).toEqual(['SIGTERM']);
    },
  );

  test('nobody waits for an init that cannot hear the signal', async () => {
    const machine = boot();
    const sandbox = machine.spawn();
    const init = sandbox.fork({ isInit: true });
    sandbox.watchers.add(() => init.exit());
    expect((await machine.finish(killTree(sandbox.pid))).durationMs).toBeLessThan(20);
  });

  test('one that joined the group before a pass that failed is asked too', async () => {
    const machine = boot();
    const { shell, app } = pipeline(machine);
    const orphan = orphanOf(shell);
    const tree = track(app.pid, { pollMs: NEVER });
    orphan.setpgid(app);
    failNext(machine, 'pass');
    await machine.finish(tree.kill());
    expect(orphan.received).toContain('SIGTERM');
  });
});

on(['Linux without pidfds'], (boot) => {
  test('a newcomer that a slow look finds is polled, and not left until the next look', async () => {
    const machine = boot();
    const { clock } = machine;
    const leaveHelper = (self) => {
      const helper = self.fork({ onSignal: 'ignore' });
      clock.after(700, () => helper.exit());
      machine.before('pass', () => clock.pass(600));
      self.exit();
    };
    const root = machine.spawn({ onSignal: leaveHelper }).setsid();
    expect((await machine.finish(killTree(root.pid))).durationMs).toBeLessThan(1000);
  });
});
