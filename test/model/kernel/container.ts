import { markOf } from '../../../src/members/traces.js';
import { KeptChild } from '../../../src/system/containers/kept-child.js';
import { rowOf } from './reading.js';

/** A keeper's process, before it has a command. Only Linux lets it adopt orphans. */
export function forkKeeper({ caller }) {
  return caller.fork({ name: 'keeper', onSignal: 'ignore', subreaper: true });
}

/** The `Container` of the model: a keeper on POSIX, and a Job on Windows. */
export class ModelContainer {
  /** Undefined for a Job. */
  keeper;
  command;
  hasExited = false;
  isLost = false;
  #system;
  #kernel;
  #isEmpty = false;
  #onChange = () => {};

  constructor(system, launch) {
    const { kernel } = system;
    this.#system = system;
    this.#kernel = kernel;
    if (kernel.is('win32')) {
      this.command = system.launch(kernel.caller);
    } else {
      this.keeper = kernel.caller.children.find(({ name }) => name === 'keeper');
      this.keeper ??= forkKeeper(kernel);
      this.command = system.launch(this.keeper);
      Object.assign(this.keeper.setsid(), { name: 'busy keeper' });
    }
    if (kernel.rules.marks === 'limit') this.#markFromBirth(this.command);
    this.root = this.command.hidden ? null : rowOf(kernel, this.command);
    this.child = new KeptChild(launch, system.platform);
    this.child.start({ pid: this.command.pid, signal: () => false, keepAlive() {} });
    kernel.watchers.add(() => this.#notice());
  }

  get containment() {
    return this.#kernel.is('linux') && !this.isLost ? 'kernel' : 'observed';
  }

  get keeperPid() {
    return this.#isEmpty ? undefined : this.keeper?.pid;
  }

  holds(rowAt) {
    if (this.keeper) return [];
    const rows = this.#inside().map((it) => [rowAt(it.pid), rowOf(this.#kernel, it)]);
    return rows.flatMap(([seen, own]) => (seen?.startToken === own.startToken ? [seen] : []));
  }

  isEmpty() {
    this.#notice();
    return this.keeper ? this.#isEmpty : this.#inside().length === 0;
  }

  killAll() {
    this.#system.enter('container');
    for (const it of this.#inside()) this.#system.send(it, 'SIGKILL', { byContainer: true });
  }

  begin(members, onChange) {
    this.#onChange = onChange;
    if (this.containment !== 'kernel') members();
    this.#notice();
  }

  release() {}

  /** A history may have given the command descendants already, which would have inherited it. */
  #markFromBirth(command) {
    const isHeir = (it) => it !== undefined && (it === command || isHeir(it.creator));
    for (const it of this.#kernel.born.filter((it) => isHeir(it) && !it.limited)) {
      it.mark = markOf(command.pid, BigInt(command.start));
    }
  }

  /** The live processes in it. A Job holds all that the command created, whatever their parents. */
  #inside() {
    const [link, top] = this.keeper ? ['parent', this.keeper] : ['creator', this.command];
    const isInside = (it) => it !== undefined && (it === top || isInside(it[link]));
    return this.#kernel.all().filter((it) => !it.isDead && it !== this.keeper && isInside(it));
  }

  #notice() {
    const { keeper, command } = this;
    const { events } = this.#system;
    if (command.isDead && !this.hasExited) {
      this.hasExited = true;
      events.push(() => this.child.exit(0, null));
    }
    if (!keeper || this.#isEmpty) return;
    for (const child of keeper.children) child.reap();
    this.isLost = keeper.isDead;
    // macOS may hold a session leader in its exit for good, and the keeper counts it as dead.
    const isStuck = (it) =>
      this.#kernel.is('darwin') && it.state === 'exiting' && it.session === it;
    this.#isEmpty = this.isLost || this.#inside().every(isStuck);
    if (!this.#isEmpty) return;
    keeper.exit();
    events.push(() => this.#onChange());
  }
}
