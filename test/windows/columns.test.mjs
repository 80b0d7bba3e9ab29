import assert from 'node:assert/strict';
import { snapshot } from 'proctable';
import { evaluate, isWine, makeFolder, startChain, TREE, test } from './support.mjs';

const read = (pid, ...include) => snapshot({ pids: [pid], include }).get(pid);

test('argv is what the process itself received', async (t) => {
  const args = [
    '',
    'two words',
    'a"b',
    '""',
    'C:\\a b\\',
    '\\\\"',
    'tab\t',
    '引数🌳',
    'x'.repeat(20_000),
  ];
  const { child } = await startChain(t, 0, { args });
  assert.deepEqual(read(child.pid, 'argv').argv, [process.execPath, TREE, '0', ...args]);
});

test('exe is the path of the image', async (t) => {
  const { child } = await startChain(t, 0);
  assert.equal(read(child.pid, 'exe').exe.toLowerCase(), process.execPath.toLowerCase());
});

test('cwd follows the process', async (t) => {
  const cwd = makeFolder('папка ');
  const { child, ask } = await startChain(t, 0, { cwd });
  assert.equal(read(child.pid, 'cwd').cwd, cwd);
  await ask('chdir', cwd.slice(0, 3));
  assert.equal(read(child.pid, 'cwd').cwd, cwd.slice(0, 3));
});

test('cpuTimeMs and rssBytes grow by what the process uses', async (t) => {
  const bytes = 128 * 2 ** 20;
  const { child, ask } = await startChain(t, 0);
  const before = read(child.pid, 'cpuTimeMs', 'rssBytes');
  await ask('burn', 400);
  const spent = read(child.pid, 'cpuTimeMs').cpuTimeMs - before.cpuTimeMs;
  await ask('allocate', bytes);
  const grown = read(child.pid, 'rssBytes').rssBytes - before.rssBytes;

  assert.ok(spent > 350 && spent < 1000, `spent ${spent} ms`);
  assert.ok(grown > 0.9 * bytes && grown < 1.5 * bytes, `grew by ${grown} bytes`);
});

test('Toolhelp32 counts threads and memory too, but has no state', async (t) => {
  const { child } = await startChain(t, 0);
  const options = { pids: [child.pid], include: ['state', 'threads', 'rssBytes'] };
  const expression = `api.snapshot(${JSON.stringify(options)}).rows[0]`;
  const other = evaluate(expression, { env: { PROCTABLE_TOOLHELP: '1' } });
  const ours = snapshot(options).rows[0];

  assert.equal(other.state, null);
  assert.ok(ours.threads > 1 && Math.abs(other.threads - ours.threads) <= 4);
  assert.ok(Math.abs(other.rssBytes / ours.rssBytes - 1) < 0.25);
});

test('the process that reads the table is running', (t) => {
  if (isWine) return t.skip('Wine reports no thread states');
  assert.equal(read(process.pid, 'state').state, 'running');
});

test('across the whole table, a column is sound or null', () => {
  const include = ['uid', 'tpgid', 'threads', 'cpuTimeMs', 'rssBytes', 'argv', 'exe', 'cwd'];
  const table = snapshot({ include });
  assert.equal(table.get(process.pid).cwd, process.cwd());
  for (const row of table) {
    assert.deepEqual([row.uid, row.tpgid], [null, null]);
    for (const value of [row.threads, row.cpuTimeMs, row.rssBytes]) assert.ok(value >= 0);
    for (const value of [row.argv, row.exe, row.cwd]) assert.ok(value === null || value.length > 0);
  }
});
