// Starts real process trees, and hears what they announce. Plain JavaScript, so that scenarios,
// benchmarks and stress runs can use it too.
import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { statOf } from './kernel.mjs';

/** The compiled test/fixtures/actor.c, whose header lists the words of its scripts. */
export const ACTOR = join(process.env.PROCTABLE_FIXTURES ?? '', 'actor');
export const NODE_TREE = fileURLToPath(new URL('../fixtures/node-tree.cjs', import.meta.url));

const running = new Set();

class Fixture {
  /** Each line so far, as [label, ...numbers]. */
  lines = [];
  #starts = new Map();
  #closed = false;
  #listeners = new Set();

  constructor(child) {
    this.child = child;
    this.pid = child.pid;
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

  /** Kills those that announced themselves, if they are still the same processes. */
  stop() {
    running.delete(this);
    for (const [pid, start] of this.#starts) {
      // Where identity cannot be checked, they are left to their own time limit.
      if (start === undefined || statOf(pid)?.start !== start) continue;
      try {
        process.kill(pid, 'SIGKILL');
      } catch {
        // It has exited meanwhile, or belongs to another user.
      }
    }
    this.child.kill('SIGKILL');
    this.child.stdout.destroy();
  }

  #hear([label, ...words]) {
    const numbers = words.map(Number);
    this.lines.push([label, ...numbers]);
    if (process.platform === 'linux' && label !== 'port' && label !== 'signal') {
      try {
        this.#starts.set(numbers[0], statOf(numbers[0])?.start);
      } catch {
        // Hidden from this user.
      }
    }
    for (const listener of this.#listeners) listener();
  }
}

/** Listens to a child whose stdout is a pipe. */
export function listenTo(child) {
  return new Fixture(child);
}

function start(command, args, options) {
  return listenTo(spawn(command, args, { stdio: ['pipe', 'pipe', 'inherit'], ...options }));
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
