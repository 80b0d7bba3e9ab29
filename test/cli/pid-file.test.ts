import { execFileSync } from 'node:child_process';
import { symlinkSync, utimesSync } from 'node:fs';
import { hostname } from 'node:os';
import { dirname } from 'node:path';
import { expect, test } from 'vitest';
import { readPidFile } from '../../src/cli/input/pid-file.js';
import { actor, nodeTree, release } from '../support/fixtures.mjs';
import { isAlive, living } from '../support/kernel.mjs';
import { namespaceTest, posixTest } from '../support/needs.js';
import { reusePid } from '../support/pids.mjs';
import { each, fileWith, outcomesIn, proctable, start, tokenOf } from './support/cli.js';
import { scratchPath } from './support/install.js';

const TOKEN = `pt1:4242:777:${'ab'.repeat(16)}:1-2`;
const little = (text) => Buffer.from(text, 'utf16le');
const DAY_MS = 86_400_000;

/** The start of a postmaster.pid, as PostgreSQL 15 writes it. */
const postmaster = (pid, startedAt = Date.now()) =>
  `${pid}\n/var/lib/postgresql/data\n${Math.floor(startedAt / 1000)}\n5432\n\n\n  9306113  3\n`;

function fileFrom(epochMs, content) {
  const path = fileWith(String(content));
  utimesSync(path, new Date(epochMs), new Date(epochMs));
  return path;
}

const SAVERS = {
  'as it is': (text) => text,
  'with a newline': (text) => `${text}\n`,
  'with CRLF': (text) => `${text.replaceAll('\n', '\r\n')} \r\n`,
  'with a byte-order mark': (text) => `\ufeff${text}\r\n`,
  'as UTF-16': (text) => little(`\ufeff${text}\r\n`),
  'as big-endian UTF-16': (text) => little(`\ufeff${text}\r\n`).swap16(),
  // The bytes of this space are a NUL and the digit 0.
  'as UTF-16 with an ideographic space': (text) => little(`\ufeff${text}\u3000`),
  'among blank lines': (text) => `\n \r\n\t  ${text}\n\n`,
  'before further lines': (text) => `${text}\n/var/lib/postgresql\n5432\n`,
  'before a lone CR': (text) => `${text}\r5432\r`,
  'with a NUL at the end': (text) => `${text}\n\0`,
  'at the limit of size': (text) => Buffer.from(text.padEnd(65_536)).subarray(0, 65_536),
};

test.each(Object.entries(SAVERS))('reads a file saved %s', (_, save) => {
  const idIn = (text) => readPidFile(fileWith(save(text))).saved[0].id;
  for (const text of [
    '4242',
    '"4242"',
    `4242 ${hostname()}`,
    postmaster(-4242),
    '{"pid":4242}',
    '{"pid": "4242"}',
  ]) {
    expect(idIn(text)).toBe(4242);
  }
  const ref = { pid: 4242, startToken: TOKEN, name: 'a "}" b', cwd: 'C:\\Тимур\\小•' };
  const jsons = [ref, [ref], { version: 1, rows: [ref] }];
  const texts = [0, 2].flatMap((indent) => jsons.map((it) => JSON.stringify(it, null, indent)));
  for (const text of [TOKEN, ...texts]) {
    expect(idIn(text)).toBe(TOKEN);
  }
});

