// What spawnTree holds on to while its owner lives.
import { spawnSync } from 'node:child_process';
import { describe, expect } from 'vitest';
import { namespaceTest, testIf } from '../support/needs.js';
import { scenario } from '../support/scenario.js';
import { EVERY_SETTING, makeFolder, WITH_SUBREAPER, WITHOUT_SUBREAPER } from './settings.js';

const hasRedis = spawnSync('redis-server', ['--version']).status === 0;

describe.each(WITH_SUBREAPER)('$name', ({ test }) => {
  for (const when of ['before', 'after']) {
    test(`a daemon with no environment dies with kill(), ${when} the command exits`, async (run) => {
      const seen = await run(
        async ({ spawnTree, listenTo, release, ACTOR, isAlive, input }) => {
          const script = `[ setsid [ exec env -i ${ACTOR} say daemon ] exit ] say ready await exit`;
          const tree = spawnTree(ACTOR, script.split(' '), { leftovers: 'wait' });
          const fixture = listenTo(tree.child);
          const [daemon] = [await fixture.one('daemon'), await fixture.one('ready')];
          if (input.when === 'after') {
            release(fixture.pid);
            await fixture.exited;
          }
          const isMember = tree.members().some(({ pid }) => pid === daemon);
          const { containment, processes } = await tree.kill();
          const { outcome } = processes.find(({ pid }) => pid === daemon);
          return { isMember, containment, outcome, lives: isAlive(daemon) };
        },
        { when },
      );
      expect(seen).toEqual({
        isMember: true,
        containment: 'kernel',
        outcome: 'exited',
        lives: false,
      });
    });
  }

  if (hasRedis) {
    test('redis-server --daemonize yes is a member, and shuts down politely', async (run) => {
      const seen = await run(
        async ({ spawnTree, until, isAlive, require, input: { folder } }) => {
          const { existsSync, readFileSync } = require('node:fs');
          const [socket, pidFile] = [`${folder}/socket`, `${folder}/pid`];
          const args = ['--daemonize', 'yes', '--port', '0', '--save', '', '--dir', folder];
          args.push('--unixsocket', socket, '--pidfile', pidFile);
          const tree = spawnTree('redis-server', args, { leftovers: 'wait', stdio: 'ignore' });
          await require('node:events').once(tree.child, 'exit');
          // The file is there from the bind. These flags come with the listen.
          const isListening = (line) => line.includes(' 00010000 ') && line.endsWith(socket);
          await until(() => readFileSync('/proc/net/unix', 'utf8').split('\n').some(isListening));
          const client = require('node:net').connect(socket).end('PING\r\n');
          const answer = await require('node:stream/consumers').text(client);
          const daemon = Number(readFileSync(pidFile, 'utf8'));

          const isAlone = `${tree.members().map(({ pid }) => pid)}` === `${daemon}`;
          const { containment, escalated } = await tree.kill();
          const left = [isAlive(daemon), existsSync(socket)];
          return { answer, isAlone, containment, escalated, left };
        },
        { folder: makeFolder() },
      );
      expect(seen).toEqual({
        answer: '+PONG\r\n',
        isAlone: true,
        containment: 'kernel',
        escalated: false,
        left: [false, false],
      });
    });
  } else {
    testIf(false, 'redis-server', { required: true })('redis-server --daemonize yes', () => {});
  }

  test('a SIGTERM handler that starts a daemon and exits leaves nothing', async (run) => {
    const seen = await run(async ({ spawnTree, listenTo, ACTOR, isAlive }) => {
      const script = 'hold-term say ready await-term [ setsid [ say late ] exit ] exit';
      const tree = spawnTree(ACTOR, script.split(' '));
      const fixture = listenTo(tree.child);
      await fixture.one('ready');
      const force = new AbortController();
      const killing = tree.kill({ graceMs: Number.POSITIVE_INFINITY, force: force.signal });
      const late = await fixture.one('late');
      force.abort();
      return { containment: (await killing).containment, lives: isAlive(late) };
    });
    expect(seen).toEqual({ containment: 'kernel', lives: false });
  });

  for (const method of ['kill', 'killSync']) {
    test(`${method}() ends a lineage that forks, calls setsid and exits without pause`, async (run) => {
      const seen = await run(
        async ({ spawnTree, listenTo, ACTOR, input }) => {
          const script = 'ignore-term hop-setsid 50 say hopping hop-setsid 200000 say finished';
          const tree = spawnTree(ACTOR, script.split(' '), { leftovers: 'wait' });
          const fixture = listenTo(tree.child);
          await fixture.one('hopping');
          const { containment } = await tree[input.method]({ graceMs: 20 });
          await fixture.closed; // every one of them holds stdout
          return { containment, finished: fixture.heard('finished') };
        },
        { method },
      );
      expect(seen).toEqual({ containment: 'kernel', finished: [] });
    });
  }

  test('the keeper holds nothing of the command, and has left our session', async (run) => {
    const seen = await run(async ({ spawnTree, listenTo, ACTOR, statOf, until, require }) => {
      const { readdirSync, readlinkSync, readFileSync } = require('node:fs');
      const stdio = ['pipe', 'pipe', 'pipe', 'ipc', 'pipe'];
      const args = ['say', 'ready', 'await'];
      const tree = spawnTree(ACTOR, args, { stdio, cwd: '/tmp', env: { SECRET: 'x' } });
      // Both open and close files as they start: the command's loader, and the keeper in /proc.
      const [command, keeper] = [await listenTo(tree.child).one('ready'), tree.root.ppid];
      await until(() => statOf(keeper).state === 'S');
      const filesOf = (pid) =>
        readdirSync(`/proc/${pid}/fd`).map((fd) => readlinkSync(`/proc/${pid}/fd/${fd}`));
      const own = ['cmdline', 'environ'].map((file) => readFileSync(`/proc/${keeper}/${file}`));
      return {
        shared: filesOf(keeper).filter((file) => filesOf(command).includes(file)),
        passedOn: filesOf(command).filter((file) => file.startsWith('socket:')).length,
        cwd: readlinkSync(`/proc/${keeper}/cwd`),
        showsCommand: /await|SECRET/.test(own.join()),
        leadsSession: statOf(keeper).sid === keeper,
        isMember: tree.members().some(({ pid }) => pid === keeper),
      };
    });
    expect(seen).toEqual({
      shared: [],
      passedOn: 5,
      cwd: '/',
      showsCommand: false,
      leadsSession: true,
      isMember: false,
    });
  });

  test('a keeper that is waited on comes to rest, whatever signals it is sent', async (run) => {
    const seen = await run(async ({ spawnTree, ACTOR, stateOf, until, require }) => {
      const tree = spawnTree(ACTOR, ['await']);
      const keeper = tree.root.ppid;
      const waiting = tree.wait();
      const status = () => require('node:fs').readFileSync(`/proc/${keeper}/status`, 'latin1');
      const switches = () =>
        status()
          .match(/ctxt_switches:\s+\d+/g)
          .join();
      const pause = () => require('node:timers/promises').setTimeout(300);
      for (const name of ['SIGTERM', 'SIGINT', 'SIGHUP', 'SIGTSTP']) process.kill(keeper, name);
      await until(async () => {
        const last = switches();
        await pause();
        return switches() === last;
      });
      const state = stateOf(keeper);
      await Promise.all([tree.kill(), waiting]);
      return state;
    });
    expect(seen).toBe('S');
  });
});

