import { setImmediate as microtasksDone } from 'node:timers/promises';
import { useContainers } from '../../../src/system/containers/current.js';
import { useSystem } from '../../../src/system/current.js';
import { Kernel } from './kernel.js';
import { isPass, rowOf } from './reading.js';
import { RULES } from './rules.js';
import { ModelSystem } from './system.js';

const LONGEST_RUN_MS = 120_000;

/** A simulated machine under the public API, with the event loop of its calling process. */
export class Machine {
  constructor(name) {
    this.kernel = new Kernel(RULES[name]);
    this.system = new ModelSystem(this.kernel);
    this.clock = this.kernel.clock;
    useSystem(this.system);
    useContainers({
      start: (system, launch, plan) => system.startContained(launch, plan),
      offer: (system, launch, plan) => system.offerContainer(launch, plan),
    });
  }

  /** Whether anything keeps the event loop alive. */
  get isWaiting() {
    return [...this.system.timers].some(({ keepAlive }) => keepAlive);
  }

  /** A child of the caller. */
  spawn(traits) {
    return this.kernel.caller.fork(traits);
  }

  /** The ChildProcess of a process that the caller has spawned, with the trait `stdout` if piped. */
  childProcessOf(process, fd = process.stdout) {
    const stdio = [null, fd === undefined ? null : { _handle: { fd } }, null];
    return {
      pid: process.pid,
      stdio,
      get exitCode() {
        return process.state === 'reaped' ? 0 : null;
      },
    };
  }

  rowOf(process) {
    return rowOf(this.kernel, process);
  }

  /** A stranger that gets a number which has come free. */
  reuse(pid, traits) {
    if (!this.kernel.isFree(pid)) throw new Error(`PID ${pid} is in use`);
    this.kernel.comeRoundTo(pid);
    return this.kernel.init.fork({ name: 'stranger', ...traits });
  }

  /** As on a machine that has been up for long, where boot proves nothing about a number. */
  forkManyLaps() {
    this.kernel.forks += 1e6;
  }

  /** Changes the world just before the library's `nth` call of that name from now. */
  before(name, action, nth = 1) {
    let seen = 0;
    this.system.on('call', (call, process) => {
      if (call === name && ++seen === nth) action(process);
    });
  }

  /** Changes the world just after the library's next pass has read it. */
  afterPass(action) {
    const onRead = (query) => {
      if (!isPass(query)) return;
      this.system.off('read', onRead);
      action();
    };
    this.system.on('read', onRead);
  }

  /** Runs the event loop until the promise settles, and gives its result. */
  async finish(promise) {
    let isSettled = false;
    const settle = () => {
      isSettled = true;
    };
    Promise.resolve(promise).then(settle, settle);
    const limit = this.clock.now + LONGEST_RUN_MS;
    for (await microtasksDone(); !isSettled; await microtasksDone()) {
      if (!this.isWaiting) throw new Error('No end: the event loop would exit too soon');
      if (this.clock.now >= limit) throw new Error('No end: the call is still waiting');
      this.#turn(limit);
    }
    return promise;
  }

  /** Runs the event loop for a while. */
  async idle(ms) {
    for (const end = this.clock.now + ms; this.clock.now < end; await microtasksDone()) {
      this.#turn(end);
    }
  }

  #turn(limit) {
    const { system, clock } = this;
    system.emit('turn');
    system.enter('wait');
    const dueAt = Math.min(limit, ...[...system.timers].map(({ at }) => at));
    clock.runUntil(dueAt, () => system.exits.size + system.events.length > 0);
    system.deliverExits();
    for (const event of system.events.splice(0)) event();
    this.runTimers();
  }

  /** After a block, Node may run these before it hears what has happened meanwhile. */
  runTimers() {
    const { system, clock } = this;
    for (const timer of [...system.timers]) {
      if (timer.at <= clock.now && system.timers.delete(timer)) timer.callback();
    }
  }
}
