// Node 24 names its first thread, and so its process, MainThread. The actor does the same here.
import { expect } from 'vitest';
import { actor } from '../support/fixtures.mjs';
import { linuxTest } from '../support/needs.js';
import { cellsOf, onTerminal, proctable } from './support/cli.js';

async function family(words = '') {
  const tree = actor(`name MainThread ${words} [ say ready ] say ready`);
  await tree.all('ready', 2);
  return tree.pid;
}

linuxTest('list and wait show the program, and JSON keeps the name', async () => {
  const pid = await family();
  expect((await proctable('list', '-o', 'name=,program=', pid)).stdout).toBe('actor  actor\n');
  const { rows } = JSON.parse((await proctable('list', '--json', '-o', 'name', pid)).stdout);
  expect(rows).toEqual([{ name: 'MainThread' }]);
  expect((await proctable('wait', '--timeout', '0', pid)).stderr).toContain(`${pid} (actor)`);
});

for (const args of [
  ['kill'],
  ['kill', '-9'],
  ['kill', '--dry-run'],
  ['signal', '--tree', 'KILL'],
]) {
  linuxTest(`${args.join(' ')} reports the program`, async () => {
    const { stdout } = await proctable(...args, await family());
    expect(cellsOf(stdout).map(([, , name]) => name)).toEqual(['actor', 'actor']);
  });
}

linuxTest("so do a kill's JSON and its progress", async () => {
  const kill = onTerminal(['kill', '--json', '--grace', 'inf', await family('ignore-term')]);
  await kill.shows(/waiting for \d+ \(actor\), \d+ \(actor\)/);
  kill.child.stdin.write('\x03');
  const { processes } = JSON.parse(/\{.*/.exec((await kill.ended).stdout)[0]);
  expect(processes).toMatchObject(Array(2).fill({ name: 'MainThread', program: 'actor' }));
});
