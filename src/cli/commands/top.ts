import { watch } from '../../index.js';
import type { Command } from '../command.js';
import { Exit } from '../failure.js';
import { DURATION_HELP, TARGET_HELP } from '../help.js';
import { parseArguments } from '../input/arguments.js';
import { notRunning, optionalTarget, type Pinned, pin, TARGET_OPTIONS } from '../input/targets.js';
import { readChoice, readInterval } from '../input/values.js';
import { print } from '../output/streams.js';
import { takesEscapes, terminal } from '../output/terminal.js';
import { drawFrame, type Frame, ORDERS, type Order } from '../top/frame.js';
import { type Interval, measure, TOP_COLUMNS } from '../top/loads.js';
import { View } from '../top/view.js';

const help = `\
Usage: proctable top [options] [target]

Show a live tree of every process, or of the target's tree until it is empty,
with the CPU and memory of each process and of its whole subtree. In a pipe it
measures for one interval, and prints one frame.

Options:
      --interval DURATION  how often to look; default: 1s
      --sort ORDER         of siblings: cpu (default), memory or pid

Keys: q quits; c, m and p sort; the arrows, Page Up and Page Down scroll.

%CPU is of one core. MEM divides shared memory among those who share it, so it
adds up. A dash is a withheld value, and > marks a total that lacks one.

${TARGET_HELP}
${DURATION_HELP}

Examples:
  npm run build > build.log & proctable top $!
  proctable top --sort memory | head

Exit status: 1 if the target is not running to begin with.`;

// To read a footprint the kernel walks the process's memory, so an idle one is read only this often.
const IDLE_MAX_AGE_MS = 5000;

const OPTIONS = {
  interval: { read: readInterval },
  sort: { read: readChoice(ORDERS) },
  ...TARGET_OPTIONS,
} as const;

/** A frame for each interval. With a root, the last is the one in which its tree is empty. */
async function* frames(
  root: Pinned | undefined,
  intervalMs: number,
  signal: AbortSignal,
): AsyncGenerator<Frame> {
  let last: { table: Frame['table']; at: number } | undefined;
  const options = { include: TOP_COLUMNS, intervalMs, maxAgeMs: IDLE_MAX_AGE_MS, signal };
  for await (const { table } of watch({ ...options, root: root?.target })) {
    const at = performance.now();
    // We are in the tree of our own shell, and must not wait for ourselves.
    const isEmpty = table.rows.every((row) => row.zombie || row.pid === process.pid);
    if (root && isEmpty && !last) throw notRunning(root);
    const interval: Interval | undefined = last && { before: last.table, elapsedMs: at - last.at };
    yield { table, loads: measure(table, interval) };
    if (root && isEmpty && table.complete) return;
    last = { table, at };
  }
}

async function printOne(source: AsyncGenerator<Frame>, order: Order): Promise<void> {
  await source.next(); // CPU use is the difference between two looks
  for await (const frame of source) {
    const { summary, lines } = drawFrame(frame, order);
    await print([summary]);
    await print(lines);
    return;
  }
}

async function showLive(
  source: AsyncGenerator<Frame>,
  order: Order,
  quit: () => void,
): Promise<void> {
  let view: View | undefined;
  try {
    for await (const frame of source) {
      view ??= new View(frame, order, quit);
      view.show(frame);
    }
  } finally {
    view?.close();
  }
}

async function run(args: string[]): Promise<number> {
  const parsed = parseArguments(args, OPTIONS);
  const { interval = 1000, sort = 'cpu' } = parsed.values;
  const named = optionalTarget(parsed);
  const quit = new AbortController();
  const source = frames(named && pin(named), interval, quit.signal);
  if (takesEscapes(terminal())) await showLive(source, sort, () => quit.abort());
  else await printOne(source, sort);
  return Exit.ok;
}

export const topCommand: Command = {
  summary: 'show a live tree, with the CPU and memory of each subtree',
  help,
  run,
};
