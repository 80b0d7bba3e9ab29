// How many cells of a terminal a text takes, by the rules of wcwidth(3).

const ASCII = /^[ -~]*$/;

// Marks, format characters but the soft hyphen, and the parts of a Hangul syllable after the first.
const ZERO = /(?!\xad)[\p{Mn}\p{Me}\p{Cf}]|[\u1160-\u11ff\ud7b0-\ud7ff]/u;

// A flag is two narrow letters.
const WIDE_EMOJI = /(?!\p{Regional_Indicator})\p{Emoji_Presentation}/u;

// East Asian Wide and Fullwidth, for which regular expressions have no property.
const WIDE_RANGES: readonly [number, number][] = [
  [0x1100, 0x115f],
  [0x2329, 0x232a],
  [0x2e80, 0x303e],
  [0x3041, 0xa4cf],
  [0xa960, 0xa97f],
  [0xac00, 0xd7a3],
  [0xf900, 0xfaff],
  [0xfe10, 0xfe19],
  [0xfe30, 0xfe6f],
  [0xff01, 0xff60],
  [0xffe0, 0xffe6],
  [0x16fe0, 0x1b2ff],
  [0x1f200, 0x1f2ff],
  [0x20000, 0x3fffd],
];

function cellsOf(char: string): number {
  const code = char.codePointAt(0) as number;
  // Latin, and the lines of a tree, need no look at the Unicode tables.
  if (code < 0x300 || (code >= 0x2500 && code < 0x2580)) return 1;
  if (ZERO.test(char)) return 0;
  const isWide = WIDE_RANGES.some(([first, last]) => code >= first && code <= last);
  return isWide || WIDE_EMOJI.test(char) ? 2 : 1;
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
