// Lays out aligned columns. Every text is escaped here, before it is measured.
import { escapeText } from './escape.js';
import { columnsOf, glyphs, paint, type Style, terminal } from './terminal.js';
import { clip, widthOf } from './width.js';

const GAP = '  ';
const NARROWEST_TEXT = 12;
// Where nothing is cut, a longer cell pushes the rest of its own line aside and widens no column.
const WIDEST_ALIGNED = 200;

export interface Heading {
  title: string;
  /** Numbers align right. Only `text` is ever cut: half a PID or a token would mislead. */
  kind: 'number' | 'word' | 'text';
}

export interface Cell {
  text: string;
  style?: Style | undefined;
}

/** Takes from the widest text until the lines fit, or all text is at its narrowest. */
function fit(headings: readonly Heading[], natural: readonly number[], room: number): number[] {
  const cutTo = (most: number): number[] =>
    natural.map((width, at) => (headings[at]?.kind === 'text' ? Math.min(width, most) : width));
  const total = (widths: number[]): number => widths.reduce((sum, it) => sum + GAP.length + it);
  let most = room;
  while (most > NARROWEST_TEXT && total(cutTo(most)) > room) most--;
  return cutTo(Math.max(most, NARROWEST_TEXT));
}

/** The lines of a table for stdout. There is no line of headings if none has a title. */
export function* layOut(headings: readonly Heading[], body: readonly Cell[][]): Generator<string> {
  const titles = headings.map(({ title }): Cell => ({ text: title, style: 'bold' }));
  const rows = (titles.some(({ text }) => text) ? [titles, ...body] : body).map((cells) =>
    cells.map(({ text, style }) => ({ text: escapeText(text), style })),
  );
  const room = columnsOf(terminal());
  const isCut = Number.isFinite(room);
  const natural = headings.map((_, at) =>
    rows
      .map((cells) => widthOf(cells[at]?.text ?? ''))
      .reduce(
        (most, width) => (isCut || width <= WIDEST_ALIGNED ? Math.max(most, width) : most),
        0,
      ),
  );
  const widths = isCut ? fit(headings, natural, room) : natural;
  const { cut } = glyphs();

  const draw = ({ text, style }: Cell, at: number): string => {
    const width = widths[at] as number;
    const shown = isCut ? clip(text, width, cut) : text;
    const isRight = headings[at]?.kind === 'number';
    if (!isRight && at === headings.length - 1) return paint(shown, style);
    const padding = ' '.repeat(Math.max(width - widthOf(shown), 0));
    return isRight ? padding + paint(shown, style) : paint(shown, style) + padding;
  };
  for (const cells of rows) yield cells.map(draw).join(GAP);
}

/** For `--no-headers`. */
export function untitled<H extends Heading>(headings: readonly H[]): H[] {
  return headings.map((heading) => ({ ...heading, title: '' }));
}
