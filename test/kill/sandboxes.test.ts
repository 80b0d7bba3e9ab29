// When the init of a PID namespace dies, the kernel kills all inside. These die with their wrapper.
import { spawn } from 'node:child_process';
import { describe, expect } from 'vitest';
import { killTree } from '../../src/index.js';
import { ACTOR, listenTo } from '../support/fixtures.mjs';
import { allStats, living, until } from '../support/kernel.mjs';
import { rootTest } from '../support/needs.js';

const BWRAP = ['bwrap', '--unshare-pid', '--die-with-parent', '--dev-bind', '/', '/'];
const UNSHARE = ['unshare', '-pf', '--kill-child'];
const SHELL = ['sh', '-c', '"$@"; exit', 'sh'];

const trap = `trap 'sleep 0.3 && echo saved 0; exit' TERM; echo ready 0; read line`;
const SERVERS = {
  'a handler': ['sh', '-c', trap],
  'sigwait()': [ACTOR, ...'hold-term say ready sigwait-term sleep 300 say saved exit'.split(' ')],
};

/** Kills with a grace that cannot be waited out, and returns all that the command said. */
async function killWhenReady([program, ...args], options) {
  const box = listenTo(spawn(program, args));
  await box.one('ready');
  const tree = new Set([box.pid]);
  for (const pid of tree) for (const it of allStats()) if (it.ppid === pid) tree.add(it.pid);
  await until(() => allStats().every(({ pid, state }) => !tree.has(pid) || state === 'S'));
  await killTree(box.child, { graceMs: 60_000, ...options });
  expect(living([...tree])).toEqual([]);
  await box.closed;
  return box.lines.map(([label]) => label);
}

describe.for(Object.entries(SERVERS))('a server that needs 300 ms after %s', ([, server]) => {
  const WRAPPERS = {
    'under bwrap': BWRAP,
    'under bwrap under a shell': [...SHELL, ...BWRAP],
    "as bwrap's init": [...BWRAP, '--as-pid-1'],
  };
  for (const [where, wrapper] of Object.entries(WRAPPERS)) {
    rootTest(`saves ${where}`, async () => {
      expect(await killWhenReady([...wrapper, ...server])).toEqual(['ready', 'saved']);
    });
  }

  for (const order of ['root-first', 'leaves-first']) {
    rootTest(`saves under bwrap with the order ${order}`, async () => {
      expect(await killWhenReady([...BWRAP, ...server], { order })).toEqual(['ready', 'saved']);
    });
  }
});

describe('an init with no handler, which the signal cannot reach, is not waited for', () => {
  const idle = [ACTOR, 'say', 'ready'];

  rootTest('under bwrap', async () => {
    expect(await killWhenReady([...BWRAP, '--as-pid-1', ...idle])).toEqual(['ready']);
  });

  // It blocks SIGTERM and SIGINT while it waits for its child.
  rootTest('under unshare', async () => {
    const said = await killWhenReady([...UNSHARE, ...idle], { killSignal: 'SIGHUP' });
    expect(said).toEqual(['ready']);
  });
});
