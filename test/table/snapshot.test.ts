import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { identify, snapshot, snapshotAsync } from '../../src/index.js';
import { ACTOR, actor, nodeTree, release } from '../support/fixtures.mjs';
import { allStats, stateOf, statOf, until } from '../support/kernel.mjs';
import { isWindows, linuxTest, namespaceTest, posixTest, rootTest } from '../support/needs.js';
import { NEW_NAMESPACE, NOBODY, scenario, withHidepid } from '../support/scenario.js';

test('a row is a plain object with the base columns and no others', async () => {
  const began = Date.now();
  const fixture = nodeTree({});
  const pid = await fixture.one('ready');
  const table = snapshot();
  const id = isWindows ? null : expect.any(Number);
  expect(table.get(pid)).toStrictEqual({
    pid,
    ppid: process.pid,
    pgid: id,
    sid: id,
    startToken: expect.stringMatching(/^[!-~]+$/),
    startTime: expect.any(Number),
    zombie: false,
    name: expect.stringMatching(/node|MainThread/),
  });
  expect(table.get(pid).startTime).toBeGreaterThan(began - 1000);
  expect(table.get(pid).startTime).toBeLessThanOrEqual(table.takenAt);
  expect((await snapshotAsync()).get(pid)).toStrictEqual(table.get(pid));
  // While its threads are dying, ps calls it a zombie and a table does not.
  fixture.stop();
  await fixture.exited;
});

posixTest('every row agrees with ps', async () => {
  // Enough to be read by several threads.
  const tree = actor('[ setsid [ setpgid say ready ] ] [ say zombie exit ] 600*[ say ready ]');
  const [pids, zombie] = [await tree.all('ready', 601), await tree.one('zombie')];
  await until(() => stateOf(zombie) === 'Z');

  const isMac = process.platform === 'darwin';
  const columns = [
    'pid',
    'ppid',
    'pgid',
    isMac ? 'pgid' : 'sid',
    'stat',
    'lstart',
    isMac ? 'ucomm' : 'comm',
  ];
  const before = snapshot();
  const listing = execFileSync('ps', ['-A', ...columns.flatMap((column) => ['-o', `${column}=`])], {
    encoding: 'utf8',
    env: { ...process.env, LC_ALL: 'C' },
  });
  const table = snapshot();

  const compared = listing
    .trim()
    .split('\n')
    .flatMap((line) => {
      const [pid, ppid, pgid, sid, stat, ...rest] = line.trim().split(/\s+/);
      const row = table.get(Number(pid));
      // Outside a namespace, other programs' processes come, go and change meanwhile.
      if (!row || JSON.stringify(row) !== JSON.stringify(before.get(row))) return [];
      expect(row).toMatchObject({
        ppid: Number(ppid),
        pgid: Number(pgid),
        ...(isMac ? {} : { sid: Number(sid) }),
      });
      expect(Math.abs(row.startTime - Date.parse(rest.slice(0, 5).join(' ')))).toBeLessThan(2000);
      if (row.ppid === tree.pid || process.env.PROCTABLE_IN_NAMESPACE) {
        expect(row.zombie).toBe(stat.startsWith('Z'));
        if (!row.zombie) expect(row.name).toBe(rest.slice(5).join(' '));
      }
      return [row.pid];
    });
  expect(compared).toEqual(expect.arrayContaining([...pids, zombie, process.pid]));
});

namespaceTest('a table holds every process once, in order, however it is read', async () => {
  await actor('2500*[ say ready ]').all('ready', 2500);
  const before = new Set(allStats().map(({ pid }) => pid));
  const tables = [snapshot(), await snapshotAsync()];
  const lasting = allStats()
    .map(({ pid }) => pid)
    .filter((pid) => before.has(pid));
  for (const table of tables) {
    expect(table.complete).toBe(true);
    expect(table.rows.map(({ pid }) => pid).filter((pid) => lasting.includes(pid))).toEqual(
      lasting.toSorted((a, b) => a - b),
    );
  }
});

linuxTest('names with brackets, newlines and invalid UTF-8 stay text', async () => {
  const names = [') Z 1 2 3 (', 'a\nb', '', '日本語', '\u001b[2J'];
  const tree = actor(names.flatMap((name, i) => ['[', 'name', name, 'say', `name${i}`, ']']));
  const invalid = actor([
    'exec',
    'sh',
    '-c',
    `exec ${ACTOR} name "$(printf 'a\\377\\342')" say ready`,
  ]);
  const pids = await Promise.all(names.map((_, i) => tree.one(`name${i}`)));
  await invalid.one('ready');

  const table = snapshot();
  expect(pids.map((pid) => table.get(pid))).toMatchObject(
    names.map((name) => ({ name, ppid: tree.pid, zombie: false })),
  );
  expect(table.get(invalid.pid).name).toBe('a\ufffd\ufffd');
});

linuxTest(
  'a process whose main thread has exited is no zombie until the last one does',
  async () => {
    const parent = actor('[ exit-main say child await exit ]');
    const pid = await parent.one('child');
    await until(() => stateOf(pid) === 'Z');
    const row = snapshot({ include: ['state', 'argv', 'rssBytes'] }).get(pid);
    expect(row).toMatchObject({ zombie: false, argv: expect.arrayContaining(['exit-main']) });
    expect(row.state).not.toBe('zombie');
    expect(row.rssBytes).toBeGreaterThan(0);

    release(pid);
    await until(() => statOf(pid).threads === 1);
    expect(snapshot().get(pid).zombie).toBe(true);
  },
);

