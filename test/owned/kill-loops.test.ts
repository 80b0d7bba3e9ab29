// One table of scenarios for the two kill loops: that of `tree.kill()`, and the keeper's own, which
// runs when the owner has died. They share no code, and must treat a tree alike.
import { spawn } from 'node:child_process';
import { constants } from 'node:os';
import { describe, expect } from 'vitest';
import { ACTOR as ACTOR_PATH, listenTo } from '../support/fixtures.mjs';
import { living, until } from '../support/kernel.mjs';
import { rootTest } from '../support/needs.js';
import { EVERY_SETTING, OWNER, WITHOUT_SUBREAPER } from './settings.js';

const { SIGINT, SIGKILL, SIGTERM } = constants.signals;
const words = (text) => text.trim().split(/\s+/);

/** `count` members say "ready". By default none is left, and none has had a signal or said more. */
const SCENARIOS = [
  {
    title: 'a member that cleans up gets its time',
    script: 'hold-term say ready await-term say cleaning await say cleaned exit',
    expected: { said: ['cleaned'] },
  },
  {
    title: 'each member gets one polite signal, and then SIGKILL',
    script: 'record 2*[ setsid say ready ] say ready',
    count: 3,
    options: { graceMs: 500 },
    expected: { signals: [SIGTERM, SIGTERM, SIGTERM] },
  },
  {
    title: 'killSignal and escalate are followed',
    script: 'record say ready',
    options: { killSignal: 'SIGINT', escalate: false, graceMs: 500 },
    expected: { left: 1, signals: [SIGINT] },
  },
  {
    title: "killSignal: 'SIGKILL' waits for no grace",
    script: 'record 2*[ say ready ]',
    count: 2,
    options: { killSignal: 'SIGKILL' },
  },
  {
    title: 'a stopped member is continued, so that it can clean up',
    script: 'hold-term say ready stop await-term say cleaned exit',
    areStopped: true,
    expected: { said: ['cleaned'] },
  },
  {
    // The parent's death orphans their groups, and the kernel sends SIGHUP to any still stopped.
    title: 'stopped members in groups of their own get SIGTERM, not SIGHUP',
    script: '40*[ setpgid hold-term say ready stop await-term say cleaned exit ]',
    count: 40,
    areStopped: true,
    expected: { said: Array(40).fill('cleaned') },
  },
  {
    title: 'a shell is asked before its command, and so does not go on to the next',
    // The others widen the gap between the two signals.
    script: [
      ...words('200*[ say ready ] exec sh -c'),
      '"$0" say ready; echo finished $$',
      ACTOR_PATH,
    ],
    count: 201,
  },
  {
    // The scenario ends only when all have let go of stdout.
    title: 'a parent that forks until it is killed leaves nothing',
    script: 'ignore-term say ready spawner 500 1000',
    options: { graceMs: 20, detached: false },
  },
  {
    title: 'orphans in a session whose leader has gone are killed',
    script: '[ [ say ready ] exit ] exit',
  },
  {
    title: 'a lineage that forks, calls setsid and exits without pause is caught',
    script: 'ignore-term say ready hop-setsid 200000 say finished',
    options: { graceMs: 20 },
    needsSubreaper: true,
  },
  {
    // The second job holds the pipe of `cat`, which therefore finishes when that job is asked to.
    title: 'a filter that has finished does not put off SIGKILL for the rest of lingerMs',
    script: [
      ...words('exec bash -c'),
      '"$0" record say ready & exec 3> >(cat); "$0" say ready & exec "$0" say leaving await exit',
      ACTOR_PATH,
    ],
    count: 2,
    options: { leftovers: 'kill', lingerMs: 60_000, graceMs: 500 },
    commandLeaves: true,
    expected: { signals: [SIGTERM] },
  },
];

