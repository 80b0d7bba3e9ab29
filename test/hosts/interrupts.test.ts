// A freeze puts off the signals that would end the program. Afterwards each must act as before.
import { spawnSync } from 'node:child_process';
import { dirname, join } from 'node:path';
import { describe, expect } from 'vitest';
import { keeperPath } from '../../src/system/load.js';
import { compiled, copyPackage } from '../owned/settings.js';
import { isLinux, linuxTest, posixTest } from '../support/needs.js';

const LIKE_A_MAC = join(process.env.PROCTABLE_FIXTURES, 'like-a-mac');

/** Runs `body`, which is sent as text, in a Node of its own. One that spins ends by SIGKILL. */
function outcomeOf(body, input, env) {
  const addon = join(dirname(keeperPath()), 'proctable.node');
  const script = `(${body})({
    require,
    input: ${JSON.stringify(input)},
    addonFile: ${JSON.stringify(addon)},
    addon: require(${JSON.stringify(addon)}),
    say: (line) => require('node:fs').writeSync(1, line + '\\n'),
    raise: (signal) => process.kill(process.pid, signal),
  })`;
  const { status, signal, stdout } = spawnSync(process.execPath, ['-e', script], {
    stdio: ['ignore', 'pipe', 'inherit'],
    env: { ...process.env, ...env },
    encoding: 'utf8',
    timeout: 15_000,
    killSignal: 'SIGKILL',
  });
  return { end: signal ?? status, said: stdout.split('\n').slice(0, -1) };
}

describe.each([
  ['on this system', posixTest, {}],
  ['where SA_RESETHAND is hidden', linuxTest, { LD_PRELOAD: LIKE_A_MAC }],
])('%s', (_, test, environment) => {
  const outcome = (body, input = null, env = {}) =>
    outcomeOf(body, input, { ...environment, ...env });

  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
    test(`the program dies of ${signal} after kills that froze`, () => {
      const body = ({ require, input, say, raise }) => {
        for (let round = 0; round < 2; round++) {
          const child = require('node:child_process').spawn('sleep', ['20']);
          require('proctable').killTreeSync(child, { killSignal: 'SIGKILL' });
        }
        say('killed');
        raise(input);
        setTimeout(() => {}, 10_000);
      };
      expect(outcome(body, signal)).toEqual({ end: signal, said: ['killed'] });
    });

    test(`${signal} waits for the last hold, which a terminated Worker gives up`, () => {
      const body = ({ require, addon, addonFile, input, say, raise }) => {
        const hold = addon.holdInterrupts();
        const worker = new (require('node:worker_threads').Worker)(
          `const { parentPort, workerData } = require('node:worker_threads');
          globalThis.hold = require(workerData).holdInterrupts();
          parentPort.on('message', () => {}).postMessage('holding');`,
          { eval: true, workerData: addonFile },
        );
        worker.once('message', () => {
          raise(input);
          addon.releaseInterrupts(hold);
          say('alive');
          worker.terminate();
          setTimeout(() => {}, 10_000);
        });
      };
      expect(outcome(body, signal)).toEqual({ end: signal, said: ['alive'] });
    });
  }

  for (const when of ['before', 'during']) {
    test(`a listener added ${when} a hold hears each signal, in the hold and after it`, () => {
      const body = async ({ addon, input, say, raise }) => {
        let heard = () => {};
        const listen = () => process.on('SIGINT', () => heard(say('heard')));
        const interrupt = () =>
          new Promise((resolve) => {
            heard = resolve;
            raise('SIGINT');
          });
        const limit = setTimeout(() => {}, 10_000);
        if (input === 'before') listen();
        const hold = addon.holdInterrupts();
        if (input === 'during') listen();
        await interrupt();
        addon.releaseInterrupts(hold);
        await interrupt();
        await interrupt();
        clearTimeout(limit);
      };
      expect(outcome(body, when)).toEqual({ end: 0, said: Array(3).fill('heard') });
    });
  }

  test('two copies of the addon whose holds overlap leave the program mortal', () => {
    const body = ({ require, addon, input, raise }) => {
      const other = require(input);
      for (const [first, second] of [
        [addon, other],
        [other, addon],
      ]) {
        const holds = [first.holdInterrupts(), second.holdInterrupts()];
        first.releaseInterrupts(holds[0]);
        second.releaseInterrupts(holds[1]);
      }
      raise('SIGTERM');
      setTimeout(() => {}, 10_000);
    };
    const other = join(copyPackage(), 'build/Release/proctable.node');
    expect(outcome(body, other)).toEqual({ end: 'SIGTERM', said: [] });
  });

  // Where the flag is hidden, a masked handler cannot be told from Node's own.
  const kinds = ['once', 'plain', ...(isLinux && test === posixTest ? ['masked'] : [])];
  for (const kind of kinds) {
    linuxTest(`another library's handler works as before: ${kind}`, () => {
      const body = ({ require, addon, input, raise }) => {
        // It is no addon, but its constructor has run by the time that Node complains.
        require('node:assert').throws(() => process.dlopen({ exports: {} }, input), /register/);
        addon.releaseInterrupts(addon.holdInterrupts());
        raise('SIGINT');
        raise('SIGINT');
      };
      const handler = compiled('own-handler', '-shared', '-fPIC', '-Wl,-z,nodelete');
      expect(outcome(body, handler, { HANDLER: kind })).toEqual(
        kind === 'once'
          ? { end: 'SIGINT', said: ['handled'] }
          : { end: 0, said: ['handled', 'handled'] },
      );
    });
  }
});

