import { constants } from 'node:os';
import { expect } from 'vitest';
import { actor } from '../support/fixtures.mjs';
import { isAlive, stateOf, until } from '../support/kernel.mjs';
import { namespaceTest, posixTest, rootTest } from '../support/needs.js';
import { NOBODY } from '../support/scenario.js';
import {
  each,
  earlierToken,
  fileWith,
  outcomesIn,
  proctable,
  signalsSoFar,
  start,
  tokenOf,
} from './support/cli.js';

const { SIGHUP } = constants.signals;

posixTest('the target alone gets it, once however often it is named, and lives', async () => {
  const tree = actor('record [ say worker ] say master');
  const [master, worker] = [await tree.one('master'), await tree.one('worker')];
  const file = fileWith(await tokenOf(master));
  const { status, stdout } = await proctable('signal', 'hup', master, '--pidfile', file);
  expect([status, outcomesIn(stdout)]).toEqual([0, { [master]: 'sent' }]);
  expect(await signalsSoFar(tree, master)).toEqual([SIGHUP]);
  expect(await signalsSoFar(tree, worker)).toEqual([]);
});

posixTest('--tree pauses a job and lets it go on', async () => {
  const tree = actor('[ [ say ready ] say ready ] say ready');
  const [pids, bystander] = [await tree.all('ready', 3), await actor('say ready').one('ready')];
  const { status, stdout } = await proctable('signal', 'STOP', '--tree', tree.pid);
  expect([status, outcomesIn(stdout)]).toEqual([0, each(pids, 'sent')]);
  await until(() => pids.every((pid) => stateOf(pid) === 'T'));
  expect(stateOf(bystander)).not.toBe('T');
  await proctable('signal', '--tree', 'SIGCONT', tree.pid);
  await until(() => pids.every((pid) => stateOf(pid) === 'S'));
});

for (const flags of [[], ['--tree']]) {
  posixTest(
    `a target that is not running fails ${flags}, and its PID's holder gets nothing`,
    async () => {
      const tree = actor('record [ say stranger ] [ say live ]');
      const [stranger, live] = [await tree.one('stranger'), await tree.one('live')];
      const targets = [earlierToken(await tokenOf(stranger)), 2 ** 31 - 1, live];
      const { status, stdout } = await proctable('signal', ...flags, 1, ...targets);
      expect(outcomesIn(stdout)).toEqual({
        [stranger]: 'reused',
        [2 ** 31 - 1]: 'gone',
        [live]: 'sent',
      });
      expect([status, await signalsSoFar(tree, stranger), await signalsSoFar(tree, live)]).toEqual([
        1,
        [],
        [SIGHUP],
      ]);
    },
  );

  rootTest(`one that is denied does not shield the rest ${flags}`, async () => {
    const tree = actor(`record [ uid ${NOBODY} say other ] [ say own ]`);
    const [other, own] = [await tree.one('other'), await tree.one('own')];
    const under = ['setpriv', '--bounding-set=-kill', '--inh-caps=-kill'];
    const { status, stdout, stderr } = await start(['signal', ...flags, 'HUP', other, own], {
      under,
    }).ended;
    expect([status, outcomesIn(stdout)[other]]).toEqual([1, 'denied']);
    expect(stderr).toContain(`not permitted to signal ${other} (actor)`);
    expect(await signalsSoFar(tree, own)).toEqual([SIGHUP]);
  });
}

namespaceTest(
  '0, -1 and the tree of an ancestor are refused before anyone is signalled',
  async () => {
    const pid = await actor('say ready').one('ready');
    for (const args of [[0], [-1], ['--', -1], ['--tree', 1], ['--tree', process.pid]]) {
      expect((await proctable('signal', 'TERM', pid, ...args)).status).toBe(2);
    }
    expect(isAlive(pid)).toBe(true);
  },
);
