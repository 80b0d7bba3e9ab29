import { execFileSync, spawn } from 'node:child_process';
import { expect, test } from 'vitest';
import { ProcessTable } from '../../dist/index.mjs';
import { formatBytes, formatCpuTime, formatElapsed } from '../../src/cli/output/format.js';
import { COLUMNS } from '../../src/core/columns.js';
import { ACTOR, actor, listenTo, nodeTree } from '../support/fixtures.mjs';
import { stateOf, until } from '../support/kernel.mjs';
import { linuxTest, posixTest } from '../support/needs.js';
import {
  cellsOf,
  earlierToken,
  linesOf,
  onTerminal,
  proctable,
  start,
  tokenOf,
} from './support/cli.js';

const ESC = '\x1b';
const PLAIN = { NO_COLOR: '1' };

/** An actor reads no further than a closing bracket, so `words` are only there to be shown. */
function showing(...words) {
  return actor(['say', 'ready', ']', ...words], { argv0: 'a' }).one('ready');
}

test('list shows every process, in order of PID', async () => {
  const pid = await nodeTree({}).one('ready');
  const { status, stdout } = await proctable('list');
  expect(status).toBe(0);
  expect(stdout).toMatch(/^ *PID +PPID +(UID +)?STATE +RSS +TIME +COMMAND\n/);
  expect(stdout).toMatch(new RegExp(`^ *${pid} +${process.pid} .*node-tree\\.cjs`, 'm'));
  const pids = cellsOf(stdout).map(([first]) => Number(first));
  expect(pids).toContain(process.pid);
  expect(pids).toEqual(pids.toSorted((a, b) => a - b));
});

test('--json is a saved table, or has just the chosen columns', async () => {
  const pid = await nodeTree({}).one('ready');
  const table = ProcessTable.from((await proctable('list', '--json')).stdout);
  expect(table.get(pid)).toMatchObject({ ppid: process.pid, startToken: await tokenOf(pid) });
  const { stdout } = await proctable('list', '--json', '-o', 'PID,rss', '-o', 'threads', pid);
  expect(JSON.parse(stdout).rows).toEqual([
    { pid, rssBytes: expect.any(Number), threads: expect.any(Number) },
  ]);
});

test("neither shows the stranger that has a target's PID", async () => {
  const stale = earlierToken(await tokenOf(process.pid));
  const stderr = `proctable: process ${process.pid} is not running: another process has its PID now\n`;
  expect(await proctable('list', '-o', 'pid', stale)).toEqual({
    status: 1,
    stdout: 'PID\n',
    stderr,
  });
  expect(await proctable('tree', stale)).toEqual({ status: 1, stdout: '', stderr });
});

test('tree --json goes depth first, with a target or without', async () => {
  const tree = nodeTree({ children: [{ label: 'child', children: [{ label: 'leaf' }] }] });
  const pids = await Promise.all(['ready', 'child', 'leaf'].map((label) => tree.one(label)));
  const rowsOf = async (...target) => {
    const { rows } = JSON.parse((await proctable('tree', '--json', ...target)).stdout);
    return rows.filter(({ pid }) => pids.includes(pid)).map(({ pid, depth }) => [pid, depth]);
  };
  expect(await rowsOf(pids[0])).toEqual(pids.map((pid, depth) => [pid, depth]));
  const all = await rowsOf();
  expect(all[0][1]).toBeGreaterThan(0);
  expect(all).toEqual(pids.map((pid, depth) => [pid, all[0][1] + depth]));
});

linuxTest('tree draws its branches for the locale, and marks zombies', async () => {
  const tree = actor('name top [ name a [ name b say b ] say a ] [ name z say z exit ] say top');
  const [top, zombie] = await Promise.all(['top', 'z', 'a', 'b'].map((label) => tree.one(label)));
  await until(() => stateOf(zombie) === 'Z');
  const drawn = async (LC_ALL) =>
    linesOf((await start(['tree', '-o', 'name', top], { env: { LC_ALL } }).ended).stdout);
  expect(await drawn('C.utf8')).toEqual(['NAME', 'top', '├─ a', '│  └─ b', '└─ z <zombie>']);
  expect(await drawn('C')).toEqual(['NAME', 'top', '|- a', '|  `- b', '`- z <zombie>']);
  expect((await proctable('list', zombie)).stdout).toMatch(/ zombie .* \[z\] <zombie>\n$/);
});

