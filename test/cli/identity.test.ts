import { expect, test } from 'vitest';
import { identify } from '../../dist/index.mjs';
import { actor, nodeTree } from '../support/fixtures.mjs';
import { isAlive, stateOf, until } from '../support/kernel.mjs';
import { namespaceTest, posixTest } from '../support/needs.js';
import { NEW_NAMESPACE } from '../support/scenario.js';
import { earlierToken, proctable, start, tokenOf } from './support/cli.js';

async function statusOf(target) {
  const { status, stdout } = await proctable('status', target);
  return [status, stdout];
}

test("token prints the library's token, which status follows to the end", async () => {
  const fixture = nodeTree({});
  const { pid, startToken } = identify(await fixture.one('ready'));
  expect(await proctable('token', pid)).toEqual({
    status: 0,
    stdout: `${startToken}\n`,
    stderr: '',
  });
  expect(await statusOf(startToken)).toEqual([0, 'alive\n']);
  expect(await statusOf(earlierToken(startToken))).toEqual([1, 'reused\n']);
  expect(await statusOf('pt9:future')).toEqual([3, 'unknown\n']);

  fixture.stop();
  await fixture.exited;
  expect(await statusOf(startToken)).toEqual([1, 'gone\n']);
  const stderr = `proctable: process ${pid} is not running\n`;
  expect(await proctable('token', pid)).toEqual({ status: 1, stdout: '', stderr });
});

posixTest('a zombie is not alive, and not waited for', async () => {
  const pid = await actor('[ say zombie exit ]').one('zombie');
  await until(() => stateOf(pid) === 'Z');
  expect(await statusOf(pid)).toEqual([1, 'zombie\n']);
  expect((await proctable('wait', '--timeout', '0', pid)).status).toBe(0);
});

namespaceTest('a token from another namespace is foreign, never gone', async () => {
  const token = await tokenOf(process.pid);
  const inside = (command) => start([command, token], { under: NEW_NAMESPACE }).ended;
  expect(await inside('status')).toMatchObject({ status: 3, stdout: 'foreign\n' });
  expect(await inside('wait')).toMatchObject({
    status: 3,
    stderr: expect.stringContaining('namespace'),
  });
});

test('wait ends with the last target, or at the time-out', async () => {
  const [first, second] = [nodeTree({}), nodeTree({})];
  const tokens = [
    await tokenOf(await first.one('ready')),
    await tokenOf(await second.one('ready')),
  ];
  // Longer than a timer of Node's can be.
  const patient = start(['wait', '--timeout', '30d', ...tokens]);
  first.stop();
  await first.exited;

  const { status, stderr } = await proctable('wait', '--timeout', '200ms', ...tokens);
  expect(status).toBe(124);
  expect(stderr).toMatch(new RegExp(`^proctable: timed out waiting for ${second.pid} \\(.*\\)\n$`));
  expect([patient.child.exitCode, isAlive(second.pid)]).toEqual([null, true]);
  second.stop();
  expect(await patient.ended).toEqual({ status: 0, stdout: '', stderr: '' });
});
