// The rows that no test can arrange on every system.
import { expect, test } from 'vitest';
import { commandLine, percentage, stateCode } from '../../src/compat/ps.js';
import { pretendPlatform } from './support.js';

const ROW = {
  pid: 7,
  pgid: 5,
  sid: 3,
  tpgid: null,
  threads: 1,
  name: 'name',
  argv: null,
  exe: null,
};

test.each([
  ['linux', { state: 'running', tpgid: 5 }, 'R+'],
  ['linux', { state: 'sleeping', tpgid: 6 }, 'S'],
  ['linux', { state: 'waiting', sid: 7, threads: 2, tpgid: 5 }, 'Dsl+'],
  ['darwin', { state: 'waiting', sid: 7, threads: 2, tpgid: 5 }, 'Us+'],
  ['darwin', { state: null, threads: null }, '?'],
])('on %s the state of %j is %s', (platform, row, code) => {
  pretendPlatform(platform);
  expect(stateCode({ ...ROW, ...row })).toBe(code);
});

test.each([
  ['linux', {}, '[name]'],
  ['linux', { argv: ['', ''] }, '[name]'],
  ['linux', { zombie: true }, '[name] <defunct>'],
  ['darwin', {}, '(name)'],
  ['darwin', { exe: '/sbin/launchd' }, '/sbin/launchd'],
  ['darwin', { zombie: true }, '<defunct>'],
])('on %s the command line of %j is %s', (platform, row, line) => {
  pretendPlatform(platform);
  expect(commandLine({ ...ROW, ...row })).toBe(line);
});

test('a percentage is cut to one decimal, may pass 100, and is always finite', () => {
  const pairs = [
    [2, 3],
    [5, 2],
    [null, 3],
    [10, 0],
    [10, -1],
  ];
  expect(pairs.map(([part, whole]) => percentage(part, whole))).toEqual([66.6, 250, 0, 0, 0]);
});
