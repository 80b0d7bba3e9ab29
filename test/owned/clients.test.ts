// contain() under the real libraries.
import { spawn } from 'node:child_process';
import { EventEmitter } from 'node:events';
import { fileURLToPath } from 'node:url';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { execa } from 'execa';
import { describe, expect, onTestFinished } from 'vitest';
import { contain } from '../../src/index.js';
import { ACTOR, listenTo, release } from '../support/fixtures.mjs';
import { isAlive, living, stateOf, until } from '../support/kernel.mjs';
import { isLinux, linuxTest, posixTest } from '../support/needs.js';
import { CLIENTS, shellFor } from './fixtures/clients.mjs';

const fixturePath = (name) => fileURLToPath(new URL(`fixtures/${name}.mjs`, import.meta.url));
const hear = (stdout) => listenTo(Object.assign(new EventEmitter(), { stdout, kill() {} }));

// It ignores SIGHUP, so that it is not the closing of a terminal that ends it.
const DAEMON = `trap "" HUP; exec "$0" [ setsid [ exec env -i "$0" say daemon ] exit ] say ready await exit`;

describe.each(Object.keys(CLIENTS))('under %s', (client) => {
  async function start(script) {
    const tree = contain('sh', shellFor(client, script, ACTOR));
    const { pid, stdout, ended } = await CLIENTS[client](tree);
    return { tree, pid, ended, fixture: hear(stdout) };
  }

  for (const cause of ['kill', 'exit']) {
    linuxTest(`a daemon with no environment dies at the ${cause}`, async () => {
      const { tree, fixture, ended } = await start(DAEMON);
      const [daemon, command] = [await fixture.one('daemon'), await fixture.one('ready')];
      if (cause === 'kill') tree.kill();
      else release(command);
      const { reason, report } = await tree.result();
      expect([reason, report.containment, isAlive(daemon)]).toEqual([cause, 'kernel', false]);
      expect(report.processes).toContainEqual(expect.objectContaining({ pid: daemon }));
      expect(await ended).toEqual(cause === 'kill' ? [null, 'SIGTERM'] : [0, null]);
    });
  }

  linuxTest('and when the owner is SIGKILLed', async () => {
    const script = `import { contain } from 'proctable';
      const [path, client, ...args] = process.argv.slice(1);
      const { pid, stdout } = await (await import(path)).CLIENTS[client](contain('sh', args));
      console.log('stand-in', pid);
      stdout.pipe(process.stdout);`;
    const args = [fixturePath('clients'), client, ...shellFor(client, DAEMON, ACTOR)];
    const owner = listenTo(spawn(process.execPath, ['--input-type=module', '-e', script, ...args]));
    const pids = await Promise.all(['daemon', 'ready', 'stand-in'].map((it) => owner.one(it)));
    owner.child.kill('SIGKILL');
    await until(() => living(pids).length === 0);
  });

  posixTest("exit codes and signals are the command's", async () => {
    const endings = {
      'exit 0': [0, null],
      'exit 7': [7, null],
      'ulimit -c 0; kill -SEGV $$': [null, 'SIGSEGV'],
      'kill -KILL $$': [null, 'SIGKILL'],
    };
    for (const [script, status] of Object.entries(endings)) {
      const { tree, ended } = await start(script);
      const { exitCode, signal } = await tree.result();
      expect([await ended, [exitCode, signal]]).toEqual([status, status]);
    }
  });
});

posixTest("execa's time-out and messages reach the command", async () => {
  const script =
    'process.on("message", (it) => process.send(it + 1)); setTimeout(() => {}, 60_000)';
  const tree = contain(process.execPath, ['-e', script]);
  const cancel = new AbortController();
  const spawned = execa(tree.command, tree.args, { ipc: true, cancelSignal: cancel.signal });
  await spawned.sendMessage(1);
  expect(await spawned.getOneMessage()).toBe(2);
  cancel.abort();
  await expect(spawned).rejects.toMatchObject({ isCanceled: true, signal: 'SIGTERM' });
  expect((await tree.result()).signal).toBe('SIGTERM');
});

