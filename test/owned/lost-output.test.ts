// A command's output gets through its leftovers as it does under a plain spawn, however long that
// takes, and yet an endless producer ends.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as delay } from 'node:timers/promises';
import { expect, onTestFinished } from 'vitest';
import { CUT_SHORT } from '../../src/core/report.js';
import { spawnTree } from '../../src/index.js';
import { ACTOR, listenTo } from '../support/fixtures.mjs';
import { isAlive, stateOf, until } from '../support/kernel.mjs';
import { linuxTest, posixTest, rootTest, testIf } from '../support/needs.js';
import { scenario } from '../support/scenario.js';
import { atMost } from '../support/time.mjs';
import { compiled, makeFolder, OWNER } from './settings.js';

// Longer than a stall of the machine, and well below what each reader and filter here takes.
const LINGER_MS = 700;
const PAUSE_MS = 3 * LINGER_MS;

const env = { ...process.env, ACTOR, NODE: process.execPath };

// Detached, so that a system with no subreaper finds the orphans too.
function bash(script, options) {
  const cwd = makeFolder();
  const all = { cwd, env, detached: true, lingerMs: LINGER_MS, ...options };
  const tree = spawnTree('bash', ['-c', script], all);
  // Or the command's exit would drain it.
  tree.child.stdout?.on('readable', () => {});
  return { tree, output: tree.child.stdout, file: (name) => join(cwd, name) };
}

const linesIn = (output) => output.split('\n').length - 1;
const cutOf = async (tree) => (await tree.result())[CUT_SHORT].processes.map(({ name }) => name);

async function readSlowly(stream, msPerChunk) {
  let bytes = 0;
  for await (const chunk of stream) {
    bytes += chunk.length;
    await delay(msPerChunk);
  }
  return bytes;
}

// Each ends its command only once the leftover has written its first bytes.
const NODE_WRITES = (fd) =>
  `mkfifo go; "$NODE" -e 'new net.Socket({ fd: ${fd}, readable: false }).write(Buffer.alloc(2e6));
    fs.writeFileSync("go", "")' & : < go`;
const POLLS = `mkfifo go; perl -MFcntl -e 'fcntl(STDOUT, F_SETFL, O_NONBLOCK); $left = 2e6;
  while ($left) { $n = syswrite(STDOUT, "x" x 4000, $left); $left -= $n; next if $n;
    open(GO, ">go") unless $told++; vec($set, 1, 1) = 1; select(undef, $set, undef, undef) }' &
  : < go`;
// As much as the reader's buffers take, and then some more, which stays in the filter's pipe.
const OVERFILL = (filter) =>
  `perl -MFcntl -e 'fcntl(STDOUT, F_SETFL, O_NONBLOCK);
    for (1..3) { $all += $n while $n = syswrite(STDOUT, "x" x 4000); select(undef, undef, undef, .1) }
    fcntl(STDOUT, F_SETFL, 0); print STDERR $all + 50000'
  exec > >(${filter}); head -c 50000 /dev/zero`;

for (const [name, filter] of Object.entries({
  tee: 'tee log',
  'a pipeline of filters': 'cat | tee log | cat',
  'a Node filter': `"$NODE" -e 'process.stdin.pipe(process.stdout)'`,
})) {
  posixTest(`a reader that pauses gets all from ${name}`, async () => {
    const { tree, output } = bash(OVERFILL(filter));
    const expected = text(tree.child.stderr);
    await once(tree.child, 'exit');
    await delay(PAUSE_MS);
    expect(await readSlowly(output, 0)).toBe(Number(await expected));
    expect(await cutOf(tree)).toEqual([]);
  });
}

for (const [name, script] of Object.entries({
  'a Node leftover, which waits in epoll': NODE_WRITES(1),
  'a leftover that waits in select': POLLS,
  sort: `exec > >(sort); perl -e 'print "123456789\\n" x 2e5'`,
  'a filter that keeps it in a file': 'exec > >(cat > file; cat file); head -c 2000000 /dev/zero',
  'a filter that writes more than it reads': 'exec > >(gunzip); head -c 2000000 /dev/zero | gzip',
  'a job that copies a file': 'head -c 2000000 /dev/zero > file; cat file &',
})) {
  posixTest(`a reader that pauses gets all from ${name}`, async () => {
    const { tree, output } = bash(script);
    await once(tree.child, 'exit');
    await delay(PAUSE_MS);
    expect(await readSlowly(output, 0)).toBe(2e6);
  });
  posixTest(`a reader that is slow gets all from ${name}`, async () => {
    expect(await readSlowly(bash(script).output, 100)).toBe(2e6);
  });
}

