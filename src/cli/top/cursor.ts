// The chosen process of `top`, and the part of the lines that the window shows.
import type { TopRow } from './loads.js';
import type { Line } from './outline.js';

function within(value: number, least: number, most: number): number {
  return Math.max(Math.min(value, most), least);
}

/**
 * It holds a process, and not a place. When that one is no longer among the lines, no line is
 * chosen until the user moves, so that a kill cannot slip onto the neighbour that took its place.
 */
export class Cursor {
  /** As it was when it was chosen. */
  row: TopRow | undefined;
  /** Where the process was last seen. */
  #place = 0;
  /** How many lines have scrolled off the top. */
  #first = 0;

  /** -1 if the process is not among them. */
  indexIn(lines: readonly Line[]): number {
    return lines.findIndex(({ row }) => row.startToken === this.row?.startToken);
  }

  move(lines: readonly Line[], by: number): void {
    // The line below a process that has gone has moved up into its place.
    const steps = by > 0 && this.indexIn(lines) < 0 ? by - 1 : by;
    this.#place = within(this.#place + steps, 0, lines.length - 1);
    this.row = lines[this.#place]?.row;
  }

  /** Scrolls as little as keeps the process in a window of `size` lines, and gives its first. */
  follow(lines: readonly Line[], size: number): number {
    const at = this.indexIn(lines);
    if (at >= 0) {
      this.#place = at;
      this.#first = within(this.#first, at - size + 1, at);
    }
    this.#first = within(this.#first, 0, lines.length - size);
    return this.#first;
  }
}
