// Node notes the terminal's mode as it starts, and sets it again as it ends. In `proctable … | less`
// that may be the raw mode of less, which has quit and put back the usual one by then. A command of
// `run` may also have changed the mode on purpose.
import { closeSync, fstatSync } from 'node:fs';

/** Keeps Node from setting the mode if SIGINT or SIGTERM ends the program. */
export function leaveModeOnSignals(): void {
  if (process.platform === 'win32') return;
  const listener = (): void => {};
  // When the last listener goes, Node leaves the system's default in place of its own handler.
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, listener).off(signal, listener);
}

/** The same for an exit. Node passes over a descriptor that has been closed. */
export function leaveModeOnExit(): void {
  if (process.platform === 'win32') return;
  process.once('exit', () => {
    for (const fd of [0, 1, 2]) if (fstatSync(fd).isCharacterDevice()) closeSync(fd);
  });
}
