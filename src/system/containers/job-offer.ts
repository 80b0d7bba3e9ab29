import { attempt } from '../../core/attempt.js';
import { unsafeTarget, withCode } from '../../core/errors.js';
import type { ProcessRow } from '../../core/rows.js';
import type { Backstop, Launch, Offer, Spawned } from '../container.js';
import type { System } from '../system.js';
import { Job } from './job.js';
import { JobContainer } from './job-container.js';
import { neverStarted } from './spawn-errors.js';
import { whenEnded } from './spawned.js';
import { commandToOffer } from './windows-spawn.js';

/** On Windows the other library spawns the command itself, and `attach` puts it in a Job. */
export class JobOffer extends JobContainer implements Offer {
  readonly command: string;
  readonly args: string[];
  readonly #launch: Launch;

  constructor(system: System, launch: Launch, plan: Backstop) {
    super(system, plan);
    [this.command, ...this.args] = commandToOffer(launch);
    this.#launch = launch;
  }

  attach(spawned: Spawned): void {
    const { pid, row } = spawned;
    if (row && row.startToken === this.root?.startToken) return;
    if (row) this.#checkIsYounger(row);
    if (row && this.stage !== 'pending') this.#refuse(row);
    if (pid === undefined) this.withdraw();
    if (pid === undefined || this.stage !== 'pending') return;
    const job = new Job();
    try {
      if (row) job.add(row);
      whenEnded(this.system, spawned, (status) => this.exit(status));
    } catch (error) {
      job.terminate();
      job.release();
      throw error;
    }
    this.job = job;
    this.start(pid, row);
  }

  override withdraw(why?: Error): void {
    if (this.stage === 'pending') this.fail(why ?? neverStarted(this.#launch));
  }

  /**
   * Refuses a process that the caller cannot have spawned, since whatever is attached gets killed
   * in the end. The caller's ancestors and the system's processes are all older than the caller.
   */
  #checkIsYounger({ pid, startTime }: ProcessRow): void {
    const { system } = this;
    if (pid === system.pid) throw unsafeTarget(pid, 'it is the caller');
    const [caller] = system.read({ scope: 'pids', pids: [system.pid] }).rows;
    if (!caller || startTime <= caller.startTime) {
      throw unsafeTarget(pid, 'it is older than the caller, and so is not what the caller spawned');
    }
  }

  /**
   * Terminates a process that was spawned for an offer which is used up, and throws. On POSIX the
   * stand-in would refuse to start the command. Here it is running already, and no tree would ever
   * end it.
   */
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
