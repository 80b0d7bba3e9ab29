import { execFileSync } from 'node:child_process';
import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import * as source from '../../src/index.js';
import { isWindows, posixTest } from '../support/needs.js';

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
  expect(shared).toEqual(Object.keys(source).sort());
});

test('importing loads no addon, starts nothing and installs no handler', () => {
  const [before, after] = evaluate(`
    const state = () => [
      process.eventNames().map((name) => [String(name), process.listenerCount(name)]),
      process.getActiveResourcesInfo(),
      process.report.getReport().sharedObjects.filter((file) => file.endsWith('.node')),
    ];
    const before = state();
    require('proctable');
    const both = JSON.stringify([before, state()]);
    console.log(both);`);
  expect(after).toEqual(before);
});

test('the classes are those of the import, even if the module cache is emptied after it', () => {
  const seen = evaluate(`
    const { ProcessTable, ProcessTableError, identify, snapshot } = require('proctable');
    for (const file of Object.keys(require.cache)) delete require.cache[file];
    const seen = [snapshot() instanceof ProcessTable];
    try { identify('no token'); } catch (error) { seen.push(error instanceof ProcessTableError); }
    console.log(JSON.stringify(seen));`);
  expect(seen).toEqual([true, true]);
});

test('timers that are faked after the import do not stall a wait', () => {
  const updates = evaluate(`
    const { watch } = require('proctable');
    globalThis.setTimeout = require('node:timers').setTimeout = () => ({ unref() {} });
    const updates = watch({ intervalMs: 1 });
    updates.next().then(() => updates.next()).then(() => console.log(2));`);
  expect(updates).toBe(2);
});

posixTest('a platform and built-in modules that are faked for the first call do not stick', () => {
  const escalated = evaluate(`
    const { capabilities, killTree } = require('proctable');
    const child = require('node:child_process').spawn('sleep', ['20']);
    const Module = require('node:module');
    const [{ platform }, load] = [process, Module.prototype.require];
    Object.defineProperty(process, 'platform', { value: 'win32' });
    Module.prototype.require = function (name) {
      return name.startsWith('node:') ? {} : load.call(this, name);
    };
    capabilities();
    Object.defineProperty(process, 'platform', { value: platform });
    killTree(child).then(({ escalated }) => console.log(escalated));`);
  expect(escalated).toBe(false);
});

// Evaluates to what came of each function, by name. No process has this PID.
const CALL_EACH = `Promise.all(
  Object.entries({
    ...Object.fromEntries(['capabilities', 'createSampler', 'snapshot', 'snapshotAsync', 'watch'].map((name) => [name, []])),
    ...Object.fromEntries(['listeners', 'listenersAsync'].map((name) => [name, []])),
    ...Object.fromEntries(['find', 'findAsync'].map((name) => [name, [{ name: 'nobody' }]])),
    ...Object.fromEntries(['groupStatus', 'identify', 'killGroup', 'killTree', 'killTreeSync', 'status', 'track', 'waitForExit'].map((name) => [name, [2 ** 31 - 1]])),
    ...Object.fromEntries(['sendSignal', 'signalGroup', 'signalTree'].map((name) => [name, [2 ** 31 - 1, 'SIGTERM']])),
    spawnTree: ['true'],
  }).map(async ([name, args]) => {
    const told = (how) => (error) => [name, [how, error instanceof api.ProcessTableError, error.code].join(' ')];
    try {
      return Promise.resolve(api[name](...args)).then((value) => [name, value.available ?? value], told('rejects'));
    } catch (error) {
      return told('throws')(error);
    }
  })).then(Object.fromEntries)`;

function failingWith(code) {
  const throwers = ['createSampler', 'identify', 'killTreeSync', 'sendSignal', 'signalGroup'];
  throwers.push('signalTree', 'snapshot', 'spawnTree', 'track', 'watch', 'find', 'listeners');
  const rejecters = ['killGroup', 'killTree', 'snapshotAsync', 'waitForExit'];
  rejecters.push('findAsync', 'listenersAsync');
  return Object.fromEntries([
    ...throwers.map((name) => [name, `throws true ${code}`]),
    ...rejecters.map((name) => [name, `rejects true ${code}`]),
  ]);
}

function withFewDescriptors(prelude, code) {
  const program = `
    const api = require('proctable');
    const fs = require('node:fs');
    ${prelude};
    const taken = [];
    try { for (;;) taken.push(fs.openSync('/dev/null')); } catch {}
    Promise.resolve(${code}).then((result) => {
      for (const fd of taken) fs.closeSync(fd);
      console.log(JSON.stringify([result, api.status(process.pid)]));
    });`;
  const limited = ['-c', 'ulimit -n 128 && exec "$@"', 'sh', process.execPath, '-e', program];
  return JSON.parse(execFileSync('sh', limited, { cwd, encoding: 'utf8' }));
}

for (const [when, prelude] of [
  ['a first call', ''],
  ['a call whose parts are loaded, but not the addon,', "assert.throws(() => api.track('1'))"],
]) {
  posixTest(`${when} without a free descriptor says so, and the next one works`, () => {
    expect(withFewDescriptors(prelude, CALL_EACH)).toEqual([
      { ...failingWith('EMFILE'), capabilities: false, groupStatus: 'unknown', status: 'unknown' },
      'alive',
    ]);
  });
}

test('without the addon, every call says so in its own manner', () => {
  const folder = mkdtempSync(join(tmpdir(), 'proctable-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  cpSync(join(cwd, 'dist'), folder, { recursive: true });
  const results = evaluate(`
    const api = require(${JSON.stringify(folder)});
    ${CALL_EACH}.then((results) => console.log(JSON.stringify(results)));`);
  const lost = failingWith('ERR_DLOPEN_FAILED');
  // Windows has no groups, whether or not there is an addon.
  const noGroups = {
    groupStatus: 'throws false ENOTSUP',
    killGroup: 'rejects false ENOTSUP',
    signalGroup: 'throws false ENOTSUP',
  };
  expect(results).toEqual({
    ...lost,
    capabilities: false,
    groupStatus: lost.identify,
    status: lost.identify,
    ...(isWindows ? noGroups : {}),
  });
});
