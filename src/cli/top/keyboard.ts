// Turns what a terminal sends into keys, and tells typed text from pasted text.
import { emitKeypressEvents, type Interface, type Key } from 'node:readline';

// A terminal that has been asked for bracketed paste puts these around pasted text.
const PASTE_START = '\x1b[200~';
const PASTE_END = '\x1b[201~';

// Esc is also the first byte of an arrow key. Node would wait half a second for the rest.
const ESCAPE_WAIT = { escapeCodeTimeout: 50 } as unknown as Interface;

export interface Press {
  /** The character, or a name such as `pagedown` or `ctrl-c`. `paste` for all that was pasted. */
  name: string;
  /** What it adds to a line of text. Empty for a key such as Enter. */
  text: string;
  /** False if it came in one read with other keys, as a paste does where none is bracketed. */
  isAlone: boolean;
}

/** Returns a function that stops listening. */
export function listenForKeys(input: NodeJS.ReadStream, hear: (press: Press) => void): () => void {
  let isPasting = false;
  let isAlone = false;
  const onData = (bytes: Buffer): void => {
    isAlone = bytes.length === 1;
  };
  const onKey = (_: unknown, { sequence = '', name = '', ctrl, meta }: Key): void => {
    if (sequence.endsWith(PASTE_START)) isPasting = true;
    const text = /\p{Cc}/u.test(sequence) ? '' : sequence;
    const typed = text || (ctrl ? `ctrl-${name}` : meta && name !== 'escape' ? 'alt' : name);
    // Ctrl-C always counts, so that a paste whose end was lost does not lock the keyboard.
    hear({ name: isPasting && typed !== 'ctrl-c' ? 'paste' : typed, text, isAlone });
    if (sequence.endsWith(PASTE_END)) isPasting = false;
  };
  // Before Node's own listener, which emits the keys of the same read.
  input.on('data', onData);
  emitKeypressEvents(input, ESCAPE_WAIT);
  input.on('keypress', onKey);
  return () => input.off('keypress', onKey).off('data', onData).pause();
}
