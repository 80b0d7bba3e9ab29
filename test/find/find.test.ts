import { execFileSync, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { copyFileSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join, relative } from 'node:path';
import { runInNewContext } from 'node:vm';
import { expect, onTestFinished, test, vi } from 'vitest';
import { find, findAsync, identify, killTree, listeners } from '../../src/index.js';
import { currentSystem } from '../../src/system/current.js';
import { failureOf } from '../support/failure.mjs';
import { ACTOR, actor, listenTo, nodeTree, release } from '../support/fixtures.mjs';
import { living, stateOf, until } from '../support/kernel.mjs';
import { isLinux, linuxTest, namespaceTest, posixTest, rootTest } from '../support/needs.js';
import { NEW_NAMESPACE, NOBODY, scenario } from '../support/scenario.js';

const pidsOf = (table) => table.rows.map((row) => row.pid);
const ascending = (pids) => pids.toSorted((a, b) => a - b);
const makeFolder = () => mkdtempSync(join(process.env.PROCTABLE_FIXTURES, 'find-'));
const withEnv = (env) => ({ env: { ...process.env, ...env } });

function spyOn(method) {
  const spy = vi.spyOn(currentSystem(), method);
  onTestFinished(() => spy.mockRestore());
  return spy;
}

namespaceTest('a marker finds all five orphans of a crashed run, and no other run', async () => {
  const RUN_ID = randomUUID();
  const orphans =
    '[ say orphan ] [ setpgid say orphan ] [ setsid say orphan ] ' +
    '[ setsid [ say orphan ] exit ] [ hop-setsid 3 say orphan ] say root await exit';
  const run = actor(orphans, withEnv({ RUN_ID, SECRET: 'hunter2' }));
  const pids = await run.all('orphan', 5);
  release(await run.one('root'));
  await run.exited;
  const others = await Promise.all(
    [{ RUN_ID: `${RUN_ID}0` }, { RUN_ID: RUN_ID.slice(0, -1) }, { MY_RUN_ID: RUN_ID }].map((env) =>
      actor('say ready', withEnv(env)).one('ready'),
    ),
  );
  await until(() => find({ env: { RUN_ID } }).size === 5, 'the go-betweens have exited');

  const table = await findAsync({ env: { RUN_ID } });
  expect(pidsOf(table)).toEqual(ascending(pids));
  expect(table.rows.map((row) => row.env)).toEqual(pids.map(() => ({ RUN_ID })));
  expect(JSON.stringify(table)).not.toContain('hunter2');
  await killTree(table);
  expect(living([...pids, ...others])).toEqual(others);
});

test('every variable must hold, and true means set to anything', async () => {
  const [A, B] = ['A', 'B'].map((name) => `${name}_${process.pid}`);
  const [both, empty] = await Promise.all(
    [{ [A]: 'x=1', [B]: 'y' }, { [A]: '' }].map((env) => nodeTree({}, withEnv(env)).one('ready')),
  );
  expect(pidsOf(find({ env: { [A]: true } }))).toEqual(ascending([both, empty]));
  expect(pidsOf(find({ env: { [A]: 'x=1', [B]: true } }))).toEqual([both]);
  expect(pidsOf(find({ env: { [A]: 'x=1', [B]: 'Y' } }))).toEqual([]);
  expect(pidsOf(find({ env: { [A]: true, toString: true } }))).toEqual([]);
});

linuxTest('a name is the short name or the whole file name, and never a part', async () => {
  const program = join(makeFolder(), 'a-program-with-a-long-name');
  copyFileSync(ACTOR, program);
  const fixture = listenTo(spawn(program, 'name renamed 3*[ say ready ] say ready'.split(' ')));
  const pids = ascending(await fixture.all('ready', 4));
  const named = (name) => pidsOf(find({ name, root: fixture.pid }));
  // With the flag g, `test` would skip every other process.
  const foreign = runInNewContext('/^RENAMED$/i');
  for (const name of ['renamed', 'a-program-with-a-long-name', /long-name$/g, /ren/y, foreign]) {
    expect(named(name), `${name}`).toEqual(pids);
  }
  for (const name of ['rename', 'Renamed', 'a-program', /^long/]) expect(named(name)).toEqual([]);
});

linuxTest('a long name is found in full: a title, a script, a link', async () => {
  const folder = makeFolder();
  const [script, link, wide] = [
    'a-script-with-a-long-name',
    'a-link-with-a-long-name',
    'ein-größerer-übername',
  ];
  const title = 'next-server (v15.1.0)';
  writeFileSync(join(folder, script), '#!/bin/sh -e\necho ready $$; read line', { mode: 0o755 });
  for (const name of [link, wide]) symlinkSync(ACTOR, join(folder, name));
  const retitle = `process.title = '${title}'; console.log('ready', process.pid); process.stdin.resume()`;
  const children = new Map([
    [title, spawn(process.execPath, ['-e', retitle])],
    ...[script, link, wide].map((name) => [name, spawn(join(folder, name), ['say', 'ready'])]),
  ]);
  for (const [name, child] of children) {
    const root = await listenTo(child).one('ready');
    const answer = (name) => [find({ name, root }).size, find({ name, root }).complete];
    const ending = new RegExp(`${name.slice(-4, -1)}.$`);
    expect([name, ending].map(answer), name).toEqual([
      [1, true],
      [1, true],
    ]);
    expect([`${name}x`, name.slice(0, -1), /^x/].map(answer), name).toEqual(
      Array(3).fill([0, true]),
    );
  }
});

linuxTest('a name that was cut matches only if nobody has that very name', async () => {
  const folder = makeFolder();
  const start = (name) => {
    symlinkSync(ACTOR, join(folder, name));
    return listenTo(spawn(join(folder, name), ['say', 'ready'])).one('ready');
  };
  const named = () => pidsOf(find({ name: 'worker-number-1', ppid: process.pid }));
  const tenth = await start('worker-number-10');
  expect(named()).toEqual([tenth]);
  const first = await start('worker-number-1');
  expect(named()).toEqual([first]);
});

posixTest('a ppid matches the children, and not theirs', async () => {
  const tree = actor('2*[ [ say grandchild ] say child ] say root');
  const [ppid, children] = [await tree.one('root'), await tree.all('child', 2)];
  await tree.all('grandchild', 2);
  expect(pidsOf(find({ ppid }))).toEqual(ascending(children));
});

posixTest('a command is part of the arguments joined by spaces, as text', async () => {
  const word = `${randomUUID()}.*`;
  const pid = await actor(['say', 'ready', 'await', word, 'two  words']).one('ready');
  expect(pidsOf(find({ command: `await ${word} two  w` }))).toEqual([pid]);
  expect(pidsOf(find({ command: new RegExp(`${word}words$`) }))).toEqual([pid]);
  expect(pidsOf(find({ command: `${word}words` }))).toEqual([]);
});

posixTest('a folder takes in those under it, through links, and after its deletion', async () => {
  const base = makeFolder();
  const start = (name) => {
    mkdirSync(join(base, name));
    return actor('say ready', { cwd: join(base, name) }).one('ready');
  };
  const inside = ascending([await start('app'), await start('app/src')]);
  await start('app-two');
  symlinkSync(base, join(base, 'link'));
  const app = join(base, 'app');
  for (const cwd of [app, `${app}/`, relative('.', app), join(base, 'link/app')]) {
    expect(pidsOf(find({ cwd })), cwd).toEqual(inside);
  }
  expect(pidsOf(find({ cwd: '/', root: inside[0] }))).toEqual([inside[0]]);
  if (!isLinux) return;
  rmSync(app, { recursive: true });
  expect(pidsOf(find({ cwd: join(base, 'link/app') }))).toEqual(inside);
});

posixTest('a user is a name or an id, and an age is a lower bound', async () => {
  const root = await actor('say ready').one('ready');
  const { uid, username } = userInfo();
  const holds = (query) => find({ root, ...query }).size === 1;
  expect([uid, username, uid + 1, `${username}x`].map((user) => holds({ user }))).toEqual([
    true,
    true,
    false,
    false,
  ]);
  const age = Date.now() - identify(root).startTime;
  expect([age, age + 60_000].map((olderThanMs) => holds({ olderThanMs }))).toEqual([true, false]);
});

posixTest('a zombie never matches, and rows have only the columns asked for', async () => {
  const tree = actor('[ say zombie exit ] say ready');
  const [root, zombie] = [await tree.one('ready'), await tree.one('zombie')];
  await until(() => stateOf(zombie) === 'Z');
  expect(pidsOf(find({ root }))).toEqual([root]);
  const table = find({ root, name: 'actor', command: 'zombie', cwd: '.', include: ['threads'] });
  expect(table.rows).toEqual([{ ...identify(root), threads: 1 }]);
  expect(table.complete).toBe(true);
});

posixTest("a root's members include the orphans in its session", async () => {
  const tree = actor('setsid [ [ say orphan ] say between exit ] say root');
  const [root, orphan, between] = await Promise.all(
    ['root', 'orphan', 'between'].map((label) => tree.one(label)),
  );
  await until(() => stateOf(between) === 'Z');
  expect(pidsOf(find({ root }))).toEqual(ascending([root, orphan]));
});

test('a root that is gone has no members, and one that cannot be checked throws', async () => {
  for (const root of [{ pid: undefined }, { pid: null }]) {
    expect(find({ root }).toJSON()).toMatchObject({ rows: [], complete: true });
    expect(listeners({ root })).toEqual([]);
  }
  expect((await failureOf(() => find({ root: 'junk' }))).code).toBe('EUNVERIFIED');
});

namespaceTest('the caller and its ancestors match only when asked for', async () => {
  const { without, including, child, self } = await scenario(
    async ({ actor, find }) => ({
      child: await actor('say ready').one('ready'),
      self: process.pid,
      without: find({ olderThanMs: 0 }).rows.map(({ pid }) => pid),
      including: find({ olderThanMs: 0, includeCaller: true }).rows.map(({ pid }) => pid),
    }),
    { under: [...NEW_NAMESPACE, 'sh', '-c', '"$@"; exit', 'sh'] },
  );
  expect(without).toEqual([child]);
  expect(including).toEqual([1, 2, self, child]);
});

namespaceTest('a forked copy of an ancestor matches only if the ancestor does not', async () => {
  const script = `# wombat
    if [ -z "$AGAIN" ]; then
      AGAIN=1 sh -c "$SCRIPT" sh "$@" &
      ( (sleep 60; :) & echo $! >"$PIDS/copy"; wait ) &
      until [ -s "$PIDS/copy" ]; do :; done
      AGAIN=$! "$@"
    else sleep 60; fi`;
  const result = await scenario(
    async ({ find, snapshot, until }) => {
      const twin = snapshot().children(process.ppid)[0].pid;
      await until(() => snapshot({ root: twin }).size === 2, 'the twin has run its program');
      const pidsOf = (query) =>
        find({ command: 'wombat', name: 'sh', ...query }).rows.map(({ pid }) => pid);
      await until(() => pidsOf({ includeCaller: true }).length === 4, 'each sleep has started');
      return {
        twin,
        copy: Number(process.env.AGAIN),
        all: pidsOf(),
        children: pidsOf({ ppid: process.ppid }),
      };
    },
    {
      under: [
        ...NEW_NAMESPACE,
        'env',
        `SCRIPT=${script}`,
        `PIDS=${makeFolder()}`,
        'sh',
        '-c',
        script,
        'sh',
      ],
    },
  );
  // The twin has the same arguments, but is a program of its own, as a cluster's worker is.
  expect(result.all).toEqual([result.twin]);
  expect(result.children).toEqual([result.twin, result.copy]);
});

namespaceTest('a forked copy that runs a program during the search is no match', async () => {
  const [command, copy] = [
    ['sh', '-c'],
    '(read line <"$FIFO"; exec sleep 60) & COPY=$! "$@"; : wombat',
  ];
  const FIFO = join(makeFolder(), 'fifo');
  execFileSync('mkfifo', [FIFO]);
  const size = await scenario(
    ({ find, require }) => {
      const fs = require('node:fs');
      // The pattern is tried on each row after the arguments have been read.
      const { [Symbol.search]: search } = RegExp.prototype;
      let isReleased = false;
      RegExp.prototype[Symbol.search] = function (text) {
        if (!isReleased) fs.writeFileSync(process.env.FIFO, '\n');
        isReleased = true;
        while (fs.readFileSync(`/proc/${process.env.COPY}/cmdline`, 'utf8') !== 'sleep\x0060\0');
        return search.call(this, text);
      };
      return find({ command: /wombat/ }).size;
    },
    { under: [...NEW_NAMESPACE, 'env', `FIFO=${FIFO}`, ...command, copy, 'sh'] },
  );
  expect(size).toBe(0);
});

rootTest('a withheld value never matches, and leaves the table incomplete', async () => {
  const result = await scenario(
    async ({ actor, find, input }) => {
      const env = { MARK: '1' };
      await actor('name theirs say ready', { env }).one('ready');
      const own = await actor('say ready', { env, uid: input, gid: input }).one('ready');
      process.setgid(input);
      process.setuid(input);
      const ask = (query) => {
        const { rows, complete } = find(query);
        return [rows.map(({ pid }) => pid === own), complete];
      };
      return [
        ask({ env }),
        ask({ env, name: 'theirs' }),
        ask({ cwd: '/' }),
        ask({ env, user: input }),
        // Ruled out by a later stage, it could not have matched.
        ask({ cwd: '/', command: 'actor say' }),
      ];
    },
    { under: [...NEW_NAMESPACE, 'env', '-C', '/'], input: NOBODY },
  );
  expect(result).toEqual([
    [[true], false],
    [[], false],
    [[true], false],
    [[true], true],
    [[true], true],
  ]);
});

rootTest('a name that may stand for a withheld program leaves the table incomplete', async () => {
  const result = await scenario(
    async ({ actor, find, input }) => {
      const [thread, cut, plain] = await Promise.all(
        ['MainThread', 'a-program-with-', 'plain'].map((name) =>
          actor(`name ${name} say ready`).one('ready'),
        ),
      );
      process.setgid(input);
      process.setuid(input);
      return [
        [thread, 'node'],
        [cut, 'a-program-with-a-long-name'],
        [cut, /long-name/],
        [cut, 'node'],
        [plain, 'node'],
      ].map(([root, name]) => {
        const { size, complete } = find({ root, name });
        return [size, complete];
      });
    },
    { under: NEW_NAMESPACE, input: NOBODY },
  );
  expect(result).toEqual([false, false, false, true, true].map((complete) => [0, complete]));
});

posixTest('arguments and variables are read only where the cheaper conditions hold', async () => {
  const cwd = makeFolder();
  const near = actor('say ready', { cwd });
  const match = actor('say ready await wanted', { cwd, env: { MARK: '1' } });
  const far = actor('say ready await wanted');
  const ours = await Promise.all([near, match, far].map((it) => it.one('ready')));
  const read = spyOn('read');
  expect(pidsOf(find({ cwd, command: 'wanted', env: { MARK: '1' } }))).toEqual([match.pid]);
  // Other users' processes are read too, unless we are root: their folders cannot rule them out.
  const readFor = (wants) =>
    read.mock.calls.flatMap(([query]) =>
      wants(query) ? [[query.scope, ...query.pids.filter((pid) => ours.includes(pid))]] : [],
    );
  expect(readFor((query) => query.columns?.includes('argv'))).toEqual([
    ['pids', ...ascending([near.pid, match.pid])],
  ]);
  expect(new Set(readFor((query) => query.env).flat())).toEqual(new Set(['pids', match.pid]));
});

test('a free port reads no process', () => {
  spyOn('listeners').mockReturnValue({ sockets: [], withheld: [], hidden: false });
  const read = spyOn('read');
  expect(find({ port: 3000, name: 'node' }).complete).toBe(true);
  expect(read).not.toHaveBeenCalled();
});

posixTest("a holder's PID that has passed to another process is not returned", async () => {
  const pid = await actor('say ready').one('ready');
  const socket = { protocol: 'tcp', address: '::', port: 3000, holders: [{ pid, start: '1' }] };
  spyOn('listeners').mockReturnValue({ sockets: [socket], withheld: [], hidden: false });
  expect(listeners()).toEqual([{ ...socket, holders: null }]);
  expect((await failureOf(() => find({ port: 3000 }))).code).toBe('EACCES');
});

posixTest('a PID that passes to another process between two reads does not match', async () => {
  const root = await actor('say ready').one('ready');
  const system = currentSystem();
  const read = system.read.bind(system);
  spyOn('read').mockImplementation((query) => {
    const reading = read(query);
    if (query.columns?.includes('nice')) for (const row of reading.rows) row.startToken += '0';
    return reading;
  });
  expect(find({ root, name: 'actor' }).size).toBe(1);
  expect(find({ root, name: 'actor', include: ['nice'] }).size).toBe(0);
});

linuxTest("the kernel's threads have no arguments, so withhold none", () => {
  const row = (pid, ppid, sid, name) => ({
    pid,
    ppid,
    sid,
    name,
    startToken: `${pid}`,
    argv: null,
  });
  const rows = [row(2, 0, 0, 'kthreadd'), row(4_000_000, 2, 0, 'kworker/0:0')];
  const reading = { unreadable: [], hidden: false, settled: true, exiting: new Set() };
  spyOn('read').mockImplementation(({ scope, pids }) => ({
    ...reading,
    rows: rows.filter(({ pid }) => scope === 'all' || pids.includes(pid)),
  }));
  spyOn('fileUsers').mockReturnValue({ users: [], withheld: [4_000_000], hidden: false });
  expect(find({ cwd: '.', includeCaller: true }).complete).toBe(true);
  expect(find({ command: 'x', includeCaller: true }).complete).toBe(true);
  rows.push(row(4_000_001, 1, 7, 'other'));
  expect(find({ command: 'x', includeCaller: true }).complete).toBe(false);
});

test('a query that might match too much is a TypeError that names the fault', async () => {
  const faults = [
    [undefined, 'query'],
    ['node', 'query'],
    [{}, 'at least one condition'],
    [{ include: ['argv'], includeCaller: true }, 'at least one condition'],
    [Object.create({ name: 'node' }), 'at least one condition'],
    [Object.assign(Object.create({ name: 'node' }), { olderThanMs: 1 }), 'own property'],
    ...[
      'name',
      'command',
      'user',
      'cwd',
      'file',
      'env',
      'port',
      'protocol',
      'address',
      'ppid',
      'olderThanMs',
      'root',
    ].flatMap((key) => [
      [{ olderThanMs: 1, name: 'x', [key]: undefined }, key],
      [{ [key]: null }, key],
    ]),
    ...['name', 'command', 'user', 'cwd', 'file'].map((key) => [{ [key]: '' }, key]),
    [{ command: ' ' }, 'command'],
    [{ command: new RegExp(undefined) }, 'command'],
    [{ env: {} }, 'env'],
    ...[undefined, '', false, 1].map((RUN_ID) => [{ env: { RUN_ID } }, 'RUN_ID']),
    [{ env: { '': true } }, 'env'],
    [{ env: 'TOKEN=hunter2' }, 'env'],
    [{ env: { 'TOKEN=hunter2': true } }, 'env'],
    [{ port: '3000' }, 'port'],
    [{ protocol: 'tcp' }, 'needs a "port"'],
    [{ name: 'x', address: '::1' }, 'needs a "port"'],
    [{ port: 80, address: 'example.com' }, 'address'],
    [{ nmae: 'node' }, 'nmae'],
  ];
  for (const [query, culprit] of faults) {
    for (const call of [find, findAsync]) {
      const { name, message } = await failureOf(() => call(query));
      expect({ name, message }).toEqual({
        name: 'TypeError',
        message: expect.stringContaining(culprit),
      });
      expect(message).not.toContain('hunter2');
    }
  }
  for (const query of [
    { port: 0 },
    { port: 65_536 },
    { olderThanMs: Number.NaN },
    { user: -1 },
    { ppid: 0 },
  ]) {
    expect(() => find(query)).toThrow(RangeError);
  }
  expect(() => listeners({ protocol: 'sctp' })).toThrow(/protocol/);
  expect(() => listeners({ port: 0 })).toThrow(RangeError);
});
