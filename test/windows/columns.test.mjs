import assert from 'node:assert/strict';
import { statSync } from 'node:fs';
import { constants, getPriority, setPriority, userInfo } from 'node:os';
import { join } from 'node:path';
import { snapshot } from 'proctable';
import { copyOfNode, evaluate, isWine, makeFolder, startChain, TREE, test } from './support.mjs';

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

test('env has the named variables as they are now, in any case', async (t) => {
  const { child, ask } = await startChain(t, 0);
  const variables = (...env) => ({ ...snapshot({ pids: [child.pid], env }).get(child.pid).env });
  assert.deepEqual(variables('pAtH', 'RUN_ID'), { pAtH: process.env.PATH });

  // The large value makes the block move.
  const later = { RUN_ID: 'a=b 🌳', ÄRGER: '1', LARGE: 'x'.repeat(30_000) };
  await ask('setVariables', later);
  assert.deepEqual(variables('RUN_ID', 'RUN', 'ärger'), { RUN_ID: later.RUN_ID, ärger: '1' });
  assert.deepEqual(variables('LARGE'), { LARGE: later.LARGE });
});

test('user, nice and program are what Node calls them', async (t) => {
  const program = 'a program with a rather long name.exe';
  const { child } = await startChain(t, 0, { node: copyOfNode(program) });
  const row = read(child.pid, 'user', 'program');
  assert.deepEqual([row.user, row.program], [userInfo().username, program]);
  for (const priority of Object.values(constants.priority)) {
    setPriority(child.pid, priority);
    assert.equal(read(child.pid, 'nice').nice, getPriority(child.pid));
  }
});

test('descriptors, virtualBytes and systemTimeMs follow the process', async (t) => {
  const { child, ask } = await startChain(t, 0);
  const include = ['descriptors', 'virtualBytes', 'rssBytes', 'systemTimeMs', 'cpuTimeMs'];
  const before = read(child.pid, ...include);
  await ask('open', 500);
  await ask('burn', 100);
  const after = read(child.pid, ...include);
  // Wine gives the size of the table of handles, which it doubles.
  const opened = after.descriptors - before.descriptors;
  assert.ok(opened > 490 && opened < (isWine ? 1024 : 510), `${opened} more`);
  assert.ok(after.virtualBytes > after.rssBytes);
  assert.ok(after.systemTimeMs > 0 && after.systemTimeMs < after.cpuTimeMs);
});

test('footprintBytes, readBytes and writtenBytes grow by what the process uses', async (t) => {
  if (isWine) return t.skip('Wine leaves these counters at zero');
  const { size } = statSync(process.execPath);
  const { child, ask } = await startChain(t, 0);
  const include = ['footprintBytes', 'readBytes', 'writtenBytes'];
  const before = read(child.pid, ...include);
  await ask('allocate', size);
  await ask('copyItself', join(makeFolder('copy-'), 'copy'));
  const after = read(child.pid, ...include);
  for (const name of include) assert.ok(after[name] - before[name] > 0.9 * size, name);
});

test('Toolhelp32 counts threads and memory too, but has no state', async (t) => {
  const { child } = await startChain(t, 0);
  const options = {
    pids: [child.pid],
    include: ['state', 'threads', 'rssBytes', 'footprintBytes', 'user'],
  };
  const expression = `api.snapshot(${JSON.stringify(options)}).rows[0]`;
  const other = evaluate(expression, { env: { PROCTABLE_TOOLHELP: '1' } });
  const ours = snapshot(options).rows[0];

  assert.deepEqual([other.state, other.footprintBytes, other.user], [null, null, ours.user]);
  assert.ok(ours.threads > 1 && Math.abs(other.threads - ours.threads) <= 4);
  assert.ok(Math.abs(other.rssBytes / ours.rssBytes - 1) < 0.25);
});

test('the process that reads the table is running', (t) => {
  if (isWine) return t.skip('Wine reports no thread states');
  assert.equal(read(process.pid, 'state').state, 'running');
});

test('across the whole table, a column is sound or null', () => {
  const absent = ['uid', 'gid', 'tpgid', 'tty', 'childCpuTimeMs'];
  const counts = [
    'threads',
    'cpuTimeMs',
    'systemTimeMs',
    'rssBytes',
    'virtualBytes',
    'descriptors',
  ];
  const texts = ['argv', 'exe', 'cwd', 'user', 'program'];
  const table = snapshot({ include: [...absent, ...counts, ...texts] });
  assert.equal(table.get(process.pid).cwd, process.cwd());
  for (const row of table) {
    for (const name of absent) assert.equal(row[name], null, name);
    for (const name of counts) assert.ok(row[name] !== null && row[name] >= 0, name);
    for (const name of texts) assert.ok(row[name] === null || row[name].length > 0, name);
  }
});
