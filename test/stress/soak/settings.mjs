// The ways in which the soak starts a command, each beside test/fixtures/neighbour.c. Each returns
// the `streams` on which they print, the `target` if it has a better one than a PID, and the
// `shell` that stands outside the tree, if there is one.
import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { spawn as spawnPty } from 'node-pty';

const NEIGHBOUR = join(process.env.PROCTABLE_FIXTURES, 'neighbour');

const quote = (word) => `'${word.replaceAll("'", `'\\''`)}'`;

// The trap shows a stop of the shell that was undone before anyone looked.
const shellLine = (command) =>
  `trap 'echo continued $$' CONT; ${quote(NEIGHBOUR)} & ${command.map(quote).join(' ')}; ` +
  'echo status $?';

function besideNeighbour(target, child = target) {
  const neighbour = spawn(NEIGHBOUR, { stdio: ['ignore', 'pipe', 'inherit'] });
  return { target, streams: [child.stdout, child.stderr, neighbour.stdout] };
}

export const SETTINGS = {
  plain: ([file, ...args], options) => besideNeighbour(spawn(file, args, options)),

  detached: ([file, ...args], options) =>
    besideNeighbour(spawn(file, args, { ...options, detached: true })),

  spawnTree([file, ...args], options, { spawnTree }) {
    const tree = spawnTree(file, args, options);
    return besideNeighbour(tree, tree.child);
  },

  // The script, the neighbour and the command share one group, and one output.
  script(command, options) {
    const line = `${shellLine(command)}; read end`;
    const shell = spawn('sh', ['-c', line], { ...options, detached: true });
    return { shell, streams: [shell.stdout, shell.stderr] };
  },

  // The neighbour and the command are two jobs of one session.
  interactive(command, options) {
    const shell = spawnPty('bash', ['--norc', '--noediting', '+o', 'history', '-i'], options);
    shell.write(`${shellLine(command)}\n`);
    return { shell, streams: [shell] };
  },
};
