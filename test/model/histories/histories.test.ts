// Random histories: the world changes between any two calls that the library makes, and the model's
// own state says whether the promises were kept. races.ts lists what the design admits.
//
// PROCTABLE_HISTORIES sets how many are played in all, and PROCTABLE_SEED which.
import fc from 'fast-check';
import { test } from 'vitest';
import { EVERY_SYSTEM, POSIX } from '../kernel/rules.js';
import { history } from './arbitrary.js';
import { CALLS, play } from './play.js';

const histories = Number(process.env.PROCTABLE_HISTORIES ?? 5600);
const seed = Number(process.env.PROCTABLE_SEED ?? 1);
const calls = Object.keys(CALLS);

for (const [index, call] of calls.entries()) {
  test(`${call} keeps its promises`, { timeout: 60_000 + 10 * histories }, async () => {
    const systems = fc.constantFrom(...(CALLS[call].reach === 'group' ? POSIX : EVERY_SYSTEM));
    const property = fc.asyncProperty(systems, history, async (system, events) => {
      const broken = await play(system, call, events);
      if (broken.length > 0) throw new Error(broken.join('\n'));
    });
    await fc.assert(property, {
      numRuns: Math.ceil(histories / calls.length),
      seed: seed * calls.length + index,
      includeErrorInReport: true,
    });
  });
}
