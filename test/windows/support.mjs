import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, existsSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, test as anywhere } from 'node:test';
import { fileURLToPath } from 'node:url';
import { identify, killTree, sendSignal, waitForExit } from 'proctable';

export const fixture = (name) => fileURLToPath(new URL(`fixtures/${name}`, import.meta.url));
export const TREE = fixture('tree.mjs');

/** Set by `npm run test:windows`. */
export const isWine = process.env.PROCTABLE_TEST_WINE === '1';

export function test(name, body) {
  const skip = process.platform !== 'win32' && 'needs Windows: try `npm run test:windows`';
  anywhere(name, { skip, timeout: 120_000 }, body);
}

export function programTest(name, body) {
  if (isWine || existsSync(fixture('program.exe'))) test(name, body);
  else anywhere(name, { skip: 'needs fixtures/program.c to be built' }, body);
}

/** Asks Windows by way of Node, and not of the code under test. */
export function isAlive(pid) {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    assert.equal(error.code, 'ESRCH');
    return false;
  }
}

export const pidsOf = (rows) => [...rows].map(({ pid }) => pid);
export const ascending = (pids) => pids.toSorted((a, b) => a - b);

/** Ends a process with the test. It goes by token, as a dead fixture's PID is soon a stranger's. */
function endWith(t, pid) {
  const row = identify(pid);
  t.after(async () => {
    sendSignal(row, 'SIGKILL');
    await waitForExit(row);
  });
  return row;
}

/** Ends the processes, and their trees, with the test. */
export function pin(t, pids) {
  const rows = pids.map((pid) => identify(pid));
  t.after(() => killTree(rows, { killSignal: 'SIGKILL' }));
  return rows;
}

/** Starts fixtures/tree.mjs, and resolves when all of the chain is running. */
export async function startChain(t, depth, { node = process.execPath, args = [], cwd } = {}) {
  const child = spawn(node, [TREE, String(depth), ...args], {
    cwd,
    detached: true,
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
  });
  t.after(() => child.kill());
  const exited = once(child, 'exit');
  const [pids] = await once(child, 'message');

  async function ask(name, value) {
    child.send([name, value]);
    const [[answer]] = await once(child, 'message');
    return answer;
  }
  return {
    child,
    pids,
    rows: pids.map((pid) => endWith(t, pid)),
    exited,
    ask,
    fork: async () => endWith(t, (await ask('fork'))[0]),
    /** Ends the top process alone. */
    async behead() {
      child.kill();
      await exited;
    },
  };
}

let scratch;
after(() => scratch && rmSync(scratch, { recursive: true, maxRetries: 10 }));

/** A new folder, which goes when the file's tests and their processes have ended. */
export function makeFolder(prefix) {
  scratch ??= realpathSync.native(mkdtempSync(join(tmpdir(), 'proctable-')));
  return mkdtempSync(join(scratch, prefix));
}

export function copyOfNode(name) {
  const path = join(makeFolder('host-'), name);
  copyFileSync(process.execPath, path);
  return path;
}

/** The result of `expression` in another Node, where `api` is the package. */
export function evaluate(expression, { node = process.execPath, env } = {}) {
  const script = `const api = require('proctable');
    Promise.resolve(${expression}).then((value) => console.log(JSON.stringify(value)));`;
  const options = { cwd: fileURLToPath(new URL('.', import.meta.url)), encoding: 'utf8' };
  return JSON.parse(
    execFileSync(node, ['-e', script], { ...options, env: { ...process.env, ...env } }),
  );
}
