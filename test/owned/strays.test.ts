// The orphans that do not go to the keeper: all of them without a subreaper, and with one those of
// a PID namespace that the command has entered.
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { linuxTest, rootTest } from '../support/needs.js';
import { INIT, scenario } from '../support/scenario.js';
import { atMost } from '../support/time.mjs';
import { makeFolder } from './settings.js';

// For a longer run: PROCTABLE_ROUNDS=300.
const ROUNDS = Number(process.env.PROCTABLE_ROUNDS ?? 10);
const TIME = atMost(12_000) * Math.ceil(ROUNDS / 10);

/** An owner that runs a command `rounds` times, lets the leftovers be, and dies by SIGKILL. */
const DYING_OWNER = `
  const { spawn } = require('node:child_process');
  const [api, how, rounds, ...command] = process.argv.slice(1);
  const { spawnTree, contain } = require(api);
  const options = { leftovers: 'wait' };
  const start = () => {
    if (how === 'spawnTree') return spawnTree(command[0], command.slice(1), { ...options, stdio: 'inherit' }).child;
    const tree = contain(command[0], command.slice(1), options);
    return spawn(tree.command, tree.args, { stdio: 'inherit' });
  };
  (async () => {
    for (let round = 0; round < rounds; round++) await new Promise((done) => start().on('exit', done));
    process.kill(process.pid, 'SIGKILL');
  })();`;
const API = join(import.meta.dirname, '../../dist/index.js');

describe.each([
  ['with the mark', []],
  ['with the mark refused', ['--no-mark']],
])('without a subreaper, %s', (_, refusal) => {
  const run = (body, input = {}) =>
    scenario(body, {
      under: [INIT, '--no-subreaper', ...refusal],
      input: { ROUNDS, ...input },
      timeout: TIME,
    });

  for (const how of ['spawnTree', 'contain']) {
    for (const [stdio, script] of [
      ['pipe', 'sleep 60 & echo $! >>"$0"'],
      ['inherit', 'sleep 60 & echo $! >>"$0"'],
      ['ignore', '(setsid sleep 60 & echo $! >>"$0") &\nwait'],
    ]) {
      for (const end of ['leftovers', 'kill']) {
        linuxTest(
          `${how}, stdio '${stdio}': ${end} ends the job of a shell that exits at once`,
          async () => {
            const seen = await run(
              async ({ spawnTree, contain, isAlive, require, input }) => {
                const { how, stdio, script, end, file } = input;
                const options = { leftovers: end === 'kill' ? 'wait' : 'kill' };
                const args = ['-c', script, file];
                const seen = { leaked: 0, unreported: 0 };
                for (let round = 0; round < input.ROUNDS; round++) {
                  const tree =
                    how === 'contain'
                      ? contain('sh', args, options)
                      : spawnTree('sh', args, { ...options, stdio });
                  const child =
                    tree.child ??
                    require('node:child_process').spawn(tree.command, tree.args, { stdio });
                  await require('node:events').once(child, 'exit');
                  const report = end === 'kill' ? await tree.kill() : (await tree.result()).report;
                  const job = Number(
                    require('node:fs')
                      .readFileSync(file, 'utf8')
                      .match(/\d+\n$/),
                  );
                  if (isAlive(job)) seen.leaked += process.kill(job, 'SIGKILL');
                  if (report?.processes.find((it) => it.pid === job)?.outcome !== 'exited') {
                    seen.unreported++;
                  }
                }
                return seen;
              },
              { how, stdio, script, end, file: join(makeFolder(), 'jobs') },
            );
            expect(seen).toEqual({ leaked: 0, unreported: 0 });
          },
          TIME,
        );
      }
    }

    linuxTest(
      `${how}: the owner's death ends such a job`,
      async () => {
        const seen = await run(
          async ({ listenTo, living, until, require, input }) => {
            const { DYING_OWNER, API, how } = input;
            const ROUNDS = Math.min(input.ROUNDS, 30); // their keepers all poll at once
            const command = ['sh', '-c', 'sleep 60 & echo job $!'];
            const args = ['-e', DYING_OWNER, API, how, `${ROUNDS}`, ...command];
            const owner = listenTo(require('node:child_process').spawn(process.execPath, args));
            const jobs = await owner.all('job', ROUNDS);
            await owner.exited;
            await until(() => living(jobs).length === 0).catch(() => {});
            return living(jobs);
          },
          { DYING_OWNER, API, how },
        );
        expect(seen).toEqual([]);
      },
      TIME,
    );
  }

  linuxTest('a job that has only the stream is found, and is waited for', async () => {
    const seen = await run(async ({ spawnTree, listenTo, release, ACTOR, isAlive }) => {
      const closeAll = 'for fd in {3..254}; do eval "exec $fd>&-"; done';
      const script = `${closeAll}; "$0" say job await exit &`;
      const tree = spawnTree('bash', ['-c', script, ACTOR], { leftovers: 'wait' });
      const fixture = listenTo(tree.child);
      const [job] = await Promise.all([fixture.one('job'), fixture.exited]);
      const isMember = tree.members().some(({ pid }) => pid === job);
      const waiting = tree.wait().then(() => isAlive(job));
      release(job);
      await fixture.closed;
      return { isMember, livedOn: await waiting };
    });
    expect(seen).toEqual({ isMember: true, livedOn: false });
  });

  linuxTest('a command that closes its stdout ends that stream while it runs', async () => {
    const lives = await run(async ({ spawnTree, isAlive, require }) => {
      const tree = spawnTree('sh', ['-c', 'exec sleep 60 >&-']);
      await require('node:events').once(tree.child.stdout.resume(), 'end');
      const lives = isAlive(tree.child.pid);
      await tree.kill();
      return lives;
    });
    expect(lives).toBe(true);
  });

  linuxTest('orphans that share its output, or are those of another tree, live', async () => {
    const seen = await run(async ({ spawnTree, listenTo, release, living, ACTOR, require }) => {
      const { spawn } = require('node:child_process');
      const relay = listenTo(spawn('cat'));
      const stdio = ['ignore', relay.child.stdin, relay.child.stdin];
      const words = (label) => `[ say ${label} ] exit`.split(' ');
      const tree = spawnTree(ACTOR, ['say', 'ready', 'await', ...words('own')], { stdio });
      await relay.one('ready');
      spawn(ACTOR, words('stranger'), { stdio });
      const other = spawnTree(ACTOR, words('stranger'), { stdio, leftovers: 'wait' });
      const strangers = await relay.all('stranger', 2);
      release(tree.child.pid);
      const { report } = await tree.result();
      const seen = { killed: report.processes.length, left: living(strangers).length };
      await other.kill();
      return seen;
    });
    expect(seen).toEqual({ killed: 1, left: 2 });
  });
});

