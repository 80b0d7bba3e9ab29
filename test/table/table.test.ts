import { describe, expect, test } from 'vitest';
import { ProcessTable } from '../../src/index.js';

function row(pid, ppid, more = {}) {
  return {
    pid,
    ppid,
    pgid: 1,
    sid: 1,
    startToken: `t${pid}`,
    startTime: 0,
    zombie: false,
    name: 'p',
    ...more,
  };
}
const windowsRow = (pid, ppid, startTime) => row(pid, ppid, { pgid: null, sid: null, startTime });
const pids = (rows) => rows.map(({ pid }) => pid);

describe('walks', () => {
  const table = ProcessTable.from([
    row(9, 2, { pgid: 2 }),
    row(1, 0),
    row(2, 1, { pgid: 2 }),
    row(3, 9, { pgid: 3, sid: 3 }),
    row(7, 2),
    row(8, 1),
  ]);

  test('rows ascend, and the table iterates over them', () => {
    expect(pids([...table])).toEqual([1, 2, 3, 7, 8, 9]);
    expect(table.size).toBe(6);
  });

  test('go breadth first down, and nearest first up', () => {
    expect(pids(table.children(2))).toEqual([7, 9]);
    expect(pids(table.descendants(1))).toEqual([2, 8, 7, 9, 3]);
    expect(pids(table.ancestors(3))).toEqual([9, 2, 1]);
    expect(pids(table.children(0))).toEqual([1]);
  });

  test('find groups and sessions', () => {
    expect(pids(table.group(2))).toEqual([2, 9]);
    expect(pids(table.session(3))).toEqual([3]);
  });

  test('a ref must match by token', () => {
    const stale = { pid: 2, startToken: 'other' };
    expect(table.get({ pid: 2, startToken: 't2' })).toBe(table.get(2));
    expect(table.get(stale)).toBeUndefined();
    expect([table.children(stale), table.descendants(stale), table.ancestors(stale)]).toEqual([
      [],
      [],
      [],
    ]);
    expect(() => table.get({ pid: 2, startToken: 2 })).toThrow(/startToken/);
    expect(() => table.get('2')).toThrow(TypeError);
  });

  test("a walk's result is the caller's to change", () => {
    table.children(2).pop();
    table.children(0).pop();
    expect([table.children(2).length, table.children(0).length]).toEqual([2, 1]);
  });

  test('survive a cycle and a chain of 100,000', () => {
    const cycle = ProcessTable.from([row(1, 3), row(2, 1), row(3, 2), row(4, 4)]);
    expect([pids(cycle.descendants(1)), pids(cycle.ancestors(1))]).toEqual([
      [2, 3],
      [3, 2],
    ]);
    expect([cycle.descendants(4), cycle.ancestors(4)]).toEqual([[], []]);
    const chain = ProcessTable.from(Array.from({ length: 100_000 }, (_, i) => row(i + 1, i)));
    expect([chain.descendants(1).length, chain.ancestors(100_000).length]).toEqual([
      99_999, 99_999,
    ]);
  });

  test('on Windows a link counts only if the parent is there and started no later', () => {
    const stale = ProcessTable.from([
      windowsRow(4, 0, 50),
      windowsRow(8, 4, 49),
      windowsRow(12, 4, 50),
    ]);
    expect(pids(stale.descendants(4))).toEqual([12]);
    expect(stale.ancestors(8)).toEqual([]);
    expect(stale.children(0)).toEqual([]);
  });
});

describe('diff', () => {
  const diff = (before, after) => ProcessTable.from(after).diff(ProcessTable.from(before));
  const nothing = { started: [], exited: [], changed: [] };

  test('a reused PID has exited and started', () => {
    const [old, newcomer] = [row(5, 1), row(5, 1, { startToken: 'new' })];
    expect(diff([row(2, 1), old, row(9, 1)], [newcomer, row(7, 1)])).toEqual({
      started: [newcomer, row(7, 1)],
      exited: [row(2, 1), old, row(9, 1)],
      changed: [],
    });
  });

  test('turning zombie is exiting, and is reported once', () => {
    const zombie = row(5, 1, { zombie: true, sid: null });
    expect(diff([row(5, 1)], [zombie])).toEqual({ ...nothing, exited: [zombie] });
    expect(diff([zombie], [zombie])).toEqual(nothing);
    expect(diff([zombie], [])).toEqual(nothing);
    expect(diff([], [zombie])).toEqual({ ...nothing, started: [zombie], exited: [zombie] });
  });

  test.for([{ ppid: 2 }, { pgid: 2 }, { sid: 2 }, { name: 'q' }])('%o is a change', (change) => {
    const [before, after] = [row(5, 1), row(5, 1, change)];
    expect(diff([before], [after])).toEqual({ ...nothing, changed: [{ before, after }] });
  });

  test('other columns, and those that one row lacks, are not', () => {
    expect(diff([row(5, 1)], [row(5, 1, { name: undefined, sid: null, cpuTimeMs: 9 })])).toEqual(
      nothing,
    );
  });

  test('a row missing from an incomplete table has not exited', () => {
    const incomplete = { version: 1, complete: false, takenAt: 0, rows: [] };
    expect(diff([row(5, 1)], incomplete)).toEqual(nothing);
  });
});