test.each([
  ['', 'it is empty'],
  [' \r\n\n', 'it is empty'],
  [little('\ufeff\r\n'), 'it is empty'],
  ['\0\0\0\0', 'it is empty'],
  ['0', '0" is not a PID'],
  ['-1', '-1" is not a PID'],
  ['4294967297', 'from 1 to 2147483647'],
  ['42 43', 'its first line, "42 43", is not a PID'],
  ['42abc', 'is not a PID'],
  ['4.2', 'is not a PID'],
  ['0x10', 'is not a PID'],
  ['42\x0043', 'is not a PID'],
  ['pid\n42', 'its first line, "pid"'],
  [Buffer.from('fffe00003400000032000000', 'hex'), 'UTF-32'],
  [little('4242\r\n'), 'UTF-16 without a byte-order mark'],
  [little('4242\r\n').swap16(), 'UTF-16 without a byte-order mark'],
  [little(' {\n"pid": 42}'), 'UTF-16 without a byte-order mark'],
  ['-0', '-0" is not a PID'],
  [postmaster('-0'), '-0" is not a PID'],
  [postmaster('-1'), '-1" is not a PID'],
  [`-42 ${hostname()}`, 'is not a PID'],
  [`0 ${hostname()}`, '0" is not a PID'],
  [little('\ufeff4242').subarray(0, -1), '"424\ufffd", is not a PID'],
  [TOKEN.slice(0, 30), 'is damaged'],
  ['{"pid": 42', 'not valid JSON'],
  ['[42]', 'not an object with "pid"'],
  ['[]', 'its saved tree has no processes'],
  ['[{"pid": 42}]', 'its row of process 42 has no "startToken"'],
  ['{"version": 2, "rows": []}', '"version" 2, and only 1 can be read'],
  ['{"port": 42}', 'not an object with "pid"'],
  ['{"pid": 4.2}', '4.2 is not a PID'],
  ['{"pid": 42, "startToken": null}', '"startToken", null, is not a token'],
  [`{"pid": 42, "startToken": "${TOKEN}"}`, 'is 42, but its "startToken" is of process 4242'],
  ['42'.padEnd(65_537), 'over 64 KB'],
  ['['.padEnd(2 ** 24 + 1), 'over 16 MB'],
])('refuses bad content %#', (content, cause) => {
  expect(() => readPidFile(fileWith(content))).toThrow(cause);
});

test('kills by files, and by none if one is bad', async () => {
  const [first, second] = await Promise.all([1, 2].map(() => nodeTree({}).one('ready')));
  const json = JSON.stringify({ pid: second, startToken: await tokenOf(second) });
  const files = [little(`\ufeff${first}\r\n`), json].flatMap((it) => ['--pidfile', fileWith(it)]);

  const empty = fileWith('');
  const stderr = `proctable: cannot use the PID file "${empty}": it is empty\n`;
  expect(await proctable('kill', ...files, '--pidfile', empty)).toEqual({
    status: 2,
    stdout: '',
    stderr,
  });
  expect([first, second].map(isAlive)).toEqual([true, true]);
  expect((await proctable('kill', ...files)).status).toBe(0);
  expect([first, second].map(isAlive)).toEqual([false, false]);
});

posixTest('what is not a file is named for what it is, at once', async () => {
  const [fifo, link] = [scratchPath('fifo'), scratchPath('link')];
  execFileSync('mkfifo', [fifo]);
  symlinkSync('/dev/zero', link);
  symlinkSync('myhost-4242', `${link}.lock`);
  const causes = {
    [fifo]: 'it is a pipe',
    [link]: 'it is a device',
    [`${link}.lock`]: 'it is a symbolic link to "myhost-4242", which does not exist',
    '/dev/null': 'it is a device',
    [dirname(fifo)]: 'it is a directory',
    [`${fifo}.missing`]: 'no such file or directory',
  };
  for (const [path, cause] of Object.entries(causes)) {
    const stderr = expect.stringContaining(`"${path}": ${cause}`);
    expect(await proctable('status', '--pidfile', path)).toEqual({ status: 2, stdout: '', stderr });
  }
});

