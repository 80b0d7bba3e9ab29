// The first call of a fresh program, loading included. For most programs it is the only one.
import { execFile } from 'node:child_process';
import { mkdirSync, mkdtempSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { statOf, until } from '../test/support/kernel.mjs';
import { amongCrowd, startTree } from './crowd.mjs';
import { median, printRace } from './measure.mjs';

const RUNS = 41;

// The clock runs from before the package is sought until its answer. A program that has something
// to kill has loaded child_process already. The CPU time includes the `ps` that a peer has reaped,
// which the kernel counts in ticks, so it is right only as a mean.
const timed = (work) => `
  const { readFileSync } = process.getBuiltinModule('node:fs');
  process.getBuiltinModule('node:child_process');
  const pid = Number(process.argv[2]);
  const [cpuBefore, began] = [process.cpuUsage(), process.hrtime.bigint()];
  function done(error) {
    if (error) throw error;
    const ms = Number(process.hrtime.bigint() - began) / 1e6;
    const { user, system } = process.cpuUsage(cpuBefore);
    const [inUser, inKernel] = readFileSync('/proc/self/stat', 'latin1').split(' ').slice(15, 17);
    const cpuMs = (user + system) / 1000 + (Number(inUser) + Number(inKernel)) * 10;
    console.log(JSON.stringify({ ms, cpuMs }));
  }
  ${work}`;

const KILLS = {
  "require('proctable').killTree": "require('proctable').killTree(pid).then(() => done());",
  'the same by import': "await (await import('proctable')).killTree(pid); done();",
  'the tree-kill drop-in': "require('proctable/tree-kill')(pid, done);",
  'tree-kill': "require('tree-kill')(pid, done);",
};

const READS = {
  "require('proctable').snapshot": "require('proctable').snapshot(); done();",
  'the same by import': "(await import('proctable')).snapshot(); done();",
  '@stroncium/procfs': `const { procfs } = require('@stroncium/procfs');
    procfs.processes().map((pid) => procfs.processStat(pid)); done();`,
};

const LOADS = {
  'the tree-kill drop-in': "require('proctable/tree-kill'); done();",
  proctable: "require('proctable'); done();",
  'tree-kill': "require('tree-kill'); done();",
};

/** A project that depends on this checkout and on the peers. */
function makeProject() {
  const project = mkdtempSync(join(process.env.PROCTABLE_FIXTURES, 'project-'));
  const modules = join(project, 'node_modules');
  const inCheckout = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));
  mkdirSync(modules);
  symlinkSync(inCheckout(''), join(modules, 'proctable'));
  for (const peer of ['tree-kill', '@stroncium']) {
    symlinkSync(inCheckout(`node_modules/${peer}`), join(modules, peer));
  }
  return project;
}

/** Runs each work in programs of its own, in turns, with a new tree of `treeSize` for each. */
async function raceFresh(project, works, treeSize, runs = RUNS) {
  const entries = Object.entries(works).map(([name, work], index) => {
    const file = join(project, `${index}.${work.includes('await') ? 'mjs' : 'cjs'}`);
    writeFileSync(file, timed(work));
    return { name, file, results: [] };
  });
  for (let run = 0; run < runs; run++) {
    for (const { file, results } of entries) {
      const tree = treeSize && (await startTree(treeSize));
      const { stdout } = await promisify(execFile)(process.execPath, [file, `${tree?.pid}`]);
      results.push(JSON.parse(stdout));
      if (tree) await until(() => ![tree.pid, ...tree.children].some(statOf), 'the tree is gone');
    }
  }
  const summary = (results) => ({
    ms: median(results.map(({ ms }) => ms)),
    cpuMs: results.reduce((sum, { cpuMs }) => sum + cpuMs, 0) / runs,
  });
  return Object.fromEntries(entries.map(({ name, results }) => [name, summary(results)]));
}

export async function run() {
  const project = makeProject();
  await amongCrowd(300, async () => {
    printRace('A first kill, of 3 among 300', await raceFresh(project, KILLS, 3));
    printRace('A first read, of 300', await raceFresh(project, READS));
    printRace('Requiring, and never calling', await raceFresh(project, LOADS));
    printRace('A first kill, of 100 among 400', await raceFresh(project, KILLS, 100, 9));
  });
}
