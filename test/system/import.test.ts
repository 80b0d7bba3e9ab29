import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { posixTest } from '../support/needs.js';

const cwd = fileURLToPath(new URL('../..', import.meta.url));
const evaluate = (code) =>
  JSON.parse(execFileSync(process.execPath, ['-e', code], { cwd, encoding: 'utf8' }));

test('require and import give the very same functions and classes', () => {
  const [required, shared] = evaluate(`
    const required = require('proctable');
    import('proctable').then((imported) => {
      const shared = Object.keys(imported).filter((name) => imported[name] === required[name]);
      console.log(JSON.stringify([Object.keys(required).sort(), shared]));
    });`);
  expect(shared).toEqual(required);
  expect(shared).toContain('ProcessTreeKillError');
});

test('importing loads no addon, starts nothing and installs no handler', () => {
  const [before, after] = evaluate(`
    const state = () => [
      process.eventNames().map((name) => [String(name), process.listenerCount(name)]),
      process.getActiveResourcesInfo(),
      Object.keys(require.cache).filter((file) => file.endsWith('.node')),
    ];
    const before = state();
    require('proctable');
    const both = JSON.stringify([before, state()]);
    console.log(both);`);
  expect(after).toEqual(before);
});

posixTest('a first call without a free descriptor says so, and the next one works', () => {
  const code = `
    const { snapshot, status } = require('proctable');
    const fs = require('node:fs');
    const taken = [];
    try { for (;;) taken.push(fs.openSync('/dev/null')); } catch {}
    const results = [status(process.pid)];
    try { snapshot(); } catch (error) { results.push(error.name, error.code); }
    for (const fd of taken) fs.closeSync(fd);
    console.log(...results, status(process.pid));`;
  const limited = ['-c', 'ulimit -n 128 && exec "$@"', 'sh', process.execPath, '-e', code];
  expect(execFileSync('sh', limited, { cwd, encoding: 'utf8' })).toBe(
    'unknown ProcessTableError EMFILE alive\n',
  );
});
