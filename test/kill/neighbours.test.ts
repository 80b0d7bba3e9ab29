// A process outside the tree sees only what a plain signal would have shown it.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { spawn as spawnPty } from 'node-pty';
import { describe, expect, onTestFinished } from 'vitest';
import { killTree } from '../../src/index.js';
import { ACTOR, actor, listenTo } from '../support/fixtures.mjs';
import { allStats, living, stateOf, statOf, until } from '../support/kernel.mjs';
import { linuxTest, namespaceTest, rootTest } from '../support/needs.js';
import { scenario } from '../support/scenario.js';

const NOW = { killSignal: 'SIGKILL' };

/** Types a job into an interactive bash, ends it by `end`, and returns what `$?` then is. */
async function statusInBash(job, end) {
  const bash = spawnPty('bash', ['--norc', '-i'], { cols: 500, env: { PATH: process.env.PATH } });
  onTestFinished(() => bash.kill('SIGKILL'));
  let screen = '';
  bash.onData((text) => (screen += text));
  bash.write(`${job}; echo "status=$?"\n`);
  await until(() => /job \d+\r/.test(screen), 'the job is ready');
  await end(Number(/job (\d+)\r/.exec(screen)[1]));
  await until(() => /status=\d+\r/.test(screen), 'bash goes on');
  return Number(/status=(\d+)\r/.exec(screen)[1]);
}

describe.for([
  ['an idle job', `${ACTOR} [ ] say job`],
  ['a job that forks without pause', `${ACTOR} say job spawner 2000 200`],
])('an interactive bash with %s', ([, job]) => {
  linuxTest('reports SIGKILL, and not a stop', async () => {
    expect(await statusInBash(job, (pid) => killTree(pid, NOW))).toBe(137);
  });

  linuxTest('reports SIGTERM, and not a stop', async () => {
    expect(await statusInBash(job, (pid) => killTree(pid, { graceMs: 100 }))).toBe(143);
  });
});

const WRAPPERS = {
  su: (words) => ['su', 'root', '-c', `exec ${ACTOR} ${words.replaceAll('[', '\\[')}`],
  // Unlike su, it leaves its child in its own group.
  unshare: (words) => ['unshare', '--fork', ACTOR, ...words.split(' ')],
};

describe.for(Object.keys(WRAPPERS))('under %s, which stops when its child does', (name) => {
  async function start(words) {
    const [program, ...args] = WRAPPERS[name](words);
    const wrapper = listenTo(spawn(program, args, { detached: true }));
    return { wrapper, job: await wrapper.one('job') };
  }

  rootTest('the wrapper ends as it does after a plain SIGKILL', async () => {
    const endings = [];
    for (const end of [(pid) => process.kill(pid, 'SIGKILL'), (pid) => killTree(pid, NOW)]) {
      const { wrapper, job } = await start('say job');
      const exited = once(wrapper.child, 'exit');
      await end(job);
      endings.push(await exited);
    }
    expect(endings[1]).toEqual(endings[0]);
  });

  rootTest('a bash around the wrapper sees no stop either', async () => {
    const quoted = WRAPPERS[name]('[ ] say job').map((word) => `'${word}'`);
    const plain = await statusInBash(quoted.join(' '), (pid) => process.kill(pid, 'SIGKILL'));
    const killWhenIdle = async (pid) => {
      // In someone else's job, one that may be in a fork has to be stopped.
      await until(() => stateOf(pid) === 'S');
      await killTree(pid, NOW);
    };
    expect(await statusInBash(quoted.join(' '), killWhenIdle)).toBe(plain);
  });

  rootTest('a job that makes daemons without pause leaves none, and the wrapper ends', async () => {
    const { wrapper, job } = await start('say job 3000*[ setsid name daemon say daemon ]');
    await wrapper.all('daemon', 20);
    await killTree(job, NOW);
    await wrapper.closed;
    expect(living([job, ...wrapper.heard('daemon')])).toEqual([]);
    await wrapper.exited;
  });
});

namespaceTest('a forking job that is left running leaves no survivor in its group', async () => {
  for (let trial = 0; trial < 10; trial++) {
    const shell = actor('reap [ setpgid say job spawner 2000 0 ]');
    const job = await shell.one('job');
    await killTree(job, NOW);
    const inGroup = allStats().filter(({ pgid }) => pgid === job);
    expect(living(inGroup.map(({ pid }) => pid))).toEqual([]);
    shell.stop();
  }
});

