import { expect, test } from 'vitest';
import { actor, nodeTree, release } from '../support/fixtures.mjs';
import { posixTest } from '../support/needs.js';
import { inShell, linesOf, onTerminal, proctable, start } from './support/cli.js';

test('--json tells of a start and of an exit, but not of what ran before', async () => {
  const watch = start(['watch', '--json', '--interval', '20ms']);
  await watch.shows(/watching \d+ processes/);
  const fixture = nodeTree({});
  const pid = await fixture.one('ready');
  await watch.shows(new RegExp(`"start".*"pid":${pid},`));
  fixture.stop();
  await watch.shows(new RegExp(`"exit".*"pid":${pid},.*\n`));

  const events = watch.output.stdout.match(/.*\n/g).map((line) => JSON.parse(line));
  expect(events.filter((event) => [pid, process.pid].includes(event.pid))).toMatchObject([
    { event: 'start', pid, ppid: process.pid, time: expect.any(Number) },
    { event: 'exit', pid, argv: expect.arrayContaining([process.execPath]) },
  ]);
});

posixTest('follows a tree past its root, until it is empty', async () => {
  const script = [
    'say',
    'root',
    'await',
    '[',
    'say',
    'child',
    'await',
    'exit',
    ']',
    'await',
    'exit',
  ];
  const tree = actor([...script, '\x1b[2J', 'x'.repeat(100)], { argv0: '\u202e' });
  const root = await tree.one('root');
  const watch = onTerminal(['watch', root], { columns: 45, env: { NO_COLOR: '1' } });
  await watch.shows(/watching 1 process\r/);
  actor('say bystander');
  release(root);
  const child = await tree.one('child');
  await watch.shows(/start/);
  release(root);
  await watch.shows(/ exit {3}/);
  release(child);

  const { status, stdout } = await watch.ended;
  const line = (event, pid) => `${event}  ${String(pid).padStart(7)}  \\u202e say root aw…`;
  expect(status).toBe(0);
  expect(linesOf(stdout.replace(/^\d\d:\d\d:\d\d {2}/gm, '')).slice(1)).toEqual([
    line('start', child),
    line('exit ', root),
    line('exit ', child),
  ]);
});

posixTest('does not wait for itself when it watches its own shell', async () => {
  const watch = start(['watch'], { under: inShell('"$@" $$ & read line') });
  await watch.shows(/watching 1 process\n/);
  watch.child.stdin.end();
  expect((await watch.ended).stdout).toMatch(new RegExp(`exit +${watch.child.pid} `));
});

test('ends quietly when its reader has left', async () => {
  const watch = start(['watch']);
  const [notice] = await watch.shows(/.*watching.*\n/);
  watch.child.stdout.destroy();
  nodeTree({});
  expect(await watch.ended).toMatchObject({ status: 0, stderr: notice });
});

test('a target that is not running is a failure', async () => {
  expect(await proctable('watch', 2 ** 31 - 1)).toMatchObject({ status: 1, stdout: '' });
});
