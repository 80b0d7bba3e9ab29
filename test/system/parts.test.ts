// A program loads, and bundles, only the parts that it calls.
import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { buildSync } from 'esbuild';
import { expect, test } from 'vitest';
import { version } from '../../package.json';
import { copyPackage } from '../owned/settings.js';
import { posixTest } from '../support/needs.js';

const checkout = fileURLToPath(new URL('../..', import.meta.url));
const NOBODY = 2 ** 31 - 1;

function evaluate(code, cwd = checkout) {
  const program = `(async () => { ${code} })().then((it) => console.log(JSON.stringify(it)))`;
  return JSON.parse(execFileSync(process.execPath, ['-e', program], { cwd, encoding: 'utf8' }));
}

const namesOf = (files) => files.map((file) => basename(file).replace(/\.m?js$/, '')).sort();
const filesLoadedBy = (code) =>
  namesOf(evaluate(`await ${code}; return Object.keys(require.cache)`));

test.each([
  ["require('proctable/tree-kill')", 'base tree-kill'],
  ["require('proctable')", 'base index table'],
  ["(await import('proctable')).snapshot()", 'base index read table'],
  [`require('proctable').killTree(${NOBODY})`, 'base identity index kill members read table'],
  [
    `new Promise((done) => require('proctable/tree-kill')(${NOBODY}, done))`,
    'base identity read table tree-kill',
  ],
])('%s loads %s', (code, files) => {
  expect(filesLoadedBy(code).join(' ')).toBe(files);
});

test('capabilities() loads every part', () => {
  const all = readdirSync(join(checkout, 'dist')).filter((name) =>
    /(?<!cli|unpack)\.js$/.test(name),
  );
  expect(filesLoadedBy("require('proctable').capabilities()")).toEqual(namesOf(all));
});

function bundled(contents) {
  const stdin = { contents, resolveDir: checkout };
  return buildSync({ stdin, bundle: true, platform: 'node', write: false, metafile: true });
}

test('a bundle that imports only snapshot holds only what reads', () => {
  const { metafile } = bundled("import { snapshot } from 'proctable'; snapshot();");
  const [{ inputs }] = Object.values(metafile.outputs);
  expect(namesOf(Object.keys(inputs))).toEqual([
    '<stdin>',
    'base',
    'for-bundlers',
    'read',
    'table',
  ]);
});

test('in a bundle too, import and require share their classes', () => {
  const [{ text }] = bundled(`import { ProcessTable, ProcessTableError } from 'proctable';
    const required = require('proctable');
    console.log(required.ProcessTable === ProcessTable, required.ProcessTableError === ProcessTableError);
  `).outputFiles;
  expect(execFileSync(process.execPath, { input: text, encoding: 'utf8' })).toBe('true true\n');
});

posixTest('after capabilities(), every call works without the files', () => {
  const outcomes = evaluate(
    `const api = require('proctable');
    api.capabilities();
    fs.rmSync('dist', { recursive: true });
    const { child } = api.spawnTree('sleep', ['20']);
    return (await api.killTree(api.find({ root: child }))).processes.map((it) => it.outcome);`,
    copyPackage(),
  );
  expect(outcomes).toEqual(['exited']);
});

posixTest('a part of another version, or a missing one, is refused by name', () => {
  const errors = evaluate(
    `const api = require('proctable');
    fs.writeFileSync('dist/kill.js', fs.readFileSync('dist/kill.js', 'utf8').replace('${version}', '9.9.9'));
    fs.rmSync('dist/wait.js');
    const told = (error) => [error instanceof api.ProcessTableError, error.code, error.message].join(' ');
    return Promise.all([api.killTree, api.waitForExit].map((call) => call(${NOBODY}).catch(told)));`,
    copyPackage(),
  );
  expect(errors).toEqual([
    expect.stringMatching(/^true ERR_DLOPEN_FAILED .*kill\.js: .*9\.9\.9\n.*capabilities\(\)/),
    expect.stringMatching(/^true ERR_DLOPEN_FAILED .*wait\.js: Cannot find/),
  ]);
});

test('a part that a mock of fs has spoilt is read again once the mock has gone', () => {
  const seen = evaluate(`const { killTree, snapshot } = require('proctable');
    snapshot();
    const { readFileSync } = fs;
    fs.readFileSync = () => '';
    const mocked = await killTree(${NOBODY}).catch((error) => error.code);
    fs.readFileSync = readFileSync;
    return [mocked, (await killTree(${NOBODY})).escalated];`);
  expect(seen).toEqual(['ERR_DLOPEN_FAILED', false]);
});