describe.each(EVERY_SETTING)('$name', ({ test, containment }) => {
  test('kill() reports the containment, and the keeper goes with the tree', async (run) => {
    const seen = await run(async ({ spawnTree, listenTo, ACTOR, living, stateOf, until }) => {
      const tree = spawnTree(ACTOR, '2*[ ignore-term say ready ] say ready'.split(' '));
      const pids = await listenTo(tree.child).all('ready', 3);
      const report = await tree.kill({ graceMs: 20 });
      const left = living(pids);
      await until(() => stateOf(tree.root.ppid) === undefined);
      return { ...report, left, members: tree.members(), again: (await tree.kill()).containment };
    });
    expect(seen).toMatchObject({ containment, again: containment, escalated: true });
    expect(seen).toMatchObject({ left: [], members: [] });
  });

  test("by default a leftover that holds stdout is killed, so 'close' comes", async (run) => {
    const seen = await run(async ({ spawnTree, listenTo, release, ACTOR, isAlive, require }) => {
      const script = '[ record say leftover ] say ready await exit';
      const tree = spawnTree(ACTOR, script.split(' '), { graceMs: 100, detached: true });
      const fixture = listenTo(tree.child);
      const [leftover] = [await fixture.one('leftover'), await fixture.one('ready')];
      release(fixture.pid);
      const status = await require('node:events').once(tree.child, 'close');
      await tree.wait();
      return { status, lives: isAlive(leftover) };
    });
    expect(seen).toEqual({ status: [0, null], lives: false });
  });

  test("with leftovers: 'wait' it runs on, and wait() resolves when it ends", async (run) => {
    const seen = await run(async ({ spawnTree, listenTo, release, ACTOR, isAlive }) => {
      const script = '[ say leftover await say on await exit ] exit';
      const tree = spawnTree(ACTOR, script.split(' '), { leftovers: 'wait', detached: true });
      const fixture = listenTo(tree.child);
      const events = [];
      const waiting = tree.wait().then(() => events.push('waited'));
      const [leftover] = await Promise.all([fixture.one('leftover'), fixture.exited]);
      release(leftover);
      await fixture.one('on');
      events.push('ran on');
      release(leftover);
      await waiting;
      return { events, lives: isAlive(leftover) };
    });
    expect(seen).toEqual({ events: ['ran on', 'waited'], lives: false });
  });

  test('what a kill spares is no leftover', async (run) => {
    const seen = await run(async ({ spawnTree, listenTo, release, ACTOR, isAlive }) => {
      const tree = spawnTree(ACTOR, '[ say spared await say on ] say ready'.split(' '));
      const fixture = listenTo(tree.child);
      const [spared] = [await fixture.one('spared'), await fixture.one('ready')];
      await Promise.all([tree.kill({ spare: ({ pid }) => pid === spared }), fixture.exited]);
      release(spared);
      await fixture.one('on');
      await tree.kill();
      return isAlive(spared);
    });
    expect(seen).toBe(false);
  });

  for (const cause of ['signal', 'timeout']) {
    test(`${cause} kills the whole tree`, async (run) => {
      const seen = await run(
        async ({ spawnTree, listenTo, ACTOR, living, input }) => {
          const abort = new AbortController();
          const options = { signal: { signal: abort.signal }, timeout: { timeout: 1 } }[
            input.cause
          ];
          const script = '[ ignore-term say ready ] say ready'.split(' ');
          const tree = spawnTree(ACTOR, script, { ...options, graceMs: 20, leftovers: 'wait' });
          tree.child.on('error', () => {});
          // The timer cannot fire while this holds the thread.
          while (tree.members().length < 2);
          const pids = tree.members().map(({ pid }) => pid);
          listenTo(tree.child);
          abort.abort();
          await tree.wait();
          return living(pids);
        },
        { cause },
      );
      expect(seen).toEqual([]);
    });
  }

  test('two trees of one owner never touch each other', async (run) => {
    const seen = await run(async ({ spawnTree, listenTo, release, ACTOR, living, until }) => {
      const start = async () => {
        const script = '[ record say ready await say on ] say ready await exit'.split(' ');
        const tree = spawnTree(ACTOR, script, { leftovers: 'wait', graceMs: 20 });
        const fixture = listenTo(tree.child);
        const orphan = (await fixture.all('ready', 2)).find((pid) => pid !== fixture.pid);
        tree.members();
        release(fixture.pid);
        await until(() => tree.members().length === 1);
        return { tree, fixture, orphan };
      };
      const [one, other] = [await start(), await start()];
      await one.tree.kill();
      release(other.orphan);
      await other.fixture.one('on');
      return {
        left: living([one.orphan]),
        signals: other.fixture.signalsOf(other.orphan),
        isMember: other.tree.members()[0].pid === other.orphan,
      };
    });
    expect(seen).toEqual({ left: [], signals: [], isMember: true });
  });

  for (const killSignal of ['SIGTERM', 'SIGKILL']) {
    test(`${killSignal} to a tree ends a tree inside it, keeper and all`, async (run) => {
      const seen = await run(
        async ({ spawnTree, listenTo, ACTOR, living, input }) => {
          const inner = { command: ACTOR, args: '[ setsid ignore-term say ready ]'.split(' ') };
          const tree = spawnTree(process.execPath, [input.OWNER, JSON.stringify(inner)]);
          const fixture = listenTo(tree.child);
          const labels = ['ready', 'keeper', 'command', 'owner'];
          const pids = await Promise.all(labels.map((label) => fixture.one(label)));
          await tree.kill({ killSignal: input.killSignal, graceMs: 100 });
          return living(pids);
        },
        { killSignal },
      );
      expect(seen).toEqual([]);
    });
  }

  test('if the keeper dies, the known members are killed and nothing is vouched for', async (run) => {
    const seen = await run(async ({ spawnTree, listenTo, ACTOR, living, failureOf }) => {
      const tree = spawnTree(ACTOR, '[ say ready ] say ready'.split(' '));
      const fixture = listenTo(tree.child);
      const pids = await fixture.all('ready', 2);
      const waiting = failureOf(() => tree.wait());
      process.kill(tree.root.ppid, 'SIGKILL');
      const failures = [await waiting];
      const left = living(pids);
      failures.push(await failureOf(() => tree.kill()));
      await fixture.exited;
      return { left, failures };
    });
    const failure = { code: 'EUNVERIFIED', report: { containment: 'observed' } };
    expect(seen).toMatchObject({ left: [], failures: [failure, failure] });
    expect(seen.failures[0].message).toMatch(/the keeper died/);
  });

  test('a tree that died with its keeper is not vouched for either', async (run) => {
    const failure = await run(async ({ spawnTree, listenTo, ACTOR, living, failureOf }) => {
      const tree = spawnTree(ACTOR, ['say', 'ready']);
      const pids = [tree.root.ppid, await listenTo(tree.child).one('ready')];
      for (const pid of pids) process.kill(pid, 'SIGKILL');
      while (living(pids).length > 0); // so that the event loop brings no news first
      return failureOf(() => tree.wait());
    });
    expect(failure.code).toBe('EUNVERIFIED');
  });

  test('a keeper that someone has stopped does not hold up a kill', async (run) => {
    const seen = await run(async ({ spawnTree, listenTo, ACTOR, stateOf, until }) => {
      const tree = spawnTree(ACTOR, ['say', 'ready']);
      await listenTo(tree.child).one('ready');
      process.kill(tree.root.ppid, 'SIGSTOP');
      await until(() => stateOf(tree.root.ppid) === 'T');
      return tree.kill({ escalate: false });
    });
    expect(seen.containment).toBe(containment);
  });
});

