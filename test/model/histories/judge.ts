import { Ledger } from './ledger.js';
import { ADMITTED_RACES } from './races.js';

const DEAD = ['exited', 'killed', 'gone', 'reused'];

/** Watches one call of the library, and lists the promises that it breaks. */
export class Judge {
  broken = [];
  #world;
  #kernel;
  #scope;
  #ledger;
  #raced = new Set();
  #stoppedGroups = new Set();
  #groupAtStart;

  constructor(world, scope) {
    this.#world = world;
    this.#kernel = world.kernel;
    this.#scope = scope;
    this.#ledger = new Ledger(world, scope);
    this.#groupAtStart = this.#livingInGroup();
    world.system.on('signal', (process, signal, route) => this.#onSignal(process, signal, route));
    // The program may exit at any turn of its event loop.
    world.system.on('turn', () => this.#nothingIsStopped());
  }

  /** Each of these takes what came of the call: { value } or { error }. */
  afterKill({ value, error }) {
    this.#afterAny(error);
    for (const entry of (value ?? error.report)?.processes ?? []) {
      if (!DEAD.includes(entry.outcome)) continue;
      const isIt = (process) => this.#world.rowOf(process).startToken === entry.startToken;
      this.#forbid(`A false "${entry.outcome}"`, this.#living().filter(isIt));
    }
    if (error) return;
    const ledger = this.#ledger;
    // A tracked tree goes on looking after its kill, which cannot answer for what those looks show.
    ledger.rewindTo(this.#world.killBeganAt + value.durationMs);
    const left = this.#living().filter((process) => !ledger.mayLive(process));
    this.#forbid(
      'Success while an observed member lives',
      left.filter((it) => ledger.observed.has(it)),
    );
    this.#forbid(
      'Success without a last pass',
      left.filter((it) => ledger.isWithinReach(it)),
    );
  }

  afterSignalTree({ value, error }) {
    this.#afterAny(error);
    if (error) return;
    const unsignalled = this.#living().filter(
      (it) => it.state === 'running' && it.received.length === 0,
    );
    const isListed = (it) =>
      value.some((row) => row.startToken === this.#world.rowOf(it).startToken);
    this.#forbid(
      'A member was left out',
      unsignalled.filter((it) => this.#ledger.observed.has(it) || isListed(it)),
    );
  }

  afterSignalGroup({ value, error }) {
    this.#afterAny(error);
    const throughout = this.#livingInGroup().filter((it) => this.#groupAtStart.includes(it));
    if (value === 'gone' || value === 'reused') this.#forbid(`A false "${value}"`, throughout);
    if (value === 'sent') {
      const isOwed = (it) => it.state === 'running' && !it.hidden && !it.denied;
      this.#forbid(
        'A member was left out',
        throughout.filter((it) => isOwed(it) && it.received.length === 0),
      );
    }
  }

  #afterAny(error) {
    this.#nothingIsStopped();
    const { handles, timers } = this.#world.system;
    if (handles.size + timers.size > 0) this.broken.push('A handle or a timer was left behind');
    if (error && !this.#hasReason(error))
      this.broken.push(`${error.code} for no reason: ${error.stack}`);
  }

  /** A library that always failed would keep every other promise. */
  #hasReason({ code }) {
    const { hadFaults, hadDoubts, livedInGroupAtLastRead } = this.#ledger;
    const some = (test) => this.#kernel.born.some(test);
    const hides = some(({ hidden }) => hidden);
    const isHurried = this.#scope.isHurried || this.#world.hasStalled;
    switch (code) {
      case 'EMFILE':
      case 'EAGAIN':
        return hadFaults;
      case 'ERR_INVALID_ARG_VALUE':
        return this.#scope.reach === 'group' && this.#ledger.rootLedNoGroup;
      case 'EPERM':
        // A group of zombies on macOS: only a live member, or a read that cannot tell, keeps it.
        return (
          hadFaults || some((it) => it.denied && it !== this.#kernel.init) || livedInGroupAtLastRead
        );
      case 'EUNVERIFIED':
        return hadFaults || hadDoubts || hides || isHurried;
      case 'ETIMEDOUT':
        return (
          hadFaults || hides || isHurried || some((it) => !Number.isFinite(it.exitMs + it.stopMs))
        );
      default:
        return false;
    }
  }

  #onSignal(process, signal, route) {
    const ledger = this.#ledger;
    const stoppedGroups = this.#stoppedGroups;
    if (route.toGroup && signal === 'SIGSTOP') stoppedGroups.add(process.group.pid);
    if (process.state !== 'running') return;
    const facts = { process, signal, route, ledger, stoppedGroups, rules: this.#kernel.rules };
    if (Object.values(ADMITTED_RACES).some((explains) => explains(facts))) {
      if (!route.toGroup) this.#raced.add(process);
      return;
    }

    if (!ledger.entitled.has(process)) this.#forbid(`${signal} to a stranger`, [process]);
    if (ledger.mustLive(process)) this.#forbid(`${signal} to one that is spared`, [process]);
    if (signal === 'SIGTERM' && process.received.includes(signal) && !this.#raced.has(process)) {
      this.#forbid('A second polite signal', [process]);
    }
    if (signal === 'SIGKILL' && this.#scope.isGentle) this.#forbid('Force unasked', [process]);
    if (signal === 'SIGKILL' && this.#couldBeFrozen(process)) {
      const isOurs = (it) => this.#scope.reach === 'tree' || it.group === this.#world.root;
      const missed = process.children.filter(
        (it) =>
          it.creator === process &&
          it.state === 'running' &&
          !it.hidden &&
          isOurs(it) &&
          !ledger.groupAtPass.has(it),
      );
      this.#forbid('SIGKILL without a freeze orphans a child that no pass has seen', missed);
    }
  }

  #couldBeFrozen({ stopMs, hidden, wasHungUp }) {
    if (this.#kernel.is('win32') || this.#ledger.hadFaults) return false;
    return Number.isFinite(stopMs) && !hidden && !wasHungUp;
  }

  #nothingIsStopped() {
    const isLeft = (it) => it.stop?.sender === 'caller' && !this.#raced.has(it);
    this.#forbid('Left stopped', this.#kernel.all().filter(isLeft));
  }

  /** macOS shows who is past the point of no return, and those count as dead. */
  #living() {
    const isLiving = (it) => (this.#kernel.is('darwin') ? it.state === 'running' : !it.isDead);
    return this.#kernel.all().filter(isLiving);
  }

  #livingInGroup() {
    return this.#living().filter(({ group }) => group === this.#world.root);
  }

  #forbid(what, processes) {
    for (const { pid, name } of processes) this.broken.push(`${what}: ${name} ${pid}`);
  }
}