describe.for(['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT', 'SIGUSR2'])(
  '%s to the killer',
  (signal) => {
    linuxTest('waits for the end of the freeze, and then kills it', async () => {
      const program = `
      const { spawn } = require('node:child_process');
      const { subscribe } = require('node:diagnostics_channel');
      const { killTree } = require(${JSON.stringify(`${import.meta.dirname}/../..`)});
      const root = spawn(process.argv[1], ['[', 'say', 'member', ']', 'say', 'member'], {
        detached: true,
        stdio: 'inherit',
      });
      subscribe('proctable:kill', (message) => {
        if (message.signal === 'SIGSTOP') process.kill(process.pid, '${signal}');
      });
      process.stdin.once('data', () => killTree(root, { killSignal: 'SIGKILL' }));`;
      const launch = ['-c', 'ulimit -c 0; exec "$@"', 'sh', process.execPath, '-e', program, ACTOR];
      const killer = listenTo(spawn('sh', launch));
      const members = await killer.all('member', 2);
      const exited = once(killer.child, 'exit');
      killer.child.stdin.write('go');
      expect(await exited).toEqual([null, signal]);
      await until(() => living(members).length === 0);
    });
  },
);

linuxTest("the program's own listener hears a signal that came during a freeze, once", async () => {
  const heard = await scenario(async ({ actor, killTree, require }) => {
    const tree = actor('say root');
    await tree.one('root');
    const heard = [];
    process.on('SIGTERM', (name) => heard.push(name));
    // A member that is slow to stop gets SIGSTOP again.
    let stops = 0;
    require('node:diagnostics_channel').subscribe('proctable:kill', ({ signal }) => {
      if (signal === 'SIGSTOP' && ++stops === 1) process.kill(process.pid, 'SIGTERM');
    });
    await killTree(tree.child, { killSignal: 'SIGKILL' });
    // Signals are delivered in order, so this one shows that no other is on its way.
    const last = require('node:events').once(process, 'SIGUSR2');
    const alive = setInterval(() => {}, 1000);
    process.kill(process.pid, 'SIGUSR2');
    await last;
    clearInterval(alive);
    return heard;
  });
  expect(heard).toEqual(['SIGTERM']);
});

linuxTest('a Worker that is terminated in a freeze thaws it, and gives SIGTERM back', async () => {
  const program = `
    const { Worker } = require('node:worker_threads');
    const root = require('node:child_process').spawn(process.argv[1], ['say', 'root'], {
      detached: true,
      stdio: 'inherit',
    });
    const body = \`
      const { parentPort, workerData } = require('node:worker_threads');
      require('node:diagnostics_channel').subscribe('proctable:kill', ({ signal }) => {
        if (signal !== 'SIGSTOP') return;
        parentPort.postMessage('frozen');
        for (const end = Date.now() + 20000; Date.now() < end; );
      });
      require(${JSON.stringify(`${import.meta.dirname}/../..`)})
        .killTreeSync(workerData, { killSignal: 'SIGKILL' });\`;
    process.stdin.once('data', () => {
      const worker = new Worker(body, { eval: true, workerData: root.pid });
      worker.once('message', () => worker.terminate().then(() => process.kill(process.pid)));
    });`;
  const killer = listenTo(spawn(process.execPath, ['-e', program, ACTOR]));
  const root = await killer.one('root');
  const exited = once(killer.child, 'exit');
  killer.child.stdin.write('go');
  expect(await exited).toEqual([null, 'SIGTERM']);
  await until(() => stateOf(root) === 'S');
});

rootTest('an orphan that the init of another PID namespace adopted is found', async () => {
  const box = listenTo(spawn('unshare', ['-pf', '--kill-child', ACTOR, 'reap', 'say', 'ready']));
  await box.one('ready');
  const init = allStats().find(({ ppid }) => ppid === box.pid).pid;
  await until(() => stateOf(init) === 'S');
  const words = ['[', '[', 'setpgid', 'say', 'orphan', ']', 'exit', ']', 'say', 'entered'];
  const tree = listenTo(spawn('nsenter', ['-t', init, '-p', ACTOR, ...words], { detached: true }));
  await tree.one('orphan');
  const orphanOf = () => allStats().find(({ ppid, sid }) => ppid === init && sid === tree.pid);
  await until(orphanOf);
  const orphan = orphanOf().pid;
  const report = await killTree(tree.child, { graceMs: 20_000 });
  expect(report.escalated).toBe(false);
  expect(living([orphan, init])).toEqual([init]);
  expect(statOf(init).state).toBe('S');
});
