// The live picture of `top`: which part of a frame shows, and what the keys do.
import { columnsOf, glyphs, paint } from '../output/terminal.js';
import { clip } from '../output/width.js';
import { drawFrame, type Frame, type Order } from './frame.js';
import { Screen } from './screen.js';

// The totals, the headings and the line of keys.
const FIXED_ROWS = 3;

const ORDER_KEYS = new Map<string, Order>([
  ['c', 'cpu'],
  ['m', 'memory'],
  ['p', 'pid'],
]);

export class View {
  readonly #screen: Screen;
  readonly #quit: () => void;
  #frame: Frame;
  #order: Order;
  /** How many processes have scrolled off the top. */
  #first = 0;

  constructor(frame: Frame, order: Order, quit: () => void) {
    this.#frame = frame;
    this.#order = order;
    this.#quit = quit;
    this.#screen = new Screen({ redraw: () => this.#draw(), press: (key) => this.#press(key) });
  }

  show(frame: Frame): void {
    this.#frame = frame;
    this.#draw();
  }

  close(): void {
    this.#screen.close();
  }

  get #pageSize(): number {
    return Math.max(this.#screen.rows - FIXED_ROWS, 1);
  }

  #press(key: string): void {
    if (key === 'q') {
      this.#quit();
      return;
    }
    const [page, all] = [this.#pageSize, this.#frame.table.size];
    const moves: Record<string, number> = {
      up: -1,
      down: 1,
      pageup: -page,
      pagedown: page,
      home: -all,
      end: all,
    };
    this.#first += moves[key] ?? 0;
    this.#order = ORDER_KEYS.get(key) ?? this.#order;
    this.#draw();
  }

  #draw(): void {
    const [page, all] = [this.#pageSize, this.#frame.table.size];
    this.#first = Math.max(Math.min(this.#first, all - page), 0);
    const { summary, lines } = drawFrame(this.#frame, this.#order, this.#first, page);
    const place = all > page ? `  arrows: ${this.#first + 1}-${this.#first + page} of ${all}` : '';
    const keys = `q: quit  c, m, p: sort (by ${this.#order})${place}`;
    const fitted = (text: string): string => clip(text, columnsOf(process.stdout), glyphs().cut);
    const blanks = Array<string>(Math.max(page - all, 0)).fill('');
    this.#screen.draw([fitted(summary), ...lines, ...blanks, paint(fitted(keys), 'dim')]);
  }
}