linuxTest('a reader of descriptor 3 that pauses gets all from a Node leftover', async () => {
  const { tree } = bash(NODE_WRITES(3), { stdio: ['ignore', 'ignore', 'inherit', 'pipe'] });
  const output = tree.child.stdio[3].on('readable', () => {});
  await once(tree.child, 'exit');
  await delay(PAUSE_MS);
  expect(await readSlowly(output, 0)).toBe(2e6);
});

const SLOW = 'while read -r line; do sleep 0.05; echo "$line"; done';
const READS_AHEAD = `perl -ne 'select(undef, undef, undef, 0.05); print'`;
const nodeStarts = (body) =>
  `"$NODE" -e 'const start = (script, stdio) => child_process.spawn("bash", ["-c", script], { stdio });
    ${body}; first.stdin.write("line\\n".repeat(40), () => process.exit())' "$SLOW"`;

for (const [name, script] of Object.entries({
  'a slow filter': `exec > >(${SLOW}); seq 40`,
  'a slow filter that reads ahead and writes last': `exec > >(${READS_AHEAD}); seq 40`,
  'a slow filter among others': `exec > >(sort | ${SLOW} | cat); seq 40`,
  'a slow filter whose pipe is made later': `exec > >(all=$(cat); sleep 0.3; echo "$all" | ${SLOW}); seq 40`,
  'a slow filter that closes its input on the way': `exec > >(perl -e '@all = <>;
    for (@all) { select(undef, undef, undef, 0.05); print; close STDIN if $_ == 15 }'); seq 40`,
  'a slow filter that holds up its feeder': `perl -e 'print "x" x 9999, "\\n" for 1..40' |
    ${READS_AHEAD} &`,
  'a slow filter on a named pipe': `mkfifo pipe; ${SLOW} < pipe & seq 40 > pipe; rm pipe`,
  'a slow filter whose pipe an idle leftover holds': `exec > >(${SLOW}); sleep 60 & seq 40`,
  'filters that Node has joined by sockets': `SLOW='${SLOW}'; ${nodeStarts(
    `const last = start("cat", ["pipe", 1, 2]);
     const first = start(process.argv[1], ["pipe", last.stdin, 2])`,
  )}`,
})) {
  posixTest(`all output gets through ${name}`, async () => {
    const { tree, output } = bash(script);
    expect(linesIn(await text(output))).toBe(40);
    expect(await cutOf(tree)).toEqual([]);
  });
}

posixTest('a filter may write to descriptor 3', async () => {
  const stdio = ['ignore', 'ignore', 'inherit', 'pipe'];
  const { tree } = bash(`exec > >(exec >&3; ${SLOW}); seq 40`, { stdio });
  expect(linesIn(await text(tree.child.stdio[3]))).toBe(40);
});

posixTest('a filter may write to a socket', async () => {
  const server = createServer().listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  bash(`exec > >(exec > /dev/tcp/127.0.0.1/${server.address().port}; ${SLOW}); seq 40`);
  const [socket] = await once(server, 'connection');
  expect(linesIn(await text(socket))).toBe(40);
});

posixTest('a filter that Node has started with its default stdio may write to a file', async () => {
  const { tree, file } = bash(
    `SLOW='${SLOW.replace('; done', ' >> result; done')}'; ${nodeStarts('const first = start(process.argv[1])')}`,
  );
  await tree.wait();
  expect(linesIn(readFileSync(file('result'), 'utf8'))).toBe(40);
});

posixTest('a filter may write to a file, and its parent then moves that', async () => {
  const { tree, file } = bash(`exec > >( (${SLOW}) > tmp; mv tmp result); seq 40`);
  await tree.wait();
  expect(linesIn(readFileSync(file('result'), 'utf8'))).toBe(40);
});

