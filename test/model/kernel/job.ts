import { JobContainer } from '../../../src/system/containers/job-container.js';
import { neverStarted } from '../../../src/system/containers/spawn-errors.js';
import { rowOf } from './reading.js';

/** A Job Object. It holds all that the command has created, whatever their parents. */
function jobOf(system, command) {
  const { kernel } = system;
  let isOpen = true;
  const inside = () => kernel.all().filter((it) => isOpen && !it.isDead && it.isHeirOf(command));
  const killAll = () => {
    for (const it of inside()) system.send(it, 'SIGKILL', { byContainer: true });
  };
  kernel.caller.watchers.add(killAll);
  return {
    add: () => false,
    has: (row) => inside().some((it) => rowOf(kernel, it).startToken === row.startToken),
    pids: () => inside().map(({ pid }) => pid),
    cpuTimeMs: () => 0,
    terminate() {
      system.enter('container');
      killAll();
    },
    release() {
      isOpen = false;
    },
  };
}

/** The library's own container, around a Job of the model. It is pending until `attach`. */
export class ModelJobContainer extends JobContainer {
  command = 'command';
  args = [];
  #launch;

  constructor(system, launch, plan) {
    super(system, plan);
    this.#launch = launch;
  }

  /** Undefined if it fails. */
  spawn() {
    const { system } = this;
    return system.startFailure ? undefined : system.start(system.kernel.caller);
  }

  attach() {
    const { kernel, command, events, startFailure } = this.system;
    if (!command) return this.withdraw(startFailure);
    const job = jobOf(this.system, command);
    if (this.stage !== 'pending') return job.terminate();
    this.job = job;
    const onExit = () => events.push(() => this.exit({ exitCode: 0, signal: null }));
    if (command.isDead) onExit();
    else command.watchers.add(onExit);
    this.start(command.pid, command.hidden ? null : rowOf(kernel, command));
  }

  withdraw(why) {
    if (this.stage === 'pending') this.fail(why ?? neverStarted(this.#launch));
  }
}
