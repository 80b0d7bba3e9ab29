import { expect, test } from 'vitest';
import { parseToken } from '../../src/core/token.js';
import { markOf } from '../../src/members/traces.js';
import { limitFor } from '../support/marks.mjs';
import golden from './golden/marks.json';

// Running processes bear limits like these. No release may change this file, only add to it.
// test/kill/marks.test.ts holds the addon and the keeper to `limitFor`.
test.for(golden)('the golden mark of $case', ({ token, mark, limit }) => {
  const { pid, start } = parseToken(token);
  expect([markOf(pid, start), limitFor(token)]).toEqual([mark, limit]);
});
