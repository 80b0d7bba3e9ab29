// The mark: who gets it, and whom it leads to. Targets are not given as a ChildProcess, whose
// streams would lead to the same orphans.
import { execFileSync, spawn } from 'node:child_process';
import { describe, expect } from 'vitest';
import * as api from '../../src/index.js';
import { failureOf } from '../support/failure.mjs';
import { ACTOR, actor, listenTo, release } from '../support/fixtures.mjs';
import { isAlive, living, stateOf, statOf, until } from '../support/kernel.mjs';
import { limitFor, limitOf, UNMARKED } from '../support/marks.mjs';
import { linuxTest, namespaceTest, rootTest } from '../support/needs.js';
import { orphan, orphanOf } from '../support/orphans.mjs';
import { nextTick } from '../support/pids.mjs';
import { NEW_NAMESPACE, NOBODY, scenario } from '../support/scenario.js';

const { contain, identify, killGroup, killTree, spawnTree, track } = api;
const OWNER = new URL('../owned/fixtures/owner.mjs', import.meta.url).pathname;
const DAEMON = orphan('setsid');
const NO_POLLS = { pollMs: Number.POSITIVE_INFINITY };
/** Members that ignore SIGTERM outlive this kill, and show what it did to them. */
const IN_VAIN = { graceMs: 0, escalate: false };

const tokenOf = (pid) => identify(pid).startToken;
const markOf = (pid) => limitFor(tokenOf(pid));
const setLimit = (pid, soft) => execFileSync('prlimit', [`--pid=${pid}`, `--locks=${soft}:`]);

async function stubbornPair() {
  const tree = actor('setsid ignore-term [ say child ] say root');
  return [await tree.one('root'), await tree.one('child')];
}

describe('the value that a token gives is set', () => {
  linuxTest("by track, which gives the root's to all, and release leaves it", async () => {
    const [root, child] = await stubbornPair();
    track(root).release();
    expect([root, child].map(limitOf)).toEqual([markOf(root), markOf(root)]);
  });

  linuxTest('by a kill, before its first signal', async () => {
    const pids = await stubbornPair();
    const [expected, limits] = [pids.map(markOf), []];
    const ask = () => limits.push(...pids.map(limitOf));
    await killTree(pids[0], { ask, askMs: 0, graceMs: 0 });
    expect(limits).toEqual(expected);
  });

  linuxTest('by spawnTree and contain, before the command can fork', async () => {
    const words = ['[', 'say', 'child', ']', 'say', 'root'];
    const [spawned, offered] = [spawnTree(ACTOR, words), contain(ACTOR, words)];
    for (const fixture of [spawned.child, spawn(offered.command, offered.args)].map(listenTo)) {
      const [root, child] = [await fixture.one('root'), await fixture.one('child')];
      expect([root, child].map(limitOf)).toEqual([markOf(root), markOf(root)]);
    }
    await Promise.all([spawned.kill(), offered.kill()]);
  });

  linuxTest("once: a kill leaves a member's mark as it is", async () => {
    const [root, child] = await stubbornPair();
    track(root).release();
    await failureOf(() => killTree(root, IN_VAIN));
    expect(limitOf(child)).toBe(markOf(root));
  });
});

describe('no mark is set', () => {
  const CALLS = {
    snapshot: (root) => api.snapshot({ root }),
    signalTree: (root) => api.signalTree(root),
    signalGroup: (root) => api.signalGroup(root),
    killGroup: (root) => failureOf(() => killGroup(root, IN_VAIN)),
    async watch(root) {
      for await (const _ of api.watch({ root })) break;
    },
    'a kill that spares them': (root) => killTree(root, { spare: () => true }),
    'a track that spares them': (root) => track(root, { spare: () => true }).release(),
  };
  for (const [name, call] of Object.entries(CALLS)) {
    linuxTest(`by ${name}`, async () => {
      const pids = await stubbornPair();
      await call(pids[0]);
      expect(pids.map(limitOf)).toEqual([UNMARKED, UNMARKED]);
    });
  }

  const MARKERS = {
    killTree: (root, options) => failureOf(() => killTree(root, { ...IN_VAIN, ...options })),
    track: (root, options) => track(root, options).release(),
  };
  for (const [name, mark] of Object.entries(MARKERS)) {
    linuxTest(`by ${name} on an excluded root`, async () => {
      const [root, child] = await stubbornPair();
      await mark(root, { includeRoot: false });
      expect([root, child].map(limitOf)).toEqual([UNMARKED, markOf(child)]);
    });

    linuxTest(`by ${name} over a finite limit`, async () => {
      const [root, child] = await stubbornPair();
      setLimit(root, 1000);
      await mark(root);
      expect([root, child].map(limitOf)).toEqual(['1000', markOf(child)]);
    });
  }

  const PLACES = {
    'the caller': NEW_NAMESPACE,
    'a caller that is init': NEW_NAMESPACE.slice(0, -1),
  };
  for (const [name, under] of Object.entries(PLACES)) {
    namespaceTest(`on ${name}, or on init`, async () => {
      const limits = await scenario(
        async ({ actor, killTree, limitOf, track }) => {
          const child = await actor('ignore-term say ready').one('ready');
          for (const root of [1, process.pid]) {
            for (const includeRoot of [true, false]) {
              // The guards refuse most of these, and must do so before anything is marked.
              await Promise.allSettled([
                (async () => track(root, { includeRoot }).release())(),
                (async () => killTree(root, { includeRoot, graceMs: 0, escalate: false }))(),
              ]);
            }
          }
          return [1, process.pid, child].map(limitOf);
        },
        { under },
      );
      expect(limits).toEqual([UNMARKED, UNMARKED, expect.stringMatching(/^\d{19}$/)]);
    });
  }
});

