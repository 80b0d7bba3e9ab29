import { Debts } from './debts.js';
import { Ledger } from './ledger.js';
import { ADMITTED_RACES } from './races.js';

const DEAD = ['exited', 'killed', 'gone', 'reused'];
// Longer than the calls of one step take, and shorter than a grace.
const CALLS_MS = 2;

function isBelow({ parent, creator }, ancestor) {
  return [...new Set([parent, creator])].some(
    (it) => it && (it === ancestor || isBelow(it, ancestor)),
  );
}

/** Watches one call of the library, and lists the promises that it breaks. */
export class Judge {
  broken = [];
  #world;
  #kernel;
  #scope;
  #ledger;
  #debts;
  #raced = new Set();
  #stoppedGroups = new Set();
  /** Those that were sent a SIGSTOP of their own, and not only their group's. */
  #stoppedSingly = new Set();
  /** The group with which each has had its first polite signal. */
  #askedIn = new Map();
  #groupAtStart;
  /** When Windows was first asked to end anyone. */
  #requestedAt;
  #knownAtRequest = [];
  /** The ancestors of the processes that we have stopped, but for those that were stopped before. */
  #wrappers = new Set();
  /** The outside parents of those that came into a group just as we stopped it. */
  #parentsOfJoiners = new Set();
  /** The unseen children of those that were killed without being stopped, and their groups. */
  #lastChildren = new Map();