// To the command, a file that is set back looks the same as a clock that has stepped forward.
test.each([
  'kill',
  'kill --json',
  'kill --dry-run',
  'kill --group',
  'signal KILL',
  'signal KILL --tree',
  'status',
  'wait',
  'token',
  'list',
  'tree',
  'top',
  'watch',
  'ports',
])('%s cannot tell a reused PID from a step of the clock', async (command) => {
  const before = Date.now() - 10_000;
  const [pid, other] = await Promise.all([1, 2].map(() => nodeTree({}).one('ready')));
  const others = /^(kill|signal)/.test(command) ? [other] : [];
  const args = [...command.split(' '), ...others, '--pidfile', fileFrom(before, pid)];
  expect(await proctable(...args)).toEqual({
    status: 3,
    stdout: command === 'status' ? 'unknown\n' : '',
    stderr: expect.stringMatching(`the file was written.* clock .*\n.*list ${pid}.*give that PID`),
  });
  expect(living([pid, other])).toEqual([pid, other]);
});

test('a file from the future vouches for nobody, as the clock has stepped back', async () => {
  const pid = await nodeTree({}).one('ready');
  const { status, stderr } = await proctable(
    'kill',
    '--pidfile',
    fileFrom(Date.now() + DAY_MS, pid),
  );
  expect([status, isAlive(pid)]).toEqual([3, true]);
  expect(stderr).toContain('is in the future');
});

test("a file's age does not count against a token, a free PID, or FAT's rounding", async () => {
  const now = Date.now();
  const tree = nodeTree({});
  const pid = await tree.one('ready');
  const token = fileWith(JSON.stringify({ startToken: await tokenOf(pid), startedAt: 'never' }));
  for (const file of [fileFrom(now - (now % 2000), pid), fileFrom(0, await tokenOf(pid)), token]) {
    expect((await proctable('status', '--pidfile', file)).stdout).toBe('alive\n');
  }
  tree.stop();
  await tree.exited;
  expect((await proctable('kill', '--pidfile', fileFrom(now - DAY_MS, pid))).status).toBe(0);
});

test.each([
  ['a JSON lock', (pid, startedAt) => JSON.stringify({ pid, startedAt: new Date(startedAt) })],
  ['postmaster.pid', postmaster],
])('%s goes by the time that it states, however fresh the file', async (_, textOf) => {
  const pid = await nodeTree({}).one('ready');
  const kill = (path) => proctable('kill', '--pidfile', path);
  const stale = await kill(fileWith(textOf(pid, Date.now() - DAY_MS)));
  expect([stale.status, isAlive(pid)]).toEqual([3, true]);
  expect(stale.stderr).toMatch(/after its ("startedAt"|start time)/);
  // No process can have started after the file that names it was written, whatever the file says.
  const early = await kill(fileFrom(Date.now() - DAY_MS, textOf(pid, Date.now())));
  expect([early.status, isAlive(pid)]).toEqual([3, true]);
  expect([(await kill(fileWith(textOf(pid, Date.now())))).status, isAlive(pid)]).toEqual([
    0,
    false,
  ]);
});

const statedIn = (fields) =>
  readPidFile(fileWith(JSON.stringify({ pid: 42, ...fields }))).latestStart.epochMs;

test.each([
  ['2024-03-09T10:00:07.250Z', 250],
  ['2024-03-09T10:00:07Z', 0],
  ['2024-03-09t10:00:07z', 0],
  ['2024-03-09T12:00:07.250000999+02:00', 250],
  ['2024-03-09 05:00:07 -0500', 0],
  ['2024-03-09 11:00:07,25+01', 250],
  ['2024-03-09 10:00:07 UTC', 0],
  [1709978407, 0],
  [1709978407.25, 250],
  ['1709978407', 0],
  [1709978407250, 250],
  ['1709978407250', 250],
])('reads the time %j', (time, ms) => {
  for (const key of ['startedAt', 'started_at', 'StartedAt', 'createdAt', 'acquired_at']) {
    expect(statedIn({ [key]: time })).toBe(Date.UTC(2024, 2, 9, 10, 0, 7, ms));
  }
});