describe('a daemon that no look has seen', () => {
  const LAUNCHER = `say root await ${DAEMON} await exit`;

  linuxTest("dies with its tracked tree, and another tree's lives", async () => {
    const fixtures = [actor(LAUNCHER), actor(LAUNCHER)];
    const roots = await Promise.all(fixtures.map((it) => it.one('root')));
    const [tree, other] = roots.map((root) => track(root, NO_POLLS));
    roots.forEach(release);
    const daemons = await Promise.all(fixtures.map(orphanOf));
    await tree.kill();
    expect(living(daemons)).toEqual([daemons[1]]);
    await other.kill();
  });

  linuxTest('dies by the saved token, after the owner and the root have gone', async () => {
    const fixture = actor(LAUNCHER);
    const token = await scenario(
      ({ track, input }) => {
        const tree = track(input);
        tree.release();
        return tree.root.startToken;
      },
      { input: await fixture.one('root') },
    );
    release(fixture.pid);
    const daemon = await orphanOf(fixture);
    release(fixture.pid);
    await fixture.exited;
    await killTree(token);
    expect(isAlive(daemon)).toBe(false);
  });

  linuxTest(
    "dies by the saved token, after SIGKILL of a spawnTree's keeper and owner",
    async () => {
      const args = `${DAEMON} await exit`.split(/ +/);
      const owner = listenTo(
        spawn(process.execPath, [OWNER, JSON.stringify({ command: ACTOR, args })]),
      );
      const [root, daemon] = [await owner.one('command'), await orphanOf(owner)];
      const [token, guardians] = [tokenOf(root), [await owner.one('keeper'), owner.pid]];
      // Either would answer the other's death by killing the tree.
      for (const pid of guardians) process.kill(pid, 'SIGSTOP');
      await until(() => guardians.every((pid) => stateOf(pid) === 'T'));
      release(root);
      for (const pid of guardians) process.kill(pid, 'SIGKILL');
      await until(() => !statOf(root));
      expect(isAlive(daemon)).toBe(true);
      await killTree(token);
      expect(isAlive(daemon)).toBe(false);
    },
  );

  const NO_CAPABILITY = ['setpriv', '--bounding-set=-sys_resource', '--inh-caps=-sys_resource'];
  const USERS = {
    'dies if it has another gid': { caller: NOBODY, daemon: NOBODY, lives: false },
    "dies if it has another uid, for Docker's root": { caller: 0, daemon: NOBODY, lives: false },
    'does not count if we may not signal it': { caller: NOBODY, daemon: 12345, lives: true },
  };
  for (const [name, { lives, ...input }] of Object.entries(USERS)) {
    rootTest(name, async () => {
      const seen = await scenario(
        async ({ actor, identify, orphan, release, require, track, input, ...tools }) => {
          const tree = actor(`say root await ${orphan(`setsid uid ${input.daemon}`)} exit`);
          const { startToken } = identify(await tree.one('root'));
          track(startToken).release();
          release(tree.pid);
          const [daemon] = await Promise.all([tools.orphanOf(tree), tree.exited]);
          process.setgid(input.caller);
          process.setuid(input.caller);
          const { status } = require('node:child_process').spawnSync('prlimit', ['-p', daemon]);
          await tools.killTree(startToken);
          return { prlimitStatus: status, lives: tools.isAlive(daemon) };
        },
        { under: [...NEW_NAMESPACE, ...NO_CAPABILITY], input },
      );
      expect(seen).toEqual({ prlimitStatus: 1, lives });
    });
  }
});

