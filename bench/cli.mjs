// How long `proctable tree` takes on a small table, beside a Node that does nothing.
import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { snapshot } from '../dist/index.mjs';
import { median } from './measure.mjs';

const CLI = fileURLToPath(new URL('../dist/cli.js', import.meta.url));
const ROUNDS = 41;
const MOST_RATIO = 2;

// These slow every Node down, which would flatter the ratio.
const env = { ...process.env, NODE_EXTRA_CA_CERTS: undefined, NODE_OPTIONS: undefined };

function time(args) {
  const startedAt = performance.now();
  const { status, stderr } = spawnSync(process.execPath, args, { env });
  if (status !== 0) throw new Error(`node ${args.join(' ')} failed: ${stderr}`);
  return performance.now() - startedAt;
}

export async function run() {
  // In turns, so that a busy spell of the machine falls on both.
  const rounds = Array.from({ length: ROUNDS }, () => [time(['-e', '0']), time([CLI, 'tree'])]);
  const [bare, tree] = [0, 1].map((side) => median(rounds.map((round) => round[side])));
  console.log(`\nThe command, on a table of ${snapshot().size} (medians of ${ROUNDS} runs)`);
  console.log(`  node -e 0       ${bare.toFixed(1)} ms`);
  console.log(`  proctable tree  ${tree.toFixed(1)} ms`);
  console.log(`  ratio           ${(tree / bare).toFixed(2)} (target: at most ${MOST_RATIO})`);
}
