import { snapshot } from '../../index.js';
import type { Command } from '../command.js';
import { COLUMNS_HELP, SELECTOR_HELP, TARGET_HELP } from '../help.js';
import { parseArguments } from '../input/arguments.js';
import { choose, reportAbsent } from '../input/selectors.js';
import { LISTING_OPTIONS, Listing } from '../output/listing.js';

const DEFAULT_COLUMNS =
  process.platform === 'win32'
    ? 'pid,ppid,state,rss,time,command'
    : 'pid,ppid,uid,state,rss,time,command';

const help = `\
Usage: proctable list [options] [target...]

List every process, or only the targets, in order of PID.

Options:
  -o, --columns LIST  default: ${DEFAULT_COLUMNS}
      --sort LIST     by these columns; -rss puts the largest first
      --no-headers    leave out the line of headings
      --json          print the table as one line of JSON

${COLUMNS_HELP}

${TARGET_HELP}

${SELECTOR_HELP}

Examples:
  proctable list --columns pid,start,cwd,name
  proctable list -o pid,%cpu,etime,args --sort -%cpu
  proctable list --json | jq '.rows[] | select(.zombie) | .ppid'

Exit status: 1 if a target is gone. A zombie is listed.`;

async function run(args: string[]): Promise<number> {
  const parsed = parseArguments(args, LISTING_OPTIONS);
  const listing = new Listing(parsed.values, DEFAULT_COLUMNS);
  const choice = choose(parsed);
  const targets = choice?.targets ?? [];
  const pids = targets.length > 0 ? targets.map(({ pid }) => pid) : undefined;
  const table = snapshot({ include: listing.include, pids });

  const tokens = new Set(targets.map(({ row }) => row?.startToken));
  const rows = table.rows.filter((row) => !pids || tokens.has(row.startToken));
  const entries = rows.sort(listing.comparer(table)).map((row) => ({ row }));
  await listing.print(table, entries, choice?.complete);

  return reportAbsent(choice, table);
}

export const listCommand: Command = { summary: 'list processes', help, run };
