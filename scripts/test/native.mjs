// npm run test:native [-- [--long] [address | thread | fuzz]... [TEST FILTER]...]
// Runs the tests of the addon and the keeper under the sanitizers, and fuzzes the parsers.
import { chmodSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { ensureApt } from '../toolchain.mjs';
import { fuzz } from './native/fuzz.mjs';
import { sanitize } from './native/sanitize.mjs';

const without = (...titles) => `--testNamePattern=^(?!.*(${titles.join('|')}))`;
// These race against a process that no sanitizer slows down.
const RACES = 'exits without pause';

// Node is several times slower under a sanitizer, so a quick run takes what each can judge best.
const QUICK = {
  address: [
    ...['test/table/columns', 'test/table/scope', 'test/monitor/sampler.test'],
    ...['test/kill/signals', 'test/faults/errno', 'test/find/ports', 'test/find/exit-status'],
    ...['test/owned/contain', 'test/owned/kill-loops', 'test/owned/leftovers'],
    ...['test/owned/owner-death', 'test/owned/spawn-tree'],
    without(RACES, 'as an unprivileged user'),
  ],
  thread: [
    ...['test/table/snapshot', 'test/kill/wait', 'test/faults/endings', 'test/owned/containment'],
    without(RACES, 'as an unprivileged user', 'without a subreaper'),
  ],
};
const ALL = [
  ...['table', 'identity', 'monitor', 'kill', 'owned', 'find', 'faults'].map((it) => `test/${it}`),
  '--exclude=test/owned/recipes*', // the copy has no docs
  '--exclude=test/faults/procfs*', // a sanitizer needs /proc itself
  without(RACES),
];

const { values, positionals } = parseArgs({
  options: { long: { type: 'boolean' } },
  allowPositionals: true,
});
const filters = positionals.filter((word) => word.includes('/'));
const testsFor = (name) => (filters.length > 0 ? filters : values.long ? ALL : QUICK[name]);
const parts = {
  address: (folder) => sanitize(folder, { name: 'address', tests: testsFor('address') }),
  thread: (folder) => sanitize(folder, { name: 'thread', tests: testsFor('thread') }),
  fuzz: (folder) => fuzz(folder, { isLong: values.long }),
};

async function runPart(name, stage) {
  const say = (text) => console.log(`[${Math.round(process.uptime())} s] ${name}: ${text}`);
  mkdirSync(join(stage, name));
  try {
    for await (const line of parts[name](join(stage, name))) say(line);
  } catch (error) {
    say(`FAILED\n${error.message}`);
    process.exitCode = 1;
  }
}

const named = positionals.filter((word) => !filters.includes(word));
const unknown = named.find((name) => !Object.hasOwn(parts, name));
if (unknown) throw new Error(`There is no part "${unknown}". Try ${Object.keys(parts).join(', ')}`);
if (process.platform !== 'linux') throw new Error('The native tests run on Linux');

await ensureApt(['clang', 'libclang-rt-dev', 'llvm', 'patchelf']);
const stage = mkdtempSync(join(tmpdir(), 'proctable-native-'));
chmodSync(stage, 0o755);
process.on('exit', () => rmSync(stage, { recursive: true, force: true }));
const chosen = named.length > 0 ? new Set(named) : Object.keys(parts);
await Promise.all([...chosen].map((name) => runPart(name, stage)));
