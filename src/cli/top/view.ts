// The live picture of `top`, and what the keys do to it.
import { stripVTControlCharacters } from 'node:util';
import { escapeText } from '../output/escape.js';
import { columnsOf, glyphs, paint, type Style } from '../output/terminal.js';
import { clip, widthOf } from '../output/width.js';
import { Cursor } from './cursor.js';
import type { Frame } from './frames.js';
import type { Press } from './keyboard.js';
import { type Killer, type Notice, type Proposal, propose } from './killer.js';
import { type Line, type Order, outline } from './outline.js';
import { gridOf, summaryOf } from './picture.js';
import type { Screen } from './screen.js';

// The totals, the headings and the line of keys.
const FIXED_ROWS = 3;
const ALL = Number.POSITIVE_INFINITY;

const ORDER_KEYS: Record<string, Order> = { c: 'cpu', m: 'memory', p: 'pid' };

/** Escaped, and cut to the window less `reserved` cells. */
function fitted(text: string, style?: Style, reserved = 0): string {
  const room = Math.max(columnsOf(process.stdout) - reserved, 1);
  return paint(clip(escapeText(text), room, glyphs().cut), style);
}

/** A bar in reverse video. That is no colour, so it shows with NO_COLOR too. */
function highlighted(line: string): string {
  const text = fitted(stripVTControlCharacters(line));
  return `\x1b[7m${text}${' '.repeat(Math.max(process.stdout.columns - widthOf(text), 0))}\x1b[0m`;
}

/** In a narrow window it is the name that is cut, and not how many would die. */
function questionOf({ name, others }: Proposal): string {
  const end = `${others > 0 ? ` and ${others} more` : ''}? y/n`;
  return paint(fitted(`Kill ${name}`, undefined, end.length) + end, 'bold');
}

export class View {
  readonly #screen: Screen;
  readonly #killer: Killer;
  readonly #quit: () => void;
  readonly #cursor = new Cursor();
  readonly #folded = new Set<string>();
  #frame: Frame;
  #order: Order;
  #lines: Line[] = [];
  #filter = '';
  #isTyping = false;
  /** What `k` has brought up. The next key answers or dismisses it. */
  #prompt: Proposal | Notice | undefined;
  #isDrawDue = false;

  constructor(screen: Screen, killer: Killer, frame: Frame, order: Order, quit: () => void) {
    this.#screen = screen;
    this.#killer = killer;
    this.#frame = frame;
    this.#order = order;
    this.#quit = quit;
  }

