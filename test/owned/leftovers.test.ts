// What becomes of the rest of the tree when the command exits.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect } from 'vitest';
import { spawnTree } from '../../src/index.js';
import { ACTOR, listenTo } from '../support/fixtures.mjs';
import { isAlive, living, stateOf, until } from '../support/kernel.mjs';
import { linuxTest, posixTest } from '../support/needs.js';
import { compiled, makeFolder, OWNER, WITH_SUBREAPER } from './settings.js';

// Detached, so that a system with no subreaper finds the orphans too.
const bash = (script, options) =>
  spawnTree('bash', ['-c', script, ACTOR], {
    cwd: makeFolder(),
    detached: true,
    lingerMs: 60_000,
    ...options,
  });
const linesIn = (output) => output.split('\n').length - 1;

const FILTERS = {
  tee: 'exec > >(tee log)',
  'sort and uniq': 'exec > >(sort | uniq)',
  'a timestamp loop': 'exec > >(while read -r line; do echo "$(date +%T) $line"; done)',
  'a named pipe': 'mkfifo pipe; cat < pipe & exec > pipe',
  'tee, while an idle leftover holds its pipe': 'exec > >(tee log); sleep 60 &',
};
for (const [name, prelude] of Object.entries(FILTERS)) {
  posixTest(`all output gets through ${name}`, async () => {
    const tree = bash(`${prelude}\nseq 50`);
    expect(linesIn(await text(tree.child.stdout))).toBe(50);
    await tree.wait();
  });
}

posixTest('a filter that has only just been forked is waited for', async () => {
  const outputs = Array.from({ length: 30 }, () =>
    text(bash('exec > >(tee log); echo line').child.stdout),
  );
  expect(await Promise.all(outputs)).toEqual(Array(30).fill('line\n'));
});

// More than the reader's buffers hold, and less than those and the pipe to the filter.
const BEHIND_SLOW_READER = 'exec > >(tee log); sleep 60 & echo idle $! >&2; seq 20000';

/** A pipe, as a shell would make it, whose reader starts only when it is told to. */
function lateReader() {
  const fifo = join(makeFolder(), 'output');
  const script = 'mkfifo "$0"; exec 3<>"$0" 4<"$0" 3>&-; echo made >&2; read go; wc -l <&4';
  return { fifo, reader: spawn('sh', ['-c', script, fifo]) };
}

for (const who of ['its owner', 'the keeper of an owner that has exited']) {
  posixTest(`${who} ends an idle leftover first, and waits for a slow reader`, async () => {
    const { fifo, reader } = lateReader();
    await once(reader.stderr, 'data');
    const spec = {
      command: 'bash',
      args: ['-c', BEHIND_SLOW_READER],
      options: { cwd: makeFolder(), detached: true, lingerMs: 60_000, stdio: [0, 3, 1] },
      after: who === 'its owner' ? 'wait' : 'exit',
    };
    const owner = listenTo(
      spawn('sh', ['-c', 'exec "$@" 3>"$0"', fifo, process.execPath, OWNER, JSON.stringify(spec)]),
    );
    const idle = await owner.one('idle');
    await until(() => !isAlive(idle));
    reader.stdin.end('\n');
    expect(Number(await text(reader.stdout))).toBe(20000);
  });
}

// Each says "worker", and has work left when the command ends.
const WORKERS = {
  'reads a named pipe on another descriptor': 'mkfifo pipe; "$0" say worker 3<pipe & exec 4>pipe',
  'reads an unnamed pipe on another descriptor': '"$0" say worker 3< <(:) &',
  'is still computing': '"$0" burn 50 say worker burn 30000 &',
};
for (const [name, start] of Object.entries(WORKERS)) {
  posixTest(`one that ${name} is busy`, async () => {
    const tree = bash(`"$0" say idle & ${start}\nread line`);
    const fixture = listenTo(tree.child);
    const [worker, idle] = [await fixture.one('worker'), await fixture.one('idle')];
    await expectOnlyIdleToEnd(tree, worker, idle);
  });
}

/** Ends the command. A process that was sent SIGTERM with the idle one would not stop. */
async function expectOnlyIdleToEnd(tree, worker, idle) {
  tree.child.stdin.end('\n');
  await until(() => !isAlive(idle));
  process.kill(worker, 'SIGSTOP');
  await until(() => !isAlive(worker) || stateOf(worker) === 'T');
  expect(isAlive(worker)).toBe(true);
  await tree.kill();
}

// macOS shows only that the output is full, and so takes the idle one for busy too.
linuxTest(
  'a filter that has closed its named pipe is waited for, behind a slow reader',
  async () => {
    const tree = bash('sleep 60 & echo idle $! >&2; mkfifo f; sort -n f & seq 300000 > f');
    const output = tree.child.stdout.on('readable', () => {}); // or the exit would drain it
    const idle = Number(/\d+/.exec(await once(tree.child.stderr, 'data')));
    await until(() => !isAlive(idle));
    expect(linesIn(await text(output))).toBe(300000);
  },
);

