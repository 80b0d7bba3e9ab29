// A terminal of node-pty as a target. It has a PID, and no `exitCode` to say that the PID is stale.
import { EventEmitter } from 'node:events';
import { PassThrough } from 'node:stream';
import { spawn as spawnPty } from 'node-pty';
import { describe, expect } from 'vitest';
import { killTree } from '../../src/index.js';
import { pidMaxTest, withPids } from '../stress/limits.js';
import { ACTOR, actor, listenTo, release } from '../support/fixtures.mjs';
import { isAlive } from '../support/kernel.mjs';
import { linuxTest, namespaceTest } from '../support/needs.js';
import { reusePid } from '../support/pids.mjs';
import { outcomes } from '../support/report.js';
import { scenario } from '../support/scenario.js';

function inTerminal(program, args) {
  const terminal = spawnPty(program, args, {});
  const child = Object.assign(new EventEmitter(), {
    pid: terminal.pid,
    stdout: new PassThrough(),
    // The fixture kills by identity, and this terminal's number may be another's by then.
    kill() {},
  });
  terminal.onData((text) => child.stdout.write(text));
  terminal.onExit(() => child.emit('exit'));
  return Object.assign(listenTo(child), { terminal });
}

/** It has closed its terminal, and lives on as under nohup. */
async function hungUp() {
  const fixture = inTerminal('sh', ['-c', `trap '' HUP; exec sleep 30 <&- >&- 2>&-`]);
  await new Promise((resolve) => fixture.terminal.on('close', resolve));
  return fixture;
}

// node-pty keeps a different record according to which it hears of first.
const ENDINGS = {
  async 'has exited'() {
    const fixture = inTerminal(ACTOR, ['say', 'ready', 'await', 'exit']);
    release(await fixture.one('ready'));
    return fixture;
  },
  async 'has closed and then exited'() {
    const fixture = await hungUp();
    process.kill(fixture.pid, 'SIGKILL');
    return fixture;
  },
};

const STRANGERS = {
  'a plain child': () => actor('say ready'),
  'a detached child': () => actor('say ready', { detached: true }),
  'another terminal': () => inTerminal(ACTOR, ['say', 'ready']),
};

describe.for(Object.entries(ENDINGS))('a terminal that %s', ([, end]) => {
  for (const [name, start] of Object.entries(STRANGERS)) {
    namespaceTest(`is reused once ${name} has its PID`, async () => {
      const { terminal, pid, exited } = await end();
      await exited;
      const stranger = await reusePid(pid, start);
      await stranger.one('ready');
      const report = await killTree(terminal);
      expect([isAlive(pid), outcomes(report)]).toEqual([true, { [pid]: 'reused' }]);
    });
  }
});

pidMaxTest('a stranger that could pass for one under nohup is not signalled', async () => {
  const seen = await scenario(
    async ({ ACTOR, actor, isAlive, killTree, require, reusePid, setNextPid }) => {
      setNextPid(1000);
      const script = `trap '' HUP; exec sleep 30 <&- >&- 2>&-`;
      const terminal = require('node-pty').spawn('sh', ['-c', script], {});
      await new Promise((resolve) => terminal.on('close', resolve));
      terminal.kill('SIGKILL');
      const start = () => actor(`exec nohup ${ACTOR} say ready`, { detached: true });
      await (await reusePid(terminal.pid, start)).one('ready');
      const { code } = await killTree(terminal).catch((error) => error);
      return [code, isAlive(terminal.pid)];
    },
    // So few that they may have come round since boot.
    { under: withPids(3000) },
  );
  expect(seen).toEqual(['EUNVERIFIED', true]);
});

linuxTest('a process that has closed its terminal and ignores SIGHUP is killed', async () => {
  const lives = await scenario(async ({ actor, isAlive, killTree, require }) => {
    // This reads the PID clock, which then proves that the number has not changed hands.
    await killTree(await actor('say ready').one('ready'));
    const script = `trap '' HUP; exec sleep 30 <&- >&- 2>&-`;
    const terminal = require('node-pty').spawn('sh', ['-c', script], {});
    await new Promise((resolve) => terminal.on('close', resolve));
    const before = isAlive(terminal.pid);
    await killTree(terminal);
    return [before, isAlive(terminal.pid)];
  });
  expect(lives).toEqual([true, false]);
});