  constructor(world, scope) {
    this.#world = world;
    this.#kernel = world.kernel;
    this.#scope = scope;
    this.#ledger = new Ledger(world, scope);
    this.#debts = new Debts(world, this.#ledger);
    world.system.on('tracked', () => this.#debts.commit());
    world.system.on('mark', (process) => this.#onMark(process));
    this.#groupAtStart = this.#livingInGroup();
    // A wrapper is noted just before the stop, whether or not the stop then arrives.
    world.system.on('read', ({ columns }, { rows }) => {
      const isAncestor = (it) => [...this.#ledger.entitled].some((member) => isBelow(member, it));
      for (const { pid, state } of columns ? rows : []) {
        const process = this.#kernel.processes.get(pid);
        if (state !== 'stopped' && isAncestor(process)) this.#wrappers.add(process);
      }
    });
    world.system.on('signal', (process, signal, route) => this.#onSignal(process, signal, route));
    world.system.once('request', () => {
      this.#requestedAt = this.#kernel.clock.now;
      this.#knownAtRequest = [...this.#ledger.taken.keys()].filter((it) => !it?.hidden);
    });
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
    const endedAt = this.#world.killBeganAt + value.durationMs;
    ledger.rewindTo(endedAt);
    const left = this.#living().filter((process) => !ledger.mayLive(process));
    // It escapes only by leaving the group, or by finding a new parent that is in it, and not init.
    const hasEscaped = ({ group, parent }, bornIn) =>
      group !== bornIn || (parent.group === group && parent !== this.#kernel.init);
    const isOwed = (it) =>
      this.#lastChildren.has(it) && !it.hidden && !hasEscaped(it, this.#lastChildren.get(it));
    this.#forbid('Success while the last child of a running member lives', left.filter(isOwed));
    if (this.#scope.reach === 'tree') {
      const debts = this.#debts;
      // A token holds neither the version by which a Mac names a parent, nor where a stray has gone.
      const isUnsaved = (it) => this.#scope.namesAll && (this.#kernel.is('darwin') || it.strays);
      this.#forbid(
        'Success while a child born after the kill began lives',
        left.filter((it) => debts.isHeir(it) && !isUnsaved(it)),
      );
      this.#forbid(
        'Success while an orphan holds the stream',
        left.filter((it) => debts.heldStream(it, endedAt) && !this.#scope.namesAll),
      );
    }
    if (value.containment === 'kernel') {
      const isInside = (it) =>
        it.isHeirOf(this.#world.root) && !ledger.mayLive(it) && !this.#sparesAnyone();
      this.#forbid('Success while a contained process lives', this.#living().filter(isInside));
    }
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
    const { handles, timers, interruptHolds } = this.#world.system;
    if (handles.size + timers.size > 0) this.broken.push('A handle or a timer was left behind');
    if (interruptHolds > 0) this.broken.push('Interrupts are still held');
    if (error && !this.#hasReason(error))
      this.broken.push(`${error.code} for no reason: ${error.stack}`);
  }

  /** A library that always failed would keep every other promise. */
  #hasReason({ code }) {
    const { hadFaults, hadDoubts, livedInGroupAtLastRead } = this.#ledger;
    const some = (test) => this.#kernel.born.some(test);
    const hides = some(({ hidden }) => hidden);
    // A freeze blocks while it waits for a straggler, and that uses up the time for a proof.
    const wasHeldUp = some(
      ({ stopMs, received }) => !Number.isFinite(stopMs) && received.includes('SIGSTOP'),
    );
    const isHurried = this.#scope.isHurried || this.#world.hasStalled || wasHeldUp;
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
        // macOS counts a process that is stuck in its exit as dead, and its keeper cannot reap it.
        if (this.#world.keeper && some(({ state }) => state === 'exiting')) return true;
        return hadFaults || hadDoubts || hides || isHurried || this.#mayDoubtWriter();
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
    if (!route.toGroup && signal === 'SIGSTOP') this.#stoppedSingly.add(process);
    if (process.state !== 'running') return;
    const hasJoined =
      !ledger.taken.has(process) && ledger.groupAtPass.get(process) !== process.group;
    if (route.toGroup && signal === 'SIGSTOP' && hasJoined && !ledger.entitled.has(process.parent))
      this.#parentsOfJoiners.add(process.parent);
    if (route.toGroup && signal === 'SIGTERM' && !this.#askedIn.has(process))
      this.#askedIn.set(process, ledger.groupAtPass.get(process) ?? process.group);
    if (this.#scope.isKill) this.#debts.commit();
    // A `spawnTree` that throws kills what it has started, whatever its options say.
    if (route.byContainer && this.#world.killBeganAt === Number.POSITIVE_INFINITY) return;
    const wrappers = this.#wrappers;
    const { rules } = this.#kernel;
    const facts = { process, signal, route, ledger, stoppedGroups, wrappers, rules };
    if (signal === 'SIGSTOP' && this.#world.system.interruptHolds === 0) {
      this.#forbid('A stop that Ctrl-C could make for good', [process]);
    }
    if (Object.values(ADMITTED_RACES).some((explains) => explains(facts))) {
      if (!route.toGroup) this.#raced.add(process);
      return;
    }

    // A container kills what it holds, whether or not the library has ever read it.
    const isStranger = !ledger.entitled.has(process) && !route.byContainer;
    if (isStranger) this.#forbid(`${signal} to a stranger`, [process]);
    if (ledger.mustLive(process)) this.#forbid(`${signal} to one that is spared`, [process]);
    if (
      signal === 'SIGTERM' &&
      process.received.includes(signal) &&
      !this.#mayBeAskedAgain(process)
    ) {
      this.#forbid('A second polite signal', [process]);
    }
    if (signal === 'SIGKILL' && this.#scope.isKill) this.#onForce(process);
    if (signal === 'SIGSTOP' && this.#isWatched(process) && this.#hasGroupOfOurs(process)) {
      this.#forbid('A stop that a process outside the tree can see', [process]);
    }
    const isFatal = this.#scope.isKill && (signal === 'SIGKILL' || signal === 'SIGTERM');
    if (isFatal && !route.byContainer && this.#couldBeFrozen(process)) {
      const isOurs = (it) => this.#scope.reach === 'tree' || it.group === this.#world.root;
      const missed = process.children.filter(
        (it) =>
          it.creator === process &&
          it.state === 'running' &&
          !it.hidden &&
          isOurs(it) &&
          !ledger.groupAtPass.has(it),
      );
      const isFrozen = process.stop?.sender === 'caller' && this.#stoppedSingly.has(process);
      const isLeftRunning = !isFrozen && this.#isExposed(process);
      const group = ledger.groupAtPass.get(process) ?? process.group;
      // In someone else's job only the mark leads to a child, and a limit of its own wipes that out.
      const findable = missed.filter((it) => !it.limited || this.#mayHaveGroupOfOurs(process));
      if (isLeftRunning) for (const child of findable) this.#lastChildren.set(child, group);
      else this.#forbid(`${signal} without a freeze orphans a child that no pass has seen`, missed);
    }
  }

  /** Windows terminates those that cannot be asked, and a cmd.exe that may be left at its prompt. */
  #onForce(process) {
    const { isGentle, graceMs } = this.#scope;
    if (!this.#kernel.is('win32')) return isGentle && this.#forbid('Force unasked', [process]);
    const sinceMs = this.#kernel.clock.now - (this.#requestedAt ?? this.#kernel.clock.now);
    const wasAsked = (it) => it.received.includes('SIGTERM');
    // No grace can be kept for one that is out of sight. And one kill may already be forcing when
    // another asks a newborn.
    const isOwedGrace = wasAsked(process) && process.name !== 'cmd.exe' && !process.hidden;
    if (isOwedGrace && !this.#world.hasTwoKills) {
      if (isGentle) this.#forbid('Force unasked', [process]);
      const isEarly = sinceMs < graceMs - CALLS_MS && !this.#world.hasStalled;
      if (isEarly) this.#forbid('Force within the grace', [process]);
    }
    const isFirst = this.#kernel.born.every(({ received }) => received.length === 0);
    if (
      isFirst &&
      this.#knownAtRequest.includes(process) &&
      sinceMs > CALLS_MS &&
      !this.#world.hasStalled &&
      !this.#ledger.hadFaults
    ) {
      this.#forbid('A grace for one that was never asked', [process]);
    }
  }

  /** Whether its parent is neither the caller, nor a keeper, nor to die with it. */
  #hasOutsideParent(parent) {
    if (parent === this.#kernel.caller || parent === this.#world.keeper) return false;
    const ledger = this.#ledger;
    return !ledger.observed.has(parent) || ledger.mayLive(parent) || parent.denied || parent.hidden;
  }

  /** Whether the library may have thought so of it, or of one of its ancestors in the tree. */
  #isExposed(process) {
    const parent = this.#ledger.parentAtPass.get(process) ?? process.parent;
    if (!parent || parent === this.#kernel.caller || parent === this.#world.keeper) return false;
    const isSealed = this.#kernel.rules.marks === 'limit' && process.mark && process.stopMs === 0;
    if (!this.#mayHaveGroupOfOurs(process) && !isSealed) return false;
    if (parent === this.#kernel.init) return process === this.#world.root || this.#scope.namesAll;
    const [[group, session], [shells, shellsSession]] = [process, parent].map((it) =>
      this.#leadersOf(it),
    );
    if (session === shellsSession && group !== shells) return true;
    return this.#hasOutsideParent(parent) || this.#isExposed(parent);
  }

  #mayBeAskedAgain(process) {
    const group = this.#askedIn.get(process);
    return (
      this.#raced.has(process) || (group && (group !== process.group || this.#world.hasTwoKills))
    );
  }

  #onMark(process) {
    const ledger = this.#ledger;
    const isRaced = !this.#kernel.rules.raceFreeSignals && this.#world.hasStalled;
    if (!ledger.entitled.has(process) && !isRaced) this.#forbid('A stranger was marked', [process]);
    const isExcluded = process === this.#world.root && this.#scope.excludeRoot;
    if (
      isExcluded ||
      (process.mark === undefined && !this.#scope.namesAll && ledger.mustLive(process))
    ) {
      this.#forbid('One that is to live was marked', [process]);
    }
  }

  /** The age of a child that has been reaped is told by its PID, and after a lap that says nothing. */
  #mayDoubtWriter() {
    const { child, root, hasLapped } = this.#world;
    return Boolean(child) && root.state === 'reaped' && hasLapped;
  }

  /** The leaders of its group and its session at the last pass. */
  #leadersOf(process) {
    const ledger = this.#ledger;
    const group = ledger.groupAtPass.get(process) ?? process.group;
    return [group, ledger.sessionAtPass.get(process) ?? process.session];
  }

  /** Whether the library is bound to know that. */
  #hasGroupOfOurs(process) {
    const ledger = this.#ledger;
    const isOurs = (it) =>
      this.#scope.reach === 'tree' ? ledger.taken.has(it) : it === this.#world.root;
    const isKnown = (it) => isOurs(it) && it.state === 'running' && !it.hidden;
    return !ledger.hadFaults && this.#leadersOf(process).some(isKnown);
  }

  #mayHaveGroupOfOurs(process) {
    const isOurs = ({ pid }) => [...this.#ledger.entitled].some((it) => it.pid === pid);
    return this.#leadersOf(process).some(isOurs);
  }

  /** Whether a stranger, which was its parent at the last pass too, is about to see it stop. */
  #isWatched(process) {
    const { parent } = process;
    // One that was orphaned after we had stopped it is stopped again if the kernel continues it.
    if (process.received.includes('SIGSTOP')) return false;
    if (process.stop || parent !== this.#ledger.parentAtPass.get(process)) return false;
    if (parent === this.#kernel.init && process !== this.#world.root) return false;
    return this.#hasOutsideParent(parent) && !this.#ledger.entitled.has(parent);
  }

  /** While a member is to live the keeper cannot say that it is empty, and so proves nothing. */
  #sparesAnyone() {
    return this.#scope.excludeRoot || this.#living().some((it) => this.#ledger.mayLive(it));
  }

  #couldBeFrozen({ stopMs, hidden, wasHungUp }) {
    if (this.#kernel.is('win32') || this.#ledger.hadFaults) return false;
    return Number.isFinite(stopMs) && !hidden && !wasHungUp;
  }

  #nothingIsStopped() {
    // A wrapper that stopped itself can be continued only if it can be read and signalled, and if
    // we knew of its child before the stop.
    const wrapsJoiner = (it) =>
      [...this.#parentsOfJoiners].some((parent) => parent === it || isBelow(parent, it));
    const isBeyondHelp = (it) => it.stop.isMirrored && (it.denied || it.hidden || wrapsJoiner(it));
    const isLeft = (it) =>
      it.stop?.sender === 'caller' && !this.#raced.has(it) && !isBeyondHelp(it);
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
