import { ProcessTableError } from '../../../src/core/errors.js';

/** Without a handle, a process is known by its PID and start time, if those can be read. */
export function verify(kernel, pid, start) {
  const process = kernel.processes.get(pid);
  if (process?.hidden) throw new ProcessTableError('Its entry cannot be read', { code: 'EACCES' });
  const isLost = process?.isDead && kernel.is('darwin');
  return process?.start === start && !isLost ? process : undefined;
}

/** The `Handle` of the model. */
export class ModelHandle {
  #system;
  #kernel;
  #process;
  #frozen = new Set();
  #notify;

  constructor(system, process) {
    this.#system = system;
    this.#kernel = system.kernel;
    this.#process = process;
    this.held = this.#kernel.rules.holds && !(process.denied && this.#kernel.is('win32'));
    if (this.held) process.handles++;
    process.wasHeld ||= this.held;
    system.handles.add(this);
  }

  signal(signal) {
    this.#enter(signal === 0 ? 'probe' : signal);
    let target = this.#find();
    if (!target || (target.isDead && this.#kernel.is('win32'))) return 'gone';
    if (!this.#kernel.rules.raceFreeSignals) {
      this.#system.enter('window', target);
      target = this.#kernel.processes.get(target.pid);
    }
    return target ? this.#system.send(target, signal, { meant: this.#process }) : 'gone';
  }

  signalGroup(signal) {
    if (!this.#kernel.rules.groupSignalByHandle) return null;
    this.#enter(signal === 0 ? 'probe' : 'group');
    return this.#system.sendToGroup(this.#kernel.membersOf(this.#process), signal);
  }

  mark(mark) {
    this.#enter('mark');
    const process = this.#find();
    if (!process || process.isDead || process.denied || process.limited) return false;
    if (this.#kernel.rules.marks !== 'limit') return false;
    this.#system.emit('mark', process);
    process.mark = mark;
    return true;
  }

  hasExited() {
    this.#enter('poll');
    return this.#find()?.isDead ?? true;
  }

  watch(onExit) {
    const process = this.#process;
    const isPossible = this.#kernel.is('darwin') ? process.state === 'running' : this.held;
    if (!this.#kernel.rules.exitEvents || !isPossible) return false;
    this.#notify = () => this.#system.exits.set(this, onExit);
    if (process.isDead) this.#notify();
    else process.watchers.add(this.#notify);
    return true;
  }

  setFrozen(what, frozen) {
    this.#requireOpen();
    if (frozen) this.#frozen.add(what);
    else this.#frozen.delete(what);
  }

  /** Whether the process would be continued if the caller's thread were terminated now. */
  wouldThaw(process) {
    return this.#frozen.has('process') && process === this.#process;
  }

  close() {
    this.#requireOpen();
    const process = this.#process;
    if (this.wouldThaw(process)) process.deliver('SIGCONT');
    this.#system.handles.delete(this);
    this.#system.exits.delete(this);
    process.watchers.delete(this.#notify);
    if (this.held) process.handles--;
    if (this.#kernel.is('win32')) process.reap();
  }

  #find() {
    const process = this.#process;
    if (!this.held) return verify(this.#kernel, process.pid, process.start);
    return process.state === 'reaped' ? undefined : process;
  }

  #enter(call) {
    this.#requireOpen();
    this.#system.enter(call, this.#process);
    if (!this.held) this.#system.mayFail(call);
  }

  #requireOpen() {
    if (!this.#system.handles.has(this)) throw new Error('A handle was used after it was closed');
  }
}
