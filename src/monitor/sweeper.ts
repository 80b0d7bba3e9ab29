// Reaps the orphans that this process inherits, and no child that somebody is waiting for.
//
// The kernel does not say whether a child was started or inherited, and a status can be collected
// only once. So we go last: a zombie is reaped only after everyone who could want it has had the
// chance, and has left it.
//
// - A Worker's children belong to the Worker's thread, and `Adoption` never shows them.
// - `spawnSync` has reaped its child before any other JavaScript runs.
// - An addon such as node-pty has a thread blocked in `waitpid`. The exit wakes that thread, so one
//   that is asleep afterwards, or has run for a while, was not waiting for this child.
// - libuv reaps `spawn`'s children when the event loop next polls after the SIGCHLD. Any thread may
//   be the one to take that signal, so the poll must come after the threads have had their turn.
import { ProcessTableError } from '../core/errors.js';
import type { ProcessRef } from '../core/rows.js';
import type { Adoption, System } from '../system/system.js';

/**
 * The pause after a SIGCHLD, so that a burst of exits costs one sweep. Also the pause between looks
 * at threads.
 */
const PAUSE_MS = 20;
/**
 * How long a zombie is left for a waiter that polls, and so is asleep although it wants the child.
 */
const GRACE_MS = 200;
/** A thread that has had this much CPU time has got as far as any `waitpid` that it was in. */
const TURN_CPU_MS = 30;
/** A thread that is stuck in the kernel, as on a dead network drive, must not stop us for good. */
const LONGEST_TURN_MS = 10_000;
/**
 * How often to sweep without a SIGCHLD: a Worker that ends leaves its zombies to the main thread,
 * with no signal.
 */
const IDLE_MS = 2000;

/** Reaps from its construction until it is closed. */
export class Sweeper {
  readonly #system: System;
  readonly #adoption: Adoption;
  readonly #stopListening: () => void;
  #isClosed = false;
  #hasNews = true;
  #cancelTimer: (() => void) | undefined;
  #endIdling: (() => void) | undefined;

  constructor(system: System, adoption: Adoption) {
    this.#system = system;
    this.#adoption = adoption;
    // Where the kernel or a sandbox refuses the calls, say so now and not by never reaping.
    adoption.zombies();
    adoption.busyThreads();
    this.#stopListening = adoption.onChildExit(() => {
      this.#hasNews = true;
      this.#endIdling?.();
    });
    void this.#run();
  }

  close(): void {
    this.#isClosed = true;
    this.#stopListening();
    this.#cancelTimer?.();
  }

  /** Never resolves if the sweeper is closed meanwhile. Does not keep the event loop alive. */
  #sleep(ms: number, untilNews = false): Promise<void> {
    return new Promise((resolve) => {
      const wake = () => {
        this.#cancelTimer?.();
        this.#endIdling = undefined;
        resolve();
      };
      if (this.#isClosed) return;
      this.#cancelTimer = this.#system.setTimer(ms, wake, false);
      if (untilNews) this.#endIdling = wake;
    });
  }

  async #run(): Promise<void> {
    for (;;) {
      if (!this.#hasNews) await this.#sleep(IDLE_MS, true);
      await this.#sleep(PAUSE_MS);
      this.#hasNews = false;
      try {
        await this.#sweep();
      } catch (error) {
        // A shortage of descriptors or memory may pass, and the zombies will keep until then.
        if (!(error instanceof ProcessTableError)) throw error;
      }
    }
  }

  async #sweep(): Promise<void> {
    const zombies = this.#identify(this.#adoption.zombies());
    if (zombies.length === 0) return;
    await this.#sleep(GRACE_MS);
    await this.#letThreadsRun();
    await this.#adoption.afterPoll();
    if (this.#isClosed) return;
    // Its parent may have reaped one meanwhile, and its PID may be a new child's by now.
    const seen = new Set(zombies.map(({ startToken }) => startToken));
    for (const { pid, startToken } of this.#identify(zombies.map((zombie) => zombie.pid))) {
      if (seen.has(startToken)) this.#adoption.reap(pid);
    }
  }

  #identify(pids: number[]): ProcessRef[] {
    if (pids.length === 0) return [];
    const { rows, unreadable } = this.#system.read({ scope: 'pids', pids });
    // Under `hidepid` another user's zombie has no row, and only its PID to be known by.
    return [...rows, ...unreadable.map(({ pid }) => ({ pid, startToken: `${pid}` }))];
  }

  async #letThreadsRun(): Promise<void> {
    const awaited = this.#adoption.busyThreads();
    const deadline = this.#system.now() + LONGEST_TURN_MS;
    while (awaited.size > 0 && this.#system.now() < deadline) {
      await this.#sleep(PAUSE_MS);
      const busy = this.#adoption.busyThreads();
      for (const [id, cpuTimeMs] of awaited) {
        if ((busy.get(id) ?? Infinity) - cpuTimeMs >= TURN_CPU_MS) awaited.delete(id);
      }
    }
  }
}