describe('under nsenter -p', () => {
  // `enter` is the start of a command line. `adopted()` waits for an orphan in the namespace.
  const IN_A_BOX = `async (tools, body) => {
    const { listenTo, allStats, until, isAlive, ACTOR, require } = tools;
    const { spawn } = require('node:child_process');
    const box = listenTo(spawn('unshare', ['-pf', '--kill-child', ACTOR, 'say', 'up']));
    await box.one('up');
    const childrenOf = (pid) => allStats().flatMap((it) => (it.ppid === pid ? it.pid : []));
    const [init] = childrenOf(box.pid);
    const orphans = () => childrenOf(init).filter(isAlive);
    const adopted = (count = 1) => until(() => orphans().length === count).then(orphans);
    const enter = ['-t', String(init), '-p', ACTOR];
    spawn('nsenter', [...enter, '[', ']', 'exit']);
    const [stranger] = await adopted();
    const orphan = async () => (await adopted(2)).find((pid) => pid !== stranger);
    const seen = await body({ ...tools, enter, orphan });
    return { ...seen, hasHitStranger: !isAlive(stranger) || !isAlive(init) };
  }`;
  const run = (body, input = {}) =>
    scenario(`(tools) => (${IN_A_BOX})(tools, ${body})`, { input: { DYING_OWNER, API, ...input } });

  for (const when of ['before', 'after']) {
    rootTest(`members() and kill() have an orphan born ${when} the first look`, async () => {
      for (const looks of [true, false]) {
        const seen = await run(
          async ({ spawnTree, isAlive, enter, orphan, ACTOR, require, input }) => {
            const script = `read go; nsenter "$@" [ setsid ] exit; exec sleep 60`;
            const tree = spawnTree('sh', ['-c', script, 'sh', ...enter]);
            if (input.when === 'after') tree.members();
            tree.child.stdin.write('\n');
            const pid = await orphan();
            // Every look tries the last few PIDs anyway.
            require('node:child_process').spawnSync(ACTOR, ['40*[', 'exit', ']', 'exit']);
            const isMember = !input.looks || tree.members().some((it) => it.pid === pid);
            const { processes, containment } = await tree.kill();
            const outcome = processes.find((it) => it.pid === pid)?.outcome;
            return { isMember, outcome, containment, lives: isAlive(pid) };
          },
          { when, looks },
        );
        expect(seen).toEqual({
          isMember: true,
          outcome: 'exited',
          containment: 'kernel',
          lives: false,
          hasHitStranger: false,
        });
      }
    });
  }

  rootTest('an orphan is asked while the command takes its grace', async () => {
    const seen = await run(async ({ spawnTree, isAlive, until, enter, orphan, ACTOR, require }) => {
      const script = 'nsenter "$@" [ setsid ] exit; trap "" TERM; echo ready; read go';
      const tree = spawnTree('sh', ['-c', script, 'sh', ...enter], { graceMs: 60_000 });
      await require('node:events').once(tree.child.stdout, 'data');
      const pid = await orphan();
      require('node:child_process').spawnSync(ACTOR, ['40*[', 'exit', ']', 'exit']);
      const killed = tree.kill();
      await until(() => !isAlive(pid));
      tree.child.stdin.end();
      return { escalated: (await killed).escalated };
    });
    expect(seen).toEqual({ escalated: false, hasHitStranger: false });
  });

  // After a second the keeper needs the count of forks to tell who the newborns are.
  for (const pause of ['0', '1100']) {
    rootTest(`the last member is killed as a leftover, after ${pause} ms`, async () => {
      const seen = await run(
        async ({ spawnTree, isAlive, enter, input }) => {
          const words = `[ setsid ] sleep ${input.pause} exit`.split(' ');
          const { report } = await spawnTree('nsenter', [...enter, ...words]).result();
          return { ended: report?.processes.map(({ pid, outcome }) => [outcome, isAlive(pid)]) };
        },
        { pause },
      );
      expect(seen).toEqual({ ended: [['exited', false]], hasHitStranger: false });
    });
  }

  rootTest('the last member is found although the PIDs have wrapped round since', async () => {
    const seen = await run(async ({ spawnTree, isAlive, enter, orphan, require }) => {
      const { writeFileSync } = require('node:fs');
      writeFileSync('/proc/sys/kernel/ns_last_pid', '20000');
      const script = 'nsenter "$@" [ setsid ] exit; read go';
      const tree = spawnTree('sh', ['-c', script, 'sh', ...enter]);
      const pid = await orphan();
      writeFileSync('/proc/sys/kernel/ns_last_pid', '10000');
      tree.child.stdin.end();
      await tree.result();
      return { lives: isAlive(pid) };
    });
    expect(seen).toEqual({ lives: false, hasHitStranger: false });
  });

  rootTest('wait() lasts as long as the last member, and the keeper sleeps meanwhile', async () => {
    const seen = await run(async ({ spawnTree, release, until, enter, orphan, ...tools }) => {
      const { require, isAlive, listenTo } = tools;
      const words = '[ setsid say ready await exit ] exit'.split(' ');
      const tree = spawnTree('nsenter', [...enter, ...words], { leftovers: 'wait' });
      const fixture = listenTo(tree.child);
      const [pid] = await Promise.all([orphan(), fixture.one('ready'), fixture.exited]);
      const waiting = tree.wait().then(() => isAlive(pid));
      const status = () => require('node:fs').readFileSync(`/proc/${tree.root.ppid}/status`);
      const switches = () => `${`${status()}`.match(/ctxt_switches:\s+\d+/g)}`;
      await until(async () => {
        const last = switches();
        await require('node:timers/promises').setTimeout(300);
        return switches() === last || process.env.PROCTABLE_NO_PIDFD;
      });
      release(pid);
      return { livedOn: await waiting };
    });
    expect(seen).toEqual({ livedOn: false, hasHitStranger: false });
  });

  for (const how of ['spawnTree', 'contain']) {
    rootTest(`${how}: the owner's death ends the last member`, async () => {
      const seen = await run(
        async ({ listenTo, enter, require, input: { DYING_OWNER, API, how } }) => {
          const command = ['nsenter', ...enter, ...'[ setsid ] exit'.split(' ')];
          const args = ['-e', DYING_OWNER, API, how, '1', ...command];
          const owner = listenTo(require('node:child_process').spawn(process.execPath, args));
          await owner.closed; // the orphan holds its stdout
          return { signal: await owner.exited.then(() => owner.child.signalCode) };
        },
        { how },
      );
      expect(seen).toEqual({ signal: 'SIGKILL', hasHitStranger: false });
    });
  }
});
