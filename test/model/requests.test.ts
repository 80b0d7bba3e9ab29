// `ask`, the diagnostics channel, and trees and tables as targets.
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { expect, onTestFinished, test } from 'vitest';
import { killTree, killTreeSync, signalTree, snapshot, spawnTree, track } from '../../src/index.js';
import { failureOf } from '../support/failure.mjs';
import { outcomes } from '../support/report.js';
import { EVERY_SYSTEM, LINUX, MACOS, POSIX } from './kernel/rules.js';
import { living, NEVER, on, orphanOf, recordSignals, signalled } from './support.js';

function recordMessages() {
  const messages = [];
  const listener = (message) => messages.push(message);
  subscribe('proctable:kill', listener);
  onTestFinished(() => unsubscribe('proctable:kill', listener));
  return messages;
}

on(EVERY_SYSTEM, (boot) => {
  test('members that end when asked get no signal', async () => {
    const machine = boot();
    const root = machine.spawn();
    const ask = () => machine.clock.after(30, () => root.exit());
    const report = await machine.finish(killTree(root.pid, { ask }));
    expect([outcomes(report), report.escalated]).toEqual([{ [root.pid]: 'exited' }, false]);
    expect(report.durationMs).toBeLessThan(50);
    expect(signalled(root)).toEqual([]);
  });

  test('the members are pinned first, so those that it orphans are still killed', async () => {
    const machine = boot();
    const root = machine.spawn();
    const daemon = root.fork().setsid();
    await machine.finish(killTree(root.pid, { ask: () => root.exit(), askMs: 100 }));
    expect(living(daemon)).toEqual([]);
  });

  test.for([
    ['throws', () => expect.unreachable('oops')],
    ['rejects', () => Promise.reject(new Error('oops'))],
    ['never settles', () => new Promise(() => {})],
  ])('an ask that %s is given askMs, and then the kill goes on', async ([, ask]) => {
    const machine = boot();
    const root = machine.spawn();
    const log = recordSignals(machine);
    await machine.finish(killTree(root.pid, { ask }));
    expect(Math.round(log[0].at / 100)).toBe(20);
    expect(living(root)).toEqual([]);
  });

  test('force cuts it short', async () => {
    const machine = boot();
    const force = new AbortController();
    machine.system.setTimer(70, () => force.abort(), false);
    const options = { ask() {}, askMs: NEVER, force: force.signal };
    const report = await machine.finish(killTree(machine.spawn().pid, options));
    expect(Math.round(report.durationMs / 10)).toBe(7);
  });

  test('kills of one tree that overlap ask once', async () => {
    const machine = boot();
    let calls = 0;
    const tree = track(machine.spawn().pid, { ask: () => calls++, askMs: 10 });
    await machine.finish(Promise.all([tree.kill(), tree.kill()]));
    expect(calls).toBe(1);
  });

  test('an ask that kills the tree itself is not called again', async () => {
    const machine = boot();
    const kills = [];
    const ask = () => kills.length < 5 && kills.push(null) && kills.push(tree.kill());
    const tree = track(machine.spawn().pid, { ask, askMs: 10 });
    await machine.finish(tree.kill());
    await machine.finish(Promise.all(kills));
    expect(kills).toHaveLength(2);
  });

  test('an ask that is no function is refused before any signal', async () => {
    const root = boot().spawn();
    const error = await failureOf(() => killTree(root.pid, { ask: Promise.resolve() }));
    expect(error.message).toContain('"options.ask" must be a function');
    expect(signalled(root)).toEqual([]);
  });

  test('a table as a target means its rows', async () => {
    const machine = boot();
    const [first, second, other] = [machine.spawn(), machine.spawn(), machine.spawn()];
    const table = snapshot({ pids: [first.pid, second.pid] });
    const stranger = machine.reuse(second.exit().pid);
    await machine.finish(killTree(table));
    expect(living(first, other, stranger)).toEqual([other.pid, stranger.pid]);
  });

  test.for([
    ['killTree', (tree) => killTree(tree)],
    ['killTreeSync', (tree) => killTreeSync(tree)],
    ['killTree, in an array', (tree) => killTree([tree])],
    ['signalTree', (tree) => signalTree(tree)],
  ])('a tree given to %s means all its members', async ([, call]) => {
    const machine = boot();
    const root = machine.spawn();
    const daemon = root.fork().setsid();
    const tree = track(root.pid);
    root.exit();
    await machine.finish(call(tree));
    expect(living(daemon)).toEqual([]);
  });
});

on(POSIX, (boot) => {
  test('a kill publishes its start, each signal and its end', async () => {
    const machine = boot();
    const root = machine.spawn({ onSignal: 'ignore' });
    const messages = recordMessages();
    const report = await machine.finish(killTree(root.pid, { graceMs: 10 }));
    const [{ id }] = messages;
    const process = machine.rowOf(root);
    const sent = (signal) => ({
      id,
      type: 'signal',
      signal,
      process: { pid: root.pid },
      group: null,
    });
    expect(messages).toMatchObject([
      { id, type: 'start', processes: [{ startToken: process.startToken }] },
      ...['SIGSTOP', 'SIGTERM', 'SIGSTOP', 'SIGKILL'].map(sent),
      { id, type: 'end', report, error: null },
    ]);
    expect(root.received).toEqual(['SIGSTOP', 'SIGTERM', 'SIGCONT', 'SIGSTOP', 'SIGKILL']);
  });

  test('a member that is born during the grace is published before its signal', async () => {
    const machine = boot();
    let helper = null;
    const root = machine.spawn({ onSignal: (self) => (helper = self.fork()) });
    const messages = recordMessages();
    await machine.finish(killTree(root.pid, { graceMs: 50 }));
    const isAbout = ({ process, processes = [process] }) => processes[0]?.pid === helper.pid;
    expect(messages.filter(isAbout).map(({ type }) => type)).toEqual(['join', 'signal', 'signal']);
  });

  test('one that fails publishes its error, and no signal that was denied', async () => {
    const machine = boot();
    const { pid } = machine.spawn({ denied: true });
    const messages = recordMessages();
    const error = await machine.finish(killTree(pid, { graceMs: 1 })).catch((it) => it);
    expect(messages.map(({ type }) => type)).toEqual(['start', 'end']);
    expect(messages[1].error).toBe(error);
  });
});

on([...LINUX, 'Windows'], (boot) => {
  test('a container holds a daemon that no look could have traced', async () => {
    const machine = boot();
    const tree = spawnTree('command');
    const daemon = orphanOf(machine.system.command).setsid();
    const report = await machine.finish(tree.kill());
    expect(living(daemon)).toEqual([]);
    expect(report.containment).toBe(machine.kernel.is('linux') ? 'kernel' : 'observed');
  });
});

on(POSIX, (boot) => {
  test('a tree whose keeper dies is killed, and is no success', async () => {
    const machine = boot();
    const tree = spawnTree('command');
    const { container, command } = machine.system;
    container.keeper.exit();
    expect((await failureOf(() => machine.finish(tree.wait()))).code).toBe('EUNVERIFIED');
    expect(living(command)).toEqual([]);
  });
});

on(MACOS, (boot) => {
  test('a session leader that waits in its exit for its terminal to be read is dead', async () => {
    const machine = boot();
    const leader = machine.spawn({ exitMs: NEVER }).setsid();
    const report = await machine.finish(killTree(leader.pid));
    expect(outcomes(report)).toEqual({ [leader.pid]: 'exited' });
    expect(report.durationMs).toBeLessThan(200);
  });
});
