// The help that is not one command's own.
import type { Command } from './command.js';

export const TARGET_HELP = `\
A target is a PID, a token from 'proctable token', or one of these:
  -p, --pid LIST      PIDs or tokens with commas between them; -p is optional
      --pidfile FILE  a file with a PID, a token, JSON with "pid" and
                      "startToken", or a saved tree; - is the standard input`;

export const SELECTOR_HELP = `\
In place of targets, selectors choose the processes for which all of these hold.
They never match this command or its ancestors. No match is exit status 1.
      --port LIST       it listens on one of these ports: by TCP, or by UDP
                        if nobody does by TCP
      --protocol NAME   with --port: only tcp, or only udp
      --address IP      with --port: a connection to this address would reach it
      --name NAME       its name, or that of its program, is exactly this
      --command TEXT    its arguments, joined by spaces, contain this
  -u, --user USER       it runs as this name or id
      --env NAME=VALUE  it has this variable; NAME alone is for any value
      --cwd FOLDER      it works in this folder, or in one under it
      --file PATH       it holds this file or socket, or any under this folder
  -P, --ppid PID        it is a child of this process
      --older-than AGE  it has run for longer than this, such as 90s or 2h`;

export const COLUMNS_HELP = `\
Columns: pid, ppid, pgid, sid, tpgid, uid, user, gid, tty, state, threads, nice,
descriptors, rss, footprint, virtual, %mem, read, written, time (of CPU),
systime, childtime, %cpu, start, elapsed, token, name, program, command, exe,
cwd. The names of ps work too, such as comm, args and etime. pid=ID changes a
heading, and pid= drops it. A dash is a value that the system withholds.`;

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
  proctable kill --port 3000
  proctable run --timeout 10m -- npm test

  server & proctable token $! > server.pid
  proctable kill --pidfile server.pid

Exit status:
  0    success
  1    the target is not running, nothing matches, or a kill has left someone
  2    a bad command line, PID file or target; nothing was signalled
  3    the system would not tell, a process is younger than its PID file, or
       the output could not be written
  124  timed out
  'run' passes on its command's status; see 'proctable run --help'.`;
}
