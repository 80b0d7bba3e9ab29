import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { typeErrors } from '../support/tsc.js';

test('row types follow include, and misuse does not compile', () => {
  expect(typeErrors(fileURLToPath(new URL('.', import.meta.url)))).toBe('');
});
