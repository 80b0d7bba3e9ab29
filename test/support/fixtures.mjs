// Starts real process trees, and hears what they announce. Plain JavaScript, so that scenarios,
// benchmarks and stress runs can use it too.
import { spawn, spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { constants } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { statOf } from './kernel.mjs';
import { isLinux, isWindows } from './platform.mjs';

/** The compiled test/fixtures/actor.c, whose header lists the words of its scripts. */
export const ACTOR = join(process.env.PROCTABLE_FIXTURES ?? '', 'actor');
export const NODE_TREE = fileURLToPath(new URL('../fixtures/node-tree.cjs', import.meta.url));

const running = new Set();

/** The process may have exited meanwhile, or be another user's, or be hidden. */
function unlessRefused(call) {
  try {
    return call();
  } catch (error) {
    if (!error.code) throw error;
  }
}

function startOf(pid) {
  return isLinux ? unlessRefused(() => statOf(pid)?.start) : undefined;
}

/** Returns a function that gives the children of a PID. */
function readLinks() {
  if (isLinux) {
    return (pid) => {
      const list = unlessRefused(() => readFileSync(`/proc/${pid}/task/${pid}/children`, 'latin1'));
      return (list?.match(/\d+/g) ?? []).map(Number);
    };
  }
  const { stdout } = spawnSync('/bin/ps', ['-A', '-o', 'pid=', '-o', 'ppid='], {
    encoding: 'utf8',
  });
  const links = [...(stdout ?? '').matchAll(/(\d+) +(\d+)/g)];
  return (pid) =>
    links.flatMap(([, child, parent]) => (Number(parent) === pid ? Number(child) : []));
}

class Fixture {
  /** Each line so far, as [label, ...numbers]. */
  lines = [];
  #starts = new Map();
  #earliestStart;
  #closed = false;
  #listeners = new Set();

  constructor(child) {
    this.child = child;
    this.pid = child.pid;
    if (child.pid) this.#starts.set(child.pid, startOf(child.pid));
    // The child may have been reaped already, by a keeper.
    this.#earliestStart = this.#starts.get(child.pid) ?? startOf(process.pid) + 1;
    this.exited = new Promise((resolve) => child.once('exit', resolve));
    const lines = createInterface({ input: child.stdout });
    lines.on('line', (line) => this.#hear(line.trim().split(' ')));
    /** Resolves when the whole tree has let go of stdout, so that every line has been heard. */
    this.closed = new Promise((resolve) => lines.once('close', resolve)).then(() => {
      this.#closed = true;
      for (const listener of this.#listeners) listener();
    });
    running.add(this);
  }

  /** The first `count` numbers announced under `label`. */
  all(label, count) {
    return new Promise((resolve, reject) => {
      const check = () => {
        if (this.lines.length < count && !this.#closed) return;
        const heard = this.heard(label);
        if (heard.length >= count) resolve(heard.slice(0, count));
        else if (this.#closed) reject(new Error(`The fixture ended before ${count} "${label}"`));
        else return;
        this.#listeners.delete(check);
      };
      this.#listeners.add(check);
      check();
    });
  }

  async one(label) {
    return (await this.all(label, 1))[0];
  }

  heard(label) {
    return this.lines.filter(([word]) => word === label).map(([, value]) => value);
  }

  /** The numbers of the signals that an actor has recorded. */
  signalsOf(pid) {
    return this.lines
      .filter(([word, to]) => word === 'signal' && to === pid)
      .map((line) => line[2]);
  }

  /** For a member of a kill, which gets SIGCONT at the end of each freeze. */
  signalsBesideThaws(pid) {
    return this.signalsOf(pid).filter((signal) => signal !== constants.signals.SIGCONT);
  }

  /** Kills what it started. Orphans whose identity cannot be checked are left to their time limit. */
  stop() {
    running.delete(this);
    const known = [...this.#starts].filter(([pid, start]) => start && startOf(pid) === start);
    const pids = new Set(known.map(([pid]) => pid));
    // macOS gives no start here, but a child keeps its PID until it has been reaped.
    const isUnreaped = this.pid && this.child.exitCode === null && this.child.signalCode === null;
    if (!isLinux && !isWindows && isUnreaped) pids.add(this.pid);
    const childrenOf = pids.size > 0 && readLinks();
    for (const pid of pids) for (const child of childrenOf(pid)) pids.add(child);
    for (const pid of pids) unlessRefused(() => process.kill(pid, 'SIGKILL'));
    unlessRefused(() => this.child.kill('SIGKILL'));
    this.child.stdout.destroy();
    this.child.stderr?.destroy();
  }

  // `stop` kills these and their children, so a stray number must not name an older process.
  #adopt(pid) {
    const start = startOf(pid);
    if (start >= this.#earliestStart) this.#starts.set(pid, start);
  }

  #hear([label, ...words]) {
    const numbers = words.map(Number);
    this.lines.push([label, ...numbers]);
    if (label !== 'port' && label !== 'signal') this.#adopt(numbers[0]);
    for (const listener of this.#listeners) listener();
  }
}

/** Listens to a child whose stdout is a pipe. */
export function listenTo(child) {
  return new Fixture(child);
}

function start(command, args, options) {
  // Its own stderr, as a fixture that is left over would hold the test runner's open.
  const child = spawn(command, args, options);
  child.stderr?.on('data', (text) => process.stderr.write(text));
  return listenTo(child);
}

/** POSIX only. `script` is a string of words, or an array of them. */
export function actor(script, options) {
  return start(ACTOR, Array.isArray(script) ? script : script.trim().split(/\s+/), options);
}

export function nodeTree(spec, options) {
  return start(process.execPath, [NODE_TREE, JSON.stringify(spec)], options);
}

/** Lets an actor go on past an `await`. */
export function release(pid) {
  process.kill(pid, 'SIGUSR1');
}

export function stopFixtures() {
  for (const fixture of running) fixture.stop();
}
