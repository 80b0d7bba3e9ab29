// The orphans of a plain spawn, which only the child's piped stdout and stderr tie to it.
import { spawn } from 'node:child_process';
import { describe, expect } from 'vitest';
import { killTree } from '../../src/index.js';
import { ACTOR, actor, listenTo, release } from '../support/fixtures.mjs';
import { living, statOf } from '../support/kernel.mjs';
import { compiledOnce } from '../support/made-once.mjs';
import { linuxTest, namespaceTest } from '../support/needs.js';
import { orphan, orphanOf } from '../support/orphans.mjs';
import { nextTick } from '../support/pids.mjs';
import { scenario } from '../support/scenario.js';

const HAND_OVER = new URL('../fixtures/hand-over.c', import.meta.url).pathname;

/** A shell whose orphan has these redirections. They are made before the orphan is born. */
async function shellWithOrphan(redirections, { hasExited = false, program = 'sleep 30' } = {}) {
  const script = `echo orphan $({ ${program} 4>&- & echo $! >&4; } 4>&1 1>&5 ${redirections} 5>&-)`;
  const child = spawn('sh', ['-c', `exec 5>&1; ${script}; read line`], {
    stdio: Array(4).fill('pipe'),
  });
  const shell = listenTo(child);
  const pid = await shell.one('orphan');
  if (hasExited) {
    child.stdin.write('\n');
    await shell.exited;
  }
  return { child, pid };
}

describe.for([
  ['a live child', false],
  ['a child that has exited', true],
])('beside %s, an orphan', ([, hasExited]) => {
  const OURS = {
    'has both streams': [''],
    'has only stdout': ['2>/dev/null'],
    'has only stderr': ['>/dev/null'],
    'has stdout as its stderr': ['2>&1 >/dev/null'],
    'has left the session': ['', 'setsid env -i sleep 30'],
  };
  for (const [name, [redirections, program]] of Object.entries(OURS)) {
    linuxTest(`dies if it ${name}, and another child's lives`, async () => {
      const { child, pid } = await shellWithOrphan(redirections, { hasExited, program });
      const other = await shellWithOrphan(redirections, { hasExited, program });
      await killTree(child);
      expect(living([child.pid, pid, other.pid])).toEqual([other.pid]);
    });
  }

  const UNPROVEN = {
    'holds the streams by other descriptors': '6>&1 7>&2 >/dev/null 2>&1',
    'writes to another pipe of the child': '6>&1 >&3 2>&3',
  };
  for (const [name, redirections] of Object.entries(UNPROVEN)) {
    linuxTest(`lives if it only ${name}`, async () => {
      const { child, pid } = await shellWithOrphan(redirections, { hasExited });
      await killTree(child);
      expect(living([child.pid, pid])).toEqual([pid]);
    });
  }

  const AGES = { lives: 'older', dies: 'younger' };
  for (const [fate, age] of Object.entries(AGES)) {
    namespaceTest(`${fate} if it is ${age}, and was handed the stream`, async () => {
      const [handOver, name] = [compiledOnce(HAND_OVER), `${age}-${hasExited}`];
      const startTaker = async () => {
        const starter = actor(['[', 'exec', handOver, 'take', name, ']', 'exit']);
        await Promise.all([starter.one('taker'), starter.exited]);
        await nextTick();
      };
      if (age === 'older') await startTaker();
      const giver = actor(['say', 'ready', 'await', 'exec', handOver, 'give', name]);
      await giver.one('ready');
      if (age === 'younger') await startTaker();
      release(giver.pid);
      const taker = await giver.one('taken');
      if (hasExited) await Promise.all([giver.child.kill(), giver.exited]);
      await killTree(giver.child);
      expect(living([giver.pid, taker])).toEqual(fate === 'lives' ? [taker] : []);
    });
  }
});

linuxTest("an orphan's own descendants die with it, whatever they write to", async () => {
  // The orphan speaks only once it has its streams back, as nothing else ties it to the child.
  const script = `sh -c '{ sleep 30 & } >&- 2>&-; echo below $!; wait' &`;
  const tree = listenTo(spawn('sh', ['-c', script]));
  const [below] = await Promise.all([tree.one('below'), tree.exited]);
  const pids = [below, statOf(below).ppid];
  await killTree(tree.child);
  expect(living(pids)).toEqual([]);
});

linuxTest('a stream that two children share proves nothing', async () => {
  const reader = listenTo(spawn('cat'));
  const share = (words) =>
    spawn(ACTOR, words.trim().split(/ +/), { stdio: ['ignore', reader.child.stdin, 'ignore'] });
  const [target, other] = [share('say ready'), share(`${orphan()} say other`)];
  const [pid] = await Promise.all([orphanOf(reader), reader.one('ready'), reader.one('other')]);
  await killTree(target);
  await killTree(reader.child);
  expect(living([target.pid, reader.pid, other.pid, pid])).toEqual([other.pid, pid]);
});

namespaceTest("a stream that is inherited proves nothing, though it is Node's own", async () => {
  const { left, neighbour } = await scenario(async ({ ACTOR, killTree, require, ...tools }) => {
    const { spawn } = require('node:child_process');
    const target = spawn(ACTOR, [], { stdio: 'inherit' });
    const script = 'sleep 30 3>&- & echo $! >&3';
    const other = spawn('sh', ['-c', script], { stdio: ['ignore', 'inherit', 'inherit', 'pipe'] });
    const { once } = require('node:events');
    const [[line]] = await Promise.all([once(other.stdio[3], 'data'), once(other, 'exit')]);
    const neighbour = Number(line);
    await killTree(target);
    await killTree(process, { includeRoot: false });
    const left = tools.living([target.pid, neighbour]);
    if (left.includes(neighbour)) process.kill(neighbour, 'SIGKILL');
    return { left, neighbour };
  });
  expect(left).toEqual([neighbour]);
});
