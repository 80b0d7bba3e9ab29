// What `run` passes on of its leftovers' output, and what it says when it cuts one short.
import { expect } from 'vitest';
import { ACTOR } from '../support/fixtures.mjs';
import { linuxTest, posixTest } from '../support/needs.js';
import { inShell, linesOf, onTerminal, start } from './support/cli.js';

const run = (script, linger = '700ms') => ['run', '--linger', linger, 'bash', '-c', script];
// bash and perl warn of a locale that is not installed.
const env = { LC_ALL: 'C' };

posixTest('a pipe whose reader pauses for longer than --linger gets all, in silence', async () => {
  const under = inShell('"$@" | { read first; sleep 2; wc -l; }');
  const { stdout, stderr } = await start(run('exec > >(tee /dev/null); seq 20000'), { under, env })
    .ended;
  expect([Number(stdout), stderr]).toEqual([19999, '']);
});

linuxTest('a terminal that is stopped for longer than --linger gets all', async () => {
  const script = 'exec > >(tee /dev/null); echo ready; read go; seq 5000';
  const terminal = onTerminal(run(script));
  await terminal.shows(/ready/);
  terminal.child.stdin.write('\x13\n'); // Ctrl-S
  setTimeout(() => terminal.child.stdin.write('\x11'), 2000); // Ctrl-Q
  expect(linesOf((await terminal.ended).stdout).at(-1)).toBe('5000');
});

posixTest('an endless producer ends behind a pipe that is read slowly, and is named', async () => {
  const under = inShell(
    `"$@" | perl -e 'select(undef, undef, undef, .05) while read(STDIN, $_, 8192)'`,
  );
  const { stderr } = await start(run('yes &', '100ms'), { under, env }).ended;
  expect(stderr).toMatch(
    /^proctable: output may be missing: stopped .yes. \(\d+\) while busy. Raise --linger\n$/,
  );
});

for (const limit of ['--timeout', '--max-cpu']) {
  posixTest(`a busy leftover that ${limit} cuts short is named`, async () => {
    const script = `exec > >(exec "$0" burn 60000); echo line`;
    const args = ['run', limit, '2s', '--linger', '1m', 'bash', '-c', script, ACTOR];
    const { status, stderr } = await start(args, { env }).ended;
    expect(stderr).toMatch(/^proctable: output may be missing: stopped .+ while busy\n$/);
    expect(status).toBe(0);
  });
}

posixTest('of many that are cut short a few are named, and the status stands', async () => {
  const script = 'for i in 1 2 3 4 5; do echo | sleep 60 & done; sleep 60 & exit 3';
  const { status, stderr } = await start(run(script), { env }).ended;
  expect([status, linesOf(stderr)]).toEqual([3, [expect.stringContaining(') and 2 more while')]]);
});

for (const script of ['sleep 60 &', 'exec > >(tee /dev/null); sleep 60 & echo line']) {
  posixTest(`nothing is said of: ${script}`, async () => {
    expect(await start(run(script, '1m'), { env }).ended).toMatchObject({ status: 0, stderr: '' });
  });
}
