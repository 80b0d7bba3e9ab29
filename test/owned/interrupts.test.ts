// Ctrl-C and other signals to the owner, on a real terminal: by default, and with killOnSignal.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import { describe, expect } from 'vitest';
import { ACTOR, listenTo, release } from '../support/fixtures.mjs';
import { isAlive, living, until } from '../support/kernel.mjs';
import { linuxTest, posixTest } from '../support/needs.js';
import { scenario } from '../support/scenario.js';
import { compiled, OWNER } from './settings.js';

const { SIGINT, SIGTERM } = constants.signals;
const specOf = (script, options, rest) =>
  JSON.stringify({
    command: ACTOR,
    args: script.split(' '),
    options: { graceMs: 60_000, ...options },
    onInterrupt: 'die',
    ...rest,
  });

function onTerminal(...spec) {
  const terminal = spawn(compiled('terminal'), [process.execPath, OWNER, specOf(...spec)], {
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  return Object.assign(listenTo(terminal), { ctrlC: () => terminal.stdin.write('\x03') });
}

/** In a session of its own, with no terminal. */
const alone = (...spec) =>
  listenTo(spawn(process.execPath, [OWNER, specOf(...spec)], { detached: true }));

const ready = (fixture, ...labels) =>
  Promise.all(['owner', 'keeper', ...labels].map((label) => fixture.one(label)));

// The command cleans up until it is released. The daemon, which no Ctrl-C reaches, does too.
// Wait for "cleaner": the owner says "command" at the spawn, before any handler is in place.
const CLEANER = 'record say cleaner await exit';
const WITH_DAEMON = `[ setsid record say daemon await exit ] ${CLEANER}`;

describe('by default', () => {
  for (const onInterrupt of ['die', 130, 0]) {
    posixTest(`Ctrl-C lets the clean-up finish (the owner: ${onInterrupt})`, async () => {
      const fixture = onTerminal(WITH_DAEMON, {}, { onInterrupt });
      const [owner, keeper, command, daemon] = await ready(fixture, 'cleaner', 'daemon');
      fixture.ctrlC();
      await until(() => !isAlive(owner));
      // No event says that the keeper has decided to hold back. It would not have taken this long.
      await new Promise((resolve) => setTimeout(resolve, 300));
      expect(fixture.signalsOf(daemon)).toEqual([]);
      release(command);
      await until(() => fixture.signalsOf(daemon).length > 0);
      release(daemon);
      await until(() => !isAlive(keeper));
      expect([command, daemon].map((pid) => fixture.signalsOf(pid))).toEqual([[SIGINT], [SIGTERM]]);
    });
  }

  posixTest(
    'a leftover that cleans up after the Ctrl-C which ended the command gets its time',
    async () => {
      // The second child ignores SIGINT, as a shell's background jobs do.
      const ignoring = ['sh', '-c', 'trap "" INT; exec "$0" say idle', ACTOR];
      const args = [...'[ record say busy await exit ] [ exec'.split(' '), ...ignoring, ']'];
      const fixture = onTerminal(
        '',
        { lingerMs: 60_000 },
        { args, onInterrupt: undefined, after: 'wait' },
      );
      const [, , busy, idle] = await ready(fixture, 'busy', 'idle');
      fixture.ctrlC();
      await until(() => !isAlive(idle));
      release(busy);
      await fixture.one('ended'); // the owner has, and all that was said before has been heard
      expect(fixture.signalsOf(busy)).toEqual([SIGINT]);
    },
  );

  linuxTest("an exit in answer to a program's SIGINT does not wait for a clean-up", async () => {
    // Without the evidence, the keeper would hold back for 10 seconds.
    const fixture = onTerminal(CLEANER, {}, { onInterrupt: 0 });
    const [owner, , command] = await ready(fixture, 'cleaner');
    const sentAt = performance.now();
    process.kill(owner, 'SIGINT');
    await until(() => fixture.signalsOf(command).includes(SIGTERM));
    expect(performance.now() - sentAt).toBeLessThan(10_000);
  });

  posixTest('a command that outlasts half the grace gets SIGTERM, and then SIGKILL', async () => {
    const fixture = onTerminal(CLEANER, { graceMs: 1000 });
    const [, keeper, command] = await ready(fixture, 'cleaner');
    fixture.ctrlC();
    await until(() => !isAlive(keeper));
    expect([fixture.signalsOf(command), isAlive(command)]).toEqual([[SIGINT, SIGTERM], false]);
  });
});

describe('with killOnSignal', () => {
  const options = { killOnSignal: true };

  posixTest('one Ctrl-C gives each member one signal, and the owner waits for all', async () => {
    const fixture = onTerminal(WITH_DAEMON, options);
    const [owner, , command, daemon] = await ready(fixture, 'cleaner', 'daemon');
    fixture.ctrlC();
    await until(() => fixture.signalsBesideThaws(daemon).length > 0);
    release(command);
    await until(() => !isAlive(command));
    expect(isAlive(owner)).toBe(true);
    release(daemon);
    await fixture.one('ended');
    expect([command, daemon].map((pid) => fixture.signalsBesideThaws(pid))).toEqual([
      [SIGINT],
      [SIGTERM],
    ]);
  });

  posixTest('a background job, which ignores Ctrl-C, is not left to the grace', async () => {
    const args = ['-c', '"$0" say job & wait', ACTOR];
    const fixture = onTerminal('', options, { command: 'sh', args });
    const [owner, , job] = await ready(fixture, 'job');
    fixture.ctrlC();
    await until(() => living([owner, job]).length === 0);
  });

  posixTest('a second Ctrl-C forces, however soon it follows', async () => {
    const fixture = onTerminal(WITH_DAEMON, options);
    const [owner, , command, daemon] = await ready(fixture, 'cleaner', 'daemon');
    fixture.ctrlC();
    await until(() => fixture.signalsBesideThaws(daemon).length > 0);
    fixture.ctrlC();
    await until(() => living([owner, command, daemon]).length === 0);
  });

  linuxTest("a program's SIGINT never forces, however late it follows a Ctrl-C", async () => {
    const fixture = onTerminal('record say cleaner await say cleaned exit', options, {
      onInterrupt: undefined,
    });
    const [owner, , command] = await ready(fixture, 'cleaner');
    fixture.ctrlC();
    await fixture.one('interrupted');
    for (let count = 2, end = performance.now() + 400; performance.now() < end; count++) {
      process.kill(owner, 'SIGINT');
      await fixture.all('interrupted', count);
    }
    release(command);
    await until(() => !isAlive(command));
    await until(() => fixture.heard('cleaned').length > 0);
    expect(fixture.signalsBesideThaws(command)).toEqual([SIGINT]);
  });

  for (const [whom, sign, signals] of [
    ['the owner', 1, [SIGTERM]],
    ['its group', -1, [SIGINT, SIGTERM]],
  ]) {
    linuxTest(`a program's SIGINT to ${whom} in the foreground is no key`, async () => {
      const fixture = onTerminal(CLEANER, options);
      const [owner, , command] = await ready(fixture, 'cleaner');
      process.kill(sign * owner, 'SIGINT');
      await until(() => fixture.signalsBesideThaws(command).length === signals.length);
      release(command);
      await fixture.one('ended');
      expect(fixture.signalsBesideThaws(command).sort()).toEqual([...signals].sort());
    });
  }

  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
    posixTest(`${signal} from a program ends the tree, and then the owner`, async () => {
      const fixture = alone(CLEANER, options);
      const [, , command] = await ready(fixture, 'cleaner');
      fixture.child.kill(signal);
      await until(() => fixture.signalsBesideThaws(command).length > 0);
      release(command);
      expect(await once(fixture.child, 'exit')).toEqual([null, signal]);
      expect([fixture.signalsBesideThaws(command), isAlive(command)]).toEqual([[SIGTERM], false]);
    });
  }

  linuxTest('closing the terminal sends no second signal', async () => {
    const fixture = onTerminal(WITH_DAEMON, options);
    const [owner, , command, daemon] = await ready(fixture, 'cleaner', 'daemon');
    fixture.child.stdin.end();
    await until(() => fixture.signalsBesideThaws(daemon).length > 0);
    for (const pid of [command, daemon]) release(pid);
    await until(() => !isAlive(owner));
    expect(fixture.signalsOf(command)).not.toContain(SIGTERM);
  });

  for (const register of ['on', 'once']) {
    posixTest(`an owner with process.${register}() hears the signal once, and lives`, async () => {
      const seen = await scenario(
        async ({ spawnTree, track, actor, ACTOR, living, input }) => {
          let heard = 0;
          process[input]('SIGTERM', () => heard++);
          const other = actor('say ready');
          const trees = [
            spawnTree(ACTOR, { killOnSignal: true }),
            track(other.child, { killOnSignal: true }),
          ];
          process.kill(process.pid, 'SIGTERM');
          await Promise.all(trees.map((tree) => tree.wait()));
          const { reason } = await trees[0].result();
          await new Promise((resolve) => setTimeout(resolve, 50));
          const listeners = ['SIGINT', 'SIGHUP'].map((name) => process.listenerCount(name));
          return { heard, reason, listeners, left: living(trees.map(({ root }) => root.pid)) };
        },
        { input: register },
      );
      expect(seen).toEqual({ heard: 1, reason: 'kill', listeners: [0, 0], left: [] });
    });
  }

  // execa listens through signal-exit, which raises the signal only if no other listener is there.
  posixTest('beside execa, the owner still dies of the signal', async () => {
    const script = `import { execa } from 'execa';
      import { spawnTree } from 'proctable';
      execa('sleep', ['60']).catch(() => {});
      spawnTree('sleep', ['60'], { killOnSignal: true });
      process.kill(process.pid, 'SIGTERM');`;
    const owner = spawn(process.execPath, ['--input-type=module', '-e', script]);
    expect(await once(owner, 'exit')).toEqual([null, 'SIGTERM']);
  });
});
