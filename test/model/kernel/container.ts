import { markOf } from '../../../src/members/traces.js';
import { Container } from '../../../src/system/container.js';
import { neverStarted } from '../../../src/system/containers/spawn-errors.js';
import { forkKeeper, ModelKeeper } from './keeper.js';
import { rowOf } from './reading.js';

/** From the spawn of a stand-in until its command runs. */
export const START_MS = 1;

/** The owner's end of a keeper. It is pending until `run`, or until its stand-in has arrived. */
export class ModelContainer extends Container {
  /** Its process. */
  keeper;
  command = 'stand-in';
  args = [];
  #system;
  #kernel;
  #launch;
  #plan;
  #backstop;
  #hasStandIn = false;
  /** What the keeper has said, and we have yet to hear. */
  #reports = [];
  #told = new Map();

  constructor(system, launch, plan) {
    super();
    [this.#system, this.#kernel, this.#launch, this.#plan] = [system, system.kernel, launch, plan];
  }

  /** Starts the command under a keeper that is a child of `parent`. */
  run(parent) {
    const [system, kernel] = [this.#system, this.#kernel];
    const self = parent.children.find(({ name }) => name === 'keeper') ?? forkKeeper(parent);
    const command = system.start(self);
    this.keeper = Object.assign(self.setsid(), { name: 'busy keeper' });
    if (kernel.rules.marks === 'limit') this.#markFromBirth(command);
    const post = (report) => this.#post(report);
    this.#backstop = new ModelKeeper(system, { self, command, plan: this.#plan, post });
    self.watchers.add(() => post(() => this.end('lost')));
    const isShown = () => !command.hidden && command.state !== 'reaped';
    post(() => this.start(command.pid, isShown() ? rowOf(kernel, command) : null));
    return command;
  }

  /** What the library that was offered `command` and `args` does with them. */
  spawn() {
    const { caller, clock } = this.#kernel;
    const standIn = caller.children.find(({ name }) => name === 'stand-in') ?? forkStandIn(caller);
    this.#hasStandIn = true;
    clock.after(START_MS, () => {
      const failure = this.stage === 'pending' ? this.#system.startFailure : undefined;
      if (failure) this.#post(() => this.fail(failure));
      const command = this.stage === 'pending' && !failure ? this.run(standIn) : undefined;
      if (command?.isDead === false) command.watchers.add(() => standIn.exit());
      else standIn.exit();
    });
    return standIn;
  }

  attach() {
    for (this.catchUp(); this.stage === 'pending' && this.#hasStandIn; this.catchUp()) {
      this.#system.block(START_MS / 4);
    }
    this.withdraw();
  }

  withdraw(why) {
    if (this.stage === 'pending') this.catchUp();
    if (this.stage === 'pending') this.fail(why ?? neverStarted(this.#launch));
  }

  get containment() {
    const adopts = this.#kernel.is('linux') || this.pid === undefined;
    return adopts && this.stage !== 'lost' ? 'kernel' : 'observed';
  }

  get keeperPid() {
    this.catchUp();
    return this.#running && this.keeper.pid;
  }

  begin(members) {
    if (this.containment !== 'kernel') members();
  }

  catchUp() {
    while (this.#reports.length > 0) this.#reports.shift()(this);
  }

  isEmpty() {
    this.#running?.run();
    this.catchUp();
    return super.isEmpty();
  }

  claim() {
    const unasked = this.#running?.claim();
    this.catchUp();
    return ({ pid }) => unasked?.every((it) => it.pid !== pid) ?? false;
  }

  unclaim() {
    this.#running?.unclaim();
  }

  tell(standings) {
    const kernel = this.#kernel;
    for (const it of kernel.born) {
      const standing = standings.get(rowOf(kernel, it).startToken);
      if (standing !== this.#told.get(it)) this.#running?.note(it, standing);
      this.#told.set(it, standing);
    }
  }

  markDue() {
    this.#running?.markDue();
  }

  killAll() {
    this.#system.enter('container');
    this.#running?.killAll();
  }

  release() {
    this.#running?.release();
  }

  end(stage) {
    if (this.stage !== 'running') return;
    this.stage = stage;
    this.announce();
    if (this.status) return;
    // The command's status has gone with the keeper.
    const exit = () => this.#post(() => this.exit({ exitCode: null, signal: 'SIGKILL' }));
    if (this.#system.command.isDead) exit();
    else this.#system.command.watchers.add(exit);
  }

  get #running() {
    return this.stage === 'running' ? this.#backstop : undefined;
  }

  /** The news wakes the model's event loop, as a socket would. */
  #post(report) {
    this.#reports.push(report);
    this.#system.events.push(() => this.catchUp());
  }

  /** A history may have given the command descendants already, which would have inherited it. */
  #markFromBirth(command) {
    for (const it of this.#kernel.born.filter((it) => it.isHeirOf(command) && !it.limited)) {
      it.mark = markOf(command.pid, BigInt(command.start));
    }
  }
}

export function forkStandIn(caller) {
  return caller.fork({ name: 'stand-in' });
}