const COMPUTE = '"$ACTOR" burn 500 say done exit';
for (const [name, job] of Object.entries({
  'a shell': `${COMPUTE} > tmp; mv tmp result`,
  'a shell, through a filter': `${COMPUTE} | cat > tmp; sleep 0.1; mv tmp result`,
  'a shell, for one child after another': `for i in $(seq 300); do "$ACTOR" burn 2 exit; done
    echo done > result`,
  'Node, and a shell above it': `"$NODE" -e 'child_process.exec(process.argv[1])' '${COMPUTE} > tmp'
    mv tmp result`,
})) {
  posixTest(`whoever waits for a busy process is busy: ${name}`, async () => {
    const { tree, file } = bash(`(${job}) &`, { lingerMs: 60_000 });
    await tree.wait();
    expect(readFileSync(file('result'), 'utf8')).toContain('done');
  });
}

linuxTest('a filter that is starved of CPU before it has its pipe is waited for', async () => {
  const hog = listenTo(spawn(ACTOR, ['say', 'hog', 'burn', '30000']));
  const core = /Cpus_allowed_list:\s+(\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))[1];
  const pid = await hog.one('hog');
  execFileSync('taskset', ['-pc', core, `${pid}`]);
  const filter = `taskset -c ${core} chrt -i 0 "$ACTOR" burn 4 exec sh -c 'head -n 1 <&3'`;
  const { tree, output } = bash(`mkfifo pipe; exec 3<>pipe; echo line >&3; ${filter} &`, {
    lingerMs: 60_000,
  });
  await once(tree.child, 'exit');
  await delay(PAUSE_MS / 3);
  process.kill(pid);
  expect(await text(output)).toBe('line\n');
});

posixTest('output gets through a slow filter after the owner has died', async () => {
  const options = { cwd: makeFolder(), detached: true, lingerMs: LINGER_MS, stdio: [0, 3, 2] };
  const spec = { command: 'bash', args: ['-c', `exec > >(${SLOW}); seq 60`], options };
  const owner = spawn(process.execPath, [OWNER, JSON.stringify(spec)], {
    stdio: ['ignore', 'ignore', 'inherit', 'pipe'],
  });
  let output = '';
  owner.stdio[3].on('data', (chunk) => {
    output += chunk;
    if (linesIn(output) >= 10) owner.kill('SIGKILL');
  });
  await once(owner, 'close');
  expect(linesIn(output)).toBe(60);
});

// Each of the chatty ones has work when the command ends, or it would be ended as idle.
const CHATTY = '"$ACTOR" burn 400 exit; for ((i = 0; i < 500; i++)); do echo line; sleep 0.1; done';
for (const [name, script] of Object.entries({
  yes: 'yes &',
  'yes through a filter': 'yes | cat &',
  'yes through a slow filter': `yes | ${SLOW} &`,
  'yes with a pipe for its stdin': 'echo | yes &',
  'a chatty loop': `(${CHATTY}) &`,
  'a chatty loop through tee': `(${CHATTY}) | tee log &`,
  'a loop that starts one filter after another': `(${CHATTY.replace('echo line', 'seq 3 | cat')}) &`,
})) {
  for (const [reader, msPerChunk] of Object.entries({ fast: 0, slow: 20 })) {
    posixTest(`${name} ends, with a ${reader} reader`, async () => {
      const { tree, output } = bash(script, { lingerMs: 100 });
      const [cut] = await Promise.all([cutOf(tree), readSlowly(output, msPerChunk)]);
      expect(cut).not.toEqual([]);
    });
  }
}

posixTest('a chatty loop whose stdin is a pipe at its end ends', async () => {
  const { tree, output } = bash(`echo | (${CHATTY}) &`, { lingerMs: 100 });
  await Promise.all([tree.wait(), text(output)]);
});

