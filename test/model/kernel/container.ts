import { markOf } from '../../../src/members/traces.js';
import { Container } from '../../../src/system/container.js';
import { KeptChild } from '../../../src/system/containers/kept-child.js';
import { rowOf } from './reading.js';

/** A keeper's process, before it has a command. Only Linux lets it adopt orphans. */
export function forkKeeper({ caller }) {
  return caller.fork({ name: 'keeper', onSignal: 'ignore', subreaper: true });
}

/** The `Container` of the model: a keeper on POSIX, and a Job on Windows. */
export class ModelContainer extends Container {
  /** Undefined for a Job. */
  keeper;
  command;
  #system;
  #kernel;
  #plan;

  constructor(system, launch, plan) {
    super();
    this.#plan = plan;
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
    this.start(this.command.pid, this.command.hidden ? null : rowOf(kernel, this.command));
    this.onExit = ({ exitCode, signal }) => this.child.exit(exitCode, signal);
    this.child = new KeptChild(launch, system.platform);
    this.child.start({ pid: this.command.pid, signal: () => false, keepAlive() {} });
    kernel.watchers.add(() => this.#notice());
  }

  get containment() {
    return this.#kernel.is('linux') && this.stage !== 'lost' ? 'kernel' : 'observed';
  }

  get keeperPid() {
    return this.stage === 'running' ? this.keeper?.pid : undefined;
  }

  holds(rowAt) {
    if (this.keeper) return [];
    const rows = this.#inside().map((it) => [rowAt(it.pid), rowOf(this.#kernel, it)]);
    return rows.flatMap(([seen, own]) => (seen?.startToken === own.startToken ? [seen] : []));
  }

  isEmpty() {
    this.#notice();
    return this.keeper ? super.isEmpty() : this.#inside().length === 0;
  }

  killAll() {
    this.#system.enter('container');
    for (const it of this.#inside()) this.#system.send(it, 'SIGKILL', { byContainer: true });
  }

  begin(members) {
    if (this.containment !== 'kernel') members();
    this.#notice();
  }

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
    if (command.isDead && !this.status) {
      this.exit({ exitCode: 0, signal: null });
      if (this.#plan.lingerMs !== undefined) this.sortLeftovers(new Set(), false);
    }
    if (!keeper || this.stage !== 'running') return;
    for (const child of keeper.children) child.reap();
    // macOS may hold a session leader in its exit for good, and the keeper counts it as dead.
    const isStuck = (it) =>
      this.#kernel.is('darwin') && it.state === 'exiting' && it.session === it;
    if (!keeper.isDead && !this.#inside().every(isStuck)) return;
    this.stage = keeper.isDead ? 'lost' : 'empty';
    keeper.exit();
    this.announce();
  }

  /** The news wakes the model's event loop, as a socket would. */
  announce() {
    this.#system.events.push(() => super.announce());
  }
}
