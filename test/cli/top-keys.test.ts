import { randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import { constants } from 'node:os';
import { expect } from 'vitest';
import { actor, release } from '../support/fixtures.mjs';
import { isAlive, living, until } from '../support/kernel.mjs';
import { linuxTest, namespaceTest, posixTest, rootTest } from '../support/needs.js';
import { fileWith, linesOf, signalsSoFar } from './support/cli.js';
import { LEAVE, liveTop, pictureOf, REPORTING } from './support/top.js';

const [DOWN, LEFT, RIGHT, ESC, BACKSPACE] = ['\x1b[B', '\x1b[D', '\x1b[C', '\x1b', '\x7f'];
const pasted = (text) => `\x1b[200~${text}\x1b[201~`;

posixTest('new matches appear, and a process stays when it no longer matches', async () => {
  const id = randomUUID();
  const first = actor(`say ${id} [ say child ] await exec sleep 60`);
  const child = await first.one('child');
  const top = await liveTop(['--command', id]);
  await top.lists(first.pid, child);
  release(first.pid);
  await top.says('  sleep 60');
  const second = actor(`say ${id}`);
  await top.lists(first.pid, child, second.pid);
  first.stop();
  second.stop();
  await top.says('0 processes');
  await top.lists(await actor(`say ${id}`).one(id));
});

/** Separate trees, which `args` select, in order of PID. */
async function trees(...scripts) {
  const id = randomUUID();
  const fixtures = [];
  for (const script of scripts) {
    fixtures.push(actor(`${script} say ${id}`));
    await fixtures.at(-1).one(id);
  }
  return { args: ['--command', id], fixtures, pids: fixtures.map(({ pid }) => pid) };
}

posixTest('the filter narrows as one types, and takes any key or paste for text', async () => {
  const { args, pids } = await trees('say Qkp', 'say qk日本😀', 'say other');
  const top = await liveTop(args);
  top.type('/qk');
  await top.lists(pids[0], pids[1]);
  await top.says('2 processes');
  top.type(pasted('日本😀\r'));
  await top.lists(pids[1]);
  await top.chooses(pids[1]);
  top.type(BACKSPACE);
  await top.says('/qk日本_');
  top.type(`${BACKSPACE}${BACKSPACE}P\r`);
  await top.says('/qkP  Esc: clear');
  await top.lists(pids[0]);
  top.type(ESC);
  await top.lists(...pids);
  expect(top.chosen()).toBe(pids[0]);
});

posixTest('a folded row says so, and keeps its totals', async () => {
  const tree = actor('[ touch 40 [ say ready ] say ready ]');
  const below = await tree.all('ready', 2);
  const top = await liveTop([tree.pid]);
  for (const [fold, unfold] of [
    [' ', ' '],
    [LEFT, RIGHT],
    ['-', '+'],
  ]) {
    top.type(fold);
    await top.lists(tree.pid);
    const [summary, , row] = pictureOf(top);
    expect(summary).toMatch(/^3 processes/);
    expect(row).toMatch(/ [4-9]\dM {2}\[\+2\] /);
    top.type(unfold);
    await top.lists(tree.pid, ...below);
  }
});

namespaceTest('the cursor keeps to its process through a sort, and after its exit', async () => {
  const { args, fixtures, pids } = await trees('touch 1', 'touch 20', 'touch 40');
  const top = await liveTop(args);
  await top.chooses(pids[0]);
  top.type('m');
  await top.says('by memory');
  expect([parseInt(pictureOf(top)[4], 10), top.chosen()]).toEqual([pids[0], pids[0]]);
  top.type('p');
  await top.says('by pid');
  fixtures[0].stop();
  await top.lists(pids[1], pids[2]);
  expect(top.chosen()).toBeUndefined();
  top.type('k');
  await top.says(`Process ${pids[0]} is no longer listed`);
  top.type(`y${DOWN}`);
  await top.chooses(pids[1]);
  expect(living(pids)).toEqual(pids.slice(1));
});

posixTest('k and y kill the chosen tree, with the orphans that the question counts', async () => {
  const tree = actor('setsid [ [ say orphan ] exit ] reap [ say child ]');
  const pids = [tree.pid, await tree.one('orphan'), await tree.one('child')];
  const top = await liveTop([tree.pid], { under: REPORTING });
  top.type('k');
  await top.says(`Kill ${tree.pid} (actor) and 2 more? y/n`);
  expect(living(pids)).toEqual(pids);
  top.type('y');
  const [before, after] = (await top.ended).stdout.split(LEAVE);
  expect(living(pids)).toEqual([]);
  expect(after).toContain(`${tree.pid} (actor): 3 exited in `);
  expect(linesOf(after).slice(-2)).toEqual(['status 0', linesOf(before)[0]]);
});

posixTest('only a y that is typed by itself confirms', async () => {
  const tree = actor('record say ready');
  const top = await liveTop([await tree.one('ready')]);
  const ask = async () => {
    top.type('k');
    await top.says('? y/n');
  };
  for (const answer of ['n', '\r', 'yy', pasted('y')]) {
    await ask();
    top.type(answer);
    await top.says('q: quit');
  }
  // A paste that comes slowly, and then one from a terminal that does not bracket it.
  await ask();
  top.type('\x1b[200~');
  await top.says('q: quit');
  top.type('kyq\x1b[201~kym');
  await top.says('by memory');
  expect(top.output.stdout).not.toContain('Killing');
  expect(await signalsSoFar(tree, tree.pid)).toEqual([]);
});

posixTest('a process that exits before the answer is told as gone, and no other dies', async () => {
  const { args, fixtures, pids } = await trees('say a', 'say b');
  const top = await liveTop(args);
  const doomed = top.chosen();
  const other = pids.find((pid) => pid !== doomed);
  top.type('k');
  await top.says(`Kill ${doomed} (actor)? y/n`);
  fixtures.find(({ pid }) => pid === doomed).stop();
  await top.lists(other);
  top.type('y');
  await top.says(`${doomed} (actor): 1 gone`);
  expect(isAlive(other)).toBe(true);
});

/** Resolves in the grace of a kill whose tree exits only when it is released. */
async function inGrace(grace = 'inf') {
  const tree = actor('record say ready await exit');
  const top = await liveTop(['--grace', grace, await tree.one('ready')], { under: REPORTING });
  top.type('k');
  await top.says('? y/n');
  top.type('y');
  await until(() => tree.signalsOf(tree.pid).includes(constants.signals.SIGTERM));
  return { tree, top, pid: Number((await top.shows(/pid (\d+)/))[1]) };
}

const LEAVINGS = {
  q: [0, ({ top }) => top.type('q')],
  SIGTERM: [143, ({ pid }) => process.kill(pid, 'SIGTERM')],
  SIGHUP: [129, ({ pid }) => process.kill(pid, 'SIGHUP')],
};

for (const [name, [status, leave]] of Object.entries(LEAVINGS)) {
  posixTest(`the keys work during a kill, and ${name} waits for its end`, async () => {
    const { tree, top, pid } = await inGrace();
    // Ctrl-Z does nothing during a kill.
    top.type('\x1am');
    await top.says('by memory');
    expect(top.output.stdout).not.toContain(LEAVE);
    leave({ top, pid });
    await top.shows(/waiting for the kill/);
    release(tree.pid);
    const [before, after] = (await top.ended).stdout.split(LEAVE);
    expect(after).toContain(`${tree.pid} (actor): 1 exited`);
    expect(linesOf(after).slice(-2)).toEqual([`status ${status}`, linesOf(before)[0]]);
  });
}

posixTest('a second Ctrl-C skips the grace', async () => {
  const { tree, top } = await inGrace();
  top.type('\x03');
  await top.shows(/waiting for the kill/);
  top.type('\x03');
  expect((await top.ended).stdout).toMatch(/1 killed in \S+\r\nstatus 0/);
  expect(isAlive(tree.pid)).toBe(false);
});

posixTest('a kill goes on to SIGKILL after the terminal has closed', async () => {
  const { tree, top, pid } = await inGrace('1s');
  top.child.kill('SIGKILL');
  await until(() => living([tree.pid, pid]).length === 0);
});

posixTest('after a crash the terminal is as it was', async () => {
  const bug = fileWith("process.on('SIGUSR2', () => { throw new Error('a bug'); })");
  const top = await liveTop([], { under: REPORTING, env: { NODE_OPTIONS: `--require "${bug}"` } });
  process.kill(Number((await top.shows(/pid (\d+)/))[1]), 'SIGUSR2');
  const [before, after] = (await top.ended).stdout.split(LEAVE);
  expect(linesOf(after).slice(-2)).toEqual(['status 1', linesOf(before)[0]]);
});

namespaceTest('a search that fails later is told, and does not end it', async () => {
  const path = fileWith('');
  const pid = await actor([
    'exec',
    'sh',
    '-c',
    `exec 3<"${path}"; echo ready $$; exec sleep 60`,
  ]).one('ready');
  const top = await liveTop(['--file', path]);
  rmSync(path);
  await top.says('some may be missing');
  await top.lists(pid);
});

namespaceTest('PID 1, an ancestor and the command itself are refused', async () => {
  const top = await liveTop([], { under: REPORTING });
  top.type('k');
  await top.says('Refusing to signal process 1');
  top.type(`/trap : INT\rk`);
  await top.says('it is an ancestor');
  top.type('\x1b[Fk');
  await top.says('is this command');
  expect(top.output.stdout).not.toContain('y/n');
});

rootTest('a kill that is denied says so, and so does the exit status', async () => {
  const pid = await actor('uid 12345 say ready').one('ready');
  const top = await liveTop(['--grace', '0', pid], {
    under: ['setpriv', '--bounding-set=-all', '--inh-caps=-all'],
  });
  top.type('k');
  await top.says('? y/n');
  top.type('y');
  await top.says(`not permitted to signal ${pid}`);
  top.type('q');
  expect([(await top.ended).status, isAlive(pid)]).toEqual([1, true]);
});

linuxTest('a name is escaped in the row, the question and the outcome', async () => {
  const pid = await actor(['name', '\x1b]0;x\x07', 'say', 'ready']).one('ready');
  const top = await liveTop([pid]);
  top.type('k');
  await top.says(`Kill ${pid} (\\x1b]0;x\\x07)?`);
  top.type('y');
  const { stdout } = await top.ended;
  expect(stdout).toContain('(\\x1b]0;x\\x07): 1 exited');
  expect(stdout).not.toContain('\x1b]');
});