for (const [name, server] of Object.entries({
  epoll: `"$NODE" -e 'setInterval(() => {}, 100); fs.writeFileSync("go", "")'`,
  select: `perl -e 'pipe(IN, OUT); open(GO, ">go"); vec($set, fileno(IN), 1) = 1;
    select($ready = $set, undef, undef, 0.1) for 1..600'`,
})) {
  linuxTest(`a server that ticks in ${name} is no filter at work, for all its stdin`, async () => {
    const { tree } = bash(`mkfifo go; echo yes | ${server} & : < go`);
    await once(tree.child, 'exit');
    const exitedAt = performance.now();
    await tree.wait();
    // A filter would be believed for 30 times lingerMs.
    expect(performance.now() - exitedAt).toBeLessThan(atMost(10 * LINGER_MS));
  });
}

posixTest('a filter gets SIGPIPE when its reader has gone', async () => {
  const { tree, output } = bash('yes | cat | cat &', { lingerMs: 60_000 });
  await once(tree.child, 'exit');
  await delay(PAUSE_MS / 3);
  output.destroy();
  expect(await cutOf(tree)).toEqual([]);
});

for (const [name, job] of Object.entries({
  'a shell whose idle job feeds a filter': '(for i in 1 2 3; do "$ACTOR" say idle | cat; done) &',
  'one with a file that it has yet to read': 'echo line > file; "$ACTOR" say idle < file &',
  'one with a file that it has read': 'echo line > file; (read line; "$ACTOR" say idle) < file &',
  'a server with a file that it reads by position': `echo line > file; "$NODE" -e '
    fs.readSync(fs.openSync("file"), Buffer.alloc(1), 0, 1, 0);
    net.createServer().listen(0, "127.0.0.1", () => console.log("idle", process.pid))' &`,
  'a Node parent with a helper': `"$NODE" -e 'child_process.spawn("sleep", ["60"]);
    console.log("idle", process.pid)' &`,
})) {
  posixTest(`${name} is idle`, async () => {
    const { tree, output } = bash(`${job}\nread line`, { lingerMs: 60_000 });
    output.removeAllListeners('readable');
    const idle = await listenTo(tree.child).one('idle');
    // While Node waits for a core, it counts as still computing.
    await until(() => stateOf(idle) === 'S');
    tree.child.stdin.end('\n');
    await tree.wait();
    expect(isAlive(idle)).toBe(false);
  });
}

linuxTest('an idle leftover is ended although the reader is behind', async () => {
  const { tree } = bash(`"$ACTOR" say idle >&2 exec sh -c 'exec sleep 60 >&3' 3>&1 &
    ${OVERFILL('cat')}`);
  const idle = Number(/idle (\d+)/.exec(await once(tree.child.stderr, 'data'))[1]);
  await until(() => !isAlive(idle));
  await tree.kill();
});

const fuseTest = existsSync('/dev/fuse') ? rootTest : testIf(false, 'FUSE');

for (const where of ["a leftover's descriptors", "the command's stdio"]) {
  fuseTest(`a stalled mount among ${where} does not hang the keeper`, async () => {
    const reason = await scenario(
      async ({ spawnTree, listenTo, release, require, input }) => {
        const server = require('node:child_process').spawn(input.server, [input.folder]);
        const mount = listenTo(server);
        const pid = await mount.one('mounted');
        const file = require('node:fs').openSync(`${input.folder}/file`, 'r');
        const stall = () => Promise.all([mount.one('stalled'), release(pid)]);
        if (input.isOwn) await stall();
        const script = input.isOwn
          ? 'sleep 60 &'
          : 'exec 3<"$0" 4>>"$0"; sleep 60 <&3 & echo idle $!; read line';
        const stdio = input.isOwn ? [file, file, file] : 'pipe';
        const args = ['-c', script, `${input.folder}/file`];
        const tree = spawnTree('sh', args, { stdio, lingerMs: 60_000 });
        if (!input.isOwn) {
          await listenTo(tree.child).one('idle');
          await stall();
          tree.child.stdin.end('\n');
        }
        const { reason } = await tree.result();
        server.kill();
        return reason;
      },
      {
        under: ['unshare', '--mount'],
        input: {
          server: compiled('stalled-mount'),
          folder: makeFolder(),
          isOwn: where.includes('stdio'),
        },
      },
    );
    expect(reason).toBe('exit');
  });
}
