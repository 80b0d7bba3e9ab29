// Random histories of real processes. After every step, each kind of sampler and watch must agree
// with a cold pass, but for the values that `maxAgeMs` lets it keep, which must be no older than that.
import { spawn } from 'node:child_process';
import { getPriority, setPriority } from 'node:os';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import fc from 'fast-check';
import { expect } from 'vitest';
import { createSampler, ProcessTable, snapshot, watch } from '../../src/index.js';
import { listenTo } from '../support/fixtures.mjs';
import { isAlive, statOf, until } from '../support/kernel.mjs';
import { hasPidfds, namespaceTest } from '../support/needs.js';
import { setNextPid } from '../support/pids.mjs';

// The signals of test/fixtures/puppet.c.
const ORDERS = {
  fork: 40,
  exit: 41,
  setsid: 42,
  lead: 43,
  join: 44,
  subreaper: 45,
  reap: 46,
  rename: 47,
};

class Troupe {
  live = [];
  dead = [];
  /** Every PID that one of them has had. */
  everyone = new Set();
  reuses = 0;
  #answers = 0;

  async start() {
    const puppet = join(process.env.PROCTABLE_FIXTURES, 'puppet');
    this.fixture = listenTo(
      spawn(puppet, { stdio: ['ignore', 'pipe', 'inherit'], detached: true }),
    );
    this.root = await this.#answer();
    this.live.push(this.root);
  }

  async #answer() {
    const pid = (await this.fixture.all('done', ++this.#answers)).at(-1);
    this.everyone.add(pid);
    return pid;
  }

  async order(name, pid) {
    if (name === 'reuse') return this.#reuse(pid);
    // The one change that the process does not make itself, so that its CPU clock stands still.
    if (name === 'renice') return setPriority(pid, Math.min(getPriority(pid) + 1, 19));
    if (name === 'exit' && pid === this.root) return;
    process.kill(pid, ORDERS[name]);
    if (name === 'fork') this.live.push(await this.#answer());
    else if (name !== 'exit') await this.#answer();
    else {
      await until(() => !isAlive(pid));
      this.live.splice(this.live.indexOf(pid), 1);
      this.dead.push(pid);
    }
    // Init reaps the zombies that it has adopted in its own time.
    await until(() => !this.dead.some((zombie) => statOf(zombie)?.ppid === 1));
  }

  /** Ends a process and has its PID reused, with no sample in between. */
  async #reuse(pid) {
    if (pid === this.root) return;
    const { ppid } = statOf(pid);
    await this.order('exit', pid);
    if (ppid !== 1) await this.order('reap', ppid);
    await pause(10); // a clock tick, for another start time
    setNextPid(pid);
    this.dead = this.dead.filter((other) => statOf(other));
    await this.order('fork', ppid === 1 ? this.root : ppid);
    if (this.live.at(-1) === pid) this.reuses++;
  }

  async stop() {
    this.fixture.stop();
    await until(() => ![...this.live, ...this.dead].some(statOf));
  }
}

const exactOf = ({ pid, ppid, startToken, startTime, zombie }) => ({
  pid,
  ppid,
  startToken,
  startTime,
  zombie,
});

/** A sampler with `maxAgeMs`, and the cold tables that it may still be showing. */
class AgedSampler {
  /** How often it gave a value that was no longer true. */
  lapses = 0;
  #past = [];

  constructor(options) {
    this.options = options;
    this.sampler = createSampler({
      ...options,
      include: ['name', 'nice', ...(options.include ?? [])],
    });
  }

  check(everyone, ours) {
    const { maxAgeMs, pids } = this.options;
    const cold = everyone.filter(({ pid }) => pids?.includes(pid) ?? true);
    this.#past = this.#past.filter(({ until }) => performance.now() - until <= maxAgeMs);
    const rows = ours(this.sampler.snapshot());
    this.#past.push({ cold, until: performance.now() });
    expect(rows.map(exactOf)).toEqual(cold.map(exactOf));

    const values = ({ startToken, pgid, sid, name, nice }) =>
      [startToken, pgid, sid, name, nice].join();
    const recent = new Set(this.#past.flatMap((sample) => sample.cold.map(values)));
    expect(rows.map(values).filter((it) => !recent.has(it))).toEqual([]);
    this.lapses += rows.filter((row, index) => values(row) !== values(cold[index])).length;
  }
}

/** A watch whose tables are mostly asked for only when the history is over. */
class LateWatch {
  #steps = [];

