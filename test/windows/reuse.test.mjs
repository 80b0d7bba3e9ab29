// Windows never updates a parent id, and soon gives a dead parent's PID to a stranger.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { killTree, sendSignal, snapshot, status } from 'proctable';
import { isAlive, isWine, pidsOf, startChain, test } from './support.mjs';

const PARENTS = 4;
const MAX_STRANGERS = 1500;

/** Starts one idle shell after another until one of them gets a PID in `wanted`. */
async function strangerAmong(t, wanted) {
  for (let i = 0; i < MAX_STRANGERS; i++) {
    const child = spawn('cmd.exe', ['/d'], { detached: true, stdio: ['pipe', 'ignore', 'ignore'] });
    if (wanted.includes(child.pid)) {
      t.after(() => child.kill());
      return child;
    }
    child.kill();
    await once(child, 'exit');
  }
  return null;
}

test("a stranger with a dead parent's PID inherits nothing", async (t) => {
  const chains = await Promise.all(Array.from({ length: PARENTS }, () => startChain(t, 1)));
  await Promise.all(chains.map((chain) => chain.behead()));
  const stranger = await strangerAmong(
    t,
    chains.map(({ child }) => child.pid),
  );
  if (!stranger && !isWine) return t.skip('Windows did not hand out any of the PIDs again');
  const { child, rows } = chains.find((chain) => chain.child.pid === stranger.pid);
  const [parent, orphan] = rows;

  const table = snapshot();
  assert.equal(table.get(orphan).ppid, stranger.pid);
  assert.ok(!pidsOf(table.children(stranger.pid)).includes(orphan.pid));
  assert.deepEqual(table.ancestors(orphan), []);
  assert.equal(snapshot({ root: stranger }).get(orphan), undefined);

  assert.equal(status(parent), 'reused');
  assert.equal(sendSignal(parent, 'SIGKILL'), 'reused');
  await killTree(parent);
  await killTree(child);
  assert.ok(isAlive(stranger.pid));

  await killTree(stranger);
  assert.deepEqual([stranger.pid, orphan.pid].map(isAlive), [false, true]);
});