linuxTest('a thread id is not a process', () => {
  const thread = readdirSync('/proc/self/task')
    .map(Number)
    .find((id) => id !== process.pid);
  expect(statOf(thread)).toBeDefined();
  expect(identify(thread)).toBeNull();
  expect(snapshot({ pids: [thread] }).size).toBe(0);
  expect(snapshot({ root: thread }).size).toBe(0);
});

namespaceTest('a lineage that forks and exits without pause is in 99% of snapshots', async () => {
  const seen = await scenario(
    async ({ actor, snapshot }) => {
      await actor('500*[ say ready ]').all('ready', 500);
      const lineage = actor('setsid say ready hop 2000000');
      await lineage.one('ready');
      const holdsLineage = () =>
        snapshot()
          .session(lineage.pid)
          .some((row) => !row.zombie);
      return Array.from({ length: 400 }, holdsLineage).filter(Boolean).length;
    },
    { under: NEW_NAMESPACE },
  );
  expect(seen).toBeGreaterThanOrEqual(396);
});

namespaceTest('no row names a parent that has gone, while parents keep exiting', async () => {
  const orphans = await scenario(
    async ({ actor, snapshot }) => {
      await actor('300*[ say ready ]').all('ready', 300);
      await actor('4*[ say ready hop 500000 ]').all('ready', 4);
      const tables = Array.from({ length: 200 }, () => snapshot()).filter(
        (table) => table.complete,
      );
      const count = (table) => table.rows.filter((row) => row.ppid && !table.get(row.ppid)).length;
      return tables.map(count);
    },
    { under: NEW_NAMESPACE },
  );
  expect(orphans.length).toBeGreaterThan(100);
  expect(orphans.filter(Boolean)).toEqual([]);
});

namespaceTest('a read on threads survives a filter that kills for sched_setaffinity', async () => {
  const size = await scenario(
    async ({ actor, snapshot }) => {
      await actor('200*[ say ready ]').all('ready', 200);
      return snapshot().size;
    },
    { under: [...NEW_NAMESPACE, '--no-affinity'] },
  );
  expect(size).toBeGreaterThan(200);
});

test('reading and killing need nothing from PATH', async () => {
  const result = await scenario(
    async ({ killTree, nodeTree, snapshot }) => {
      const tree = nodeTree({ children: [{}] });
      const pids = await tree.all('ready', 2);
      const table = snapshot();
      await killTree(tree.child);
      await tree.closed;
      return pids.map((pid) => table.get(pid).zombie);
    },
    { env: { PATH: '' } },
  );
  expect(result).toEqual([false, false]);
});

for (const level of [1, 2]) {
  rootTest(
    `under hidepid=${level} a table says that it is incomplete, and hidden is not gone`,
    async () => {
      const result = await scenario(
        async ({ actor, failureOf, identify, release, snapshot, status, until, input }) => {
          const hidden = identify(await actor('say ready').one('ready'));
          const leaving = actor('say ready await exit', { uid: input, gid: input });
          await leaving.one('ready');
          const before = snapshot();
          process.setgroups([]);
          process.setgid(input);
          process.setuid(input);
          const visible = snapshot().get(leaving.pid) !== undefined;
          release(leaving.pid);
          await until(() => leaving.child.exitCode !== null);
          const after = snapshot();
          return {
            complete: [before.complete, after.complete, snapshot({ pids: [hidden.pid] }).complete],
            listed: [visible, after.get(hidden) !== undefined],
            exited: after.diff(before).exited.map(({ pid }) => pid === leaving.pid),
            status: status(hidden),
            error: (await failureOf(() => identify(hidden))).name,
          };
        },
        { under: withHidepid(level), input: NOBODY },
      );
      expect(result).toEqual({
        complete: [true, false, false],
        listed: [true, false],
        exited: [true],
        status: 'unknown',
        error: 'ProcessTableError',
      });
    },
  );
}

namespaceTest("with another namespace's /proc every call refuses, and says why", async () => {
  const { capabilities, errors, childLives } = await scenario(
    async (api) => {
      const { child } = api.actor('await');
      const calls = [
        ...['snapshot', 'snapshotAsync', 'createSampler', 'watch'].map((name) => () => api[name]()),
        ...['identify', 'status', 'sendSignal', 'signalGroup', 'groupStatus', 'signalTree'],
        ...['waitForExit', 'killTree', 'killTreeSync', 'killGroup', 'track'],
      ].map((call) => (typeof call === 'string' ? () => api[call](child.pid) : call));
      const errors = await Promise.all(calls.map(api.failureOf));
      return { capabilities: api.capabilities(), errors, childLives: child.kill(0) };
    },
    { under: NEW_NAMESPACE.filter((word) => word !== '--mount-proc') },
  );
  const reason = expect.stringContaining('another PID namespace');
  expect(capabilities).toEqual({ available: false, reason, raceFreeSignals: false });
  for (const error of errors)
    expect(error).toMatchObject({ name: 'ProcessTableError', message: reason });
  expect(childLives).toBe(true);
});
