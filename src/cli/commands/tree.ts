import { snapshot } from '../../index.js';
import type { Command } from '../command.js';
import { COLUMNS_HELP, SELECTOR_HELP, TARGET_HELP } from '../help.js';
import { parseArguments } from '../input/arguments.js';
import { choose, reportAbsent } from '../input/selectors.js';
import { forest } from '../output/forest.js';
import { LISTING_OPTIONS, Listing } from '../output/listing.js';

const DEFAULT_COLUMNS = 'pid,command';

const help = `\
Usage: proctable tree [options] [target...]

Show every process, or the targets and their descendants, as a tree. A kill also
reaches orphans, which 'proctable kill --dry-run' shows.

Options:
  -o, --columns LIST  default: ${DEFAULT_COLUMNS}
      --sort LIST     order siblings; -rss puts the largest first
      --no-headers    leave out the line of headings
      --json          print one line of JSON, with a depth in each row

${COLUMNS_HELP}

${TARGET_HELP}

${SELECTOR_HELP}

Examples:
  proctable tree $$
  proctable tree --columns pid,pgid,rss,name --pidfile server.pid

Exit status: 1 if a target is gone. A zombie is shown.`;

async function run(args: string[]): Promise<number> {
  const parsed = parseArguments(args, LISTING_OPTIONS);
  const listing = new Listing(parsed.values, DEFAULT_COLUMNS);
  const choice = choose(parsed);
  const targets = choice?.targets ?? [];
  // A snapshot takes one root. Several trees come from the whole table, and so from one moment.
  const root = targets.length === 1 ? targets[0]?.target : undefined;
  const table = snapshot({ include: listing.include, root });

  const roots =
    targets.length > 0 ? targets.flatMap(({ row }) => (row && table.get(row)) ?? []) : undefined;
  const entries = forest(table, { roots, compare: listing.comparer(table) });
  if (entries.length > 0) await listing.print(table, entries, choice?.complete);

  return reportAbsent(choice, table);
}

export const treeCommand: Command = { summary: 'show processes as a tree', help, run };