  constructor(options) {
    this.options = options;
    this.updates = watch({ intervalMs: 1, ...options });
  }

  async step(everyone) {
    const { value: update } = await this.updates.next();
    const cold = everyone.filter(({ pid }) => this.options.pids?.includes(pid) ?? true);
    const early = this.#steps.length % 7 === 3 ? update.table : undefined;
    this.#steps.push({ update, cold, early });
  }

  check(ours) {
    const shown = this.options.maxAgeMs ? exactOf : (row) => row;
    let previous = ProcessTable.from([]);
    for (const { update, cold, early } of this.#steps) {
      const { table, ...diff } = update;
      expect(ours(table).map(shown)).toEqual(cold.map(shown));
      expect(diff).toEqual(table.diff(previous));
      expect(table).toBe(early ?? update.table);
      previous = table;
    }
  }
}

const move = fc.tuple(
  fc.constantFrom(...Object.keys(ORDERS), 'fork', 'fork', 'fork', 'reuse', 'renice'),
  fc.nat(),
);
// Some changes hide one another only if they fall between the same two samples.
const step = fc.array(move, { minLength: 1, maxLength: 3 });
const REJOIN_THEN_SETSID = [
  [
    ['fork', 0],
    ['lead', 1],
  ],
  [['lead', 0]],
  [
    ['join', 1],
    ['setsid', 1],
  ],
];

namespaceTest(
  "after every step a sampler's table equals a cold one",
  async () => {
    let reuses = 0;
    let lapses = 0;
    const property = fc.asyncProperty(
      fc.array(step, { minLength: 20, maxLength: 40 }),
      async (steps) => {
        const troupe = new Troupe();
        await troupe.start();
        const samplers = [{}, { maxHandles: 8 }, { maxHandles: 0 }].map((options) =>
          createSampler(options),
        );
        const named = createSampler({ include: ['name'] });
        const pids = Array.from({ length: 200 }, (_, index) => troupe.root + index);
        const limited = createSampler({ pids, include: ['name'] });
        const aged = [
          { maxAgeMs: 1 / 0 },
          { maxAgeMs: 1 / 0, maxHandles: 8 },
          { maxAgeMs: 1 / 0, pids: pids.filter((pid) => pid % 2) },
          { maxAgeMs: 1 / 0, include: ['threads'] },
          { maxAgeMs: 1 / 0, include: ['threads'], maxHandles: 8 },
          { maxAgeMs: 1 / 0, pids, maxHandles: 4 },
          { maxAgeMs: 50 },
          { maxAgeMs: 50, pids },
        ].map((options) => new AgedSampler(options));
        const watches = [
          {},
          { maxAgeMs: 1 / 0 },
          { maxAgeMs: 50, pids },
          { maxAgeMs: 1 / 0, include: ['argv'] },
        ].map((options) => new LateWatch(options));
        const ours = (table) => table.rows.filter(({ pid }) => troupe.everyone.has(pid));
        try {
          for (const moves of steps) {
            for (const [name, pick] of moves)
              await troupe.order(name, troupe.live[pick % troupe.live.length]);
            const cold = ours(snapshot());
            expect(ours(named.snapshot())).toEqual(cold);
            expect(ours(limited.snapshot())).toEqual(cold.filter(({ pid }) => pids.includes(pid)));
            const detailed = ours(snapshot({ include: ['nice'] }));
            for (const sampler of aged) sampler.check(detailed, ours);
            for (const sampler of samplers) {
              expect(ours(sampler.snapshot())).toEqual(cold.map(({ name: _, ...row }) => row));
            }
            await Promise.all(watches.map((it) => it.step(cold)));
          }
          for (const it of watches) it.check(ours);
          reuses += troupe.reuses;
          for (const sampler of aged) lapses += sampler.lapses;
        } finally {
          for (const sampler of [...samplers, named, limited]) sampler.close();
          for (const { sampler } of aged) sampler.close();
          for (const { updates } of watches) await updates.return();
          await troupe.stop();
        }
      },
    );
    await fc.assert(property, {
      seed: 4,
      numRuns: 25,
      examples: [[REJOIN_THEN_SETSID]],
      endOnFailure: true,
    });
    expect(reuses).toBeGreaterThan(10);
    // Without exit events nothing may be skipped. With them, the histories must reach the skipping.
    expect(lapses > 0).toBe(hasPidfds);
  },
  120_000,
);
