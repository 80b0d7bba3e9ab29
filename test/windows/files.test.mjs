import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { linkSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { find, findAsync, killTree } from 'proctable';
import { ascending, copyOfNode, isAlive, isWine, makeFolder, pidsOf, test } from './support.mjs';

/** Starts a Node that calls `fs[method](path)`, and then waits on a pipe. */
async function start(t, method, path, { node = process.execPath, cwd } = {}) {
  const script = `fs.${method}(process.argv[1]); fs.writeSync(1, 'ready'); fs.readSync(0, Buffer.alloc(1))`;
  const child = spawn(node, ['-e', script, path], { cwd, stdio: ['pipe', 'pipe', 'ignore'] });
  t.after(() => child.kill());
  await once(child.stdout, 'data');
  return child.pid;
}

function makeFile(folder) {
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'a'), 'x');
  return join(folder, 'a');
}

test('a busy worktree is freed, and its neighbour and its watcher live', async (t) => {
  const node = copyOfNode('tool.exe');
  const app = dirname(node);
  const file = makeFile(join(app, 'src'));
  const users = [
    await start(t, 'openSync', file),
    await start(t, 'statSync', '.', { cwd: dirname(file) }),
    await start(t, 'statSync', '.', { node }),
  ];
  const others = [
    await start(t, 'openSync', makeFile(`${app}-two`), { cwd: `${app}-two` }),
    await start(t, 'watch', app),
  ];
  assert.deepEqual(pidsOf(find({ cwd: app })), [users[1]]);
  assert.deepEqual(pidsOf(find({ file: node })), [users[2]]);
  const table = await findAsync({ file: app.toUpperCase() });
  assert.deepEqual(pidsOf(table), ascending(users));
  await killTree(table.rows);
  assert.deepEqual([...users, ...others].filter(isAlive), others);
  rmSync(app, { recursive: true, maxRetries: 10 });
});

test('a file is itself under another name', async (t) => {
  const folder = makeFolder('files-');
  const file = makeFile(folder);
  linkSync(file, join(folder, 'hard'));
  const user = await start(t, 'openSync', file);
  const table = find({ file: join(folder, 'hard') });
  assert.deepEqual(pidsOf(table), [user]);
  // Wine does not name the users of a file.
  assert.equal(table.complete, !isWine);
});

test('a missing file is ENOENT, and a named pipe is not opened', () => {
  assert.throws(() => find({ file: join(makeFolder('files-'), 'no/such') }), { code: 'ENOENT' });
  assert.throws(() => find({ file: String.raw`\\.\pipe\proctable-none` }), { code: 'ENOTSUP' });
});