posixTest('control characters are escaped, and survive JSON', async () => {
  const hostile = `${ESC}]0;x\x07\n\r\t\x7f\x9b\u202e\u2066\u200f\u061c\u2028`;
  const pid = await showing(hostile);
  expect(linesOf((await proctable('tree', '-o', 'command', pid)).stdout)[1]).toBe(
    String.raw`a say ready ] \x1b]0;x\x07\n\r\t\x7f\u009b\u202e\u2066\u200f\u061c\u2028`,
  );
  const { stdout } = await proctable('list', '--json', pid);
  expect(stdout).toMatch(/^[ -~]+\n$/);
  expect(JSON.parse(stdout).rows[0].argv.at(-1)).toBe(hostile);
});

posixTest('columns align by the cells that characters take', async () => {
  const [words, pids] = [['abcdef', '日本語', 'e\u0301\u0301', '🚀ｱ'], []];
  for (const word of words) pids.push(await showing(word));
  const { stdout } = await proctable('list', '-o', 'command,threads', ...pids);
  expect(linesOf(stdout).sort()).toEqual(
    [
      'COMMAND               THREADS',
      'a say ready ] abcdef        1',
      'a say ready ] 日本語        1',
      'a say ready ] e\u0301\u0301             1',
      'a say ready ] 🚀ｱ           1',
    ].sort(),
  );
});

posixTest('a terminal gets text cut to its width, and a pipe all of it', async () => {
  const pid = await showing('語'.repeat(100));
  const args = ['list', '-o', 'command,threads', pid];
  const shown = async (columns) =>
    linesOf((await onTerminal(args, { columns, env: PLAIN }).ended).stdout)[1];
  expect(await shown(30)).toBe('a say ready ] 語語語…        1');
  expect(await shown(29)).toBe('a say ready ] 語語…         1');
  expect(await shown(0)).toContain('語'.repeat(100));
  expect((await proctable(...args)).stdout).toContain('語'.repeat(100));

  const narrow = await onTerminal(['list', '-o', 'token', pid], { columns: 20 }).ended;
  expect(narrow.stdout).toContain(await tokenOf(pid));
});

posixTest('a listing larger than a pipe arrives whole', async () => {
  const word = 'x'.repeat(100_000);
  const { stdout } = await proctable('list', '-o', 'command', await showing(word));
  expect(stdout.endsWith(`${word}\n`)).toBe(true);
});

linuxTest('one long cell pads no other row', async () => {
  const crowd = await actor('300*[ say ready ]').all('ready', 300);
  const long = await showing(...Array(15).fill('x'.repeat(120_000)));
  const { status, stdout } = await proctable('list', '-o', 'command,pid', long, ...crowd);
  const lengths = linesOf(stdout)
    .map((line) => line.length)
    .sort((a, b) => b - a);
  expect([status, lengths.length]).toEqual([0, 302]);
  expect(lengths[0]).toBeGreaterThan(15 * 120_000);
  expect(lengths[1]).toBeLessThan(250);
});

posixTest('a rewritten title is not padded with blanks', async () => {
  const script = `process.title = 'server'; console.log('ready', process.pid); setTimeout(() => {}, 60000)`;
  const pid = await listenTo(spawn(process.execPath, ['-e', script])).one('ready');
  expect((await proctable('list', '-o', 'args=', pid)).stdout).toBe('server\n');
});

posixTest('tree takes several targets, and draws each process once', async () => {
  const [first, second] = [actor('[ [ say leaf ] say child ] say top'), actor('say top')];
  const pids = await Promise.all([
    first.one('top'),
    first.one('child'),
    first.one('leaf'),
    second.one('top'),
  ]);
  const { status, stdout, stderr } = await proctable(
    'tree',
    '--json',
    `${pids[3]},${pids[1]}`,
    pids[0],
    2 ** 31 - 1,
  );
  const placed = JSON.parse(stdout).rows.map(({ pid, depth }) => [pid, depth]);
  expect(placed.sort()).toEqual(pids.map((pid, at) => [pid, at % 3]).sort());
  expect([status, stderr]).toEqual([1, 'proctable: process 2147483647 is not running\n']);
});

