import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { ProcessTable } from '../../dist/index.mjs';
import { measure } from '../../src/cli/top/loads.js';
import { outline } from '../../src/cli/top/outline.js';
import { gridOf } from '../../src/cli/top/picture.js';
import { ACTOR, actor, listenTo } from '../support/fixtures.mjs';
import { isAlive, stateOf, until } from '../support/kernel.mjs';
import { linuxTest, posixTest } from '../support/needs.js';
import { inShell, linesOf, onTerminal, proctable } from './support/cli.js';
import { ENTER, LEAVE, pictureOf, REPORTING } from './support/top.js';

const PLAIN = { NO_COLOR: '1' };

/** Each process is [pid, ppid, CPU ms, its reaped children's CPU ms, MB]. */
function tableOf(...processes) {
  return ProcessTable.from(
    processes.map(([pid, ppid, cpuTimeMs, childCpuTimeMs, megabytes = 1]) => ({
      ...{ pid, ppid, pgid: 1, startToken: `t${pid}`, startTime: 0, name: 'p', cpuTimeMs },
      ...{ childCpuTimeMs, footprintBytes: megabytes && megabytes * 2 ** 20 },
    })),
  );
}

/** PID, %CPU, MEM, TREE-CPU and TREE-MEM of each line, a second after `before`. */
function figures(before, table, order = 'cpu') {
  const frame = { table, rows: table.rows, loads: measure(table, { before, elapsedMs: 1000 }) };
  return [...gridOf(frame, outline(frame, { order }))]
    .slice(1)
    .map((line) => line.trim().split(/ +/).slice(0, 6).toSpliced(1, 1).join(' '));
}

test('a subtree counts reaped children for this interval only, and the busiest comes first', () => {
  const before = tableOf(
    [1, 0, 0, 0],
    [2, 1, 0, 0],
    [3, 1, 0, 0],
    [4, 3, 5000, 0],
    [5, 4, 900, 100],
  );
  // 4 and 5 had used 6000 ms, and used 300 more before 3 reaped them.
  const after = tableOf([1, 0, 0, 0], [2, 1, 100, 0, 9], [3, 1, 50, 6300]);
  const [top, idle, busy] = [
    '1 0.0 1.0M 45.0 11M',
    '2 10.0 9.0M 10.0 9.0M',
    '3 5.0 1.0M 35.0 1.0M',
  ];
  expect(figures(before, after)).toEqual([top, busy, idle]);
  expect(figures(before, after, 'memory')).toEqual([top, idle, busy]);
});

test("an orphan's earlier time is taken off the ancestor that has reaped it", () => {
  const before = tableOf([1, 0, 0, 0], [2, 1, 0, 0], [3, 2, 0, 0], [4, 3, 5000, 0]);
  expect(figures(before, tableOf([1, 0, 0, 5300], [2, 1, 0, 0]))[0]).toBe('1 0.0 1.0M 30.0 2.0M');
});

test('a withheld value is no zero, and marks each total that lacks it', () => {
  const table = tableOf([1, 0, 0, 0], [2, 1, null, null, null]);
  expect(figures(table, table)).toEqual(['1 0.0 1.0M >0.0 >1.0M', '2 - - - -']);
});

linuxTest('a pipe gets one frame, whose totals add up', async () => {
  const tree = actor('touch 40 4*[ say ready ] say ready');
  await tree.all('ready', 5);
  const { status, stdout } = await proctable('top', '--interval', '50ms', tree.pid);
  const [summary, headings, ...rows] = linesOf(stdout);
  // The five share 40 MB, which their resident sizes would count five times.
  expect([status, summary]).toEqual([
    0,
    expect.stringMatching(/^5 processes, CPU .*, memory 4\dM$/),
  ]);
  expect(headings).toMatch(/PID +USER +%CPU +MEM +TREE-CPU +TREE-MEM +COMMAND/);
  expect(rows).toHaveLength(5);
  expect(stdout).not.toContain('\x1b');
  expect((await proctable('top', 2 ** 31 - 1)).status).toBe(1);
});

posixTest('a pipe gets the trees that the selectors match', async () => {
  const id = randomUUID();
  const tree = actor(`[ exec ${ACTOR} say ${id} [ exec ${ACTOR} say below ] ]`);
  const pids = [tree.pid, await tree.one(id), await tree.one('below')];
  const { stdout } = await proctable('top', '--interval', '50ms', '--command', id);
  const [summary, , ...rows] = linesOf(stdout);
  expect([summary.split(',')[0], rows.map((row) => parseInt(row, 10))]).toEqual([
    expect.stringMatching(/^3 processes/),
    pids,
  ]);
  expect((await proctable('top', '--command', randomUUID())).status).toBe(1);
  expect((await proctable('top', ...pids)).status).toBe(2);
});

