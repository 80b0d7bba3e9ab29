// Lays out aligned columns. Every text is escaped here, before it is measured.
import { escapeText } from './escape.js';
import { columnsOf, glyphs, paint, type Style, terminal } from './terminal.js';
import { clip, widthOf } from './width.js';

const GAP = '  ';
const NARROWEST_TEXT = 12;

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

/** The lines of a table for stdout, under its headings. */
export function layOut(headings: readonly Heading[], body: readonly Cell[][]): string[] {
  const rows: Cell[][] = [
    headings.map(({ title }) => ({ text: title, style: 'bold' })),
    ...body.map((cells) => cells.map(({ text, style }) => ({ text: escapeText(text), style }))),
  ];
  const natural = headings.map((_, at) =>
    rows.reduce((most, cells) => Math.max(most, widthOf(cells[at]?.text ?? '')), 0),
  );
  const widths = fit(headings, natural, columnsOf(terminal()));
  const { cut } = glyphs();

  const draw = ({ text, style }: Cell, at: number): string => {
    const width = widths[at] as number;
    const shown = clip(text, width, cut);
    const isRight = headings[at]?.kind === 'number';
    if (!isRight && at === headings.length - 1) return paint(shown, style);
    const padding = ' '.repeat(width - widthOf(shown));
    return isRight ? padding + paint(shown, style) : paint(shown, style) + padding;
  };
  return rows.map((cells) => cells.map(draw).join(GAP));
}
