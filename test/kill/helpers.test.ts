// A process that a member starts in answer to the polite signal, just before it exits.
import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { describe, expect } from 'vitest';
import { killTree, spawnTree } from '../../src/index.js';
import { currentSystem } from '../../src/system/current.js';
import { ACTOR, actor, listenTo, release } from '../support/fixtures.mjs';
import { allStats, isAlive, living, stateOf, until } from '../support/kernel.mjs';
import { linuxTest, rootTest } from '../support/needs.js';

const ENDLESS = { graceMs: 60_000 };

async function trapping(helper, options) {
  // The idle child comes before the trap, whose handler it would have until its exec.
  const script = `sleep 30 & trap '${helper} & echo helper $!; exit' TERM; echo ready $$; wait`;
  const shell = listenTo(spawn('sh', ['-c', script, ACTOR], options));
  await shell.one('ready');
  return shell;
}

/** Cuts the grace short only after `event`, which no grace of a fixed length is sure to outlast. */
function killForcedAfter(event, kill) {
  const force = new AbortController();
  return Promise.all([
    kill({ ...ENDLESS, force: force.signal }),
    event.finally(() => force.abort()),
  ]);
}

// By its number a target has no stream, so only the mark leads to the helper.
describe.for([
  ['a ChildProcess', 'child', false],
  ['a PID', 'pid', false],
  ['a detached ChildProcess', 'child', true],
])('the helper of a trap in %s', ([, key, detached]) => {
  for (const helper of ['sleep 30', 'setsid env -i sleep 30 <&- >&- 2>&-']) {
    linuxTest(`dies at the end of the grace: ${helper}`, async () => {
      const shell = await trapping(helper, { detached });
      const [, [pid]] = await killForcedAfter(
        Promise.all([shell.one('helper'), shell.exited]),
        (options) => killTree(shell[key], options),
      );
      expect(isAlive(pid)).toBe(false);
    });
  }

  for (const words of ['', 'setsid']) {
    linuxTest(`is awaited, and gets no SIGTERM: ${words || 'plain'}`, async () => {
      const shell = await trapping(`"$0" ${words} sleep 200 say saved exit`, { detached });
      await killTree(shell[key], ENDLESS);
      expect(isAlive(await shell.one('helper'))).toBe(false);
      await shell.closed;
      expect(shell.heard('saved')).toEqual(shell.heard('helper'));
    });
  }
});

// Such a process shows the signal as neither blocked nor caught while it waits.
describe.for([
  ['is frozen', ''],
  ['is left running, as the job of a shell', 'setpgid'],
])('the helper of a member that uses sigwait() and %s', ([, words]) => {
  linuxTest('gets no SIGTERM', async () => {
    // It inherits the block, which `--default-signal` lifts.
    const helper = `exec env --default-signal ${ACTOR} sleep 200 say saved exit`;
    const shell = actor(
      `[ ${words} hold-term say job sigwait-term [ ${helper} ] exit ] await exit`,
    );
    const job = await shell.one('job');
    await until(() => stateOf(job) === 'S');
    await killTree(job, ENDLESS);
    release(shell.pid);
    await shell.closed;
    expect(shell.heard('saved')).toHaveLength(1);
  });
});

// A process that has had more than its share of a CPU stays on the run queue when it falls asleep.
linuxTest('sigwait() is told from another sleep at once, on a busy CPU', async () => {
  const [, cpu] = /Cpus_allowed_list:\s*(\d+)/.exec(readFileSync('/proc/self/status', 'latin1'));
  const onOneCpu = (script) => listenTo(spawn('taskset', ['-c', cpu, ACTOR, ...script.split(' ')]));
  const answerFor = async (sleep) => {
    const pid = await onOneCpu(`burn 6 say ready ${sleep}`).one('ready');
    await until(() => stateOf(pid) === 'S');
    return currentSystem().mayAwaitSignal(pid);
  };
  const [busy] = await onOneCpu('4*[ say busy burn 20000 ]').all('busy', 4);
  for (let round = 0; round < 20; round++) {
    expect([await answerFor('hold-term sigwait-term'), await answerFor('sleep 20000')]).toEqual([
      true,
      false,
    ]);
  }
  expect(currentSystem().mayAwaitSignal(busy)).toBe(false);
});

describe('a helper that the init of another PID namespace adopts', () => {
  const STARTS = {
    killTree(args) {
      const child = spawn('nsenter', args);
      return { child, kill: (options) => killTree(child.pid, options) };
    },
    spawnTree(args) {
      const tree = spawnTree('nsenter', args);
      return { child: tree.child, kill: (options) => tree.kill(options) };
    },
  };
  for (const [name, start] of Object.entries(STARTS)) {
    rootTest(`dies under ${name}`, async () => {
      const box = listenTo(spawn('unshare', ['-pf', '--kill-child', ACTOR, 'reap', 'say', 'up']));
      await box.one('up');
      const childrenOf = (pid) => allStats().flatMap((it) => (it.ppid === pid ? it.pid : []));
      const [init] = childrenOf(box.pid);
      // The pause takes it past the look that follows the signal, which would see it as a child.
      const words = 'hold-term say ready await-term sleep 70 [ setsid say helper ] exit'.split(' ');
      const { child, kill } = start(['-t', `${init}`, '-p', ACTOR, ...words]);
      const tree = listenTo(child);
      await tree.one('ready');
      const adopted = tree.one('helper').then(() => until(() => childrenOf(init).length > 0));
      await killForcedAfter(adopted, kill);
      expect(living([init, ...childrenOf(init)])).toEqual([init]);
    });
  }
});
