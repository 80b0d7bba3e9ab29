import type { Command } from '../command.js';
import { Exit, Failure } from '../failure.js';
import { DURATION_HELP, SELECTOR_HELP, TARGET_HELP } from '../help.js';
import { parseArguments } from '../input/arguments.js';
import { CHOICE_OPTIONS, choose, queriesOf } from '../input/selectors.js';
import { DEFAULT_GRACE_MS, readChoice, readDuration, readInterval } from '../input/values.js';
import { print } from '../output/streams.js';
import { takesEscapes, terminal } from '../output/terminal.js';
import { type Frame, frames, matching } from '../top/frames.js';
import { showLive } from '../top/live.js';
import { ORDERS, type Order, outline } from '../top/outline.js';
import { gridOf, summaryOf } from '../top/picture.js';

const help = `\
Usage: proctable top [options] [target]

Show a live tree of every process, of the target's tree until it is empty, or of
all that match the selectors now or later, with the CPU and memory of each
process and of its whole subtree. In a pipe it measures for one interval, and
prints one frame.

Options:
      --interval DURATION  how often to look; default: 1s
      --sort ORDER         of siblings: cpu (default), memory or pid
      --grace DURATION     how long a kill waits before SIGKILL; default: 5s

Keys:
  Up, Down, Page Up, Page Down, Home, End  choose a process
  Left, Right, Space  fold its subtree, unfold it, or do either
  k        kill its tree as 'proctable kill' does, once you confirm with y
  /        filter by command or PID; Enter keeps the filter, and Esc clears it
  c, m, p  sort by CPU, memory or PID
  q        quit, once a kill that is under way has ended

%CPU is of one core. MEM divides shared memory among those who share it, so it
adds up. A dash is a withheld value, and > marks a total that lacks one.

${TARGET_HELP}

${SELECTOR_HELP}

${DURATION_HELP}

Examples:
  npm run build > build.log & proctable top $!
  proctable top --port 3000
  proctable top --sort memory | head

Exit status: 1 if the target is not running to begin with, or if the last kill
has left someone.`;

const OPTIONS = {
  interval: { read: readInterval },
  sort: { read: readChoice(ORDERS) },
  grace: { read: readDuration },
  ...CHOICE_OPTIONS,
} as const;

async function printOne(source: AsyncGenerator<Frame>, order: Order): Promise<number> {
  await source.next(); // CPU use is the difference between two looks
  for await (const frame of source) {
    const lines = outline(frame, { order });
    await print([summaryOf(frame, lines)]);
    await print(gridOf(frame, lines));
    break;
  }
  return Exit.ok;
}

async function run(args: string[]): Promise<number> {
  const parsed = parseArguments(args, OPTIONS);
  const { interval = 1000, sort: order = 'cpu', grace: graceMs = DEFAULT_GRACE_MS } = parsed.values;
  const { targets = [], areSelected = false } = choose(parsed) ?? {};
  if (!areSelected && targets.length > 1) {
    throw new Failure(Exit.usage, `one target only, not ${targets.length}`);
  }
  const quit = new AbortController();
  const all = frames(areSelected ? undefined : targets[0], interval, quit.signal);
  const source = areSelected ? matching(all, targets, queriesOf(parsed.values)) : all;
  if (!takesEscapes(terminal())) return printOne(source, order);
  return showLive(source, { order, graceMs }, quit);
}

export const topCommand: Command = {
  summary: 'show a live tree, with the CPU and memory of each subtree',
  help,
  run,
};