  show(frame: Frame): void {
    this.#frame = frame;
    this.#arrange();
    if (!this.#cursor.row) this.#cursor.move(this.#lines, -ALL);
    this.draw();
  }

  press(key: Press): void {
    const prompt = this.#prompt;
    this.#prompt = undefined;
    if (key.name === 'ctrl-c') this.#quit();
    else if (prompt && 'token' in prompt) this.#answer(prompt, key);
    else if (!this.#move(key.name)) {
      if (this.#isTyping) this.#type(key);
      else this.#command(key.name);
    }
    // One picture for all the keys of a read, which may be a long paste.
    if (!this.#isDrawDue) queueMicrotask(() => this.draw());
    this.#isDrawDue = true;
  }

  draw(): void {
    this.#isDrawDue = false;
    const [lines, page] = [this.#lines, this.#pageSize];
    const first = this.#cursor.follow(lines, page);
    const chosen = this.#cursor.indexIn(lines) - first;
    const [headings = '', ...body] = gridOf(this.#frame, lines.slice(first, first + page));
    const rows = Array.from({ length: page }, (_, at) =>
      at === chosen ? highlighted(body[at] ?? '') : (body[at] ?? ''),
    );
    const place = lines.length > page ? `  ${first + 1}-${first + page} of ${lines.length}` : '';
    const summary = fitted(summaryOf(this.#frame, lines), undefined, place.length) + place;
    // A window that is too low loses its top, and keeps the question.
    this.#screen.draw([summary, headings, ...rows, ...this.#foot()].slice(-this.#screen.rows));
  }

  get #pageSize(): number {
    return Math.max(this.#screen.rows - FIXED_ROWS - (this.#killer.notice ? 1 : 0), 1);
  }

  /** How the last kill has gone, if there was one, and the line that the keys act on. */
  #foot(): string[] {
    const told = ({ text, isFailure }: Notice): string => fitted(text, isFailure ? 'red' : 'bold');
    const [notice, prompt, filter] = [this.#killer.notice, this.#prompt, this.#filter];
    const keys = `q: quit  /: filter  space: fold  k: kill  c, m, p: sort (by ${this.#order})`;
    let last = fitted(filter ? `/${filter}  Esc: clear  ${keys}` : keys, 'dim');
    if (this.#isTyping) last = fitted(`/${filter}_  Enter: keep  Esc: clear`);
    if (prompt) last = 'token' in prompt ? questionOf(prompt) : told(prompt);
    return notice ? [told(notice), last] : [last];
  }

  #arrange(): void {
    const arrangement = { order: this.#order, filter: this.#filter, folded: this.#folded };
    this.#lines = outline(this.#frame, arrangement);
    this.#cursor.follow(this.#lines, this.#pageSize);
  }

  /** False if the key is not one that moves the cursor. */
  #move(name: string): boolean {
    const page = this.#pageSize;
    const by = { up: -1, down: 1, pageup: -page, pagedown: page, home: -ALL, end: ALL }[name];
    if (by) this.#cursor.move(this.#lines, by);
    return by !== undefined;
  }

  #command(name: string): void {
    const order = ORDER_KEYS[name];
    if (order) {
      this.#order = order;
      this.#arrange();
    } else if (name === 'q') this.#quit();
    else if (name === '/') this.#isTyping = true;
    else if (name === 'escape') this.#setFilter('');
    else if (name === 'k') this.#ask();
    else if (name === 'left' || name === '-') this.#fold(true);
    else if (name === 'right' || name === '+') this.#fold(false);
    else if (name === ' ') this.#fold();
  }

  #type({ name, text }: Press): void {
    if (['return', 'enter', 'escape'].includes(name)) this.#isTyping = false;
    if (name === 'escape' || name === 'ctrl-u') this.#setFilter('');
    else if (name === 'backspace') this.#setFilter(this.#filter.replace(/\P{M}?\p{M}*$/u, ''));
    else if (text) this.#setFilter(this.#filter + text);
  }

  /** The cursor goes to the first match, and stays there when the filter is cleared. */
  #setFilter(filter: string): void {
    // Text that is added to a filter which matches nothing needs no search. A long paste is such.
    const isHopeless = this.#lines.length === 0 && filter.startsWith(this.#filter);
    this.#filter = filter;
    if (!isHopeless) this.#arrange();
    if (filter || !this.#cursor.row) this.#cursor.move(this.#lines, -ALL);
  }

  /** Without `folds`, it changes to the other state. */
  #fold(folds?: boolean): void {
    const { row } = this.#cursor;
    // A folded leaf would show no sign of it, and would hide the children that it has later.
    if (!row || this.#frame.table.children(row).length === 0) return;
    if (folds ?? !this.#folded.has(row.startToken)) this.#folded.add(row.startToken);
    else this.#folded.delete(row.startToken);
    this.#arrange();
  }

  #ask(): void {
    const { row } = this.#cursor;
    const line = this.#lines[this.#cursor.indexIn(this.#lines)];
    const refuse = (text: string): Notice => ({ text, isFailure: true });
    if (this.#killer.running) this.#prompt = refuse('Wait for this kill to end');
    else if (line) this.#prompt = propose(line.row);
    else if (row) this.#prompt = refuse(`Process ${row.pid} is no longer listed: choose another`);
  }

  #answer(proposal: Proposal, { name, isAlone }: Press): void {
    if (name.toLowerCase() === 'y' && isAlone) this.#killer.start(proposal, () => this.draw());
  }
}
