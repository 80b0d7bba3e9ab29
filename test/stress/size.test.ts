import { describe, expect } from 'vitest';
import { ACTOR } from '../support/fixtures.mjs';
import { namespaceTest } from '../support/needs.js';
import { NEW_NAMESPACE } from '../support/scenario.js';
import { withDescriptors } from './limits.js';
import { drive, sized, timeout } from './scale.js';

const branches = sized(3, 100);
const depth = sized(200, 2000);
const wide = `${branches}*[ setpgid 99*[ say ready ] say ready ] say ready`;
const small = 'setsid [ ignore-term say ready ] 3*[ say ready ] say ready';

// A script is a list of [words, how many times].
function chain(link) {
  // Each fork costs the kernel more than the last, until an exec starts afresh.
  const stretch = `${`${link} `.repeat(20)}exec ${ACTOR}`;
  return [[stretch, depth / 20], ['say ready'], [']', depth]];
}

const cases = {
  [`a tree of ${branches * 100}`]: { script: [[wide]], size: branches * 100 + 1 },
  [`a tree of ${branches * 100} that ignores SIGTERM`]: {
    script: [[`ignore-term ${wide}`]],
    size: branches * 100 + 1,
    options: { graceMs: 50 },
  },
  [`a chain ${depth} deep, leaves first`]: {
    script: chain('say ready ['),
    size: depth + 1,
    options: { order: 'leaves-first', graceMs: 1000 },
  },
  [`a chain ${depth} deep that ignores SIGTERM`]: {
    script: [['ignore-term'], ...chain('say ready [ setsid')],
    size: depth + 1,
    options: { graceMs: 50 },
  },
  '100 kills of one tree at once': {
    script: [[small]],
    size: 5,
    overlap: 100,
    options: { graceMs: 50 },
  },
  [`kills of ${sized(20, 100)} trees at once`]: {
    script: [[small]],
    size: 5,
    count: sized(20, 100),
    options: { graceMs: 50 },
  },
};

describe.for([
  ['the usual limit on descriptors', NEW_NAMESPACE],
  ['256 descriptors', withDescriptors(256)],
])('with %s', ([, under]) => {
  for (const [name, input] of Object.entries(cases)) {
    namespaceTest(
      name,
      async () => {
        const result = await drive('stress/big-kills.cjs', input, { under });
        expect(result).toMatchObject({ left: 0, reported: input.size, bystander: [0], pidfds: 0 });
      },
      timeout,
    );
  }
});
