// Under an emulator: this Node and the machine's own, FIXTURE_NODE, look at the same process through
// their own prebuilds, and must see the same. A wrong width or byte order would tell them apart.
const assert = require('node:assert/strict');
const { execFileSync, spawn } = require('node:child_process');
const dgram = require('node:dgram');
const { once } = require('node:events');
const { readFileSync } = require('node:fs');
const net = require('node:net');
const { endianness } = require('node:os');
const proctable = require('proctable');

// Left out: footprintBytes, a share that changes when the other Node maps the same files.
const include = [
  ...['state', 'threads', 'cpuTimeMs', 'systemTimeMs', 'childCpuTimeMs', 'rssBytes'],
  ...['virtualBytes', 'readBytes', 'writtenBytes', 'descriptors', 'nice', 'user', 'uid', 'tty'],
  ...['tpgid', 'argv', 'exe', 'program', 'cwd'],
];

// /proc/net gives each word of an address in the kernel's byte order. That is the program's too,
// except where a big-endian CPU is emulated: there a correct reading shows the words reversed.
const REVERSED = { '127.0.0.2': '2.0.0.127', '127.0.0.3': '3.0.0.127', '::1': '::1.0.0.0' };
const asSeenHere = (socket) =>
  endianness() === 'BE' ? { ...socket, address: REVERSED[socket.address] } : socket;

async function serve() {
  globalThis.beyond32Bits = new ArrayBuffer(2 ** 32);
  const sockets = [
    net.createServer().listen(0, '127.0.0.2'),
    net.createServer().listen(0, '::1'),
    dgram.createSocket('udp4').bind(0, '127.0.0.3'),
  ];
  await Promise.all(sockets.map((socket) => once(socket, 'listening')));
  console.log(JSON.stringify(sockets.map((socket) => socket.address())));
  setTimeout(() => process.exit(), 120_000);
}

/** `startTime` is reckoned from two clocks at each read, so no two reads agree on it. */
function look(pid) {
  const { startTime, ...row } = proctable.snapshot({ include, env: ['NOTE'] }).get(pid);
  const sockets = proctable
    .listeners({ root: pid })
    .map(({ holders, ...socket }) => ({ ...socket, pids: holders.map((it) => it.pid) }));
  return { startTime, row, sockets };
}

function markOn(pid) {
  return /^Max file locks +(\S+)/m.exec(readFileSync(`/proc/${pid}/limits`, 'latin1'))[1];
}

/** The limit by which this Node marks a process, which is then left without one. */
function markOf(pid) {
  proctable.track(pid).release();
  const mark = markOn(pid);
  execFileSync('prlimit', [`--pid=${pid}`, '--locks=unlimited:']);
  return mark;
}

async function compare() {
  const node = process.env.FIXTURE_NODE;
  const server = spawn('nice', ['-n', '3', node, __filename, 'serve', 'é'], {
    env: { ...process.env, NOTE: 'ü' },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const { pid } = server;
  const addresses = JSON.parse((await once(server.stdout, 'data'))[0]);
  proctable.sendSignal(server, 'SIGSTOP');
  const sampler = proctable.createSampler({ pids: [pid], include: ['state'] });
  while (sampler.snapshot().get(pid).state !== 'stopped') await new Promise(setImmediate);
  sampler.close();

  const ours = { ...look(pid), mark: markOf(pid) };
  const theirs = JSON.parse(execFileSync(node, [__filename, 'look', pid]));
  assert(Math.abs(ours.startTime - theirs.startTime) < 1000);
  assert.deepEqual(
    { ...ours, startTime: theirs.startTime },
    { ...theirs, sockets: theirs.sockets.map(asSeenHere) },
  );
  assert.match(ours.mark, /^\d{19}$/);
  assert(ours.row.virtualBytes > 2 ** 32);
  assert.deepEqual([ours.row.argv.at(-1), ours.row.env.NOTE], ['é', 'ü']);

  for (const { address, port } of addresses.map(asSeenHere)) {
    assert(ours.sockets.some((it) => it.address === address && it.port === port));
    assert.equal((await proctable.findAsync({ port })).get(pid)?.startToken, ours.row.startToken);
  }

  // The emulator tells a status only of a zombie, so Node must get no turn in which to reap it.
  proctable.killTreeSync(theirs.row.startToken, { killSignal: 'SIGKILL' });
  const ending = proctable.waitForExit(theirs.row.startToken, { status: true });
  assert.deepEqual(await ending, { exitCode: null, signal: 'SIGKILL' });
  console.log(JSON.stringify({ agrees: true }));
}

const [role, pid] = [process.argv[2], Number(process.argv[3])];
if (role === 'serve') serve();
else if (role === 'look') console.log(JSON.stringify({ ...look(pid), mark: markOf(pid) }));
else compare();
