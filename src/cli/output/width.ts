// How many cells of a terminal a text takes, by the rules of wcwidth(3).
// @ts-expect-error TS1479: it is an ES module, which the build bundles into our CommonJS
import { eastAsianWidth } from 'get-east-asian-width';

const ASCII = /^[ -~]*$/;

// Marks, format characters but the soft hyphen, and the parts of a Hangul syllable after the first.
const ZERO = /(?!\xad)[\p{Mn}\p{Me}\p{Cf}]|[\u1160-\u11ff\ud7b0-\ud7ff]/u;

function cellsOf(char: string): number {
  const code = char.codePointAt(0) as number;
  // Latin, and the lines of a tree, need no look at the Unicode tables.
  if (code < 0x300 || (code >= 0x2500 && code < 0x2580)) return 1;
  return ZERO.test(char) ? 0 : eastAsianWidth(code);
}

export function widthOf(text: string): number {
  if (ASCII.test(text)) return text.length;
  let width = 0;
  for (const char of text) width += cellsOf(char);
  return width;
}

/** Cuts `text` to at most `width` cells. If it has to, it ends in `mark`. */
export function clip(text: string, width: number, mark: string): string {
  if (widthOf(text) <= width) return text;
  let room = width - widthOf(mark);
  let kept = '';
  for (const char of text) {
    room -= cellsOf(char);
    if (room < 0) break;
    kept += char;
  }
  return kept + mark;
}
