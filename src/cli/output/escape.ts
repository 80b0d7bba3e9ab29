// A process chooses its name and arguments, so none of it may reach a terminal as it is.

// C0, DEL and C1; the bidirectional controls; and the separators of lines and paragraphs.
// biome-ignore lint/suspicious/noControlCharactersInRegex: they are what it is for
const UNSAFE = /[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g;

const LONGEST_QUOTE = 200;

const NAMED: Record<string, string> = { '\t': '\\t', '\n': '\\n', '\r': '\\r' };

function hex(char: string, digits: number): string {
  return char.charCodeAt(0).toString(16).padStart(digits, '0');
}

export function escapeText(text: string): string {
  return text.replace(
    UNSAFE,
    (char) => NAMED[char] ?? (char < '\x80' ? `\\x${hex(char, 2)}` : `\\u${hex(char, 4)}`),
  );
}

/** One line that parses back to `value`. `JSON.stringify` by itself escapes only C0. */
export function toJson(value: unknown): string {
  return JSON.stringify(value).replace(UNSAFE, (char) => `\\u${hex(char, 4)}`);
}

/** A word of the command line, or a value from a file, as it appears in a message. */
export function quote(value: unknown): string {
  const json = toJson(value ?? null);
  return json.length > LONGEST_QUOTE ? `${json.slice(0, LONGEST_QUOTE)}...` : json;
}
