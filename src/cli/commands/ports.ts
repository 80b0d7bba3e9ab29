import { find, type Listener, listeners, type ProcessRow, snapshot } from '../../index.js';
import type { Command } from '../command.js';
import { Exit, Failure } from '../failure.js';
import { TARGET_HELP } from '../help.js';
import { parseArguments } from '../input/arguments.js';
import { isTaken, takenPort } from '../input/selectors.js';
import {
  notRunning,
  optionalTarget,
  PID_FILE_HINT,
  pin,
  TARGET_OPTIONS,
} from '../input/targets.js';
import { ENDPOINT_OPTIONS, needPort, readPort } from '../input/values.js';
import { toJson } from '../output/escape.js';
import { type Cell, type Heading, layOut, untitled } from '../output/grid.js';
import { commandOf } from '../output/names.js';
import { complain, print } from '../output/streams.js';

const help = `\
Usage: proctable ports [options] [target]

List the listening TCP and bound UDP sockets, with a line for each process that
holds one: all of them, or those of the target and its descendants.

Options:
      --port PORT          only this port
      --protocol PROTOCOL  only tcp, or only udp
      --address ADDRESS    with --port: only what a connection there would reach
      --no-headers         leave out the line of headings
      --json               print one line of JSON: an array of sockets

${TARGET_HELP}

Examples:
  proctable ports --port 3000
  npm run dev & proctable ports $!

Exit status: 1 if the target is not running, or nothing listens on --port.`;

const OPTIONS = {
  port: { read: readPort, once: true },
  ...ENDPOINT_OPTIONS,
  'no-headers': {},
  json: {},
  ...TARGET_OPTIONS,
} as const;

const HIGHEST_PORT = 65_535;

const HEADINGS: readonly Heading[] = [
  { title: 'PORT', kind: 'number' },
  { title: 'PROTOCOL', kind: 'word' },
  { title: 'ADDRESS', kind: 'word' },
  { title: 'PID', kind: 'number' },
  { title: 'USER', kind: 'word' },
  { title: 'COMMAND', kind: 'text' },
];

function bodyOf(sockets: readonly Listener[]): Cell[][] {
  const pids = sockets.flatMap(({ holders }) => holders ?? []).map(({ pid }) => pid);
  const table = snapshot({ pids, include: ['user', 'argv'] });
  const describe = (holder: ProcessRow): string[] => {
    const row = table.get(holder);
    return [String(holder.pid), row?.user ?? '-', commandOf(row ?? holder)];
  };
  return sockets.flatMap(({ port, protocol, address, holders }) =>
    (holders?.map(describe) ?? [['-', '-', '-']]).map((holder) =>
      [String(port), protocol, address, ...holder].map((text) => ({ text })),
    ),
  );
}

/** For `ports 3000`, where the number is taken for a PID and was probably meant as a port. */
function suggestPort([word = '']: readonly string[]): string | undefined {
  const mayBePort = /^\d+$/.test(word) && Number(word) <= HIGHEST_PORT;
  return mayBePort ? `To see who listens on port ${word}, use --port ${word}.` : undefined;
}

async function run(args: string[]): Promise<number> {
  const parsed = parseArguments(args, OPTIONS);
  const { port, protocol, address, json } = parsed.values;
  needPort(parsed.values, 'address');
  const named = optionalTarget(parsed, () => `Name a port with --port. ${PID_FILE_HINT}`);
  const root = named && pin(named);
  const hint = port ? undefined : suggestPort(parsed.operands);
  if (root && !root.row) throw new Failure(Exit.no, notRunning(root).message, hint);
  const sockets = listeners({ port, protocol, address, root: root?.row ?? undefined });
  if (port && sockets.length === 0) {
    const query = { port, ...(protocol && { protocol }), ...(address && { address }) };
    if (!named && isTaken(query, find(query))) throw takenPort(port);
    throw new Failure(Exit.no, `no socket on port ${port} matches`);
  }

  const headings = parsed.values['no-headers'] ? untitled(HEADINGS) : HEADINGS;
  await print(json ? [toJson(sockets)] : layOut(headings, bodyOf(sockets)));
  if (hint && sockets.length === 0) complain(`no socket of process ${root?.pid} matches`, hint);
  if (sockets.some(({ holders }) => holders === null)) {
    complain('this user may not see who holds some of these sockets');
  }
  return Exit.ok;
}

export const portsCommand: Command = {
  summary: 'list the listening ports, and who holds them',
  help,
  run,
};