test.each(
  [
    'yesterday',
    '',
    null,
    true,
    [1709978407],
    0,
    -1709978407,
    8_640_000,
    20240309100007,
    '03/09/2024 10:00:07',
    '2024-03-09',
    '2024-02-30T10:00:07Z',
    '2024-03-09T25:00:07Z',
    '2024-03-09T10:00:07+99:00',
    '2024-03-09 10:00:07 CST',
  ].map((it) => [it]),
)('refuses the time %j', (startedAt) => {
  expect(() => statedIn({ startedAt })).toThrow(
    `its "startedAt", ${JSON.stringify(startedAt)}, is not a time`,
  );
});

posixTest('a time without a zone must fit both as local time and as UTC', async () => {
  const pid = await nodeTree({}).one('ready');
  const statusIn = (zone, hoursAhead) => {
    const startedAt = new Date(Date.now() + hoursAhead * 3_600_000).toISOString().slice(0, -1);
    const file = fileWith(JSON.stringify({ pid, startedAt }));
    return start(['status', '--pidfile', file], { env: { TZ: zone } }).ended;
  };
  expect((await statusIn('UTC', 0)).stdout).toBe('alive\n');
  expect((await statusIn('Asia/Tokyo', 9)).stdout).toBe('alive\n');
  const doubt = { status: 3, stderr: expect.stringContaining('has no time zone') };
  expect(await statusIn('Asia/Tokyo', 0)).toMatchObject(doubt);
  expect(await statusIn('Pacific/Honolulu', -10)).toMatchObject(doubt);
});

test("git's gc.pid is used on its own host only", async () => {
  const pid = await nodeTree({}).one('ready');
  const killOn = (host) => proctable('kill', '--pidfile', fileWith(`${pid} ${host}`));
  const { status, stderr } = await killOn('build-7.example.com');
  expect(stderr).toContain(`on the host "build-7.example.com", and this is "${hostname()}"`);
  expect([status, isAlive(pid)]).toEqual([2, true]);
  expect([(await killOn(hostname())).status, isAlive(pid)]).toEqual([0, false]);
});

posixTest("PostgreSQL's single-user -PID is that process, and not a group", async () => {
  const group = actor('setsid [ say backend ] [ say neighbour ]');
  const [backend, neighbour] = [await group.one('backend'), await group.one('neighbour')];
  const pids = [group.pid, backend, neighbour];
  await proctable('kill', '--pidfile', fileWith(postmaster(-backend)));
  expect(living(pids)).toEqual([group.pid, neighbour]);
  const lone = await proctable('kill', '--pidfile', fileWith(`-${group.pid}\n`));
  expect([lone.status, living(pids)]).toEqual([2, [group.pid, neighbour]]);
  expect(lone.stderr).toContain(`--group ${group.pid}`);
  const toLeader = ['signal', 'KILL', '--pidfile', fileWith(postmaster(-group.pid))];
  expect(outcomesIn((await proctable(...toLeader)).stdout)).toEqual({ [group.pid]: 'sent' });
  await group.exited;
  expect(living(pids)).toEqual([neighbour]);
});

namespaceTest('a PID that really is reused is never signalled', async () => {
  const first = actor('setsid say ready');
  const pid = await first.one('ready');
  const [token, bare] = [fileWith(await tokenOf(pid)), fileFrom(Date.now() - 60_000, pid)];
  first.stop();
  await (await reusePid(pid, () => actor('setsid say ready'))).one('ready');

  for (const args of [[], ['--group']]) {
    expect((await proctable('kill', '--pidfile', bare, ...args)).status).toBe(3);
    const { status, stdout } = await proctable('kill', '--pidfile', token, ...args);
    expect([status, outcomesIn(stdout), isAlive(pid)]).toEqual([0, { [pid]: 'reused' }, true]);
  }
});

