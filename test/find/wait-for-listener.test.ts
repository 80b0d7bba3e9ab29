import { spawn } from 'node:child_process';
import { getEventListeners, once } from 'node:events';
import { connect } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { contain, killTree, spawnTree, track, waitForListener } from '../../src/index.js';
import { failureOf } from '../support/failure.mjs';
import { ACTOR, actor, listenTo, release } from '../support/fixtures.mjs';
import { linuxTest, posixTest, rootTest } from '../support/needs.js';
import { NOBODY } from '../support/scenario.js';
import { withOwnNetwork } from './own-network.js';

// It looks up a name before it listens, as far as its sockets show.
const DEV_SERVER = `setTimeout(process.exit, 60_000);
  require('node:dgram').createSocket('udp4').bind(0, '127.0.0.1', () => {
    process.on('SIGUSR1', () => require('node:net').createServer((it) => it.end('hello')).listen(0, '127.0.0.1'));
    console.log('ready', process.pid);
  })`;

const STARTERS = {
  spawn: (file, args) => {
    const child = spawn(file, args);
    return { child, root: child };
  },
  track: (file, args) => {
    const child = spawn(file, args);
    return { child, root: track(child) };
  },
  spawnTree: (file, args) => {
    const root = spawnTree(file, args);
    return { child: root.child, root };
  },
};

for (const [name, start] of Object.entries(STARTERS)) {
  posixTest(`under ${name} it gives the port that a dev server's child chose`, async () => {
    await actor('listen').one('port');
    const { child, root } = start('sh', [
      '-c',
      '"$@"; exit',
      'sh',
      process.execPath,
      '-e',
      DEV_SERVER,
    ]);
    onTestFinished(() => killTree(root));
    const waiting = waitForListener({ root });
    const pid = await listenTo(child).one('ready');
    const udp = await waitForListener({ root, protocol: 'udp' });
    release(pid);
    const listener = await waiting;
    expect([udp, listener]).toMatchObject(
      ['udp', 'tcp'].map((protocol) => ({ protocol, holders: [{ pid }] })),
    );
    expect(`${await once(connect(listener.port, listener.address), 'data')}`).toBe('hello');
  });

  posixTest(`under ${name} a server's death is ESRCH, though a stranger has its port`, async () => {
    const port = await actor('listen').one('port');
    const { child, root } = start(ACTOR, ['say', 'ready', 'await', 'exit']);
    const failure = failureOf(() => waitForListener({ root, port }));
    release(await listenTo(child).one('ready'));
    expect(await failure).toMatchObject({
      code: 'ESRCH',
      message: expect.stringContaining(`${port}`),
    });
  });
}

linuxTest('a daemon may listen after the command has exited', async () => {
  const script = '[ setsid say daemon await listen ] say root await exit';
  const server = actor(script);
  const [root, daemon] = [await server.one('root'), await server.one('daemon')];
  const waiting = waitForListener({ root });
  release(root);
  await server.exited;
  release(daemon);
  expect(await waiting).toMatchObject({
    port: await server.one('port'),
    holders: [{ pid: daemon }],
  });
});

posixTest('a tree whose command has yet to start is not empty', async () => {
  const tree = contain(ACTOR, ['listen']);
  const waiting = waitForListener({ root: tree });
  const child = spawn(tree.command, tree.args);
  tree.attach(child);
  const server = listenTo(child);
  expect((await waiting).port).toBe(await server.one('port'));
  await tree.kill();
});

test('a command that never started is ESRCH', async () => {
  const child = spawn('no-such-program').on('error', () => {});
  expect((await failureOf(() => waitForListener({ root: child }))).code).toBe('ESRCH');
});

rootTest('with a port alone any holder will do, but a hidden member is no proof', async () => {
  const result = await withOwnNetwork(
    async ({ failureOf, input, serve, waitForListener }) => {
      const waiting = waitForListener({ port: 3000 });
      const root = await serve('udp 127.0.0.1 3000').one('ready');
      const seen = await waiting;
      process.setuid(input);
      const unseen = await waitForListener({ port: 3000 });
      const { code } = await failureOf(() => waitForListener({ root, port: 3000 }));
      return [seen.holders[0].pid === root, unseen.holders, code];
    },
    { input: NOBODY },
  );
  expect(result).toEqual([true, null, 'EACCES']);
});

posixTest('an abort ends the wait, and leaves no listener on its signal', async () => {
  const root = await actor('say ready').one('ready');
  const stop = new AbortController();
  const failure = failureOf(() => waitForListener({ root, signal: stop.signal }));
  stop.abort();
  expect((await failure).code).toBe('ABORT_ERR');
  expect(getEventListeners(stop.signal, 'abort')).toEqual([]);
});

test('a bad option is named', async () => {
  for (const [options, culprit] of [
    [undefined, '"root" or a "port"'],
    [{ protocol: 'tcp' }, '"root" or a "port"'],
    [{ root: process.pid, address: '::1' }, 'address'],
    [{ port: '3000' }, 'port'],
    [{ port: 3000, timeout: 1 }, 'timeout'],
  ]) {
    expect((await failureOf(() => waitForListener(options))).message).toContain(culprit);
  }
});
