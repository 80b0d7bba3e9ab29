// What the other end of a stream can show.
import { fstatSync } from 'node:fs';

const STYLES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33 };

export type Style = keyof typeof STYLES;

const UNICODE = { branch: '├─ ', last: '└─ ', through: '│  ', blank: '   ', cut: '…' };
const ASCII = { branch: '|- ', last: '`- ', through: '|  ', blank: '   ', cut: '+' };

/** Line drawing where the locale allows it, as in pstree(1). */
export function glyphs(): typeof ASCII {
  const { LC_ALL, LC_CTYPE, LANG } = process.env;
  const isUnicode =
    process.platform === 'win32' || /utf-?8/i.test(LC_ALL || LC_CTYPE || LANG || '');
  return isUnicode ? UNICODE : ASCII;
}

const mayBeTerminal: boolean[] = [];

/** Stdout or stderr, if it is a terminal. A stream for a pipe would cost a tenth of a short run. */
export function terminal(fd: 1 | 2 = 1): NodeJS.WriteStream | undefined {
  mayBeTerminal[fd] ??= process.platform === 'win32' || fstatSync(fd).isCharacterDevice();
  if (!mayBeTerminal[fd]) return undefined;
  const stream = fd === 1 ? process.stdout : process.stderr;
  return stream.isTTY ? stream : undefined;
}

export function takesEscapes(stream: NodeJS.WriteStream | undefined): boolean {
  return stream?.isTTY === true && process.env.TERM !== 'dumb';
}

/** Infinity for a pipe or a file, and for a terminal that does not know its size. */
export function columnsOf(stream: NodeJS.WriteStream | undefined): number {
  return (stream?.isTTY && stream.columns) || Number.POSITIVE_INFINITY;
}

/** Styles text for stdout, unless that takes no colour. */
export function paint(text: string, style: Style | undefined): string {
  if (!style || text === '' || !takesEscapes(terminal()) || process.env.NO_COLOR) return text;
  return `\x1b[${STYLES[style]}m${text}\x1b[0m`;
}
