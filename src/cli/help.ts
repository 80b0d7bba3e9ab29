// The help that is not one command's own.
import type { Command } from './command.js';

export const TARGET_HELP = `\
A target is a PID, a token from 'proctable token', or --pidfile FILE. The file
may hold a PID, a token, or JSON with "pid" and "startToken".`;

export const DURATION_HELP = `\
A duration is such as 500ms, 2s, 1.5m, 1h, 1d or inf. A bare number is seconds.`;

export function overview(commands: ReadonlyMap<string, Command>): string {
  const summaries = [...commands].map(([name, { summary }]) => `  ${name.padEnd(8)}${summary}`);
  return `\
Usage: proctable <command> [options]

Read the process table, and kill process trees without hitting a stranger.

Commands:
${summaries.join('\n')}

Options:
  -h, --help     show this help; after a command, that command's
      --version  show the version

${TARGET_HELP}

Examples:
  proctable tree 4242
  proctable kill --grace 2s 4242
  proctable run --timeout 10m -- npm test

  server & proctable token $! > server.pid
  proctable kill --pidfile server.pid

Exit status:
  0    success
  1    the target is not running, or a kill has left someone
  2    a bad command line, PID file or target; nothing was signalled
  3    the system would not tell, or the output could not be written
  124  timed out
  'run' passes on its command's status; see 'proctable run --help'.`;
}
