import { snapshot } from '../../index.js';
import type { Command } from '../command.js';
import { Exit } from '../failure.js';
import { TARGET_HELP } from '../help.js';
import { parseArguments } from '../input/arguments.js';
import { anyTargets, notRunning, pin } from '../input/targets.js';
import { COLUMNS_HELP } from '../output/columns.js';
import { LISTING_OPTIONS, Listing } from '../output/listing.js';
import { complain } from '../output/streams.js';

const DEFAULT_COLUMNS =
  process.platform === 'win32'
    ? 'pid,ppid,state,rss,time,command'
    : 'pid,ppid,uid,state,rss,time,command';

const help = `\
Usage: proctable list [options] [target...]

List every process, or only the targets, in order of PID.

Options:
  -o, --columns LIST  default: ${DEFAULT_COLUMNS}
      --json          print the table as one line of JSON
      --pidfile FILE  take a target from FILE

${COLUMNS_HELP}

${TARGET_HELP}

Examples:
  proctable list --columns pid,start,cwd,name
  proctable list --json | jq '.rows[] | select(.zombie) | .ppid'

Exit status: 1 if a target is gone. A zombie is listed.`;

async function run(args: string[]): Promise<number> {
  const parsed = parseArguments(args, LISTING_OPTIONS);
  const listing = new Listing(parsed.values, DEFAULT_COLUMNS);
  const targets = anyTargets(parsed).map(pin);
  const pids = targets.length > 0 ? targets.map(({ pid }) => pid) : undefined;
  const table = snapshot({ include: listing.include, pids });

  const tokens = new Set(targets.map(({ row }) => row?.startToken));
  const rows = table.rows.filter((row) => !pids || tokens.has(row.startToken));
  const entries = rows.map((row) => ({ row }));
  await listing.print(table, entries);

  const absent = targets.filter(({ row }) => !row || !table.get(row));
  for (const target of absent) complain(notRunning(target).message);
  return absent.length > 0 ? Exit.no : Exit.ok;
}

export const listCommand: Command = { summary: 'list processes', help, run };
