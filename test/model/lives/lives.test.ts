// Random lives of an owned tree, from its start to its end or its owner's. The model's own state
// says whether the promises were kept.
//
// One is played for every four of PROCTABLE_HISTORIES, and PROCTABLE_SEED sets which.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { EVERY_SYSTEM } from '../kernel/rules.js';
import { life } from './arbitrary.js';
import { play } from './play.js';

const lives = Number(process.env.PROCTABLE_HISTORIES ?? 5600) / 4;
const seed = Number(process.env.PROCTABLE_SEED ?? 1);
const calls = ['spawnTree', 'contain', 'track'];

for (const [index, call] of calls.entries()) {
  test(`a life of ${call} keeps its promises`, { timeout: 60_000 + 50 * lives }, async () => {
    const property = fc.asyncProperty(
      fc.constantFrom(...EVERY_SYSTEM),
      life,
      async (system, it) => {
        const broken = await play(system, call, it);
        if (broken.length > 0) throw new Error(broken.join('\n'));
      },
    );
    await fc.assert(property, {
      numRuns: Math.ceil(lives / calls.length),
      seed: seed * calls.length + index,
      includeErrorInReport: true,
    });
  });
}

test('a tree whose end is heard during a shortage lets go once that has passed', async () => {
  const options = { leftovers: 'wait', timeout: 0, graceMs: 40, asks: 'none', excludeRoot: true };
  const steps = [
    { deed: 'end' },
    { deed: 'starve', forMs: 1 },
    { act: 'kill' },
    { deed: 'starve', forMs: 400 },
  ].map((step) => ({ lagMs: 0, who: 0, pauseMs: 0, ...step }));
  const it = { options, start: 'attach', manner: 'die', children: [], steps };
  expect(await play('Linux without pidfds', 'spawnTree', it)).toEqual([]);
});
