import stroncium from '@stroncium/procfs';
import pidtree from 'pidtree';
import psList from 'ps-list';
import { snapshot } from '../dist/index.mjs';
import { tightLoop, timeBareLoop } from './baselines.mjs';
import { amongCrowd } from './crowd.mjs';
import { printRace, race, round } from './measure.mjs';

const { procfs } = stroncium;

function bytesPerRow() {
  const heap = () => {
    globalThis.gc();
    const { heapUsed, arrayBuffers } = process.memoryUsage();
    return heapUsed + arrayBuffers;
  };
  const before = heap();
  const tables = Array.from({ length: 10 }, () => snapshot());
  return (heap() - before) / tables.reduce((rows, table) => rows + table.size, 0);
}

export async function run() {
  for (const size of [100, 1000, 10_000]) {
    await amongCrowd(size, async () => {
      const results = await race(
        {
          'snapshot()': () => snapshot(),
          'tight JS loop': tightLoop,
          '@stroncium/procfs': () => procfs.processes().map((pid) => procfs.processStat(pid)),
          'pidtree(-1)': () => pidtree(-1, { advanced: true }),
          'ps-list': () => psList(),
        },
        { rounds: size > 1000 ? 7 : 30 },
      );
      printRace(`The whole table, ${round(size)} processes`, {
        ...results,
        'bare C loop, one thread': timeBareLoop(),
      });
      if (size === 10_000) console.log(`  A table holds ${round(bytesPerRow())} bytes a row.`);
    });
  }
}