test('further lines are never targets, and get a warning if all are live processes', async () => {
  const pids = await Promise.all([1, 2, 3].map(() => nodeTree({}).one('ready')));
  const withFolder = [pids[0], '/var/lib/postgresql/data', pids[1], pids[2], 'ready'];
  for (const lines of [withFolder, [pids[0], 2 ** 31 - 1]]) {
    const { stderr } = await proctable('status', '--pidfile', fileWith(lines.join('\n')));
    expect(stderr).toBe('');
  }
  const { status, stderr } = await proctable(
    'kill',
    '--pidfile',
    fileWith(`${pids.join('\r\n')}\r\n`),
  );
  expect(stderr).toMatch(/only the first line .* live processes too\n.*as arguments/);
  expect([status, living(pids)]).toEqual([0, pids.slice(1)]);
});

test('- is the standard input', async () => {
  const pid = await nodeTree({}).one('ready');
  const statusOf = (input) => {
    const { child, ended } = start(['status', '--pidfile', '-']);
    child.stdin.end(input);
    return ended;
  };
  expect(await statusOf(`${pid}\n`)).toEqual({ status: 0, stdout: 'alive\n', stderr: '' });
  expect((await statusOf('')).stderr).toBe(
    'proctable: cannot use the standard input: it is empty\n',
  );
});

posixTest(
  'a saved tree is killed after its root has gone, with what joined its group',
  async () => {
    const tree = actor('setsid [ say saved await [ [ say late ] exit ] ] say root await exit');
    const [root, saved] = [await tree.one('root'), await tree.one('saved')];
    const file = fileWith((await proctable('tree', '--json', root)).stdout.padEnd(100_000));
    for (const pid of [saved, root]) release(pid);
    const late = await tree.one('late');
    await tree.exited;
    const { status, stdout } = await proctable('kill', '--pidfile', file);
    expect(outcomesIn(stdout)).toMatchObject({ [root]: 'gone', ...each([saved, late], 'exited') });
    expect([status, living([saved, late])]).toEqual([0, []]);
  },
);

posixTest('a saved tree does not reach the others of a group that it does not lead', async () => {
  const group = actor('setsid [ say job ] [ say neighbour ]');
  const [job, neighbour] = [await group.one('job'), await group.one('neighbour')];
  await proctable('kill', '--pidfile', fileWith((await proctable('tree', '--json', job)).stdout));
  expect(living([group.pid, job, neighbour])).toEqual([group.pid, neighbour]);
});

test("another tool's startToken gets a way to go on", async () => {
  const pid = await nodeTree({}).one('ready');
  const file = fileWith(JSON.stringify({ pid, startToken: 'Mon Jan  5 10:00:00 2026' }));
  const { status, stderr } = await proctable('kill', '--pidfile', file);
  expect(stderr).toMatch(new RegExp(`not a token of proctable's\\n.*list ${pid}.*give that PID`));
  expect([status, isAlive(pid)]).toEqual([2, true]);
});

test("a lock's hostname must be this machine's, or an address to listen on", () => {
  const read = (host) => readPidFile(fileWith(JSON.stringify({ pid: 42, hostname: host }))).saved;
  for (const host of [hostname().toUpperCase(), 'localhost', '0.0.0.0', 'fe80::a', '', null]) {
    expect(read(host)).toEqual([{ id: 42 }]);
  }
  expect(() => read('build-7.example.com')).toThrow('is on the host "build-7.example.com"');
});

test('a time counts under any name that speaks of a start, and a count of ticks does not', () => {
  const then = Date.now() - DAY_MS;
  const latestStart = (fields) =>
    readPidFile(fileWith(JSON.stringify({ pid: 42, ...fields }))).latestStart.epochMs;
  for (const key of ['startTime', 'start_time', 'started-at', 'createTime', 'timestamp', 'since']) {
    for (const value of [then, new Date(then).toISOString()]) {
      expect(latestStart({ [key]: value })).toBe(then);
    }
  }
  const others = { startTime: 1_994_143, started: true, start: 'npm start', builtAt: then };
  expect(latestStart(others)).toBeGreaterThan(then + DAY_MS / 2);
});
