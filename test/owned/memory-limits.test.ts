// Which memory counts towards a limit. Each kind comes as 64 MB.
import { execFileSync, spawn } from 'node:child_process';
import { readFileSync, statfsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished } from 'vitest';
import { spawnTree, track } from '../../src/index.js';
import { ACTOR, listenTo } from '../support/fixtures.mjs';
import { isAlive } from '../support/kernel.mjs';
import { linuxTest, rootTest } from '../support/needs.js';
import { compiled, makeFolder, WITH_SUBREAPER } from './settings.js';

const MB = 2 ** 20;
const TMPFS = 0x01021994;

/** The fixture's words for a mapped file. None where it would be in memory, and so would count. */
function fileOnDisk() {
  const folder = makeFolder();
  return statfsSync(folder).type === TMPFS ? [] : ['file', join(folder, 'mapped')];
}

async function start(script, context) {
  const file = fileOnDisk();
  context.skip(script.includes('file') && file.length === 0, 'needs a temporary folder on a disk');
  const words = script.split(' ').flatMap((word) => (word === 'file' ? file : word));
  const fixture = listenTo(spawn(compiled('memory'), words));
  return { fixture, pids: await fixture.all('ready', script.includes('fork') ? 2 : 1) };
}

async function isKilledAt(megabytes, { child }) {
  const tree = track(child, { limits: { footprintBytes: megabytes * MB }, pollMs: 5 });
  const failure = tree.wait().catch((error) => error);
  // These share the timer. The end of one shows that a poll has begun, and of two that it has ended.
  for (let polls = 0; polls < 2; polls++) {
    await spawnTree(ACTOR, ['[', ']'], { limits: { processes: 1 }, pollMs: 5 }).result();
  }
  await tree.kill();
  expect(isAlive(child.pid)).toBe(false);
  return (await failure)?.limit === 'footprintBytes';
}

/** Has us read an edited copy of one of a process's files in /proc. */
function rewrite(pid, name, edit) {
  const [path, copy] = [`/proc/${pid}/${name}`, join(makeFolder(), name)];
  writeFileSync(copy, edit(readFileSync(path, 'latin1')));
  execFileSync('mount', ['--bind', copy, path]);
}

const CASES = [
  ['own', 40, true],
  ['shared', 40, true],
  ['memfd', 40, true],
  ['file', 40, false],
  ['freed', 40, false],
  ['own file fork', 40, true],
  ['own file fork', 80, false],
];

for (const [script, megabytes, isOver] of CASES) {
  describe(`"${script}" is ${isOver ? 'over' : 'under'} ${megabytes} MB`, () => {
    linuxTest('on this kernel', async (context) => {
      const { fixture } = await start(script, context);
      expect(await isKilledAt(megabytes, fixture)).toBe(isOver);
    });

    rootTest('on one that does not divide the kinds of pages', async (context) => {
      const { fixture, pids } = await start(script, context);
      for (const pid of pids) {
        rewrite(pid, 'smaps_rollup', (text) => text.replace(/^Pss_.*\n/gm, ''));
        rewrite(pid, 'status', (text) => text.replace(/^Rss.*\n/gm, ''));
      }
      expect(await isKilledAt(megabytes, fixture)).toBe(isOver);
    });
  });
}

// Swap belongs to the whole machine, so a test cannot turn it on.
rootTest('swapped pages count, though little is resident', async (context) => {
  const { fixture } = await start('nothing', context);
  for (const name of ['smaps_rollup', 'status']) {
    rewrite(fixture.pid, name, (text) => text.replace(/^(SwapPss|VmSwap):.*/m, '$1:  65536 kB'));
  }
  expect(await isKilledAt(40, fixture)).toBe(true);
});

linuxTest('usage() still gives the footprint, with its mapped files', async (context) => {
  const tree = track((await start('file', context)).fixture.child);
  onTestFinished(() => tree.release());
  expect(Object.keys(tree.usage())).toEqual(['processes', 'cpuTimeMs', 'footprintBytes']);
  expect(tree.usage().footprintBytes).toBeGreaterThan(60 * MB);
});

for (const setting of WITH_SUBREAPER) {
  describe(setting.name, () => {
    setting.test('a process that is not dumpable counts, without its files', async (run) => {
      const reasons = await run(
        async ({ spawnTree, listenTo, input: { program, file } }) => {
          const options = { limits: { footprintBytes: 40 * 2 ** 20 }, pollMs: 5 };
          const mapper = spawnTree(program, ['undumpable', ...file], options);
          await listenTo(mapper.child).one('ready');
          const { reason } = await spawnTree(program, ['undumpable', 'own'], options).result();
          await mapper.kill();
          return [reason, (await mapper.result()).reason];
        },
        { program: compiled('memory'), file: fileOnDisk() },
      );
      expect(reasons).toEqual(['limit', 'kill']);
    });
  });
}
