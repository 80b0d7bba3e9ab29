import { expect, test } from 'vitest';
import { waitForExit } from '../../src/index.js';
import { failureOf } from '../support/failure.mjs';
import { EVERY_SYSTEM } from './kernel/rules.js';
import { failNext, NEVER, on } from './support.js';

on(EVERY_SYSTEM, (boot) => {
  test('resolves when the last target has exited, reaped or not', async () => {
    const machine = boot();
    const began = machine.clock.now;
    const targets = [200, 100].map((ms) => {
      const process = machine.spawn({ reapMs: NEVER });
      machine.clock.after(ms, () => process.exit());
      return process.pid;
    });
    failNext(machine, 'open');
    await machine.finish(waitForExit(targets));
    expect(machine.clock.now - began).toBeGreaterThanOrEqual(200);
    expect(machine.clock.now - began).toBeLessThan(machine.kernel.rules.exitEvents ? 201 : 230);
    expect(machine.system.handles.size).toBe(0);
  });

  test('does not go on to wait for the next holder of the PID', async () => {
    const machine = boot();
    const target = machine.spawn();
    machine.before('open', () => machine.reuse(target.exit().pid));
    await expect(machine.finish(waitForExit(target.pid))).resolves.toBeUndefined();
  });

  test('rejects, rather than resolves, when it cannot tell', async () => {
    const machine = boot();
    failNext(machine, 'open', NEVER);
    const error = await failureOf(() => machine.finish(waitForExit(machine.spawn().pid)));
    expect(error.code).toBe('EMFILE');
  });
});