async function play({ listenTo, release, ACTOR, living, stateOf, until, require, input }) {
  const { args, count, options, areStopped, commandLeaves, loop } = input;
  const owner = require('node:child_process').spawn(
    process.execPath,
    [input.OWNER, JSON.stringify({ command: ACTOR, args, options, after: 'kill' })],
    { detached: true, stdio: ['pipe', 'pipe', 'inherit'] },
  );
  const fixture = listenTo(owner);
  const [keeper, pids] = [await fixture.one('keeper'), await fixture.all('ready', count)];
  await fixture.one('owner');
  if (areStopped) await until(() => pids.every((pid) => stateOf(pid) === 'T'));
  if (commandLeaves) {
    const command = await fixture.one('leaving');
    if (loop === 'keeper') owner.kill('SIGSTOP'); // or it would see to the leftovers itself
    release(command);
    await until(() => stateOf(command) !== 'Z' && living([command]).length === 0);
  }

  if (loop === 'keeper') owner.kill('SIGKILL');
  else owner.stdin.write('\n');
  if (args.includes('cleaning')) release(await fixture.one('cleaning'));
  if (loop === 'keeper') await until(() => living([keeper]).length === 0);
  else await fixture.one('killed');

  const left = living(pids);
  for (const pid of left) process.kill(pid, 'SIGKILL');
  owner.kill('SIGKILL');
  await fixture.closed;
  return {
    left: left.length,
    // The keeper asks without a freeze.
    signals: pids.flatMap((pid) =>
      loop === 'keeper' ? fixture.signalsOf(pid) : fixture.signalsBesideThaws(pid),
    ),
    said: fixture.lines.map(([label]) => label).filter((it) => /cleaned|finished/.test(it)),
  };
}

describe.each(EVERY_SETTING)('$name', ({ test, containment }) => {
  describe.each(['tree.kill()', 'keeper'])('%s', (loop) => {
    for (const { title, script, options, expected, needsSubreaper, ...rest } of SCENARIOS) {
      if (needsSubreaper && containment !== 'kernel') continue;
      test(title, async (run) => {
        const seen = await run(play, {
          count: 1,
          ...rest,
          loop,
          args: Array.isArray(script) ? script : words(script),
          options: { detached: true, leftovers: 'wait', graceMs: 60_000, ...options },
        });
        expect(seen).toEqual({ left: 0, signals: [], said: [], ...expected });
      });
    }
  });
});

// A parent that sees its child stop may stop itself, as `su` does, and nobody would continue it.
for (const loop of ['tree.kill()', 'keeper']) {
  WITHOUT_SUBREAPER.test(`${loop}: a parent outside the tree sees no stop`, async (run) => {
    const status = await run(
      async ({ listenTo, ACTOR, require, input }) => {
        const { spawn } = require('node:child_process');
        const options = { killSignal: 'SIGKILL' };
        const spec = { command: ACTOR, args: ['setpgid', 'say', 'ready'], options, after: 'kill' };
        const owner = listenTo(spawn(process.execPath, [input.OWNER, JSON.stringify(spec)]));
        const [group] = await Promise.all([owner.one('ready'), owner.one('owner')]);
        // Its child joins the command's group, and so the tree. It prints the first wait status.
        const script = `use POSIX; $child = fork or exec @ARGV;
          waitpid $child, WUNTRACED; print "port \${^CHILD_ERROR_NATIVE}\\n"`;
        const child = [ACTOR, 'join', `${group}`, 'say', 'joined'];
        const outsider = listenTo(spawn('perl', ['-e', script, ...child]));
        await outsider.one('joined');
        if (input.loop === 'keeper') owner.child.kill('SIGKILL');
        else owner.child.stdin.write('\n');
        return outsider.one('port');
      },
      { loop },
    );
    expect(status).toBe(SIGKILL);
  });
}

for (const loop of ['tree.kill()', 'keeper']) {
  rootTest(`${loop}: a sandbox that dies with its parent first gets its time`, async () => {
    // It prints no PID, which would be one of its own namespace.
    const server = "trap 'sleep 0.3; echo saved; exit' TERM; echo ready; sleep 50 & wait";
    const args = ['--pid', '--fork', '--kill-child', 'sh', '-c', server];
    const spec = { command: 'unshare', args, options: { graceMs: 60_000 }, after: 'kill' };
    const owner = listenTo(spawn(process.execPath, [OWNER, JSON.stringify(spec)]));
    const [keeper] = await Promise.all(['keeper', 'owner', 'ready'].map((it) => owner.one(it)));
    if (loop === 'keeper') owner.child.kill('SIGKILL');
    else owner.child.stdin.write('\n');
    await owner.one('saved');
    await until(() => living([keeper]).length === 0);
  });
}
