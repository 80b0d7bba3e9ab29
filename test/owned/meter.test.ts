// Measures that overlap, in orders that real threads give only by chance.
import { expect, test } from 'vitest';
import { Meter } from '../../src/owned/meter.js';
import { readNow } from '../../src/system/reads.js';
import { RULES } from '../../src/system/rules.js';

/** A tree whose parents absorb nothing, so that the meter has to remember the dead. */
function world() {
  const rows = new Map();
  const read = ({ pids }) => ({ rows: pids.flatMap((pid) => rows.get(pid) ?? []) });
  const system = { rules: RULES.linux, read };
  const meter = new Meter(system);
  const census = { keeperPid: undefined };
  const takeCensus = () => ({ ...census, members: [...rows.values()].filter((it) => it.ppid) });
  return {
    census,
    run(pid, cpuTimeMs, more) {
      const row = { pid, ppid: 1, startToken: `${pid}`, name: 'job', childCpuTimeMs: 0 };
      rows.set(pid, { ...row, cpuTimeMs, ...more });
    },
    end: (pid) => rows.delete(pid),
    measure: () => readNow(system, meter.measure(takeCensus)).cpuTimeMs,
    /** Begins a measure and makes its reads. The function returned delivers the last of them. */
    begin(beforeReads = () => {}) {
      const reads = meter.measure(takeCensus);
      const first = reads.next().value;
      beforeReads();
      const last = reads.next(first.now(system)).value.now(system);
      return () => reads.next(last).value.cpuTimeMs;
    },
  };
}

test('a late answer does not bring back one that has died meanwhile', () => {
  const { run, end, measure, begin } = world();
  run(10, 100);
  run(11, 50);
  measure();
  const finish = begin();
  end(11);
  expect([measure(), finish(), measure()]).toEqual([150, 150, 150]);
});

test('nor does it take one that was born meanwhile for dead, or lower the total', () => {
  const { run, measure, begin } = world();
  run(10, 100);
  const finish = begin();
  run(11, 50);
  expect([measure(), finish(), measure()]).toEqual([150, 150, 150]);
});

test('an orphan whose parent was reaped during the reads is absorbed only once', () => {
  const { run, end, measure, begin, census } = world();
  census.keeperPid = 9;
  run(9, 0, { ppid: 0 });
  run(10, 0, { ppid: 9 });
  run(11, 500, { ppid: 10 });
  begin(() => end(10))();
  end(11);
  run(9, 0, { ppid: 0, childCpuTimeMs: 500 });
  expect(measure()).toBe(500);
});

test("a stranger that has got an ended keeper's PID adds nothing", () => {
  const { run, begin, census } = world();
  run(10, 100);
  census.keeperPid = 9;
  const finish = begin(() => {
    census.keeperPid = undefined;
    run(9, 0, { ppid: 0, childCpuTimeMs: 5000 });
  });
  expect(finish()).toBe(100);
});
