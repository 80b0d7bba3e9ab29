import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { COLUMNS } from '../../src/core/columns.js';
import { identify, killTree, ProcessTable, snapshot, track } from '../../src/index.js';
import { parseSavedText } from '../../src/table/saved-text.js';
import { nodeTree } from '../support/fixtures.mjs';
import { isAlive } from '../support/kernel.mjs';
import { outcomes } from '../support/report.js';

const golden = (name) => readFileSync(new URL(`golden/${name}.json`, import.meta.url), 'utf8');

// Users have stored files like these. No release may change them, only add to them.
describe('golden files', () => {
  test.for(['table', 'windows-table'])('%s.json opens whole', (name) => {
    const saved = JSON.parse(golden(name));
    expect(ProcessTable.from(saved).toJSON()).toStrictEqual(saved);
    expect(ProcessTable.from(golden(name)).toJSON()).toStrictEqual(saved);
    expect(ProcessTable.from(`\ufeff${golden(name)}`).size).toBe(saved.rows.length);
  });

  test('a saved Windows table keeps its stale link apart', () => {
    const table = ProcessTable.from(golden('windows-table'));
    expect(table.children(900).map(({ name }) => name)).toEqual(['cmd.exe']);
  });

  test('tree.json, from another boot, is gone', async () => {
    const report = await killTree(JSON.parse(golden('tree')));
    expect(outcomes(report)).toEqual({ 4242: 'gone', 4250: 'gone' });
  });

  test('tree.json kills, when it names a process of this boot', async () => {
    const { pid, startToken } = identify(await nodeTree({}).one('ready'));
    const [, row] = JSON.parse(golden('tree'));
    await killTree([{ ...row, pid, startToken }]);
    expect(isAlive(pid)).toBe(false);
  });

  test('what is saved today has the same fields', async () => {
    const include = [
      'state',
      'uid',
      'threads',
      'cpuTimeMs',
      'rssBytes',
      'tpgid',
      'argv',
      'exe',
      'cwd',
    ];
    const [today, saved] = [snapshot({ include }).toJSON(), JSON.parse(golden('table'))];
    expect(Object.keys(today)).toEqual(Object.keys(saved));
    expect(Object.keys(today.rows[0])).toEqual(Object.keys(saved.rows[0]));
    const tree = track(await nodeTree({}).one('ready'));
    expect(Object.keys(tree.toJSON()[0])).toEqual(Object.keys(JSON.parse(golden('tree'))[0]));
    tree.release();
  });
});

const id = fc.integer({ min: 1, max: 12 });
const rows = fc.uniqueArray(
  fc.record({
    pid: id,
    ppid: id,
    pgid: fc.option(id),
    sid: fc.option(id),
    startToken: fc.string(),
    startTime: fc.nat(3),
    zombie: fc.boolean(),
    name: fc.string({ unit: 'binary' }),
    argv: fc.option(fc.array(fc.string({ unit: 'binary' }))),
  }),
  { selector: ({ pid }) => pid },
);
const seeded = { seed: 1, numRuns: 1000 };

test('any table survives JSON, and its walks end without repeating a row', () => {
  const property = fc.property(rows, id, (list, pid) => {
    const table = ProcessTable.from(list);
    expect(ProcessTable.from(JSON.stringify(table)).toJSON()).toEqual(table.toJSON());
    expect(table.rows).toEqual(list.toSorted((a, b) => a.pid - b.pid));
    for (const walk of [table.descendants(pid), table.ancestors(pid)]) {
      expect(new Set([pid, ...walk.map((row) => row.pid)]).size).toBe(walk.length + 1);
    }
  });
  fc.assert(property, seeded);
});

test('a damaged table either opens or gets an error with a code', () => {
  const saved = JSON.parse(golden('table'));
  const keys = fc.constantFrom(...Object.keys(saved), ...Object.keys(saved.rows[0]));
  const property = fc.property(keys, fc.jsonValue(), (key, value) => {
    const damaged =
      key in saved ? { ...saved, [key]: value } : [{ ...saved.rows[1], [key]: value }];
    let table = null;
    try {
      table = ProcessTable.from(JSON.stringify(damaged));
    } catch (error) {
      expect(error.code).toMatch(/^ERR_(INVALID_ARG_TYPE|INVALID_ARG_VALUE|OUT_OF_RANGE)$/);
      expect(error.message).toContain(key);
    }
    expect(table?.diff(table).started ?? []).toEqual([]);
  });
  fc.assert(property, seeded);
});

