import { spawnSync } from 'node:child_process';
import { readFileSync, readSync } from 'node:fs';
import { expect, test } from 'vitest';
import { readDuration } from '../../src/cli/input/values.js';
import { nodeTree } from '../support/fixtures.mjs';
import { isAlive, until } from '../support/kernel.mjs';
import { linuxTest } from '../support/needs.js';
import { fullPipe, inShell, linesOf, proctable, start, tokenOf } from './support/cli.js';

const COMMANDS = ['list', 'tree', 'watch', 'kill', 'token', 'status', 'wait', 'run'];
const read = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8');

test('--version is that of the package', async () => {
  const { version } = JSON.parse(read('package.json'));
  expect(await proctable('--version')).toEqual({ status: 0, stdout: `${version}\n`, stderr: '' });
});

test('the overview goes to stdout when asked for, and to stderr when nothing is', async () => {
  const asked = await proctable('--help');
  expect(asked).toMatchObject({ status: 0, stderr: '' });
  for (const name of COMMANDS) expect(asked.stdout).toContain(`\n  ${name} `);
  expect(await proctable()).toEqual({ status: 2, stdout: '', stderr: asked.stdout });
  expect((await proctable('help', 'kill')).stdout).toMatch(/^Usage: proctable kill/);
});

test.each(COMMANDS)(
  'the help of %s fits, and it and the manual have every option',
  async (name) => {
    const [help, refusal] = await Promise.all([proctable(name, '-h'), proctable(name, '--bogus')]);
    expect(help).toMatchObject({ status: 0, stdout: expect.stringContaining('Examples:') });
    expect(linesOf(help.stdout).filter((line) => line.length > 80)).toEqual([]);
    const options = linesOf(refusal.stderr)[1].match(/--(?!help)[a-z-]+/g);
    for (const option of options) {
      expect(help.stdout).toContain(option);
      expect(read('docs/command-line.md')).toContain(option);
    }
  },
);

test('a bad command line names the cause, and nothing is signalled', async () => {
  const pid = await nodeTree({}).one('ready');
  const cases = [
    [['kil', pid], 'unknown command "kil"'],
    [['constructor'], 'unknown command "constructor"'],
    [['kill'], 'no target'],
    [['kill', pid, '--dryrun'], 'unknown option "--dryrun"'],
    [['kill', pid, '--dry-run=no'], '--dry-run takes no value'],
    [['kill', '-9', pid], 'Name a signal with --signal'],
    [['kill', pid, '--grace'], '--grace needs a value'],
    [['kill', pid, '--grace', '--dry-run'], '--grace needs a value'],
    [['kill', pid, '--grace', '2 weeks'], '--grace must be a duration'],
    [['kill', pid, '--order', 'up'], 'one of together, root-first, leaves-first, not "up"'],
    [['kill', pid, '-s', 'TREM'], '-s must be a signal'],
    [['kill', pid, '--signal', '0'], '--signal must be a signal'],
    [['kill', pid, 'server.pid'], 'Name a PID file with --pidfile'],
    [['kill', pid, ''], '"" is not a PID or a token'],
    [['kill', pid, '4294967297'], 'a PID must be from 1 to 2147483647'],
    [['status', pid, pid], 'one target only'],
    [['list', '-o', 'pid,colour'], 'unknown column "colour"'],
    [['watch', '--interval', '0'], '--interval must be finite and more than zero'],
    [['status', '\x1b[2J\u202e'], '"\\u001b[2J\\u202e"'],
  ];
  const results = await Promise.all(cases.map(([args]) => proctable(...args)));
  for (const [index, [, cause]] of cases.entries()) {
    expect(results[index]).toEqual({
      status: 2,
      stdout: '',
      stderr: expect.stringContaining(cause),
    });
    expect(results[index].stderr).toMatch(/^proctable: .*\n(\S.*\n)?$/);
  }
  expect(isAlive(pid)).toBe(true);
});

test('durations', () => {
  const texts = ['500ms', '2s', '2', '.5', '1.5m', '1h', '1d', '0', 'inf'];
  const expected = [500, 2000, 2000, 500, 90_000, 3_600_000, 86_400_000, 0, Infinity];
  expect(texts.map((text) => readDuration(text, '--grace'))).toEqual(expected);
  for (const text of ['', 's', '-1', '1e3', '1,5s', '1m30s', '0x10', 'NaN']) {
    expect(() => readDuration(text, '--grace')).toThrow('--grace must be a duration');
  }
});

test('a closed pipe is a quiet end, which keeps the status', async () => {
  const closed = (args) => {
    const { child, ended } = start(args);
    child.stdout.destroy();
    return ended;
  };
  expect(await closed(['list'])).toMatchObject({ status: 0, stderr: '' });
  expect(await closed(['status', 2 ** 31 - 1])).toMatchObject({ status: 1, stderr: '' });
});

linuxTest('output waits for room in a pipe that does not block', async () => {
  const pipe = fullPipe();
  // As a fourth descriptor, because Node makes a child's first three block.
  const options = { stdio: ['ignore', 'ignore', 'ignore', pipe], under: inShell('exec "$@" >&3') };
  const { child, ended } = start(['token', process.pid], options);
  const polls = () => spawnSync('grep', ['-rqsE', '^tfd: +1 ', `/proc/${child.pid}/fdinfo`]);
  await until(() => polls().status === 0);
  const buffer = Buffer.alloc(2 ** 21);
  readSync(pipe, buffer);
  expect((await ended).status).toBe(0);
  expect(buffer.toString('latin1', 0, readSync(pipe, buffer))).toBe(
    `${await tokenOf(process.pid)}\n`,
  );
});

linuxTest('a full disk is not a quiet end', async () => {
  const { ended } = start(['token', process.pid], { under: inShell('"$@" > /dev/full') });
  const stderr = 'proctable: cannot write the output: no space left on device\n';
  expect(await ended).toMatchObject({ status: 3, stderr });
});