linuxTest('--sort orders a list, and the siblings of a tree', async () => {
  const tree = actor(`name top [ name b touch 10 say ready ] [ name c touch 30 say ready ]
    [ name a touch 20 [ name z touch 40 say ready ] say ready ] say ready`);
  const pids = await tree.all('ready', 5);
  const names = async (...args) =>
    (await proctable(...args, '-o', 'name', '--no-headers')).stdout.match(/\w+/g).join(' ');
  expect(await names('list', '--sort', '-rss', ...pids)).toBe('z c a b top');
  expect(await names('list', '--sort=threads,+comm', ...pids)).toBe('a b c top z');
  expect(await names('tree', '--sort', '-rss', tree.pid)).toBe('top c a z b');
});

linuxTest("ps's names give ps's headings and values", async () => {
  const pid = await actor('name busy threads 2 say ready').one('ready');
  const words = (text) => linesOf(text).map((line) => line.trim().split(/\s+/));
  for (const columns of ['pid,comm,nlwp,args', 'pid=,ppid=', 'pgrp cmd', 'pid=ID', 'user,ni']) {
    const args = ['-o', columns, '-p', String(pid)];
    const theirs = execFileSync('ps', ['-ww', ...args], { encoding: 'utf8' });
    expect(words((await proctable('list', ...args)).stdout)).toEqual(words(theirs));
  }
});

test('every column of the library can be chosen, under its key and in the help', async () => {
  const { stdout } = await proctable('list', '--json', '-o', COLUMNS.join(), process.pid);
  expect(Object.keys(JSON.parse(stdout).rows[0])).toEqual(COLUMNS);
  const [refusal, help] = await Promise.all([
    proctable('list', '-o', 'x'),
    proctable('list', '-h'),
  ]);
  const names = /The columns are: (.*)\./.exec(refusal.stderr)[1].split(', ');
  expect(help.stdout.split('Columns:')[1].match(/[%a-z]+/g)).toEqual(expect.arrayContaining(names));
});

posixTest('%cpu is the average over the life of a process', async () => {
  const pid = await actor('burn 200 say ready').one('ready');
  const { stdout } = await proctable('list', '--json', '-o', 'time,etime,%cpu', pid);
  const [{ cpuTimeMs, elapsedMs, cpuPercent }] = JSON.parse(stdout).rows;
  expect(Math.min(cpuTimeMs, elapsedMs)).toBeGreaterThan(150);
  expect(cpuPercent).toBeCloseTo((100 * cpuTimeMs) / elapsedMs);
});

posixTest('colour is for a terminal that wants it', async () => {
  const args = ['tree', await actor('say ready').one('ready')];
  const shown = async (env) => (await onTerminal(args, { columns: 500, env }).ended).stdout;
  expect(await shown({})).toContain(`${ESC}[1mPID${ESC}[0m`);
  for (const text of [
    await shown(PLAIN),
    await shown({ TERM: 'dumb' }),
    (await proctable(...args)).stdout,
  ]) {
    expect(text).toContain(ACTOR);
    expect(text).not.toContain(ESC);
  }
});

test('sizes and times', () => {
  const sizes = [0, 4096, 1023 * 1024, 1.5 * 2 ** 20, 41 * 2 ** 20, 3 * 2 ** 30, 2 ** 50];
  expect(sizes.map(formatBytes)).toEqual(['0K', '4K', '1.0M', '1.5M', '41M', '3.0G', '1024T']);
  expect([999, 67_000, 360_007_000].map(formatCpuTime)).toEqual(['0:00', '1:07', '100:00:07']);
  expect([7000, 11_107_000, 183_907_000].map(formatElapsed)).toEqual([
    '00:07',
    '03:05:07',
    '2-03:05:07',
  ]);
});
