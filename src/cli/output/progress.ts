// The line on a terminal that says whom a kill is still waiting for.
import { type ProcessRow, ProcessTableError, snapshot } from '../../index.js';
import { escapeText } from './escape.js';
import { nameProcesses } from './names.js';
import { printToStderr } from './streams.js';
import { columnsOf, glyphs, takesEscapes, terminal } from './terminal.js';
import { clip } from './width.js';

// Most kills are over before the first tick, and show nothing.
const TICK_MS = 200;
const ERASE_LINE = '\r\x1b[K';

export class Progress {
  readonly #timer: NodeJS.Timeout | undefined;
  readonly #deadline: number;
  readonly #force: AbortSignal;
  /** By token. */
  readonly #awaited = new Map<string, ProcessRow>();
  #isForced = false;
  #shown = '';

  constructor(graceMs: number, force: AbortSignal) {
    this.#deadline = performance.now() + graceMs;
    this.#force = force;
    if (takesEscapes(terminal(2))) this.#timer = setInterval(() => this.#draw(), TICK_MS);
  }

  add(rows: readonly ProcessRow[]): void {
    if (this.#timer) for (const row of rows) this.#awaited.set(row.startToken, row);
  }

  markForced(): void {
    this.#isForced = true;
  }

  close(): void {
    clearInterval(this.#timer);
    // The terminal's own ^C goes with it.
    if (this.#shown || (this.#timer && this.#force.aborted)) printToStderr(ERASE_LINE);
  }

  #dropTheDead(): void {
    try {
      const rows = [...this.#awaited.values()];
      const table = snapshot({ pids: rows.map(({ pid }) => pid) });
      for (const { pid, startToken } of rows) {
        const row = table.get({ pid, startToken });
        if (row && !row.zombie) this.#awaited.set(startToken, row);
        else this.#awaited.delete(startToken);
      }
    } catch (error) {
      // A stale line is better than a kill that ends half way.
      if (!(error instanceof ProcessTableError)) throw error;
    }
  }

  #outlook(): string {
    if (this.#isForced) return 'SIGKILL sent';
    const seconds = Math.max(Math.ceil((this.#deadline - performance.now()) / 1000), 0);
    return Number.isFinite(seconds) ? `SIGKILL in ${seconds}s or on Ctrl-C` : 'SIGKILL on Ctrl-C';
  }

  #draw(): void {
    this.#dropTheDead();
    if (this.#awaited.size === 0) return;
    const text = escapeText(
      `${this.#outlook()}; waiting for ${nameProcesses([...this.#awaited.values()])}`,
    );
    // A line that wraps cannot be erased, so leave room for the ^C too.
    const line = clip(text, columnsOf(terminal(2)) - '^C '.length, glyphs().cut);
    if (line !== this.#shown) printToStderr(ERASE_LINE + line);
    this.#shown = line;
  }
}