describe('a spared process that has inherited a mark gets its own, and its daemon lives', () => {
  async function start() {
    const fixture = actor(`say root await [ say spared await ${DAEMON} ] await exit`);
    track(await fixture.one('root')).release();
    release(fixture.pid);
    const spared = await fixture.one('spared');
    expect(limitOf(spared)).toBe(markOf(fixture.pid));
    const makeDaemon = () => {
      release(spared);
      return orphanOf(fixture);
    };
    return { fixture, spared, makeDaemon, spare: ({ pid }) => pid === spared };
  }

  async function expectSpared({ fixture, spared }) {
    const pids = [spared, await fixture.one('orphan')];
    expect(living([fixture.pid, ...pids])).toEqual(pids);
    expect(limitOf(spared)).toBe(markOf(spared));
  }

  linuxTest('in a kill', async () => {
    const it = await start();
    const ask = () => it.makeDaemon().then(() => release(it.fixture.pid));
    await killTree(it.fixture.pid, { spare: it.spare, ask, askMs: 60_000 });
    await expectSpared(it);
  });

  linuxTest('in a track', async () => {
    const it = await start();
    const tree = track(it.fixture.pid, { spare: it.spare, ...NO_POLLS });
    await it.makeDaemon();
    await tree.kill();
    tree.release();
    await expectSpared(it);
  });
});

linuxTest('a copied mark counts only on a process that is no older than the member', async () => {
  const older = await orphanOf(actor(DAEMON));
  await nextTick();
  const tree = track(await actor('say root').one('root'), NO_POLLS);
  const younger = await orphanOf(actor(DAEMON));
  for (const pid of [older, younger]) setLimit(pid, limitFor(tree.root.startToken));
  await tree.kill();
  expect(living([older, younger])).toEqual([older]);
});

namespaceTest('a caller that bears the mark keeps itself and its relatives safe', async () => {
  const program = `
    const { killTree } = require(${JSON.stringify(`${import.meta.dirname}/../..`)});
    require('node:child_process').spawn(process.argv[1], '[ [ setsid say relative ] exit ] say relative'.split(' '), {
      stdio: ['ignore', 'inherit', 'inherit'],
    });
    setTimeout(() => {}, 60000);
    require('node:fs').createReadStream('', { fd: 3 }).once('data', async (token) => {
      await killTree(String(token));
      console.log('caller ' + process.pid);
    });`;
  const caller = ['[', 'exec', process.execPath, '-e', program, ACTOR, ']'];
  // The daemon is older than the caller by a tick, or it might be the caller's own.
  const before = `say root await ${DAEMON} await sleep 20 [ [ setsid [ say relative ]`.split(/ +/);
  const words = [...before, ...caller, ...'say relative ] say starter exit ]'.split(' ')];
  const fixture = actor(words, { stdio: Array(4).fill('pipe') });
  track(await fixture.one('root')).release();
  release(fixture.pid);
  const daemon = await orphanOf(fixture);
  release(fixture.pid);
  const starter = await fixture.one('starter');
  const relatives = await fixture.all('relative', 4);
  await until(() => !isAlive(starter));
  expect(relatives.map(limitOf)).toEqual(Array(4).fill(markOf(fixture.pid)));

  fixture.child.stdio[3].write(tokenOf(fixture.pid));
  const safe = [await fixture.one('caller'), ...relatives];
  expect(living([fixture.pid, daemon, ...safe])).toEqual(safe);
});

namespaceTest('where marking is refused, the other links stand alone', async () => {
  const seen = await scenario(
    async ({ actor, killTree, limitOf, living, orphan, orphanOf, spawnTree, track, ...tools }) => {
      const [plain, leader] = [actor(orphan('setsid')), actor(`setsid ${orphan()}`)];
      const kept = spawnTree(tools.ACTOR, orphan('setsid').split(' '));
      const orphans = await Promise.all([plain, leader, tools.listenTo(kept.child)].map(orphanOf));
      const tracked = track(leader.pid);
      const limits = [leader.pid, kept.child.pid].map(limitOf);
      await Promise.all([killTree(plain.child), tracked.kill(), kept.kill()]);
      return { limits, left: living([plain.pid, leader.pid, ...orphans]) };
    },
    { under: [...NEW_NAMESPACE, '--no-mark'] },
  );
  expect(seen).toEqual({ limits: [UNMARKED, UNMARKED], left: [] });
});
