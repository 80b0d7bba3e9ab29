import { writeFileSync } from 'node:fs';
import { constants } from 'node:os';
import { expect, test } from 'vitest';
import { ACTOR, listenTo, NODE_TREE, release } from '../support/fixtures.mjs';
import { isAlive, living, stateOf, statOf, until } from '../support/kernel.mjs';
import { linuxTest, posixTest } from '../support/needs.js';
import { atMost } from '../support/time.mjs';
import { fileWith, inShell, onTerminal, proctable, start } from './support/cli.js';

const { SIGHUP, SIGINT, SIGKILL, SIGTERM, SIGTSTP, SIGUSR2 } = constants.signals;

function acting(script, ...flags) {
  return ['run', ...flags, '--', ACTOR, ...script.split(' ')];
}

/** In a new session, so that it makes no difference whether the tests have a terminal. */
function runActor(script, ...flags) {
  const run = start(acting(script, ...flags), { detached: true });
  return { ...run, actors: listenTo(run.child) };
}

function runActorOnTerminal(script, ...flags) {
  // Without an echo, no ^C gets among the actors' lines.
  const run = onTerminal(acting(script, ...flags), { under: inShell('stty -echo; exec "$@"') });
  return { ...run, actors: listenTo(run.child) };
}

test('the command gets its arguments and the streams, and gives the status', async () => {
  const script = `process.stdin.pipe(process.stdout);
    console.error(JSON.stringify(process.argv.slice(1)));
    process.exitCode = 7;`;
  const run = start([
    'run',
    process.execPath,
    '-e',
    script,
    '--',
    '--help',
    '--timeout',
    '',
    '$a b',
  ]);
  run.child.stdin.end('input');
  const stderr = '["--help","--timeout","","$a b"]\n';
  expect(await run.ended).toEqual({ status: 7, stdout: 'input', stderr });
});

test('its own failures are 125, and a missing command 127', async () => {
  const results = await Promise.all([
    proctable('run'),
    proctable('run', '--timeout', 'soon', process.execPath),
    proctable('run', 'no-such-program'),
  ]);
  expect(results.map(({ status, stderr }) => [status, stderr.split('\n')[0]])).toEqual([
    [125, 'proctable: no command'],
    [125, expect.stringContaining('--timeout must be a duration')],
    [127, 'proctable: cannot run "no-such-program": no such file or directory'],
  ]);
});

posixTest('what cannot be executed is 126, and a signal 128 more than its number', async () => {
  const file = fileWith('');
  expect((await proctable('run', file)).status).toBe(126);
  expect((await proctable('run', `${file}/below`)).status).toBe(126);
  expect((await proctable('run', 'sh', '-c', 'kill -HUP $$')).status).toBe(128 + SIGHUP);
});

test('what the command leaves is killed, and a time-out of 0 is none', async () => {
  const spec = JSON.stringify({ exitOnInput: true, children: [{ label: 'left' }] });
  const run = start(['run', '--timeout', '0', process.execPath, NODE_TREE, spec]);
  const left = await listenTo(run.child).one('left');
  run.child.stdin.write('\n');
  expect([(await run.ended).status, isAlive(left)]).toEqual([0, false]);
});

linuxTest('a daemon that detached and ignores SIGTERM is killed too', async () => {
  const run = runActor(
    'ignore-term [ setsid hop 2 say daemon ] say root await exit',
    '--grace=50ms',
  );
  const daemon = await run.actors.one('daemon');
  release(await run.actors.one('root'));
  expect([(await run.ended).status, isAlive(daemon)]).toEqual([0, false]);
});

posixTest('a time-out is 124, also when it takes SIGKILL', async () => {
  // Both must have recorded the SIGTERM before the grace is over.
  const grace = `${atMost(250)}ms`;
  const run = runActor('record [ say ready ] say ready', '--timeout', '1s', '--grace', grace);
  const pids = await run.actors.all('ready', 2);
  expect(await run.ended).toMatchObject({
    status: 124,
    stderr: expect.stringMatching(/after 1s\n$/),
  });
  expect(pids.map((pid) => run.actors.signalsBesideThaws(pid))).toEqual([[SIGTERM], [SIGTERM]]);
  expect(living(pids)).toEqual([]);
});

posixTest("SIGTERM stops the tree, and the status is still the command's", async () => {
  const run = runActor('[ setsid say ready ] hold-term say ready await-term exit');
  const pids = await run.actors.all('ready', 2);
  run.child.kill('SIGTERM');
  expect([(await run.ended).status, living(pids)]).toEqual([0, []]);
});

posixTest('SIGKILL leaves nothing behind either', async () => {
  const run = runActor('ignore-term [ say ready ] say ready', '--grace', '50ms');
  const pids = await run.actors.all('ready', 2);
  run.child.kill('SIGKILL');
  await until(() => living(pids).length === 0);
});

posixTest('a signal to its group arrives once, and the kill follows after the grace', async () => {
  const run = runActor('record [ say child ] say root', '--grace', '400ms');
  const [root, child] = [await run.actors.one('root'), await run.actors.one('child')];
  run.child.kill('SIGUSR2');
  await until(() => run.actors.signalsOf(root).length > 0);
  process.kill(-run.child.pid, 'SIGHUP');
  expect((await run.ended).status).toBe(128 + SIGKILL);
  expect(run.actors.signalsBesideThaws(root)).toEqual([SIGUSR2, SIGHUP, SIGTERM]);
  expect(run.actors.signalsBesideThaws(child)).toEqual([SIGHUP, SIGTERM]);
});

posixTest('it dies of a SIGINT that the command died of, so that a script stops', async () => {
  const run = runActor('say ready');
  await run.actors.one('ready');
  run.child.kill('SIGINT');
  expect((await run.ended).status).toBe('SIGINT');
});

