// Kills ordinary programs at random moments, several at a time, and prints what went wrong.
// Its one argument is JSON, with the options that scripts/test/soak.mjs describes.
import { spawn } from 'node:child_process';
import { createRequire } from 'node:module';
import { availableParallelism } from 'node:os';
import { promisify } from 'node:util';
import createRandom from '../random.cjs';
import { PROGRAMS } from './programs.mjs';
import { SETTINGS } from './settings.mjs';
import { Tally } from './tally.mjs';
import { trial } from './trial.mjs';

if (!process.env.PROCTABLE_IN_NAMESPACE) throw new Error('The soak needs a Linux PID namespace.');

const LONGEST_DELAY_MS = 70;
const SHARE_WITH_BURNERS = 0.15;

const require = createRequire(import.meta.url);
const options = JSON.parse(process.argv[2]);
const { kills, seed, only = '', killer: killerName = 'proctable' } = options;
// tree-kill runs a ps for each process. Side by side, its kills would fall ever further behind.
// So would ours if the programs left the killer no CPU, and a late kill counts as a fault.
const lanes =
  options.lanes ?? (killerName === 'tree-kill' ? 1 : Math.min(3 * availableParallelism(), 6));

const killer = {
  proctable: () => require(options.package ?? '../../..'),
  'tree-kill': () => ({
    killTree: (target, { killSignal = 'SIGTERM' } = {}) =>
      promisify(require('tree-kill'))(target.pid ?? target, killSignal),
    // It does not wait for anyone to die.
    settleMs: 1000,
  }),
}[killerName]();

const cases = Object.entries(PROGRAMS).flatMap(([program, { weight, except }]) =>
  Object.keys(SETTINGS)
    .filter((setting) => setting !== except && (setting !== 'spawnTree' || killer.spawnTree))
    .filter((setting) => new RegExp(only).test(`${program}/${setting}`))
    .flatMap((setting) => Array(weight).fill({ program, setting })),
);
if (cases.length === 0) throw new Error(`No program/setting matches ${only}`);

function planOf(id) {
  const { below, oneIn, pick } = createRandom(seed * kills + id);
  const killSignal = oneIn(5) ? 'SIGKILL' : undefined;
  return { id, ...pick(cases), delayMs: below(LONGEST_DELAY_MS), killSignal };
}

const tally = new Tally();
let next = 0;

async function killUpTo(count) {
  async function lane() {
    while (next < count) {
      const plan = planOf(next++);
      tally.add(plan, await trial(plan, killer));
    }
  }
  await Promise.all(Array.from({ length: lanes }, lane));
}

const began = performance.now();
await killUpTo(kills * (1 - SHARE_WITH_BURNERS));
const burners = Array.from({ length: availableParallelism() }, () =>
  spawn('sh', ['-c', 'ulimit -t 600; while :; do :; done'], { stdio: 'ignore' }),
);
await killUpTo(kills);
for (const burner of burners) burner.kill('SIGKILL');

tally.print();
const seconds = (performance.now() - began) / 1000;
console.log(`\n${killerName}, seed ${seed}: ${(kills / seconds).toFixed(1)} kills a second`);

// Without marks some escapes are admitted, and tree-kill is only measured.
const { kills: _, ...faults } = tally.total;
const isStrict = killerName === 'proctable' && !process.env.PROCTABLE_NO_MARK;
process.exitCode = (isStrict ? Object.values(faults).some(Boolean) : faults.neighbour) ? 1 : 0;
