// Reads the screen of `proctable top`, and presses its keys.
import { stripVTControlCharacters } from 'node:util';
import { until } from '../../support/kernel.mjs';
import { inShell, onTerminal } from './cli.js';

export const ENTER = '\x1b[?1049h';
export const LEAVE = '\x1b[?2004l\x1b[?7h\x1b[?25h\x1b[?1049l';

/** For `under`: prints the terminal's settings and "pid N", and then "status N" and the settings. */
export const REPORTING = inShell(
  `trap : INT; stty -g; sh -c 'echo pid $$; exec "$@"' sh "$@"; echo status $?; stty -g`,
);

function styledPictureOf({ output }, rows) {
  const pictures = output.stdout.split('\x1b[1H').slice(1).slice(-3);
  // biome-ignore lint/suspicious/noControlCharactersInRegex: they part the lines
  const lines = pictures.map((text) => text.split(/(?:\x1b\[\d+H)?\x1b\[K/).slice(1));
  return lines.findLast((it) => it.length === rows) ?? [];
}

/** The lines of the last whole picture. */
export function pictureOf(top, rows = 24) {
  return styledPictureOf(top, rows).map(stripVTControlCharacters);
}

/** Resolves once the first picture is up. */
export async function liveTop(args, { under = [], env } = {}) {
  const command = ['top', '--interval', '50ms', '--sort', 'pid', ...args];
  const top = onTerminal(command, { columns: 200, under, env });
  await top.shows(/q: quit/);
  const pidOf = (line) => Number(/^ *(\d+) {2}/.exec(stripVTControlCharacters(line))?.[1]);
  const listed = () => pictureOf(top).map(pidOf).filter(Boolean);
  const chosen = () =>
    styledPictureOf(top, 24)
      .filter((line) => line.startsWith('\x1b[7m'))
      .map(pidOf)[0];
  const sorted = (pids) => String(pids.toSorted());
  return {
    ...top,
    chosen,
    type: (keys) => top.child.stdin.write(keys),
    says: (text) =>
      until(() => pictureOf(top).some((line) => line.includes(text)), `the screen has ${text}`),
    lists: (...pids) => until(() => sorted(listed()) === sorted(pids), `it lists ${pids}`),
    chooses: (pid) => until(() => chosen() === pid, `the cursor is on ${pid}`),
  };
}
