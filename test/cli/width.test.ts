import { expect, test } from 'vitest';
import { clip, widthOf } from '../../src/cli/output/width.js';

test.each([
  ['the lines of a tree', '└─ é', 4],
  ['Han, also beyond U+FFFF', '語𠮷', 4],
  ['full-width and half-width forms', 'Ａｱ', 3],
  ['an emoji', '🚀', 2],
  ['a flag', '🇯🇵', 2],
  ['a combining accent', 'e\u0301', 1],
  ['decomposed Hangul, as in file names on macOS', '한글'.normalize('NFD'), 4],
  ['the trigram that serves as a menu icon', '☰', 2],
  ['a narrow character among wide ones', '\u3248', 1],
])('the width of %s', (_, text, cells) => {
  expect(widthOf(text)).toBe(cells);
});

test('a cut falls between characters', () => {
  expect(clip('𠮷𠮷𠮷', 4, '…')).toBe('𠮷…');
});
