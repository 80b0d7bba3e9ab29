import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { constants } from 'node:os';
import { expect, test } from 'vitest';
import { ACTOR, listenTo, NODE_TREE, release } from '../support/fixtures.mjs';
import { isAlive, living, stateOf, statOf, until } from '../support/kernel.mjs';
import { linuxTest, posixTest } from '../support/needs.js';
import { atMost } from '../support/time.mjs';
import {
  fileWith,
  inShell,
  linesOf,
  onTerminal,
  proctable,
  signalsSoFar,
  start,
} from './support/cli.js';

const { SIGINT, SIGKILL, SIGTERM, SIGTSTP, SIGUSR2 } = constants.signals;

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

posixTest('what cannot be executed is 126, and a signal ends proctable too', async () => {
  const file = fileWith('');
  expect((await proctable('run', file)).status).toBe(126);
  expect((await proctable('run', `${file}/below`)).status).toBe(126);
  expect((await proctable('run', 'sh', '-c', 'kill -HUP $$')).status).toBe('SIGHUP');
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
  process.kill(-run.child.pid, 'SIGINT');
  expect((await run.ended).status).toBe('SIGKILL');
  expect(run.actors.signalsBesideThaws(root)).toEqual([SIGUSR2, SIGINT, SIGTERM]);
  expect(run.actors.signalsBesideThaws(child)).toEqual([SIGINT, SIGTERM]);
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

test('a limit of 0 is refused, as is a bad one, and nothing runs', async () => {
  const refusals = [
    ['--max-memory=0', '--max-memory must be more than zero'],
    ['--max-cpu=0s', '--max-cpu must be more than zero'],
    ['--max-processes=0', '--max-processes must be more than zero'],
    ['--max-memory=lots', '--max-memory must be a size'],
    ['--max-processes=1.5', 'a whole number'],
    ['--signal=0', '--signal must be a signal'],
  ];
  const results = await Promise.all(
    refusals.map(([flag]) => proctable('run', flag, process.execPath, '--version')),
  );
  expect(results).toEqual(
    refusals.map(([, why]) => ({ status: 125, stdout: '', stderr: expect.stringContaining(why) })),
  );
});

for (const name of ['SIGHUP', 'SIGQUIT']) {
  posixTest(`each ${name} of a program goes to the command alone, and ends nothing`, async () => {
    const run = runActor('record [ say child ] say root await exit', '--grace', '0');
    const [root, child] = [await run.actors.one('root'), await run.actors.one('child')];
    for (const count of [1, 2, 3]) {
      process.kill(-run.child.pid, name);
      await until(() => run.actors.signalsOf(root).length === count);
    }
    expect(await signalsSoFar(run.actors, child)).toEqual([]);
    release(root);
    expect((await run.ended).status).toBe(0);
    expect(run.actors.signalsOf(root)).toEqual(Array(3).fill(constants.signals[name]));
  });
}

posixTest('each Ctrl-\\ reaches the command once, and ends nothing', async () => {
  const run = runActorOnTerminal('setpgid record say ready await exit', '--grace', '0');
  const pid = await run.actors.one('ready');
  for (const count of [1, 2, 3]) {
    run.child.stdin.write('\x1c');
    await until(() => run.actors.signalsOf(pid).length === count);
  }
  release(pid);
  expect((await run.ended).status).toBe(0);
  expect(run.actors.signalsOf(pid)).toEqual(Array(3).fill(constants.signals.SIGQUIT));
});

const DEAF = 'record [ setsid say ready ] say ready';
// As an interactive shell does, it passes a hang-up on to its job and exits.
const SHELL = `set -m; trap 'kill -HUP -$!; exit' HUP; "$@" & echo shell $$; wait`;
// As on a loaded machine, it is still on its way out two seconds later.
const SLOW_SHELL = SHELL.replace('exit', 'SECONDS=0; until ((SECONDS > 2)); do :; done; exit');

for (const [how, script, victim] of [
  ['on proctable', 'echo shell $$; exec "$@"', 'terminal'],
  ['on its shell', SHELL, 'terminal'],
  ['and tells its shell first', SHELL, 'shell'],
  ['and tells a slow shell first', SLOW_SHELL, 'shell'],
]) {
  posixTest(`a terminal that closes ${how} ends the tree`, async () => {
    const under = ['bash', '-c', script, 'bash'];
    const run = onTerminal(acting(DEAF, '--grace', '50ms'), { under });
    const actors = listenTo(run.child);
    const [pids, shell] = await Promise.all([actors.all('ready', 2), actors.one('shell')]);
    process.kill(victim === 'shell' ? shell : run.child.pid, 'SIGHUP');
    await until(() => living(pids).length === 0);
  });
}

linuxTest('a server that has outlived its terminal is still reloaded by SIGHUP', async () => {
  const [log, go] = [fileWith(''), fileWith('')];
  const server = `trap 'echo reloaded >>"$LOG"' HUP; echo server $$ $PPID; exec >&- 2>&-
    for i in $(seq 600); do [ -s "$GO" ] && break; sleep 0.02; done; echo finished >>"$LOG"`;
  const run = onTerminal(['run', '--grace', '0', 'sh', '-c', server], {
    under: ['bash', '-c', 'set -m; "$@" & read line', 'bash'],
    env: { LOG: log, GO: go },
  });
  const [, pid, keeper] = (await run.shows(/server (\d+) (\d+)/)).map(Number);
  const wrapper = statOf(keeper).ppid;
  const shell = statOf(wrapper).ppid;
  run.child.stdin.write('\n');
  await until(() => !isAlive(shell));
  for (const count of [1, 2]) {
    execFileSync('sh', ['-c', `kill -HUP ${wrapper}`]);
    await until(() => linesOf(readFileSync(log, 'utf8')).filter(Boolean).length === count);
  }
  writeFileSync(go, 'go');
  await until(() => !isAlive(pid));
  expect(linesOf(readFileSync(log, 'utf8'))).toEqual(['reloaded', 'reloaded', 'finished']);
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
