import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { contain, spawnTree } from 'proctable';
import { isWine, makeFolder, test } from './support.mjs';

const WORDS = [
  'a b',
  'c&echo d',
  '(e)|f',
  '',
  'pkg@^1.2',
  '>out',
  'back\\',
  '!PATH!',
  'é世',
  'a;b,c=d',
  '{"a":"b&c"}',
];
// The cmd.exe of Wine 8 has a parser of its own, which expands these otherwise.
if (!isWine) WORDS.push('%PATH%', '100%');

/** A folder with tool.cmd, which is like a shim of npm's. It prints `label` and its arguments. */
function makeTool(label, folder = makeFolder('a bin-')) {
  const print = `console.log(JSON.stringify(['${label}', ...process.argv.slice(2)])); process.exitCode = 7`;
  writeFileSync(join(folder, 'print.js'), print);
  writeFileSync(join(folder, 'tool.cmd'), `@"${process.execPath}" "%~dp0print.js" %*\r\n`);
  // npm puts a script for sh beside each.
  writeFileSync(join(folder, 'tool'), '#!/bin/sh\n');
  return folder;
}

function withPath(...folders) {
  const others = Object.entries(process.env).filter(([name]) => name.toUpperCase() !== 'PATH');
  return { ...Object.fromEntries(others), Path: [...folders, process.env.PATH].join(';') };
}

function setPath(t, folder) {
  const { PATH } = process.env;
  process.env.PATH = `${folder};${PATH}`;
  t.after(() => Object.assign(process.env, { PATH }));
}

const printed = async ({ stdout }) => JSON.parse(await text(stdout));

test("spawnTree finds a batch file by the command's PATH and folder, and its arguments stay text", async () => {
  const folder = makeTool('found');
  for (const [command, options] of [
    ['tool', { env: withPath(`"${folder}"`) }],
    ['TOOL.CMD', { env: withPath(folder) }],
    ['./tool', { cwd: folder }],
    [join(folder, 'tool.cmd'), {}],
  ]) {
    const tree = spawnTree(command, WORDS, options);
    assert.deepEqual(await printed(tree.child), ['found', ...WORDS]);
    assert.equal((await tree.result()).exitCode, 7);
  }
});

test('a program that spawn would find comes before any batch file', async () => {
  const folder = makeFolder('yarn-');
  writeFileSync(join(folder, 'node.cmd'), '@echo 0\r\n');
  const env = withPath(folder, dirname(process.execPath));
  assert.equal(await printed(spawnTree('node', ['-p', '1 +\n1'], { env }).child), 2);
});

test('a batch file that is missing is ENOENT', async () => {
  for (const command of ['no-such-tool', 'no-such-tool.cmd']) {
    await assert.rejects(spawnTree(command).result(), { code: 'ENOENT', path: command });
  }
});

for (const start of [spawnTree, contain]) {
  test(`${start.name} refuses by name what cannot be passed, and starts nothing`, () => {
    const folder = makeFolder('refused-');
    const tool = join(folder, 'tool.cmd');
    writeFileSync(tool, '@echo >"%~dp0ran"\r\n');
    for (const [args, message] of [
      [['a', 'two\nlines'], /"args\[1\]".*line breaks/],
      [['return\r'], /"args\[0\]".*line breaks/],
      [['x'.repeat(8191)], /"args".*8191/],
    ]) {
      assert.throws(() => start(tool, args), { code: 'ERR_INVALID_ARG_VALUE', message });
    }
    assert.equal(existsSync(join(folder, 'ran')), false);
  });
}

test('contain offers a batch file in a form that any library can spawn', async (t) => {
  setPath(t, makeTool('ours'));
  const project = makeFolder('project-');
  mkdirSync(join(project, 'bin'));
  const local = makeTool('theirs', join(project, 'bin'));
  for (const [command, options, label] of [
    ['tool', {}, 'ours'],
    ['tool', { env: withPath(local) }, 'theirs'],
    ['bin/tool.cmd', { cwd: project }, 'theirs'],
  ]) {
    const tree = contain(command, WORDS);
    const child = spawn(tree.command, tree.args, options);
    tree.attach(child);
    const [output, [exitCode]] = await Promise.all([printed(child), once(child, 'exit')]);
    assert.deepEqual([output, exitCode], [[label, ...WORDS], 7]);
    assert.equal((await tree.result()).exitCode, 7);
  }
});

test("a name that needs quotes is sought in the library's folder, and not in ours", async (t) => {
  const [ours, theirs, before] = [makeFolder('ours-'), makeFolder('theirs-'), process.cwd()];
  writeFileSync(join(ours, 'my tool.cmd'), '@echo 1\r\n');
  writeFileSync(join(theirs, 'my tool.cmd'), '@echo 2\r\n');
  process.chdir(ours);
  t.after(() => process.chdir(before));
  const tree = contain('my tool.cmd');
  const child = spawn(tree.command, tree.args, { cwd: theirs });
  tree.attach(child);
  assert.equal(await printed(child), 2);
  await tree.result();
});

test('proctable run does as spawnTree does', () => {
  const cli = fileURLToPath(new URL('cli.js', import.meta.resolve('proctable')));
  const options = { env: withPath(makeTool('found')), encoding: 'utf8' };
  const run = (...args) => spawnSync(process.execPath, [cli, 'run', '--', ...args], options);
  assert.deepEqual(JSON.parse(run('tool', ...WORDS).stdout), ['found', ...WORDS]);
  assert.equal(run('tool', 'two\nlines').status, 125);
  assert.equal(run('no-such-tool.cmd').status, 127);
});
