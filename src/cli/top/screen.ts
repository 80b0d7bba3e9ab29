// Takes over the terminal's window and keyboard, and gives them back as they were.
import { listenForKeys, type Press } from './keyboard.js';

// The second screen, which keeps the user's scrollback intact; no cursor; no wrapping of lines; and
// bracketed paste.
const ENTER = '\x1b[?1049h\x1b[?25l\x1b[?7l\x1b[?2004h';
const LEAVE = '\x1b[?2004l\x1b[?7h\x1b[?25h\x1b[?1049l';

const ENDINGS = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT'] as const;
const DEFAULT_ROWS = 24;
const HAS_JOB_CONTROL = process.platform !== 'win32';

export interface ScreenListener {
  /** The window has been resized or cleared. */
  redraw(): void;
  press(key: Press): void;
  /** A signal has come that would have ended the program. */
  end(signal: NodeJS.Signals): void;
  /** Whether Ctrl-Z may stop the program now. */
  maySuspend(): boolean;
}

export class Screen {
  readonly #listener: ScreenListener;
  readonly #keyboard = process.stdin.isTTY ? process.stdin : undefined;
  readonly #stopListening: (() => void) | undefined;
  #isEntered = false;
  #isClosed = false;

  constructor(listener: ScreenListener) {
    this.#listener = listener;
    for (const signal of ENDINGS) process.on(signal, listener.end);
    if (HAS_JOB_CONTROL) process.on('SIGTSTP', this.#onStopSignal).on('SIGCONT', this.#onContinue);
    process.once('exit', this.#leave);
    // A terminal that has hung up fails every call, and its SIGHUP ends us.
    process.stdout.on('resize', listener.redraw).on('error', () => undefined);
    this.#keyboard?.on('error', () => undefined);
    this.#stopListening = this.#keyboard && listenForKeys(this.#keyboard, this.#onKey);
    this.#enter();
  }

  get rows(): number {
    return process.stdout.rows || DEFAULT_ROWS;
  }

  /** Replaces the picture in one write, which does not flicker as clearing it first would. */
  draw(lines: readonly string[]): void {
    if (!this.#isEntered) return;
    const rows = Array.from(
      { length: this.rows },
      (_, at) => `\x1b[${at + 1}H\x1b[K${lines[at] ?? ''}`,
    );
    process.stdout.write(rows.join(''));
  }

  /** Gives the terminal back for good. The listener hears of signals until `releaseSignals`. */
  close(): void {
    this.#isClosed = true;
    this.#leave();
    process.stdout.off('resize', this.#listener.redraw);
    this.#stopListening?.();
  }

  releaseSignals(): void {
    for (const signal of ENDINGS) process.off(signal, this.#listener.end);
    process.off('SIGTSTP', this.#onStopSignal).off('SIGCONT', this.#onContinue);
  }

  #enter(): void {
    if (this.#isClosed) return;
    this.#isEntered = true;
    this.#keyboard?.setRawMode(true);
    process.stdout.write(ENTER);
  }

  readonly #leave = (): void => {
    if (!this.#isEntered) return;
    this.#isEntered = false;
    process.stdout.write(LEAVE);
    this.#keyboard?.setRawMode(false);
  };

  /** Stops `pid` as Ctrl-Z would, and comes back when the shell continues us. */
  #suspend(pid: number): void {
    if (!this.#isEntered || !this.#listener.maySuspend()) return;
    this.#leave();
    process.off('SIGTSTP', this.#onStopSignal);
    process.kill(pid, 'SIGTSTP');
    process.on('SIGTSTP', this.#onStopSignal);
    // A stopped job is not told of a resize, so SIGWINCH makes Node ask for the size. It is heard
    // after the SIGTERM of a `kill %1`, which continues us in the background: taking the terminal
    // first would stop us again.
    process.once('SIGWINCH', () => {
      this.#enter();
      this.#listener.redraw();
    });
    process.kill(process.pid, 'SIGWINCH');
  }

  readonly #onStopSignal = (): void => this.#suspend(process.pid);

  /** SIGSTOP gives no warning, and the shell has put the terminal in its own mode meanwhile. */
  readonly #onContinue = (): void => {
    if (!this.#isEntered) return;
    this.#leave();
    this.#enter();
    this.#listener.redraw();
  };

  readonly #onKey = (key: Press): void => {
    // In raw mode the terminal leaves Ctrl-Z to us. It would stop our whole group, which is 0 to
    // kill(2): under npx the shell waits for npm to stop, and not for us.
    if (key.name === 'ctrl-z' && HAS_JOB_CONTROL) this.#suspend(0);
    else if (this.#isEntered) this.#listener.press(key);
  };
}