linuxTest('children too brief to be seen count for their tree', async () => {
  const script = 'echo ready $$; for i in $(seq 20000); do ls / > /dev/null; done';
  const pid = await listenTo(spawn('sh', ['-c', script])).one('ready');
  const { stdout } = await proctable('top', pid);
  const [, , own, , tree] = linesOf(stdout)[2].trim().split(/ +/).map(Number);
  expect(tree).toBeGreaterThan(2 * own);
});

linuxTest('it fits the window, scrolls, and follows a resize', async () => {
  const tree = actor('40*[ say ready ] say ready');
  await tree.all('ready', 41);
  // With so long an interval, only a key or the resize can cause a new picture.
  const under = inShell('tty; exec "$@"');
  const top = onTerminal(['top', '--interval', '1h', tree.pid], { columns: 70, env: PLAIN, under });
  const [device] = await top.shows(/\/dev\/pts\/\d+/);
  await top.shows(/1-21 of 41/);
  expect(Math.max(...pictureOf(top).map((line) => line.length))).toBe(70);
  top.child.stdin.write('\x1b[F');
  await top.shows(/21-41 of 41/);

  spawn('stty', ['-F', device, 'rows', '10', 'cols', '50']);
  await until(() => pictureOf(top, 10)[0]?.includes('35-41'));
  await until(() => pictureOf(top, 10).every((line) => line.length <= 50));
  expect(pictureOf(top, 10)[1]).toMatch(/^ *PID +TREE-CPU +TREE-MEM +COMMAND$/);

  spawn('stty', ['-F', device, 'rows', '2', 'cols', '24']);
  top.child.stdin.write('\x1b[Hk');
  await until(() => /^Kill.{3} and 40 more\? y\/n$/.test(pictureOf(top, 2)[1]));
  expect(pictureOf(top, 2)[0]).toMatch(new RegExp(`^ *${tree.pid} `));
});

const ENDINGS = {
  q: [0, ({ top }) => top.child.stdin.write('q')],
  'Ctrl-C': [0, ({ top }) => top.child.stdin.write('\x03')],
  SIGTERM: [143, ({ pid }) => process.kill(pid, 'SIGTERM')],
  SIGHUP: [129, ({ pid }) => process.kill(pid, 'SIGHUP')],
  SIGINT: [130, ({ pid }) => process.kill(pid, 'SIGINT')],
  'the end of the tree': [0, ({ tree }) => tree.stop()],
};

for (const [name, [status, end]] of Object.entries(ENDINGS)) {
  posixTest(`after ${name} the terminal is as it was`, async () => {
    const tree = actor('say ready');
    const under = REPORTING;
    const top = onTerminal(['top', '--interval', '50ms', await tree.one('ready')], { under });
    await top.shows(/q: quit/);
    end({ top, tree, pid: Number((await top.shows(/pid (\d+)/))[1]) });
    const { stdout } = await top.ended;
    const after = linesOf(stdout.split(LEAVE)[1]).slice(-2);
    expect(after).toEqual([`status ${status}`, linesOf(stdout)[0]]);
  });
}

linuxTest('Ctrl-Z gives the terminal back until fg', async () => {
  const script = `set -m; stty -g; sh -c 'echo pid $$; exec "$@"' sh "$@"; stty -g; read line; fg`;
  const top = onTerminal(['top'], { under: ['bash', '-c', script, 'bash'] });
  await top.shows(/q: quit/);
  top.child.stdin.write('\x1a');
  const [settings, pid] = (await top.shows(/^(\S+)\r\npid (\d+)/m)).slice(1);
  await until(() => top.output.stdout.split(LEAVE)[1]?.includes(settings));
  expect(stateOf(Number(pid))).toBe('T');
  top.child.stdin.write('\n');
  await until(() => top.output.stdout.split(ENTER)[2]?.includes('q: quit'));
  top.child.stdin.write('q');
  expect((await top.ended).status).toBe(0);
});

linuxTest('the keys work again after SIGSTOP and fg', async () => {
  const script = `set -m; sh -c 'echo pid $$; exec "$@"' sh "$@"; stty sane; fg`;
  const top = onTerminal(['top'], { under: ['bash', '-c', script, 'bash'] });
  const pid = Number((await top.shows(/pid (\d+)/))[1]);
  await top.shows(/q: quit/);
  process.kill(pid, 'SIGSTOP');
  await until(() => top.output.stdout.split(ENTER)[2]?.includes('q: quit'));
  top.child.stdin.write('q');
  expect((await top.ended).status).toBe(0);
});

linuxTest('a job that is stopped can be ended from the shell', async () => {
  const script = `set -m; sh -c 'echo pid $$; exec "$@"' sh "$@"; kill %1; read line`;
  const top = onTerminal(['top'], { under: ['bash', '-c', script, 'bash'] });
  const pid = Number((await top.shows(/pid (\d+)/))[1]);
  await top.shows(/q: quit/);
  top.child.stdin.write('\x1a');
  await until(() => !isAlive(pid));
  expect(top.output.stdout.split(ENTER)).toHaveLength(2);
});
