// The test runners and sandboxes that load proctable, each running consumer/everything.cjs.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { before, describe, it } from 'node:test';
import { ensureApt } from '../../scripts/toolchain.mjs';
import { devTool, exercise, newFolder, newProject, run, sandboxed } from './support.mjs';

const PARTS = 6;

let project;
before(() => {
  project = newProject();
});

/** Writes a test file for each way of faking the timers, and returns their names. */
function writeSpecs(extension, { load, fake }) {
  const tests = `for (const [name, part] of Object.entries(parts)) {
    test(name, async () => { await part({ ...proctable, treeKill }); }, 60_000);
  }`;
  const files = { real: [load, tests], late: [load, fake, tests], early: [fake, load, tests] };
  return Object.entries(files).map(([name, lines]) => {
    const file = `${name}.spec.${extension}`;
    writeFileSync(join(project, file), lines.join('\n'));
    return file;
  });
}

/** Both runners write Jest's form of report. */
function assertAllPass(runner, args, files) {
  const report = join(newFolder('report'), 'report.json');
  sandboxed(project, devTool(runner), [...args, `--outputFile=${report}`, ...files]);
  const { numPassedTests } = JSON.parse(readFileSync(report, 'utf8'));
  assert.equal(numPassedTests, files.length * PARTS);
}

describe('Jest, with several files in one process', () => {
  const specs = () =>
    writeSpecs('cjs', {
      load: `const proctable = require('proctable');
        const treeKill = require('proctable/tree-kill');
        const { parts } = require('./everything.cjs');`,
      fake: 'jest.useFakeTimers();',
    });
  const jest = (config) => {
    const common = { testMatch: ['**/*.spec.cjs'], transform: {}, cache: false };
    const args = ['--runInBand', '--json', `--config=${JSON.stringify({ ...common, ...config })}`];
    assertAllPass('jest', args, specs());
  };

  it('with timers real, faked before the import, and faked after it', () => jest({}));
  it('with timers faked for every file', () => jest({ fakeTimers: { enableGlobally: true } }));
});

it('vitest in threads, with timers real, faked before the import, and faked after it', () => {
  const files = writeSpecs('mjs', {
    load: `const proctable = await import('proctable');
      const { default: treeKill } = await import('proctable/tree-kill');
      const { parts } = await import('./everything.cjs');`,
    fake: 'vi.useFakeTimers();',
  });
  assertAllPass('vitest', ['run', '--globals', '--pool=threads', '--reporter=json'], files);
});

it('a Worker that alone loads the addon, and forces a kill', () => {
  assert.deepEqual(exercise(project, 'node', ['only-worker.cjs']), { containment: 'kernel' });
});

describe('gVisor', { skip: !process.env.CI && process.getuid() !== 0 && 'needs root' }, () => {
  before(() => ensureApt(['runsc']));

  /** It is a sandbox of its own. Its output must go to a pipe, which `cat` gives it. */
  function inGvisor(script) {
    const runsc = ['runsc', `--root=${newFolder('runsc')}`, '--network=none', '--ignore-cgroups'];
    const piped = ['-o', 'pipefail', '-c', '"$@" | cat', 'bash'];
    return run(project, 'bash', [...piped, ...runsc, 'do', 'sh', '-ec', script]).trim();
  }
  const evaluate = (code) => `node -p "const p = require('proctable'); ${code}"`;

  it('runs everything', () => assert(JSON.parse(inGvisor('node app.cjs')).containment));

  it('gives every reader one token, which means nothing in another sandbox', () => {
    const [token, status] = inGvisor(`
      export TOKEN=$(${evaluate('p.identify(1).startToken')}); echo $TOKEN
      ${evaluate('p.status(process.env.TOKEN)')}
      sleep 1 # sandboxes are told apart by the second of their start
    `).split('\n');
    assert.equal(status, 'alive');
    assert.equal(inGvisor(evaluate(`p.status('${token}')`)), 'foreign');
  });
});