for (const { name, test } of WITH_SUBREAPER) {
  test(`${name}, a filter that hides its descriptors is waited for`, async (run) => {
    const seen = await run(
      async ({ spawnTree, listenTo, release, ACTOR, isAlive, until, input }) => {
        const script = 'exec 3> >(exec "$1"); "$0" say idle & read line';
        const tree = spawnTree('bash', ['-c', script, ACTOR, input.filter], { lingerMs: 60_000 });
        const fixture = listenTo(tree.child);
        const [filter, idle] = [await fixture.one('filter'), await fixture.one('idle')];
        tree.child.stdin.end('\n');
        await until(() => !isAlive(idle));
        release(filter);
        await Promise.all([tree.wait(), fixture.closed]);
        return fixture.lines.map(([label]) => label);
      },
      { filter: compiled('undumpable') },
    );
    expect(seen).toContain('finished');
  });
}

const STUCK = 'exec 3> >("$0" say filter); "$0" say idle & read line';

for (const lingerMs of [0, 100]) {
  posixTest(`a filter that never finishes is killed after a lingerMs of ${lingerMs}`, async () => {
    const tree = bash(STUCK, { lingerMs });
    const fixture = listenTo(tree.child);
    const pids = [await fixture.one('filter'), await fixture.one('idle')];
    tree.child.stdin.end('\n');
    const { reason, report } = await tree.result();
    expect([reason, living(pids)]).toEqual(['exit', []]);
    const outcomes = pids.map((pid) => report.processes.filter((it) => it.pid === pid));
    expect(outcomes).toMatchObject([[{ outcome: 'exited' }], [{ outcome: 'exited' }]]);
  });
}

linuxTest('a keeper that cannot read the table looks again', async () => {
  const tree = bash(STUCK);
  const fixture = listenTo(tree.child);
  const [filter, idle] = [await fixture.one('filter'), await fixture.one('idle')];
  const limitFiles = (count) =>
    execFileSync('prlimit', [`--pid=${tree.root.ppid}`, `--nofile=${count}:`]);
  limitFiles(3);
  tree.child.stdin.write('\n');
  await once(tree.child, 'exit');
  // No event says that a look has failed. Sorting would not have taken this long.
  await new Promise((resolve) => setTimeout(resolve, 400));
  expect(living([filter, idle])).toEqual([filter, idle]);
  limitFiles(256);
  await until(() => !isAlive(idle));
  expect(isAlive(filter)).toBe(true);
  await tree.kill();
});

posixTest('kill() does not wait for a filter', async () => {
  const tree = bash(STUCK);
  const fixture = listenTo(tree.child);
  const [filter, idle] = [await fixture.one('filter'), await fixture.one('idle')];
  tree.child.stdin.end('\n');
  await until(() => !isAlive(idle));
  expect(isAlive(filter)).toBe(true);
  await Promise.all([tree.kill(), tree.wait()]);
  expect(isAlive(filter)).toBe(false);
});

posixTest("one that reads the command's own stdin, or a Node parent's, is no filter", async () => {
  await bash('exec 3<&0; "$0" <&3 &').wait();
  const script = "child_process.spawn('sleep', ['60']); process.exit()";
  await spawnTree(process.execPath, ['-e', script], { detached: true, lingerMs: 60_000 }).wait();
});

posixTest('a pipe with which an event loop wakes itself makes no filter', async () => {
  const script = 'console.log("idle", process.pid); setTimeout(() => {}, 60_000)';
  const tree = bash(`'${process.execPath}' -e '${script}' & read line`);
  const idle = await listenTo(tree.child).one('idle');
  // Node has used so much CPU that, while it waits for a core, it counts as still computing.
  await until(() => stateOf(idle) === 'S');
  tree.child.stdin.end('\n');
  await tree.wait();
  expect(isAlive(idle)).toBe(false);
});

for (const [how, end] of Object.entries({
  'a SIGINT to the command alone': (child) => child.kill('SIGINT'),
  'an exit code of 130': (child) => child.stdin.end('\n'),
})) {
  posixTest(`${how} is no Ctrl-C`, async () => {
    const args = ['[', 'say', 'idle', ']', 'exec', 'sh', '-c', 'echo sh $$; read line; exit 130'];
    const tree = spawnTree(ACTOR, args, { detached: true, lingerMs: 60_000 });
    const fixture = listenTo(tree.child);
    const [idle] = [await fixture.one('idle'), await fixture.one('sh')];
    end(tree.child);
    await tree.wait();
    expect(isAlive(idle)).toBe(false);
  });
}
