// Takes over the terminal's window and keyboard, and gives them back as they were.
import { emitKeypressEvents, type Key } from 'node:readline';

// The second screen, which keeps the user's scrollback intact; no cursor; and no wrapping of lines.
const ENTER = '\x1b[?1049h\x1b[?25l\x1b[?7l';
const LEAVE = '\x1b[?7h\x1b[?25h\x1b[?1049l';

const ENDINGS = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT'] as const;
const DEFAULT_ROWS = 24;

export interface ScreenListener {
  /** The window has been resized or cleared. */
  redraw(): void;
  /** A name such as `q` or `pagedown`. Ctrl-C comes as `q`. */
  press(key: string): void;
}

export class Screen {
  readonly #listener: ScreenListener;
  readonly #keyboard = process.stdin.isTTY ? process.stdin : undefined;
  #isEntered = false;

  constructor(listener: ScreenListener) {
    this.#listener = listener;
    for (const signal of ENDINGS) process.once(signal, this.#dieOf);
    if (process.platform !== 'win32') process.on('SIGTSTP', this.#onStopSignal);
    process.once('exit', this.#leave);
    // A terminal that has hung up fails every call, and its SIGHUP ends us.
    process.stdout.on('resize', listener.redraw).on('error', () => undefined);
    if (this.#keyboard) emitKeypressEvents(this.#keyboard);
    this.#keyboard?.on('keypress', this.#onKey).on('error', () => undefined);
    this.#enter();
  }

  get rows(): number {
    return process.stdout.rows || DEFAULT_ROWS;
  }

  /** Replaces the picture in one write, which does not flicker as clearing it first would. */
  draw(lines: readonly string[]): void {
    const rows = Array.from(
      { length: this.rows },
      (_, at) => `\x1b[${at + 1}H\x1b[K${lines[at] ?? ''}`,
    );
    process.stdout.write(rows.join(''));
  }

  close(): void {
    this.#leave();
    for (const signal of ENDINGS) process.off(signal, this.#dieOf);
    process.off('SIGTSTP', this.#onStopSignal);
    process.stdout.off('resize', this.#listener.redraw);
    this.#keyboard?.off('keypress', this.#onKey).pause();
  }

  #enter(): void {
    this.#keyboard?.setRawMode(true);
    process.stdout.write(ENTER);
    this.#isEntered = true;
  }

  readonly #leave = (): void => {
    if (!this.#isEntered) return;
    this.#isEntered = false;
    process.stdout.write(LEAVE);
    this.#keyboard?.setRawMode(false);
  };

  readonly #dieOf = (signal: NodeJS.Signals): void => {
    this.close();
    // Windows cannot raise every signal that it reports.
    process.kill(process.pid, process.platform === 'win32' ? 'SIGTERM' : signal);
  };

  /** Stops `pid` as Ctrl-Z would, and comes back when the shell continues us. */
  #suspend(pid: number): void {
    this.#leave();
    process.off('SIGTSTP', this.#onStopSignal);
    process.kill(pid, 'SIGTSTP');
    process.on('SIGTSTP', this.#onStopSignal);
    this.#enter();
    // The window may have changed meanwhile, and a stopped job is not told.
    process.kill(process.pid, 'SIGWINCH');
    this.#listener.redraw();
  }

  readonly #onStopSignal = (): void => this.#suspend(process.pid);

  readonly #onKey = (_: string, { name = '', ctrl }: Key): void => {
    // In raw mode the terminal leaves these keys to us. It would stop our whole group, which is 0
    // to kill(2): under npx the shell waits for npm to stop, and not for us.
    if (ctrl && name === 'z' && process.platform !== 'win32') this.#suspend(0);
    else if (ctrl && name === 'c') this.#listener.press('q');
    else if (!ctrl) this.#listener.press(name);
  };
}
