import { spawn, spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { find, snapshot, snapshotAsync } from '../../src/index.js';
import { makeFolder } from '../owned/settings.js';
import { failureOf } from '../support/failure.mjs';
import { ACTOR, actor, listenTo, nodeTree, release } from '../support/fixtures.mjs';
import { stateOf, until } from '../support/kernel.mjs';
import { compiledOnce } from '../support/made-once.mjs';
import { isLinux, linuxTest, posixTest, testIf } from '../support/needs.js';

const envOf = (pid, env) => snapshot({ pids: [pid], env }).get(pid).env;

test('a row has the named variables that are set, and no trace of the others', async () => {
  const env = { ...process.env, RUN: 'a=b é', RUN_ID: 'hunter2', MY_RUN: 'hunter2', EMPTY: '' };
  const pid = await nodeTree({}, { env }).one('ready');
  const options = { pids: [pid], env: ['EMPTY', 'UNSET', 'RUN', 'RUN', 'RU'], include: ['argv'] };
  for (const table of [snapshot(options), await snapshotAsync(options)]) {
    expect(table.get(pid).env).toStrictEqual({ EMPTY: '', RUN: 'a=b é' });
    expect(JSON.stringify(table)).not.toContain('hunter2');
  }
  expect(envOf(pid, [])).toStrictEqual({});
  expect(snapshot().get(pid)).not.toHaveProperty('env');
});

posixTest('names that mean something to JavaScript, and long values, are only text', async () => {
  const long = 'x\n'.repeat(50_000);
  const script = ['exec', 'env', '__proto__=1', `LONG=${long}`, ACTOR];
  const pid = await actor([...script, 'say', 'ready']).one('ready');
  expect(Object.entries(envOf(pid, ['__proto__', 'constructor', 'LONG']))).toEqual([
    ['__proto__', '1'],
    ['LONG', long],
  ]);
});

linuxTest('an empty environment is known, and that of a zombie is not', async () => {
  const tree = actor('[ say zombie exit ] say ready', { env: {} });
  const [pid, zombie] = [await tree.one('ready'), await tree.one('zombie')];
  await until(() => stateOf(zombie) === 'Z');
  expect([envOf(pid, ['PATH']), envOf(zombie, ['PATH'])]).toEqual([{}, null]);
});

/** Whether a search for RUN=12 finds the process, and whether it claims to be complete. */
function search(pid) {
  const table = find({ root: pid, env: { RUN: '12' } });
  return { found: table.size === 1, complete: table.complete };
}

const WITHHELD = { found: false, complete: false };

const testWith = (program) =>
  testIf(isLinux && !spawnSync(program, ['--version']).error, `Linux and ${program}`, {
    required: true,
  });

testWith('redis-server')("Redis's title withholds its environment", async () => {
  const args = ['--port', '0', '--unixsocket', join(makeFolder(), 's'), '--save', ''];
  const redis = spawn('redis-server', args, { env: { ...process.env, RUN: '12' } });
  onTestFinished(() => redis.kill('SIGKILL'));
  let log = '';
  redis.stdout.on('data', (text) => {
    log += text;
  });
  await until(() => /ready to accept/i.test(log));
  expect([envOf(redis.pid, ['RUN']), search(redis.pid)]).toEqual([null, WITHHELD]);
});

testWith('perl')("so does Perl's, which is padded with spaces", async () => {
  const script = '$0 = "worker a=b"; $| = 1; print "ready $$\\n"; sleep 60';
  const env = { ...process.env, RUN: '12' };
  const pid = await listenTo(spawn('perl', ['-e', script], { env })).one('ready');
  expect([envOf(pid, ['RUN']), search(pid)]).toEqual([null, WITHHELD]);
});

test("Node's title leaves its environment whole", async () => {
  const env = { ...process.env, RUN: '12', NODE_OPTIONS: `--title=${'t'.repeat(500)}` };
  const pid = await nodeTree({}, { env }).one('ready');
  expect(envOf(pid, ['RUN', 'UNSET'])).toEqual({ RUN: '12' });
  expect(search(pid).found).toBe(true);
});

linuxTest('a search over an empty environment is complete', async () => {
  const pid = await actor('say ready', { env: {} }).one('ready');
  expect(search(pid)).toEqual({ found: false, complete: true });
});

linuxTest('of a block that is partly overwritten, only whole variables count', async () => {
  const eraser = compiledOnce(fileURLToPath(new URL('fixtures/eraser.c', import.meta.url)));
  const env = { A: '1', MY_RUN: '12', B: '2', C: '345', D: '6', E: '7' };
  const erasing = (from, count) => listenTo(spawn(eraser, [from, count], { env })).one('ready');
  const [head, tail] = [await erasing('0', '7'), await erasing('21', '2')];
  // What is left of MY_RUN=12 reads RUN=12, and of C=345, C=3.
  expect([search(head), envOf(tail, ['C'])]).toEqual([WITHHELD, null]);
  expect([envOf(head, ['B', 'E']), envOf(tail, ['A', 'E'])]).toEqual([
    { B: '2', E: '7' },
    { A: '1', E: '7' },
  ]);
  expect(envOf(head, ['B', 'A'])).toBeNull();
});

linuxTest('a process in the middle of an exec never seems to have lost a variable', async () => {
  // Each shell replaces itself by the next, 500 times.
  const AGAIN = 'if [ $1 -gt 0 ]; then exec sh -c "$AGAIN" sh $(($1 - 1)); fi';
  const env = { ...process.env, AGAIN, PADDING: 'x'.repeat(20_000), RUN: '12345' };
  const chain = actor(['say', 'ready', 'await', 'exec', 'sh', '-c', AGAIN, 'sh', '500'], { env });
  const pid = await chain.one('ready');
  const seen = new Set([envOf(pid, ['RUN']).RUN]);
  // With no turn of the event loop from here on, it cannot be reaped before it is seen to end.
  release(pid);
  for (let row = {}; !row.zombie; ) {
    row = snapshot({ pids: [pid], env: ['RUN'] }).get(pid);
    if (row.env) seen.add(row.env.RUN);
  }
  expect([...seen]).toEqual(['12345']);
});

test.for([[''], ['KEY=hunter2'], ['KEY\0hunter2'], [1]])('the name %j is refused', async (env) => {
  const { name, message } = await failureOf(() => snapshot({ env }));
  expect([name, message]).toEqual(['TypeError', expect.stringContaining('options.env[0]')]);
  expect(message).not.toContain('hunter2');
});