test.for(
  [
    ['text that is cut short', golden('table').slice(0, 200), /not valid JSON/],
    ['a later version', { version: 2, rows: [] }, /"version" must be 1/],
    ['a repeated PID', [1, 1].map((pid) => ({ pid, ppid: 0, startToken: 'a' })), /repeated/],
    ['a row without a token', [{ pid: 1, ppid: 0 }], /rows\[0\]\.startToken/],
    ['nothing', undefined, /rowsOrJson/],
    ['over a million rows', new Array(1_000_001), /at most 1000000/],
    ['over 128 MiB of text', ' '.repeat(128 * 2 ** 20 + 1), /at most 134217728 characters/],
  ].map(([name, source, message]) => ({ name, source, message })),
)('refuses $name', ({ source, message }) => {
  expect(() => ProcessTable.from(source)).toThrow(message);
});

const ROW = '{"pid":1,"ppid":0,"startToken":"a"';

// Parsing any of these would take hundreds of megabytes, and the worst of them half a minute.
test.for([
  ['[', '{},'],
  ['[', '[],'],
  ['[', '1.5,'],
  ['[', '"",'],
  ['', '['],
  ['', '{"a":'],
  ['[', '{"startToken":0},'],
  ['{"version":1,"rows":[', '{},'],
  ['{"version":1,"rows":[],"more":[', '{},'],
  [`[${ROW},"more":[`, '{},'],
  [`[${ROW},"argv":[`, '"",'],
  [`[${ROW},`, '"a":"",'],
])('%s and 60 MB of %s is refused before it is parsed', ([head, unit]) => {
  const text = head + unit.repeat(6e7 / unit.length);
  expect(() => ProcessTable.from(text)).toThrow(
    expect.objectContaining({
      code: 'ERR_OUT_OF_RANGE',
      message: expect.stringMatching(/not a saved table: it holds too many/),
    }),
  );
});

test('large tables are still parsed, whatever their text holds', () => {
  const row = (pid, more) => ({ pid, ppid: 0, startToken: `${pid}`, ...more });
  const tables = [
    Array.from({ length: 400_000 }, (_, index) => row(index + 1, { argv: [], env: {} })),
    [1, 2].map((pid) => row(pid, { argv: new Array(600_000).fill('') })),
    [row(1, { name: '\\', cwd: '"{[,:'.repeat(1_100_000) })],
  ];
  for (const rows of tables) {
    expect(parseSavedText(JSON.stringify(rows)).length).toBe(rows.length);
  }
});

test('a table with every column and some variables survives JSON', () => {
  const table = snapshot({ include: COLUMNS, env: ['PATH', '__proto__'] });
  expect(Object.keys(table.get(process.pid))).toEqual(expect.arrayContaining([...COLUMNS, 'env']));
  expect(ProcessTable.from(JSON.stringify(table)).toJSON()).toStrictEqual(table.toJSON());
});

test.for(COLUMNS)('a saved %s of the wrong type is refused', (column) => {
  expect(() => ProcessTable.from(`[${ROW},"${column}":{}}]`)).toThrow(`rows[0].${column}`);
});

test('a complaint about saved variables quotes none', () => {
  for (const env of ['KEY=secret', { KEY: 'secret', OTHER: ['secret'] }]) {
    const open = () => ProcessTable.from([{ pid: 1, ppid: 0, startToken: 'a', env }]);
    expect(open).toThrow(/^"rows\[0\].env" must be an object of strings$/);
  }
});

test('a table does not change with the rows that it was made from', () => {
  const row = { pid: 1, ppid: 0, startToken: 'a', argv: ['x'] };
  const table = ProcessTable.from([row]);
  row.pid = 2;
  row.argv.push('y');
  expect(table.get(1).argv).toEqual(['x']);
  expect(() => table.rows.pop()).toThrow(TypeError);
});
