// Runs the examples about owning a tree, and the recipes of docs/owning.md as they are written.
import { execFile, spawn } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { buildSync } from 'esbuild';
import { describe, expect } from 'vitest';
import { ACTOR, listenTo, release } from '../support/fixtures.mjs';
import { allStats, isAlive, living, until } from '../support/kernel.mjs';
import { linuxTest, posixTest } from '../support/needs.js';
import { compiled } from './settings.js';

const root = fileURLToPath(new URL('../..', import.meta.url));
const node = (args, options) => promisify(execFile)(process.execPath, args, options);

describe('docs/owning.md', () => {
  const page = readFileSync(join(root, 'docs/owning.md'), 'utf8');
  // Inside the package, so that a recipe can import it by name.
  const cwd = join(root, '.cache', `owning-${process.env.VITEST_POOL_ID}`);
  mkdirSync(cwd, { recursive: true });
  writeFileSync(join(cwd, 'server.mjs'), "import '../../test/owned/fixtures/mcp-server.mjs';");

  const isMarked = (pid, mark) => {
    try {
      return readFileSync(`/proc/${pid}/environ`, 'latin1').includes(mark);
    } catch {
      return false; // it has gone
    }
  };

  for (const { 1: code, index } of page.matchAll(/^```js\n(.*?)^```$/gms)) {
    const heading = [...page.slice(0, index).matchAll(/^#+ (.*)$/gm)].at(-1)[1];
    linuxTest(`${heading}: prints what it says, and leaves nothing`, async () => {
      const file = join(cwd, `recipe-${index}.mjs`);
      // Node 20 does not know `await using`.
      buildSync({ stdin: { contents: code }, format: 'esm', target: 'node20', outfile: file });
      // The MCP SDK passes on TERM, and few others.
      const mark = `recipe-${process.pid}-${index}`;
      const env = { ...process.env, TERM: mark, RECIPE: mark };
      const { stdout } = await node([file], { cwd, env });
      const [, shown] = /console\.log\(.*\); \/\/ (.*)/.exec(code);
      expect(stdout.trim().split('\n').at(-1)).toBe(shown);
      await until(() => !allStats().some(({ pid }) => isMarked(pid, mark)));
    });
  }
});

describe('the bash tool', () => {
  const tool = join(root, 'examples/bash-tool.mjs');
  const bash = async (...args) => JSON.parse((await node([tool, ...args])).stdout);

  posixTest('is under 30 lines, and names what it had to kill', async () => {
    expect(readFileSync(tool, 'utf8').split('\n').length).toBeLessThan(30);
    // A leftover is named bash until its exec, so the script waits to hear from it.
    const leave = `read -r _ pid < <(exec ${ACTOR} say idle); echo $pid >&2`;
    const { killed, ...rest } = await bash(`${ACTOR} burn 50 exit; ${leave}; exit 3`);
    expect(rest).toMatchObject({ status: 3, endedBy: 'exit' });
    expect([killed, isAlive(Number(rest.output))]).toEqual([
      [`actor (${Number(rest.output)})`],
      false,
    ]);
    expect(rest.cpuTimeMs).toBeGreaterThan(45);
  });

  posixTest('tells of a time-out that the script hides, and of the memory limit', async () => {
    const results = await Promise.all([
      bash('trap "exit 0" TERM; sleep 60 & wait', '1000'),
      bash(`${ACTOR} touch 60`, '60000', '30'),
    ]);
    expect(results).toMatchObject([
      { status: 0, endedBy: 'timeout' },
      { endedBy: 'footprintBytes' },
    ]);
  });
});

describe('the dev runner, on a terminal', () => {
  async function interrupt() {
    const commands = Array(2).fill(`exec ${ACTOR} record say ready await say cleaned exit`);
    const args = [process.execPath, join(root, 'examples/dev-runner.mjs'), ...commands];
    const terminal = spawn(compiled('terminal'), args, { stdio: ['pipe', 'pipe', 'inherit'] });
    const fixture = listenTo(terminal);
    const pids = await fixture.all('ready', 2);
    const ctrlC = () => terminal.stdin.write('\x03');
    ctrlC();
    await fixture.all('signal', 2);
    return { fixture, pids, ctrlC };
  }

  posixTest('one Ctrl-C lets the clean-up finish', async () => {
    const { fixture, pids } = await interrupt();
    for (const [index, pid] of pids.entries()) {
      expect(fixture.heard('ended')).toEqual([]);
      release(pid);
      await fixture.all('cleaned', index + 1);
    }
    await fixture.one('ended');
    expect(fixture.heard('signal')).toHaveLength(2);
  });

  posixTest('two force', async () => {
    const { fixture, pids, ctrlC } = await interrupt();
    await until(() => fixture.heard('ended').length > 0 || !ctrlC());
    expect([living(pids), fixture.heard('cleaned')]).toEqual([[], []]);
  });
});
