import { type ProcessRow, snapshot, type WatchUpdate, watch } from '../../index.js';
import type { Command } from '../command.js';
import { Exit } from '../failure.js';
import { DURATION_HELP, TARGET_HELP } from '../help.js';
import { parseArguments } from '../input/arguments.js';
import { notRunning, optionalTarget, pin, TARGET_OPTIONS } from '../input/targets.js';
import { readInterval } from '../input/values.js';
import { escapeText, toJson } from '../output/escape.js';
import { countProcesses, formatClock } from '../output/format.js';
import { warnIfIncomplete } from '../output/listing.js';
import { commandOf } from '../output/names.js';
import { complain, print } from '../output/streams.js';
import { columnsOf, glyphs, paint, terminal } from '../output/terminal.js';
import { clip } from '../output/width.js';

const help = `\
Usage: proctable watch [options] [target]

Print processes as they start and exit: all of them, or those of the target's
tree until it is empty. One that lives for less than the interval may be missed.

Options:
      --interval DURATION  how often to look; default: 100ms
      --json               print one JSON object a line

${TARGET_HELP}
${DURATION_HELP}

Examples:
  make & proctable watch $!
  proctable watch --json | jq -r 'select(.event == "start") | .name'

Exit status: 1 if the target is not running to begin with.`;

// Linux's PIDs have up to 7 digits, and a stream cannot be aligned after the fact.
const PID_WIDTH = 7;

type Event = ProcessRow & { event: 'start' | 'exit'; time: number; argv: string[] | null };

const OPTIONS = { interval: { read: readInterval }, json: {}, ...TARGET_OPTIONS } as const;

/**
 * Turns updates into events. It reads a process's arguments when it starts or changes, and keeps
 * them: they are costly to read, and cannot be read after the exit.
 */
class Chronicle {
  readonly #argvs = new Map<string, string[] | null>();
  /** A process has no arguments in the middle of an exec, so these are read once more. */
  #blank: ProcessRow[] = [];

  eventsOf({ table, started, exited, changed }: WatchUpdate): Event[] {
    const fresh = [...started, ...changed.map(({ after }) => after)];
    this.#readArguments([...this.#blank, ...fresh]);
    this.#blank = fresh.filter((row) => !this.#argvs.has(row.startToken));
    const tell = (event: Event['event'], row: ProcessRow): Event => {
      const argv = this.#argvs.get(row.startToken) ?? null;
      if (event === 'exit') this.#argvs.delete(row.startToken);
      return { event, time: table.takenAt, ...row, argv };
    };
    // Exits come first, as a new process may have the PID of an old one. But a process that is first
    // seen as a zombie is in both lists, and must start before it exits.
    const newborn = new Set(started);
    return [
      ...exited.filter((row) => !newborn.has(row)).map((row) => tell('exit', row)),
      ...started.map((row) => tell('start', row)),
      ...exited.filter((row) => newborn.has(row)).map((row) => tell('exit', row)),
    ];
  }

  #readArguments(rows: ProcessRow[]): void {
    if (rows.length === 0) return;
    const table = snapshot({ pids: rows.map(({ pid }) => pid), include: ['argv'] });
    for (const row of rows) {
      const argv = table.get(row)?.argv;
      if (argv?.length) this.#argvs.set(row.startToken, argv);
    }
  }
}

function toLine(event: Event): string {
  const [clock, word] = [formatClock(event.time), event.event.padEnd('start'.length)];
  const rest = `${String(event.pid).padStart(PID_WIDTH)}  ${escapeText(commandOf(event))}`;
  const room = Math.max(columnsOf(terminal()) - `${clock}  ${word}  `.length, 2 * PID_WIDTH);
  const style = event.event === 'start' ? 'green' : 'red';
  return `${paint(clock, 'dim')}  ${paint(word, style)}  ${clip(rest, room, glyphs().cut)}`;
}

async function run(args: string[]): Promise<number> {
  const parsed = parseArguments(args, OPTIONS);
  const { interval: intervalMs = 100, json } = parsed.values;
  const named = optionalTarget(parsed);
  const root = named && pin(named);
  const chronicle = new Chronicle();
  let isFirst = true;

  for await (const update of watch({ intervalMs, root: root?.target })) {
    const events = chronicle.eventsOf(update);
    // We are in the tree of our own shell, and must not wait for ourselves.
    const live = update.table.rows.filter((row) => !row.zombie && row.pid !== process.pid).length;
    if (isFirst) {
      if (root && live === 0) throw notRunning(root);
      warnIfIncomplete(update.table);
      // Tells a script that whatever starts from now on will be seen.
      complain(`watching ${countProcesses(live)}`);
      isFirst = false;
    } else {
      const isRead = await print(events.map(json ? toJson : toLine));
      if (!isRead || (root && live === 0 && update.table.complete)) break;
    }
  }
  return Exit.ok;
}

export const watchCommand: Command = {
  summary: 'print processes as they start and exit',
  help,
  run,
};
