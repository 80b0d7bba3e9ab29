import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parseToken, placeToken, tokenWriter } from '../../src/core/token.js';
import { Decoder } from '../../src/system/decode.js';
import golden from './golden/tokens.json';

const seeded = { seed: 1, numRuns: 2000 };

// Users have stored tokens like these. No release may change this file, only add to it.
describe.for(golden)('the golden token of $system', ({ token, pid, start, boot, namespace }) => {
  test('is read', () => {
    expect(parseToken(token)).toEqual({ pid, start: BigInt(start), boot, namespace });
    expect(placeToken(token, { boot, namespace })).toBe('here');
  });

  test('is what a row of that process gets', () => {
    const [high, low] = [BigInt(start) / 10n ** 9n, BigInt(start) % 10n ** 9n].map(Number);
    const columns = {
      pid: [pid],
      ppid: [0],
      pgid: [0],
      sid: [0],
      flags: [0],
      numbers: [],
      texts: [],
    };
    const packed = { ...columns, size: 1, startOriginMs: 0, startHigh: [high], startLow: [low] };
    const [row] = new Decoder({ boot, namespace, ticksPerMs: 1 }).build(packed);
    expect(row.startToken).toBe(token);
  });

  test('is never taken for another process when cut short', () => {
    for (let length = 0; length < token.length; length++) {
      expect(placeToken(token.slice(0, length), { boot, namespace })).toMatch(/unknown|foreign/);
    }
  });
});

describe('the place of a token', () => {
  const [linux, bootless, , darwin, windows] = golden;
  const otherBoot = 'f'.repeat(32);
  test.for([
    ['another boot', linux.token, { ...linux, boot: otherBoot }, 'gone'],
    ['another boot and namespace', linux.token, { boot: otherBoot, namespace: '1-2' }, 'gone'],
    ['another namespace', linux.token, { ...linux, namespace: '1-4026531834' }, 'foreign'],
    ['another time namespace', linux.token, { ...linux, namespace: '4026531836-1' }, 'foreign'],
    ['a boot that was withheld', bootless.token, linux, 'foreign'],
    ['a boot that is withheld', linux.token, bootless, 'foreign'],
    ['another Mac boot', darwin.token, { ...darwin, boot: otherBoot }, 'gone'],
    ['outside a Mac sandbox', darwin.token, { ...darwin, boot: '' }, 'foreign'],
    ['inside a Mac sandbox', darwin.token.replace(darwin.boot, ''), darwin, 'foreign'],
    ['another system', windows.token, linux, 'gone'],
    ['a later version', linux.token.replace('pt1', 'pt2'), linux, 'unknown'],
    ['a line with its newline', `${linux.token}\n`, linux, 'unknown'],
    ['an oversized PID', linux.token.replace('4242', '2147483648'), linux, 'unknown'],
  ])('from %s', ([, token, here, place]) => expect(placeToken(token, here)).toBe(place));
});

const parts = fc.record({
  pid: fc.integer({ min: 1, max: 2 ** 31 - 1 }),
  start: fc.bigInt({ min: 0n, max: 2n ** 63n - 1n }),
  boot: fc.stringMatching(/^([0-9a-f]{32})?$/),
  namespace: fc.stringMatching(/^(\d{1,10}-\d{1,10})?$/),
});
const write = (token) => tokenWriter(token)(token.pid, String(token.start));

test('every token is printable ASCII without spaces, and reads back whole', () => {
  const property = fc.property(parts, (token) => {
    expect(write(token)).toMatch(/^[!-~]+$/);
    expect(parseToken(write(token))).toEqual(token);
  });
  fc.assert(property, seeded);
});

test('a process has one spelling: whatever is read would be written the same', () => {
  const damage = [
    fc.nat(90),
    fc.nat(2),
    fc.string({ unit: fc.constantFrom(...'0:-+ \neA٣'), maxLength: 2 }),
  ];
  const property = fc.property(parts, ...damage, (token, at, cut, inserted) => {
    const text = write(token).slice(0, at) + inserted + write(token).slice(at + cut);
    const read = parseToken(text);
    expect(read === undefined || write(read) === text).toBe(true);
  });
  fc.assert(property, seeded);
});