describe('on a node-pty terminal', () => {
  async function open(command, args, options) {
    const tree = contain(command, args, options);
    onTestFinished(() => tree.kill({ killSignal: 'SIGKILL' }));
    const env = { PATH: process.env.PATH, PS1: '$ ', HOME: '/no/such/folder' };
    const terminal = (await import('node-pty')).spawn(tree.command, tree.args, { env });
    let screen = '';
    terminal.onData((data) => {
      screen += data;
    });
    /** Types, and waits until what the terminal shows from then on matches. */
    async function type(keys, pattern) {
      screen = '';
      terminal.write(keys);
      await until(() => pattern.test(screen), `${JSON.stringify(keys)} shows ${pattern}`);
      return pattern.exec(screen);
    }
    return { tree, terminal, type };
  }

  posixTest('bash keeps job control, resizing and Ctrl-C', async () => {
    const { tree, terminal, type } = await open('bash', ['--norc', '-i']);
    const job = Number((await type(`${ACTOR} say job\r`, /job (\d+)/))[1]);
    await type('\x1a', /Stopped/);
    expect(stateOf(job)).toBe('T');
    await type('fg\r', /say job/);
    await until(() => stateOf(job) !== 'T');
    await type('\x03', /\$ /);
    // Before its prompt, readline reads the size and writes it back, which would undo a resize.
    await type('echo "status $?"\r', /status 130.*\$ /s);
    terminal.resize(123, 45);
    await type('stty size\r', /45 123/);
    // Until its exec, a job has the handlers of bash.
    await type(`${ACTOR} say started &\r`, /started \d+/);
    // An interactive bash ignores SIGTERM.
    const { escalated } = await tree.kill({ killSignal: 'SIGHUP', graceMs: 60_000 });
    expect([escalated, tree.members()]).toEqual([false, []]);
  });

  posixTest('a REPL survives Ctrl-C', async () => {
    const { type } = await open(process.execPath, ['-i']);
    // Not through process.stdout: a stream that is interrupted in mid-write never writes again.
    await type('fs.writeSync(1, "loop" + "ing"); for (;;);\r', /looping/);
    await type('\x03', /interrupted/);
    await type('6 * 7\r', /42/);
  });

  posixTest('closing the terminal hangs the command up', async () => {
    const { tree, terminal, type } = await open(ACTOR, ['say', 'ready']);
    await type('', /ready/);
    terminal.destroy();
    expect(await tree.result()).toMatchObject({ signal: 'SIGHUP', reason: 'exit' });
  });
});

describe('an MCP server', () => {
  function prepare(...serverArgs) {
    const tree = contain(process.execPath, [fixturePath('mcp-server'), ...serverArgs]);
    const { command, args } = tree;
    const transport = new StdioClientTransport({ command, args, stderr: 'pipe' });
    const client = new Client({ name: 'test', version: '1.0.0' });
    return { tree, transport, client, fixture: hear(transport.stderr) };
  }

  posixTest('whose handshake fails leaves nothing', async () => {
    const helper = isLinux ? ['setsid', 'hop', '1', 'say', 'helper'] : ['say', 'helper'];
    const { tree, transport, client, fixture } = prepare('broken', ACTOR, ...helper);
    await expect(client.connect(transport)).rejects.toThrow('no handshake');
    const pids = [await fixture.one('server'), await fixture.one('helper')];
    // The SDK's own close ends the server, and with it the tree.
    await tree.wait();
    expect(living(pids)).toEqual([]);
  });

  posixTest('that exits when its stdin closes is stopped by ask, with no signal', async () => {
    const { tree, transport, client, fixture } = prepare('working');
    await client.connect(transport);
    await client.ping();
    const report = await tree.kill({ ask: () => client.close(), askMs: 60_000 });
    await fixture.closed;
    expect(report.processes).toMatchObject([
      { pid: await fixture.one('server'), outcome: 'exited' },
    ]);
    expect([fixture.heard('terminated'), (await tree.result()).exitCode]).toEqual([[], 0]);
  });
});
