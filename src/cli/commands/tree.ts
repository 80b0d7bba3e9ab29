import { isChildOf } from '../../core/rows.js';
import { type ProcessRow, type ProcessTable, snapshot } from '../../index.js';
import type { Command } from '../command.js';
import { Exit } from '../failure.js';
import { TARGET_HELP } from '../help.js';
import { parseArguments } from '../input/arguments.js';
import { notRunning, optionalTarget, pin } from '../input/targets.js';
import { COLUMNS_HELP } from '../output/columns.js';
import { type Entry, LISTING_OPTIONS, Listing } from '../output/listing.js';
import { glyphs } from '../output/terminal.js';

const DEFAULT_COLUMNS = 'pid,command';

const help = `\
Usage: proctable tree [options] [target]

Show every process, or the target and its descendants, as a tree. A kill also
reaches orphans, which 'proctable kill --dry-run' shows.

Options:
  -o, --columns LIST  default: ${DEFAULT_COLUMNS}
      --json          print one line of JSON, with a depth in each row
      --pidfile FILE  take the target from FILE

${COLUMNS_HELP}

${TARGET_HELP}

Examples:
  proctable tree $$
  proctable tree --columns pid,pgid,rss,name --pidfile server.pid

Exit status: 1 if the target is gone. A zombie is shown.`;

function isTop(table: ProcessTable, row: ProcessRow): boolean {
  const parent = table.get(row.ppid);
  return !parent || !isChildOf(row, parent);
}

/** Depth first and without recursion, as a chain of processes may be deeper than the stack. */
function walk(table: ProcessTable): Entry[] {
  const { branch, last, through, blank } = glyphs();
  const entries = new Map<ProcessRow, Entry>();
  // The rest come after the tops for the sake of cycles, which stale Windows links can make.
  for (const top of [...table.rows.filter((row) => isTop(table, row)), ...table.rows]) {
    const stack = [{ row: top, depth: 0, branches: '', indent: '' }];
    for (let entry = stack.pop(); entry; entry = stack.pop()) {
      if (entries.has(entry.row)) continue;
      entries.set(entry.row, entry);
      for (const [fromEnd, row] of table.children(entry.row).reverse().entries()) {
        stack.push({
          row,
          depth: entry.depth + 1,
          branches: entry.indent + (fromEnd === 0 ? last : branch),
          indent: entry.indent + (fromEnd === 0 ? blank : through),
        });
      }
    }
  }
  return [...entries.values()];
}

async function run(args: string[]): Promise<number> {
  const parsed = parseArguments(args, LISTING_OPTIONS);
  const listing = new Listing(parsed.values, DEFAULT_COLUMNS);
  const named = optionalTarget(parsed);
  const root = named && pin(named);
  const table = snapshot({ include: listing.include, root: root?.target });
  if (root && table.size === 0) throw notRunning(root);
  await listing.print(table, walk(table));
  return Exit.ok;
}

export const treeCommand: Command = { summary: 'show processes as a tree', help, run };
