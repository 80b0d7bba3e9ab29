import { expect, test } from 'vitest';
import {
  groupStatus,
  killGroup,
  killTree,
  sendSignal,
  signalGroup,
  signalTree,
  status,
  track,
} from '../../src/index.js';
import { failureOf } from '../support/failure.mjs';
import { outcomes } from '../support/report.js';
import { failNext, living, NEVER, on, recordSignals, signalled } from './support.js';

on(['Windows'], (boot) => {
  test('group calls and signals that do not terminate are ENOTSUP', async () => {
    const child = boot().spawn();
    const { pid } = child;
    for (const call of [
      () => groupStatus(pid),
      () => signalGroup(pid),
      () => killGroup(pid),
      () => sendSignal(pid, 'SIGUSR1'),
      () => signalTree(pid, 'SIGSTOP'),
      () => killTree(pid, { killSignal: 'SIGHUP' }),
    ]) {
      expect((await failureOf(call)).code).toBe('ENOTSUP');
    }
    expect(signalled(child)).toEqual([]);
  });

  test('every handle is opened first, and those that cannot be asked are terminated at once', async () => {
    const machine = boot();
    const root = machine.spawn({ onSignal: 'ignore' });
    root.fork().fork();
    const calls = [];
    machine.system.on('call', (call) => /open|SIGKILL/.test(call) && calls.push(call));
    const report = await machine.finish(killTree(root.pid, { graceMs: NEVER }));
    expect(calls).toEqual(['open', 'open', 'open', 'SIGKILL', 'SIGKILL', 'SIGKILL']);
    expect(report.escalated).toBe(true);
  });

  test('one that is asked gets the grace, and one that cannot be is terminated after it', async () => {
    const machine = boot();
    const onSignal = (self) => machine.clock.after(700, () => self.exit());
    const root = machine.spawn({ consoleIs: 'own', onSignal });
    const [daemon, deaf] = [root.fork({ consoleIs: 'none' }), root.fork({ isDeaf: true })];
    const log = recordSignals(machine);
    await machine.finish(killTree(root.pid, { graceMs: NEVER }));
    expect(
      log.map(({ process, signal, at }) => [process.pid, signal, Math.round(at / 100)]),
    ).toEqual([
      [root.pid, 'SIGTERM', 0],
      [daemon.pid, 'SIGKILL', 7],
      [deaf.pid, 'SIGKILL', 7],
    ]);
  });

  test('a newborn that `spare` has yet to see is judged before its console is asked', async () => {
    for (const [name, heard] of [
      ['precious', 'SIGKILL'],
      ['process', 'SIGTERM'],
    ]) {
      const machine = boot();
      const root = machine.spawn({ consoleIs: 'own' });
      machine.before('SIGTERM', () => root.fork({ name }));
      await machine.finish(killTree(root.pid, { spare: (row) => row.name === 'precious' }));
      expect(root.received).toEqual([heard]);
    }
  });

  test('the kill goes on at once if the helper cannot run', async () => {
    const machine = boot();
    const root = machine.spawn({ consoleIs: 'own' });
    failNext(machine, 'request');
    await machine.finish(killTree(root.pid, { graceMs: NEVER }));
    expect([root.received, living(root)]).toEqual([['SIGKILL'], []]);
  });

  test('a cmd.exe is terminated only if it outlasts its children', async () => {
    for (const [lagMs, outcome] of [
      [20, 'exited'],
      [60_000, 'killed'],
    ]) {
      const machine = boot();
      const exitIn = (ms) => (self) => machine.clock.after(ms, () => self.exit());
      const cmd = machine.spawn({
        name: 'CMD.EXE',
        consoleIs: 'own',
        onSignal: exitIn(900 + lagMs),
      });
      const server = cmd.fork({ onSignal: exitIn(900) });
      const report = await machine.finish(killTree(cmd.pid, { graceMs: NEVER }));
      expect(outcomes(report)).toEqual({ [cmd.pid]: outcome, [server.pid]: 'exited' });
      expect(report.durationMs).toBeLessThan(1100);
    }
  });

  test('a cmd.exe that is started to clean up has had no Ctrl-C, and gets the grace', async () => {
    const machine = boot();
    let cmd = null;
    const onSignal = (self) => {
      cmd = self.fork({ name: 'cmd.exe' });
      machine.clock.after(900, () => cmd.exit().parent.exit());
    };
    await machine.finish(killTree(machine.spawn({ consoleIs: 'own', onSignal }).pid));
    expect([cmd.isDead, cmd.received]).toEqual([true, []]);
  });

  test("a console's host is left to end by itself, unless a client has to be forced", async () => {
    for (const [isDeaf, outcome] of [
      [false, 'exited'],
      [true, 'killed'],
    ]) {
      const machine = boot();
      const root = machine.spawn({ consoleIs: 'own' });
      const host = root.fork({ name: 'conhost.exe', consoleIs: 'none' });
      root.fork({ isDeaf });
      machine.clock.after(30, () => host.exit());
      const report = await machine.finish(killTree(root.pid, { graceMs: NEVER }));
      expect(outcomes(report)[host.pid]).toBe(outcome);
    }
  });

  test('the child of an earlier holder of the PID is a stranger', async () => {
    const machine = boot();
    const earlier = machine.spawn();
    const stranger = earlier.fork();
    const root = machine.reuse(earlier.exit().pid);
    expect(machine.rowOf(stranger).ppid).toBe(root.pid);
    expect(outcomes(await machine.finish(killTree(root.pid)))).toEqual({ [root.pid]: 'killed' });
    expect(signalled(stranger)).toEqual([]);
  });

  test("a dead parent's ppid counts while its handle is held, and only then", async () => {
    const machine = boot();
    const [tracked, untracked] = [machine.spawn(), machine.spawn()];
    const saved = machine.rowOf(untracked);
    const tree = track(tracked.pid, { pollMs: NEVER });
    const orphans = [tracked.fork(), untracked.fork()];
    for (const parent of [tracked, untracked]) parent.exit();
    expect([tracked, untracked].map(({ pid }) => machine.kernel.isFree(pid))).toEqual([
      false,
      true,
    ]);
    await machine.finish(Promise.all([tree.kill(), killTree(saved)]));
    expect(living(...orphans)).toEqual([orphans[1].pid]);
    expect(machine.kernel.isFree(tracked.pid)).toBe(true);
  });

  test('a child born just before its parent is terminated is found', async () => {
    const machine = boot();
    const root = machine.spawn();
    let child = null;
    machine.before('SIGKILL', () => (child = root.fork()));
    await machine.finish(killTree(root.pid));
    expect(living(root, child)).toEqual([]);
  });

  test('a process that an unsettled list leaves out is not taken for dead', async () => {
    const machine = boot();
    const root = machine.spawn({ exitMs: 30 });
    const miss = () => {
      machine.system.unsettles = () => (it) => it === root;
    };
    machine.before('SIGKILL', miss);
    const error = await failureOf(() => machine.finish(killTree(root.pid, { confirmMs: 10 })));
    expect(outcomes(error.report)).toEqual({ [root.pid]: 'survived' });
    expect(status(root.pid)).toBe('unknown');
  });

  test('a target is spared with its parent, though an unsettled list leaves both out', async () => {
    const machine = boot();
    const precious = machine.spawn({ name: 'precious' });
    const child = precious.fork();
    let lists = 0;
    machine.system.unsettles = ({ scope }) =>
      scope === 'all' && lists++ === 0 ? (it) => it === precious || it === child : undefined;
    const spare = ({ name }) => name === 'precious';
    await machine.finish(killTree([precious.pid, child.pid], { spare }));
    expect(signalled(precious, child)).toEqual([]);
  });

  test('the console host of a process that is to live is left alone', async () => {
    const machine = boot();
    const [ownHost, child] = [machine.spawn({ name: 'Conhost.exe' }), machine.spawn()];
    const childsHost = child.fork({ name: 'conhost.exe' });
    const tree = track(machine.kernel.caller.pid, { includeRoot: false });
    expect(tree.members().map(({ pid }) => pid)).toEqual([child.pid, childsHost.pid]);
    await machine.finish(killTree(machine.kernel.caller.pid, { includeRoot: false }));
    await machine.finish(tree.wait());
    expect(living(ownHost, child, childsHost)).toEqual([ownHost.pid]);
  });

  test('so is one that a spared process shares with its parent', async () => {
    const machine = boot();
    const root = machine.spawn();
    const [host, precious] = [root.fork({ name: 'conhost.exe' }), root.fork({ name: 'precious' })];
    await machine.finish(killTree(root.pid, { spare: ({ name }) => name === 'precious' }));
    expect(living(root, host, precious)).toEqual([host.pid, precious.pid]);
  });
});
