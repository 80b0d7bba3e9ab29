import type { ChildProcess } from 'node:child_process';
import { attempt } from '../../core/attempt.js';
import { unsafeTarget, withCode } from '../../core/errors.js';
import type { ProcessRow } from '../../core/rows.js';
import type { Container, Launch, Offer, Spawned } from '../container.js';
import { nextTick } from '../originals.js';
import type { System } from '../system.js';
import { Job } from './job.js';
import { JobContainer } from './job-container.js';
import { failed, KeptChild } from './kept-child.js';
import { neverStarted } from './spawn-errors.js';

const EXIT_POLL_MS = 50;

/** Ends `kept` as the spawning library sees its own child end. */
function mirror(child: ChildProcess, kept: KeptChild): void {
  const end = (): void => kept.exit(child.exitCode, child.signalCode);
  if ((child.exitCode ?? child.signalCode) === null) child.once('exit', end);
  else nextTick(end);
}

/** Ends `kept` when a process that is no ChildProcess ends. It does not keep the event loop alive. */
function follow(system: System, row: ProcessRow | null, kept: KeptChild): void {
  const record = row && system.openExitRecord(row);
  const handle = row && system.open(row);
  // Exits are also heard in the middle of a synchronous kill, where no listener may run.
  const end = (): void => {
    const ending = attempt(() => record?.read()).value;
    record?.close();
    handle?.close();
    nextTick(() => kept.exit(typeof ending === 'object' ? ending.exitCode : null, null));
  };
  const poll = (): void => {
    if (attempt(() => handle?.hasExited() ?? true).value) end();
    else system.setTimer(EXIT_POLL_MS, poll, false);
  };
  if (!handle?.watch(end)) poll();
}

/** On Windows the other library spawns the command itself, and `attach` puts it in a Job. */
export class JobOffer implements Offer {
  readonly command: string;
  readonly args: string[];
  readonly #system: System;
  readonly #launch: Launch;
  /** Undefined once it has been called. */
  #onStart: ((container: Container) => void) | undefined;
  #attached: ProcessRow | null = null;

  constructor(system: System, launch: Launch, onStart: (container: Container) => void) {
    this.command = launch.command;
    this.args = launch.args;
    this.#system = system;
    this.#launch = launch;
    this.#onStart = onStart;
  }

  attach({ pid, row, child }: Spawned): void {
    if (row && row.startToken === this.#attached?.startToken) return;
    if (row) this.#checkIsYounger(row);
    if (!this.#onStart) {
      if (row) this.#refuse(row);
      return;
    }
    if (pid === undefined) {
      this.withdraw();
      return;
    }
    const [job, kept] = [new Job(), new KeptChild(this.#launch, 'win32')];
    try {
      if (row) job.add(row);
      if (child) mirror(child, kept);
      else follow(this.#system, row, kept);
    } catch (error) {
      job.terminate();
      job.release();
      throw error;
    }
    this.#attached = row;
    kept.start({ pid, signal: () => false, keepAlive() {} });
    this.#start(new JobContainer(this.#system, job, kept, row));
  }

  catchUp(): void {}

  withdraw(): void {
    if (!this.#onStart) return;
    this.#start(failed(new KeptChild(this.#launch, 'win32'), neverStarted(this.#launch)));
  }

  #start(container: Container): void {
    const onStart = this.#onStart;
    this.#onStart = undefined;
    onStart?.(container);
  }

  /** Whatever is attached is killed sooner or later. Our ancestors and the system are older. */
  #checkIsYounger({ pid, startTime }: ProcessRow): void {
    const system = this.#system;
    if (pid === system.pid) throw unsafeTarget(pid, 'it is the caller');
    const [caller] = system.read({ scope: 'pids', pids: [system.pid] }).rows;
    if (!caller || startTime <= caller.startTime) {
      throw unsafeTarget(pid, 'it is older than the caller, and so is not what the caller spawned');
    }
  }

  /** A stand-in would have refused to start it. Here it is running already, and nobody owns it. */
  #refuse(row: ProcessRow): never {
    const job = new Job();
    attempt(() => job.add(row));
    job.terminate();
    job.release();
    const message =
      'contain() serves one spawn, and has been spawned, killed or released already. ' +
      `Process ${row.pid} has been terminated`;
    throw withCode(new Error(message), 'ERR_INVALID_STATE');
  }
}
