// Cases that the random lives have found, each at its plainest.
import { expect, test } from 'vitest';
import { spawnTree, track } from '../../src/index.js';
import { LINUX, MACOS, POSIX } from './kernel/rules.js';
import { heardBy, living, on } from './support.js';

const spare = ({ name }) => name === 'daemon';

function starve({ system, clock }, ms) {
  const until = clock.now + ms;
  system.fails = () => clock.now < until;
}

on(LINUX, (boot) => {
  test('a time-out that the keeper carries out during a shortage has its result', async () => {
    const machine = boot();
    const tree = spawnTree('command', { timeout: 20 });
    starve(machine, 400);
    const result = tree.result();
    await machine.idle(25);
    expect((await machine.finish(result)).reason).toBe('timeout');
  });

  test('the result comes although the spared are looked at more often than the doomed', async () => {
    const machine = boot();
    const tree = spawnTree('command', { spare, pollMs: 50 });
    const command = machine.system.command.setsid();
    const daemon = command.fork({ name: 'daemon' });
    const result = tree.result();
    await machine.idle(2000);
    command.exit();
    expect((await machine.finish(result)).reason).toBe('exit');
    expect(living(daemon)).toEqual([daemon.pid]);
    tree.release();
  });
});

on(POSIX, (boot) => {
  test('an exit that a blocked owner has yet to hear of comes before its abort', async () => {
    const [machine, abort] = [boot(), new AbortController()];
    const tree = spawnTree('command', { signal: abort.signal });
    const result = tree.result();
    tree.members();
    machine.system.command.exit();
    machine.clock.pass(100);
    abort.abort();
    expect((await machine.finish(result)).reason).toBe('exit');
  });

  test('a kill is not the reason for the end of a tree that had emptied unheard', async () => {
    const machine = boot();
    const tree = spawnTree('command', { leftovers: 'wait' });
    tree.members();
    machine.system.command.exit();
    machine.clock.pass(100);
    await machine.finish(tree.kill());
    expect((await machine.finish(tree.result())).reason).toBe('exit');
  });

  test('one that is first seen by a partial kill is spared when the owner dies', () => {
    const machine = boot();
    const tree = spawnTree('command', { spare });
    const { command } = machine.system;
    const [daemon, stubborn] = [
      command.fork({ name: 'daemon' }),
      command.fork({ onSignal: 'ignore' }),
    ];
    tree.kill({ includeRoot: false });
    machine.kernel.caller.exit();
    machine.clock.pass(6000);
    expect(living(command, daemon, stubborn)).toEqual([daemon.pid]);
    tree.release();
  });
});

on(MACOS, (boot) => {
  test('a kill that is tried again after a shortage does not ask again', async () => {
    const [machine, abort] = [boot(), new AbortController()];
    const root = machine.spawn({ onSignal: 'ignore' });
    const tree = track(root.pid, { signal: abort.signal, graceMs: 40, confirmMs: 200 });
    abort.abort();
    starve(machine, 700);
    await machine.finish(tree.wait());
    expect(heardBy(root)).toEqual(['SIGTERM', 'SIGKILL']);
  });

  test('an orphan that only the keeper has seen is killed as soon as the grace is over', async () => {
    const machine = boot();
    const tree = spawnTree('command', { leftovers: 'wait', graceMs: 20 });
    const { command } = machine.system;
    const orphan = command.fork();
    machine.clock.pass(5);
    command.exit();
    const { durationMs } = await machine.finish(tree.kill());
    expect([living(orphan), durationMs < 50]).toEqual([[], true]);
  });
});

on(['Windows'], (boot) => {
  test('leftovers are killed although the kill of the command has failed in a shortage', async () => {
    const machine = boot();
    const tree = spawnTree('command', { spare, confirmMs: 50 });
    const leftover = machine.system.command.fork();
    starve(machine, 400);
    await expect(machine.finish(tree.kill())).rejects.toThrow();
    expect(living(machine.system.command, leftover)).toEqual([leftover.pid]);
    await machine.idle(8000);
    expect(living(leftover)).toEqual([]);
  });

  test.for(['kill', 'wait'])(
    "with leftovers: '%s' the host of the spared is not waited for",
    async (leftovers) => {
      const machine = boot();
      const tree = spawnTree('command', { spare, leftovers });
      const { command } = machine.system;
      const left = [
        command.fork({ name: 'conhost.exe' }),
        command.fork({ name: 'daemon', busy: true }),
      ];
      command.exit();
      const startedAt = machine.clock.now;
      await machine.finish(tree.result());
      expect(machine.clock.now - startedAt).toBeLessThan(1000);
      expect(living(...left)).toHaveLength(2);
      tree.release();
    },
  );

  test("one that a kill of the command has spared outlives the owner's exit", async () => {
    const machine = boot();
    const others = process.listeners('exit');
    const tree = spawnTree('command', { spare });
    const favourite = machine.system.command.fork({ name: 'favourite' });
    await machine.finish(tree.kill({ spare: ({ name }) => name === 'favourite' }));
    const ours = process.listeners('exit').filter((it) => !others.includes(it));
    expect(ours).toHaveLength(1);
    ours[0](0);
    expect(favourite.received).toEqual([]);
    tree.release();
  });
});