for (const [where, prefix] of [
  ['in our group', ''],
  ['that has left our group', 'setpgid '],
]) {
  posixTest(`Ctrl-C reaches a command ${where} once`, async () => {
    const run = runActorOnTerminal(`${prefix}record [ say ready ] say ready`, '--grace', '400ms');
    const pids = await run.actors.all('ready', 2);
    run.child.stdin.write('\x03');
    await run.ended;
    for (const pid of pids) expect(run.actors.signalsBesideThaws(pid)).toEqual([SIGINT, SIGTERM]);
  });
}

posixTest('a second Ctrl-C kills at once, however soon it follows', async () => {
  // It is outside the foreground group, so its SIGINT shows that proctable has had the first.
  const run = runActorOnTerminal('setpgid record say ready', '--grace', 'inf');
  const pid = await run.actors.one('ready');
  run.child.stdin.write('\x03');
  await until(() => run.actors.signalsOf(pid).includes(SIGINT));
  run.child.stdin.write('\x03');
  expect((await run.ended).status).toBe(128 + SIGKILL);
});

posixTest('a SIGINT that a program repeats arrives once, and does not force', async () => {
  const run = runActor('record say ready await exit', '--grace', 'inf');
  const pid = await run.actors.one('ready');
  for (let count = 1, end = performance.now() + 400; performance.now() < end; count++) {
    run.child.kill('SIGINT');
    run.child.kill('SIGUSR2');
    await until(() => run.actors.signalsOf(pid).length > count);
  }
  release(pid);
  expect((await run.ended).status).toBe(0);
  expect(run.actors.signalsOf(pid).filter((signal) => signal === SIGINT)).toHaveLength(1);
});

for (const name of ['SIGINT', 'SIGQUIT', 'SIGHUP']) {
  linuxTest(`a program's ${name} is passed on in the foreground too`, async () => {
    const run = runActorOnTerminal('record say ready await exit', '--grace', 'inf');
    const pid = await run.actors.one('ready');
    process.kill(statOf(statOf(pid).ppid).ppid, name);
    await until(() => run.actors.signalsOf(pid).length > 0);
    release(pid);
    await run.ended;
    expect(run.actors.signalsOf(pid)).toEqual([constants.signals[name]]);
  });
}

posixTest('the command can use the terminal', async () => {
  const run = onTerminal(['run', 'sh', '-c', 'read word < /dev/tty; echo "got $word"']);
  run.child.stdin.write('this\n');
  expect(await run.ended).toMatchObject({ status: 0, stdout: expect.stringContaining('got this') });
});

posixTest('output that a filter still holds reaches a reader that starts late', async () => {
  const script = 'exec > >(tee /dev/null); sleep 60 & echo idle $! >&2; seq 20000';
  const [go, under] = [fileWith(''), 'until [ -s "$GO" ]; do sleep 0.02; done; wc -l'];
  const run = start(['run', '--linger', '1m', 'bash', '-c', script], {
    under: inShell(`"$@" | { ${under}; }`),
    env: { GO: go },
  });
  const [, idle] = await run.shows(/idle (\d+)/);
  await until(() => !isAlive(Number(idle)));
  writeFileSync(go, 'go');
  expect(Number((await run.ended).stdout)).toBe(20000);
});

for (const [flag, script, words] of [
  ['--max-memory=30M', 'touch 60', 'more than 30M of memory'],
  ['--max-cpu=100ms', 'burn 10000', 'more than 100ms of CPU time'],
  ['--max-processes=2', '2*[ ]', 'more than 2 processes'],
]) {
  posixTest(`${flag} ends the command, with 124 and the reason`, async () => {
    const run = runActor(`say ready ${script}`, flag);
    const pid = await run.actors.one('ready');
    const { status, stderr } = await run.ended;
    expect([status, stderr, isAlive(pid)]).toEqual([124, expect.stringContaining(words), false]);
  });
}

test('a limit of 0 is none, and a bad one is refused', async () => {
  const version = [process.execPath, '--version'];
  const results = await Promise.all(
    ['--max-memory=0', '--max-memory=lots', '--max-processes=1.5'].map((flag) =>
      proctable('run', flag, ...version),
    ),
  );
  expect(results).toMatchObject([
    { status: 0 },
    { status: 125, stdout: '', stderr: expect.stringContaining('--max-memory must be a size') },
    { status: 125, stdout: '', stderr: expect.stringContaining('a whole number') },
  ]);
});

linuxTest('a command that stops does not stop the others in the group of proctable', async () => {
  const script = `${ACTOR} say sibling & "$@"`;
  const run = onTerminal(acting('say command stop'), {
    under: ['bash', '-c', `set -m; sh -c '${script}' sh "$@"; true`, 'bash'],
  });
  const actors = listenTo(run.child);
  const [sibling, command] = await Promise.all([actors.one('sibling'), actors.one('command')]);
  const proctablePid = statOf(statOf(command).ppid).ppid;
  await until(() => stateOf(proctablePid) === 'T');
  await until(() => ['S', 'T'].includes(stateOf(sibling)), 'the sibling has come to rest');
  expect(stateOf(sibling)).toBe('S');
});

for (const prefix of ['', 'setpgid ']) {
  posixTest(
    `a ${prefix}command that stops only itself stops the job, and fg resumes it`,
    async () => {
      const script = 'set -m; "$@"; echo "prompt $?"; fg >/dev/null; echo "status $?"';
      const run = onTerminal(acting(`${prefix}stop say resumed exit`), {
        under: ['bash', '-c', script, 'bash'],
      });
      const { stdout } = await run.ended;
      expect(stdout).toMatch(new RegExp(`prompt ${128 + SIGTSTP}.*resumed.*status 0`, 's'));
    },
  );
}
