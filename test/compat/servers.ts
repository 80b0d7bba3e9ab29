import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { listenTo } from '../support/fixtures.mjs';

function node(script) {
  const lines = `${script}; setTimeout(process.exit, 60_000)`;
  return listenTo(spawn(process.execPath, ['-e', lines]));
}

export async function udpServer(port = 0) {
  const server = node(`const socket = require('node:dgram').createSocket('udp4');
    socket.bind(${port}, '127.0.0.1', () => console.log('port', socket.address().port))`);
  return { pid: server.pid, port: await server.one('port') };
}

/** A process that is connected to the port, and does not listen. */
export function clientOf(port) {
  const script = `require('node:net').connect(${port}, '127.0.0.1', () => console.log('ready', process.pid))
    .on('error', () => {})`;
  return node(script).one('ready');
}

/** A process with a port that does not listen: its end of a connection to `serverPort`. */
export async function takenPort(serverPort) {
  const client = node(`const socket = require('node:net').connect(${serverPort}, '127.0.0.1');
    socket.on('connect', () => console.log('port', socket.localPort)).pause().on('error', () => {})`);
  return { pid: client.pid, port: await client.one('port') };
}

/** A server that is started once more when it dies. `servers(n)` gives the first n that listened. */
export async function supervisedServer() {
  const port = await bindOnce();
  const script = `require('node:net').createServer().listen(${port}, '127.0.0.1', () => console.log('server', process.pid));
    setTimeout(process.exit, 60_000)`;
  const supervisor = listenTo(
    spawn('sh', ['-c', '"$@"; exec 2>&-; "$@"; exit', 'sh', process.execPath, '-e', script]),
  );
  await supervisor.one('server');
  return { port, servers: (count) => supervisor.all('server', count) };
}

/** Binds the port, or any for 0, and lets it go. Rejects if it is in use. */
export async function bindOnce(port = 0) {
  const server = createServer().listen(port, '127.0.0.1');
  await once(server, 'listening');
  const bound = server.address().port;
  await once(server.close(), 'close');
  return bound;
}