describe('counting who sends a signal', () => {
  posixTest('listeners that come and go hear each signal once, with two copies counting', () => {
    const body = async ({ require, addon, input, say, raise }) => {
      const copies = [addon, require(input)];
      const limit = setTimeout(() => {}, 10_000);
      for (const order of [copies, copies, [...copies].reverse()]) {
        const heard = new Promise((resolve) => process.once('SIGINT', resolve));
        for (const copy of [...order, ...order]) copy.traceSenders(2, true);
        addon.releaseInterrupts(addon.holdInterrupts());
        raise('SIGINT');
        await heard;
        say(copies.map((copy) => copy.countSignals(2, 1)));
        for (const copy of order) copy.traceSenders(2, false);
      }
      raise('SIGINT');
      limit.refresh();
    };
    const other = join(copyPackage(), 'build/Release/proctable.node');
    expect(outcomeOf(body, other)).toEqual({ end: 'SIGINT', said: ['1,1', '2,2', '3,3'] });
  });

  posixTest('a listener added after the spawn is counted, and nothing of ours stays', () => {
    const body = async ({ require, addon, say, raise }) => {
      const listeners = () => process.eventNames().map((name) => process.listenerCount(name));
      const before = String(listeners());
      const tree = require('proctable').spawnTree('sleep', ['20']);
      await new Promise((resolve) => raise(process.once('SIGINT', resolve) && 'SIGINT'));
      await tree.kill();
      say(`${addon.countSignals(2, 1)} ${String(listeners()) === before}`);
    };
    expect(outcomeOf(body)).toEqual({ end: 0, said: ['1 true'] });
  });

  posixTest("a Worker's tree does not raise again what the main thread has heard", () => {
    const body = ({ require, say, raise }) => {
      const proctable = require.resolve('proctable');
      process.on('SIGTERM', () => worker.postMessage(say('heard')));
      require(proctable).spawnTree('sleep', ['20'], { killOnSignal: true });
      const worker = new (require('node:worker_threads').Worker)(
        `const { parentPort, workerData } = require('node:worker_threads');
        const tree = require(workerData).spawnTree('sleep', ['20'], { killOnSignal: true });
        parentPort.once('message', () => tree.kill()).postMessage('ready');`,
        { eval: true, workerData: proctable },
      );
      worker.once('message', () => raise('SIGTERM'));
    };
    expect(outcomeOf(body)).toEqual({ end: 0, said: ['heard'] });
  });
});
