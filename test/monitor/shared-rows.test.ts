// The rows that a sampler keeps from one sample to the next.
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, onTestFinished, test } from 'vitest';
import { Decoder } from '../../src/system/decode.js';
import { loadAddon } from '../../src/system/load.js';
import { NativeSource } from '../../src/system/native-sampler.js';
import { RowLog } from '../../src/system/row-log.js';
import { until } from '../support/kernel.mjs';

test('a row that has long gone is not kept, even while an old list is still to be asked for', async () => {
  setFlagsFromString('--expose-gc');
  const collect = runInNewContext('gc');
  const log = new RowLog();
  log.edit([], [{ pid: 1 }, { pid: 2 }]);
  const listFirst = log.keep();
  const passing = Array.from({ length: 100 }, (_, index) => {
    const row = { pid: 3 + index };
    log.edit([row.pid - 1], [row]);
    return new WeakRef(row);
  });
  await until(() => collect() ?? passing.slice(10, 90).every((row) => !row.deref()));
  expect(listFirst()).toEqual([{ pid: 1 }, { pid: 2 }]);
  expect(log.keep()()).toEqual([{ pid: 1 }, { pid: 102 }]);
});

/** A sampler of this process, whose every buffer passes through `meddle`. */
function meddledWith(meddle) {
  const addon = loadAddon();
  const sample = (sampler) => meddle(addon.sample(sampler));
  const { createSampler, closeSampler } = addon;
  const query = { columns: [], pids: [process.pid], maxAgeMs: 0 };
  const decoder = new Decoder(addon.host());
  const source = new NativeSource({ createSampler, closeSampler, sample }, decoder, query);
  onTestFinished(() => source.close());
  return source;
}

test('when the wall clock is set, the start time of a kept row follows it', () => {
  const ORIGIN = 5; // its place in the buffer's header
  let stepMs = 0;
  const source = meddledWith((buffer) => {
    new Float64Array(buffer, 0, ORIGIN + 1)[ORIGIN] += stepMs;
    return buffer;
  });
  const [before] = source.read().rows;
  stepMs = 3_600_000;
  const [after] = source.read().rows;
  expect((after.startTime - before.startTime) / stepMs).toBeCloseTo(1, 3);
});

test('a sample that is lost on its way from the addon loses no row', () => {
  let isFailing = true;
  const source = meddledWith((buffer) => {
    if (isFailing) throw new RangeError('Out of memory');
    return buffer;
  });
  expect(() => source.read()).toThrow('Out of memory');
  isFailing = false;
  expect(source.read().rows).toMatchObject([{ pid: process.pid }]);
});
