// Timing and printing, shared by the benchmarks.
import { readFileSync } from 'node:fs';

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return sorted[sorted.length >> 1];
}

/** This process's CPU time, with that of the children it has reaped: the peers spawn `ps`. */
function cpuMs() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000 + reapedChildrenMs();
}

function reapedChildrenMs() {
  const stat = readFileSync('/proc/self/stat', 'latin1');
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return (Number(fields[13]) + Number(fields[14])) * 10;
}

const ROUNDS = 15;
const MS_PER_ROUND = 50;

/**
 * Times each contender, taking turns so that a noisy moment hits all alike. A contender is a
 * function, or `{ before, run }` where `before` is not timed and its result is passed to `run`.
 * Returns the median wall time and the mean CPU time of each, by name.
 */
export async function race(contenders, { rounds = ROUNDS, msPerRound = MS_PER_ROUND } = {}) {
  const entries = Object.entries(contenders).map(([name, contender]) => ({
    name,
    ...(typeof contender === 'function' ? { run: contender } : contender),
    times: [],
    cpu: 0,
  }));
  for (let round = 0; round <= rounds; round++) {
    for (const entry of entries) {
      const isWarmUp = round === 0;
      const endAt = performance.now() + msPerRound;
      const cpuAtStart = cpuMs();
      let untimedCpu = 0;
      do {
        const cpuBefore = entry.before && cpuMs();
        const input = entry.before && (await entry.before());
        if (entry.before) untimedCpu += cpuMs() - cpuBefore;
        const began = performance.now();
        const result = entry.run(input);
        if (result instanceof Promise) await result;
        if (!isWarmUp) entry.times.push(performance.now() - began);
      } while (performance.now() < endAt);
      if (!isWarmUp) entry.cpu += cpuMs() - cpuAtStart - untimedCpu;
    }
  }
  return Object.fromEntries(
    entries.map(({ name, times, cpu }) => [name, { ms: median(times), cpuMs: cpu / times.length }]),
  );
}

export function round(value) {
  return Number(value.toPrecision(3)).toLocaleString('en-US', { maximumFractionDigits: 4 });
}

/** Prints results, with each one's wall time as a multiple of the first's. */
export function printRace(title, results) {
  const [first] = Object.values(results);
  const line = (name, ...cells) =>
    `  ${name.padEnd(44)}${cells.map((cell) => cell.padStart(10)).join('')}`;
  console.log(`\n${title}\n${line('', 'wall ms', 'CPU ms', 'ratio')}`);
  for (const [name, { ms, cpuMs }] of Object.entries(results)) {
    console.log(line(name, round(ms), round(cpuMs), `${round(ms / first.ms)}x`));
  }
}
