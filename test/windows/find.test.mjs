import assert from 'node:assert/strict';
import { fork } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { fileURLToPath } from 'node:url';
import {
  find,
  findAsync,
  killTree,
  listeners,
  listenersAsync,
  reapOrphans,
  waitForExit,
  waitForListener,
} from 'proctable';
import { ascending, isAlive, isWine, makeFolder, pidsOf, startChain, test } from './support.mjs';

const SERVER = fileURLToPath(new URL('fixtures/server.mjs', import.meta.url));

async function start(t, args = [], env = {}) {
  const stdio = ['ignore', 'ignore', 'ignore', 'ipc'];
  const child = fork(SERVER, args, { stdio, execArgv: [], env: { ...process.env, ...env } });
  t.after(() => child.kill());
  const [addresses] = await once(child, 'message');
  return { child, pid: child.pid, addresses };
}

test('lists TCP and UDP over both families, and frees a port without harming its client', async (t) => {
  const server = await start(t);
  const [{ port }] = server.addresses;
  const client = await start(t, [String(port)]);
  const brief = ({ protocol, address, port, holders }) => [
    protocol,
    address,
    port,
    pidsOf(holders),
  ];
  const expected = server.addresses.map(({ address, port }, index) => [
    index < 2 ? 'tcp' : 'udp',
    address,
    port,
    [server.pid],
  ]);
  // Wine 8 misreads /proc/net/tcp6, and so lists a TCP socket over IPv6 without its owner.
  const [overIpv6] = listeners({ port: server.addresses[1].port, protocol: 'tcp' });
  assert.equal(overIpv6.address, '::1');
  if (isWine && !overIpv6.holders) expected.splice(1, 1);
  assert.deepEqual(listeners({ root: server.child }).map(brief).sort(), expected);
  assert.deepEqual((await listenersAsync({ port, protocol: 'tcp' })).map(brief), [expected[0]]);
  assert.deepEqual(listeners({ root: client.child }), []);

  const table = find({ port, root: process.pid });
  assert.deepEqual(pidsOf(table), [server.pid]);
  await killTree(table);
  assert.deepEqual([server.pid, client.pid].map(isAlive), [false, true]);
  const next = createServer().listen(port, '127.0.0.1');
  t.after(() => next.close());
  await once(next, 'listening');
});

test('waits for a listener, chooses it by address, and learns of its death', async (t) => {
  const { child, pid, addresses } = await start(t);
  const { port } = addresses[2];
  const listener = await waitForListener({ root: child, port });
  assert.deepEqual([listener.protocol, pidsOf(listener.holders)], ['udp', [pid]]);
  assert.deepEqual(pidsOf(find({ port, address: 'localhost' })), [pid]);
  assert.deepEqual(pidsOf(find({ port, address: '127.0.0.2' })), []);
  assert(pidsOf(find({ ppid: process.pid })).includes(pid));

  const client = connect(addresses[0].port, '127.0.0.1').on('error', () => {});
  t.after(() => client.destroy());
  await once(client, 'connect');
  assert.equal(find({ port: client.localPort, protocol: 'tcp' }).complete, false);

  const waiting = waitForListener({ root: child, port: 1 });
  child.send(0);
  await assert.rejects(waiting, { code: 'ESRCH' });
});

test('finds by variable, name, command and folder', async (t) => {
  const RUN_ID = randomUUID();
  const marked = await start(t, [], { RUN_ID, SECRET: 'x' });
  await start(t, [], { RUN_ID: `${RUN_ID}0` });
  const { rows } = await findAsync({ env: { run_id: RUN_ID }, name: 'node.exe' });
  assert.deepEqual(
    rows.map(({ pid, env }) => [pid, { ...env }]),
    [[marked.pid, { run_id: RUN_ID }]],
  );

  const cwd = makeFolder('find-');
  const { pids } = await startChain(t, 1, { cwd, args: [RUN_ID] });
  assert.deepEqual(pidsOf(find({ cwd: cwd.toLowerCase() })), ascending(pids));
  assert.equal(find({ cwd: cwd.slice(0, -1) }).size, 0);
  assert(pidsOf(find({ command: RUN_ID })).includes(pids[0]));
  assert(!pidsOf(find({ name: /^node/ })).includes(process.pid));
});

test('tells an exit code, even the one that means "still active"', async (t) => {
  const codes = [0, 259, 70_000];
  const servers = await Promise.all(codes.map(() => start(t)));
  const statuses = waitForExit(pidsOf(servers), { status: true });
  for (const [index, { child }] of servers.entries()) child.send(codes[index]);
  assert.deepEqual(
    await statuses,
    codes.map((exitCode) => ({ exitCode, signal: null })),
  );

  const { rows } = await startChain(t, 2);
  const killed = waitForExit(rows.at(-1), { status: true });
  await killTree(rows.at(-1));
  assert.deepEqual(await killed, { exitCode: 1, signal: null });
});

test('there are no orphans to reap or adopt', () => {
  reapOrphans().close();
  assert.throws(() => reapOrphans({ adopt: true }), { code: 'ENOTSUP' });
});