describe(WITHOUT_SUBREAPER.name, () => {
  WITHOUT_SUBREAPER.test('an orphan that nobody saw is found by its session', async (run) => {
    const seen = await run(async ({ spawnTree, listenTo, ACTOR, isAlive }) => {
      const script = '[ [ say orphan ] exit ] exit'.split(' ');
      const tree = spawnTree(ACTOR, script, { detached: true, leftovers: 'wait' });
      const fixture = listenTo(tree.child);
      const [orphan] = await Promise.all([fixture.one('orphan'), fixture.exited]);
      await tree.kill();
      return isAlive(orphan);
    });
    expect(seen).toBe(false);
  });

  // That the keeper has not adopted it also shows that the setting is what it claims.
  WITHOUT_SUBREAPER.test(
    'a daemon that detaches between two looks is found by its traces',
    async (run) => {
      const seen = await run(async ({ spawnTree, listenTo, release, ACTOR, ...tools }) => {
        const { isAlive, stateOf, snapshot, until } = tools;
        const script = 'say ready await [ [ setsid say daemon ] exit ]';
        const tree = spawnTree(ACTOR, script.split(' '));
        const fixture = listenTo(tree.child);
        await fixture.one('ready');
        process.kill(tree.root.ppid, 'SIGSTOP');
        await until(() => stateOf(tree.root.ppid) === 'T');
        release(fixture.pid);
        // Holds the thread, and so our own polls, until the middle process has exited.
        const hasDetached = () => snapshot().children(fixture.pid)[0]?.zombie;
        while (!hasDetached());
        const daemon = await fixture.one('daemon');
        const isKept = snapshot().get(daemon).ppid === tree.root.ppid;
        const { containment } = await tree.kill();
        return { containment, isKept, lives: isAlive(daemon) };
      });
      expect(seen).toEqual({ containment: 'observed', isKept: false, lives: false });
    },
  );
});

namespaceTest('no zombie collects when Node is PID 1', async () => {
  const seen = await scenario(
    async ({ spawnTree, listenTo, ACTOR, allStats, until }) => {
      const tree = spawnTree(ACTOR, 'reap 20*[ [ say orphan exit ] exit ] [ setsid ]'.split(' '));
      await listenTo(tree.child).all('orphan', 20);
      await until(() => allStats().length === 4); // with the keeper, the command and its last child
      await tree.kill();
      await until(() => allStats().length === 1);
      return process.pid;
    },
    { under: ['unshare', '-pf', '--mount-proc', '--kill-child'] },
  );
  expect(seen).toBe(1);
});
