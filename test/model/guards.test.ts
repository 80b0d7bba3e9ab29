import { expect, test } from 'vitest';
import {
  killGroup,
  killTree,
  killTreeSync,
  sendSignal,
  signalGroup,
  signalTree,
  track,
} from '../../src/index.js';
import { failureOf } from '../support/failure.mjs';
import { outcomes } from '../support/report.js';
import { EVERY_SYSTEM, POSIX } from './kernel/rules.js';
import { living, on, orphanOf, signalled } from './support.js';

const TREE_CALLS = [killTree, killTreeSync, signalTree, track];

on(EVERY_SYSTEM, (boot) => {
  test.for(['init', 'shell', 'caller'])('refuses the %s as a target', async (who) => {
    const { kernel } = boot();
    const { pid } = kernel[who];
    for (const call of TREE_CALLS) {
      expect(await failureOf(() => call(pid))).toMatchObject({ code: 'ERR_UNSAFE_TARGET', pid });
    }
    expect(signalled(...kernel.born)).toEqual([]);
  });

  test('one unsafe or unverifiable target stops the whole call', async () => {
    const machine = boot();
    const { pid } = machine.spawn();
    expect((await failureOf(() => killTree([pid, machine.kernel.shell.pid]))).code).toBe(
      'ERR_UNSAFE_TARGET',
    );
    expect((await failureOf(() => killTree([pid, 'pt9:new']))).code).toBe('EUNVERIFIED');
    expect(signalled(...machine.kernel.born)).toEqual([]);
  });

  test.for([0, -1, 1.5, Number.NaN, 2 ** 31])('refuses PID %d before any call', async (pid) => {
    const { system } = boot();
    const calls = [];
    system.on('call', (call) => calls.push(call));
    for (const call of [...TREE_CALLS, sendSignal, signalGroup, killGroup]) {
      expect((await failureOf(() => call(pid))).code).toBe('ERR_OUT_OF_RANGE');
    }
    expect(calls).toEqual([]);
  });

  test('the caller without includeRoot means its descendants, and not its group', async () => {
    const machine = boot();
    const { caller, shell } = machine.kernel;
    const child = machine.spawn();
    const groupMate = orphanOf(shell).setpgid(caller);
    const report = await machine.finish(killTree(caller.pid, { includeRoot: false }));
    expect(Object.keys(outcomes(report))).toEqual([`${child.pid}`]);
    expect(living(child)).toEqual([]);
    expect(signalled(caller, shell, groupMate)).toEqual([]);
  });

  test('sendSignal may name an ancestor', () => {
    const { shell } = boot().kernel;
    expect(sendSignal(shell.pid)).toBe('sent');
    expect(shell.received).toEqual(['SIGTERM']);
  });
});

on(POSIX, (boot) => {
  test("refuses the caller's group, and one that holds an ancestor", async () => {
    const { kernel } = boot();
    const { caller, shell } = kernel;
    const leader = shell.fork().setpgid();
    caller.parent = shell.fork().setpgid(leader);
    for (const call of [killGroup, signalGroup]) {
      for (const { pid } of [caller, leader]) {
        const error = await failureOf(() => call(pid));
        expect(error.code).toBe('ERR_UNSAFE_TARGET');
      }
    }
    expect(signalled(...kernel.born)).toEqual([]);
  });

  test("kills the leader of the caller's group, but does not expand through it", async () => {
    const machine = boot();
    const { caller, shell } = machine.kernel;
    const leader = shell.fork({ onSignal: 'ignore' }).setpgid();
    caller.setpgid(leader);
    const groupMate = orphanOf(caller);
    await machine.finish(killTree(leader.pid, { graceMs: 10 }));
    expect(living(leader)).toEqual([]);
    expect(signalled(caller, groupMate)).toEqual([]);
  });

  test('a live process that leads no group is a mistake', async () => {
    const child = boot().spawn();
    for (const call of [killGroup, signalGroup]) {
      expect((await failureOf(() => call(child.pid))).name).toBe('TypeError');
    }
    expect(signalled(child)).toEqual([]);
  });
});
