import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { isAlive, makeFolder, pidsOf, startChain, test } from './support.mjs';

const CLI = join(createRequire(import.meta.url).resolve('proctable'), '..', 'cli.js');

function proctable(...args) {
  return spawnSync(process.execPath, [CLI, ...args.map(String)], { encoding: 'utf8' });
}

/** Wine's console hosts may be in a tree too. */
const among = (rows, pids) => rows.filter(({ pid }) => pids.includes(pid));

test('list and tree show a chain', async (t) => {
  const { pids } = await startChain(t, 1);
  assert.match(proctable('list').stdout, /^ *PID +PPID +STATE +RSS +TIME +COMMAND\n/);
  assert.match(proctable('tree').stdout, new RegExp(`^ *${pids[1]} .*─ .*tree\\.mjs 0$`, 'm'));
  const { rows } = JSON.parse(proctable('tree', '--json', pids[0]).stdout);
  assert.deepEqual(
    among(rows, pids).map(({ pid, depth }) => [pid, depth]),
    pids.map((pid, depth) => [pid, depth]),
  );
});

test('a token saved by PowerShell serves status, wait and kill', async (t) => {
  const { pids } = await startChain(t, 1);
  const file = join(makeFolder('cli-'), 'server.pid');
  writeFileSync(file, `\ufeff${proctable('token', pids[0]).stdout.trim()}\r\n`, 'utf16le');
  assert.equal(proctable('status', '--pidfile', file).stdout, 'alive\n');
  assert.equal(proctable('wait', '--timeout', '50ms', '--pidfile', file).status, 124);

  const dry = JSON.parse(proctable('kill', '--dry-run', '--json', '--pidfile', file).stdout);
  assert.deepEqual(
    among(dry.processes, pids).map(({ outcome }) => outcome),
    ['would-kill', 'would-kill'],
  );
  assert.deepEqual(pids.map(isAlive), [true, true]);

  const real = proctable('kill', '--json', '--pidfile', file);
  assert.equal(real.status, 0);
  assert.deepEqual(pidsOf(JSON.parse(real.stdout).processes), pidsOf(dry.processes));
  assert.deepEqual(pids.map(isAlive), [false, false]);
  assert.equal(proctable('status', '--pidfile', file).status, 1);
});

test('what Windows lacks is refused, and nothing is killed', async (t) => {
  const { pids } = await startChain(t, 0);
  for (const flag of ['--group', '--signal=USR1']) {
    const { status, stderr } = proctable('kill', flag, pids[0]);
    assert.equal(status, 2);
    assert.match(stderr, /not supported on Windows/);
  }
  assert.match(proctable('kill', '--pidfile', makeFolder('cli-')).stderr, /it is a directory/);
  assert.ok(isAlive(pids[0]));
});

test('run passes on the status, and leaves nothing behind', () => {
  const script = `const { spawn } = require('node:child_process');
    const options = { detached: true, stdio: 'ignore' };
    console.log(spawn(process.execPath, ['-e', 'setTimeout(() => {}, 60000)'], options).pid);
    process.exit(7);`;
  const { status, stdout } = proctable('run', process.execPath, '-e', script);
  assert.match(stdout, /^\d+\n$/);
  assert.deepEqual([status, isAlive(Number(stdout))], [7, false]);

  const idle = [process.execPath, '-e', 'setTimeout(() => {}, 60000)'];
  assert.equal(proctable('run', '--timeout', '200ms', ...idle).status, 124);
  assert.equal(proctable('run', 'no-such-program').status, 127);
});
