import { expect, test } from 'vitest';
import { snapshot, snapshotAsync } from '../../src/index.js';
import { failureOf } from '../support/failure.mjs';
import { ACTOR, actor, nodeTree, release } from '../support/fixtures.mjs';
import { stateOf, until } from '../support/kernel.mjs';
import { linuxTest, posixTest } from '../support/needs.js';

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
