import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { listenTo } from '../support/fixtures.mjs';

function node(script) {
  const lines = `${script}; setTimeout(process.exit, 60_000)`;
  return listenTo(spawn(process.execPath, ['-e', lines]));
}

export async function udpServer() {
  const server = node(`const socket = require('node:dgram').createSocket('udp4');
    socket.bind(0, '127.0.0.1', () => console.log('port', socket.address().port))`);
  return { pid: server.pid, port: await server.one('port') };
}

/** A process that is connected to the port, and does not listen. */
export function clientOf(port) {
  const script = `require('node:net').connect(${port}, '127.0.0.1', () => console.log('ready', process.pid))
    .on('error', () => {})`;
  return node(script).one('ready');
}

/** Binds the port, or any for 0, and lets it go. Rejects if it is in use. */
export async function bindOnce(port = 0) {
  const server = createServer().listen(port, '127.0.0.1');
  await once(server, 'listening');
  const bound = server.address().port;
  await once(server.close(), 'close');
  return bound;
}
