// The polite phase: who is asked, when, and how often.
import { expect, test } from 'vitest';
import { killTree, killTreeSync, track } from '../../src/index.js';
import { failureOf } from '../support/failure.mjs';
import { outcomes } from '../support/report.js';
import { LINUX, POSIX } from './kernel/rules.js';
import {
  failNext,
  living,
  NEVER,
  on,
  orphanOf,
  pipeline,
  recordSignals,
  signalled,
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
    expect(root.received).toEqual(['SIGTERM']);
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

  test('a tree that is forking is held still, so that the signal orphans nobody', async () => {
    const machine = boot();
    const { app, tee } = pipeline(machine);
    const children = [];
    const forkDaemon = () => app.stopped || children.push(app.fork().setsid());
    machine.afterPass(forkDaemon);
    machine.before('SIGTERM', forkDaemon);
    await machine.finish(killTree(app.pid));
    expect(living(app, ...children)).toEqual([]);
    expect(signalled(tee)).toEqual([]);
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

  test('a newborn is asked too, if its parent was born after the pass and has gone', async () => {
    const machine = boot();
    const root = machine.spawn().setsid();
    let orphan = null;
    machine.afterPass(() => {
      const middle = root.fork();
      machine.before('read', () => {
        orphan = middle.fork();
        middle.exit();
        middle.reap();
      });
    });
    await machine.finish(killTree(root.pid));
    expect(orphan.received).toContain('SIGTERM');
  });

  test('so is one that joined the group before a pass that failed', async () => {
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
