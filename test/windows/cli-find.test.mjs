// The parts of the command and the drop-ins that find processes, signal them and measure them.
import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { promisify } from 'node:util';
import find from 'proctable/find-process';
import killPort from 'proctable/kill-port';
import psTree from 'proctable/pstree.remy';
import { isAlive, isWine, startChain, test } from './support.mjs';

const CLI = join(createRequire(import.meta.url).resolve('proctable'), '..', 'cli.js');

function proctable(args, input) {
  return spawnSync(process.execPath, [CLI, ...args.map(String)], { encoding: 'utf8', input });
}

// Wine does not say who holds a TCP listener.
const PROTOCOL = isWine ? 'udp' : 'tcp';
const BIND = {
  tcp: "require('node:net').createServer().listen",
  udp: "require('node:dgram').createSocket('udp4').bind",
};

async function startServer(t) {
  const script = `const server = ${BIND[PROTOCOL]}(0, '127.0.0.1');
    server.on('listening', () => process.send(server.address().port));
    setTimeout(process.exit, 60000)`;
  const child = spawn(process.execPath, ['-e', script], {
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
  });
  t.after(() => child.kill());
  const [port] = await once(child, 'message');
  return { pid: child.pid, port };
}

test('ports shows a server, and kill -9 --port ends it', async (t) => {
  const { pid, port } = await startServer(t);
  assert.match(
    proctable(['ports', pid]).stdout,
    new RegExp(`^ *${port} +${PROTOCOL} +127.0.0.1 +${pid} `, 'm'),
  );
  assert.equal(proctable(['kill', '-9', '--port', port]).status, 0);
  assert.equal(isAlive(pid), false);
});

test('signal has only the signals that terminate, and top prints a frame', async (t) => {
  const { pids } = await startChain(t, 1);
  const refused = proctable(['signal', 'USR1', pids[0]]);
  assert.deepEqual([refused.status, isAlive(pids[0])], [2, true]);
  assert.match(refused.stderr, /not supported on Windows/);
  assert.match(
    proctable(['top', '--interval', '100ms', pids[0]]).stdout,
    new RegExp(`^ *${pids[1]} .*─ `, 'm'),
  );
  const sent = proctable(['signal', 'KILL', '--pidfile', '-'], `${pids[1]}\r\n`);
  assert.match(sent.stdout, new RegExp(`${pids[1]} +sent +node.exe`));
});

test('pstree.remy, find-process and kill-port', async (t) => {
  const [{ pid, port }, { pids }] = [await startServer(t), await startChain(t, 1)];
  assert.ok((await promisify(psTree)(pids[0])).includes(pids[1]));
  const [found] = await find('port', port);
  assert.deepEqual([found.pid, found.name, found.bin], [pid, 'node.exe', process.execPath]);
  assert.ok((await find('name', 'node', true)).some((it) => it.pid === pid));
  assert.equal((await killPort(port, PROTOCOL)).code, 0);
  assert.equal(isAlive(pid), false);
  assert.equal((await killPort(port, PROTOCOL)).code, 1);
});
