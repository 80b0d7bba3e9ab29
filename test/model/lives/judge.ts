import { OWNERS_TURN_MS } from '../kernel/keeper.js';
import { isPass, rowOf } from '../kernel/reading.js';
import { Causes } from './causes.js';

const NEVER = Number.POSITIVE_INFINITY;
export const CONFIRM_MS = 200;
// A keeper has said what it has seen by this time.
const REPORT_MS = 0.1;

const bears = (process, name) => process && (process.name === name || bears(process.creator, name));

/** Watches the life of one tree, and lists the promises that it breaks. */
export class Judge {
  broken = [];
  #system;
  #kernel;
  #options;
  #root;
  #causes = new Causes();
  /** Each says whom something that has happened allows to be signalled. */
  #warrants = new Set();
  /** Those that a pass has shown below the command. */
  #seen = new Set();
  /** Those that have had the polite signal. */
  #asked = new Set();
  /** Those that a SIGKILL has ended, whoever of us sent it. */
  #forced = new Set();
  /** The favourites that a kill of the command has spared, and that are therefore no leftovers. */
  #pardoned = [];
  #at = { start: NEVER, exit: NEVER, abort: NEVER, limit: NEVER, release: NEVER };
  #diedAt = new Map();
  #had = { shortage: false, failedKill: false, pardon: false, stall: false, withdrawal: false };
  #kills = 0;
  #isSettled = false;
  #owedAtOwnersEnd = [];

  constructor({ system, kernel }, options) {
    [this.#system, this.#kernel, this.#options] = [system, kernel, options];
    this.#had.spare = options.spares;
    system.on('signal', (process, signal, route) => this.#onSignal(process, signal, route));
    system.on('failure', () => Object.assign(this.#had, { shortage: true }));
    system.on('read', (query) => this.#onRead(query));
    kernel.watchers.add(() => this.#onDeath());
  }

  /** The command and its heirs, as far as they live. macOS counts the exiting as dead. */
  members() {
    const isLiving = (it) => (this.#kernel.is('darwin') ? it.state === 'running' : !it.isDead);
    return this.#kernel.all().filter((it) => isLiving(it) && it.isHeirOf(this.#root));
  }

  /** Whether the options of the tree, or of the kill that ended it, can be read as sparing it. */
  mayLive(process, sparesFavourites = this.#had.pardon) {
    const { spares } = this.#options;
    return (
      (spares && bears(process, 'precious')) || (sparesFavourites && bears(process, 'favourite'))
    );
  }

  /** Whether they leave no doubt about that. */
  mustLive(process) {
    const isKnown = this.#isHeld || this.#seen.has(process);
    return (isKnown && this.#isSpared(process)) || this.#pardoned.includes(process);
  }

  onStart(root) {
    const { timeout } = this.#options;
    [this.#root, this.#at.start] = [root, this.#now];
    this.#seen.add(root);
    this.#warrants.add((it) => this.#isTriggered() && !this.#isExcluded(it));
    if (timeout === 0) return;
    // The owner's timer runs from when it hears of the start, and the keeper's from the start.
    this.#kernel.clock.after(timeout, () => {
      const knownBy = this.#hasDeadline ? this.#now + OWNERS_TURN_MS + REPORT_MS : NEVER;
      this.#causes.add('timeout', this.#now, { dueAt: this.#at.start, delayMs: timeout, knownBy });
    });
  }

  onAbort() {
    this.#at.abort = Math.min(this.#at.abort, this.#now);
    this.#had.withdrawal ||= !this.#root;
    this.#causes.add('abort', this.#now, { knownBy: this.#now });
  }

  onRelease() {
    this.#at.release = Math.min(this.#at.release, this.#now);
    this.#had.withdrawal ||= !this.#root;
  }

  async onKill({ excludeRoot, spares }, kill) {
    const isWhole = !excludeRoot && !this.#options.excludeRoot;
    const isFinal = isWhole || this.#root?.isDead;
    const isFavourite = (it) => spares && this.#isBelow(it, 'favourite');
    const covers = (it) => (isWhole || it !== this.#root) && !isFavourite(it);
    const owed = this.#owed().filter((it) => covers(it) && !this.mayLive(it, spares));
    const isFirst = this.#kills++ === 0 && !this.#root?.isDead;
    this.#pardoned = isFirst && isWhole ? this.#owed().filter(isFavourite) : [];
    this.#had.withdrawal ||= !this.#root;
    this.#had.spare ||= spares;
    if (!this.#isReleased) this.#warrants.add(covers);
    const [at, wasFailing] = [this.#now, this.#system.fails()];
    try {
      // An async kill has pinned its members when it returns, and a blocking one has ended.
      const killed = new Promise((resolve) => resolve(kill()));
      this.#had.pardon ||= spares && (isWhole || this.#root?.isDead);
      const isSure = isWhole && !wasFailing && !this.#system.fails();
      if (isFinal || this.#root?.isDead)
        this.#causes.add('kill', at, { dueAt: isSure ? at : NEVER });
      this.#checkOutcomes(await killed);
      // A kill that comes after a reprieve is a new one, and asks afresh.
      for (const it of this.#asked) if (this.#had.pardon && isFavourite(it)) this.#asked.delete(it);
      const left = owed.filter((it) => this.members().includes(it));
      if (this.#isOwned) this.#forbid('A kill succeeded while a member lives', left);
    } catch (error) {
      if (!this.#had.shortage && !this.#isExcused(error)) this.#complain(error);
      this.#had.failedKill = true;
      this.#pardoned = [];
      // The next kill asks afresh.
      this.#asked.clear();
    } finally {
      this.#kills--;
      this.#warrants.delete(covers);
    }
  }

  /** Only a keeper or a Job can act on a death that has no 'exit' event. */
  onOwnersEnd(how) {
    const { isTracked } = this.#options;
    if (this.#isReleased || (isTracked && how === 'die')) return;
    this.#warrants.add((it) => (isTracked ? !this.#isExcluded(it) : !this.#pardoned.includes(it)));
    // A keeper that adopts no orphans is sure to find only those whose parents all live.
    const isLinked = (it) => it === this.#root || (it.parent === it.creator && isLinked(it.parent));
    const isOwed = (it) => (isTracked ? !this.#isExcluded(it) : this.#isHeld || isLinked(it));
    this.#owedAtOwnersEnd = this.#owed().filter((it) => isOwed(it) && !this.mayLive(it));
  }

  /** Runs something during which the owner's event loop stands still. */
  block(run) {
    const from = this.#now;
    try {
      return run();
    } finally {
      this.#causes.blocks.push({ from, until: this.#now });
    }
  }

  /** Runs something in which time leaps, for the keeper too. */
  stall(run) {
    this.#had.stall = true;
    this.block(run);
  }

  mayFail(call) {
    try {
      call();
    } catch (error) {
      if (!this.#had.shortage) this.#complain(error);
    }
  }

  /** A tracked tree has no result, so its `wait` stands in for that. */
  async awaitEnd(tree) {
    const { isTracked } = this.#options;
    try {
      const result = await (isTracked ? tree.wait() : tree.result());
      if (this.#isReleased || this.#kernel.caller.isDead) return;
      const left = this.#owed().filter(
        (it) => !this.mayLive(it) && !(isTracked && this.#isExcluded(it)),
      );
      this.#forbid('The tree has ended while a member lives', left);
      if (tree.child?.exitCode === null) this.broken.push('The child has no status');
      if (isTracked) return;
      this.#checkReason(result.reason);
      this.#checkOutcomes(result.report);
      const reported = new Set(result.report?.processes.map(({ pid }) => pid));
      // Ctrl-C may end a newborn that no look has shown.
      const isKnown = (it) => !this.#kernel.is('win32') || it.wasHeld;
      const missing = [...this.#asked].filter(
        (it) => it.isDead && isKnown(it) && !reported.has(it.pid),
      );
      this.#forbid('The result leaves out one that a kill has ended', missing);
    } catch (error) {
      const { failedKill, withdrawal } = this.#had;
      const isDue = {
        ENOENT: this.#system.startFailure,
        ERR_NEVER_STARTED: withdrawal || this.#system.startFailure,
        ABORT_ERR: withdrawal,
        ERR_TREE_LIMIT: this.#at.limit < NEVER,
      };
      if (!(isDue[error.code] ?? (failedKill || this.#hasStartFailed || this.#isExcused(error))))
        this.#complain(error);
    } finally {
      this.#isSettled = true;
    }
  }

  /** Nothing has happened for long, so whatever was due has been done. */
  atRest() {
    if (!this.#isOwned) return;
    const { leftovers, timeout, mostProcesses } = this.#options;
    const counted = this.#owed().filter((it) => !this.#isExcluded(it));
    const doomed = counted.filter((it) => !this.mayLive(it));
    // A command that is left alone may start more after its time-out.
    const firedAt = Math.min(this.#at.abort, timeout ? this.#at.start + timeout : NEVER);
    const isOld = (it) => it.start * this.#kernel.rules.tickMs < firedAt - 10;
    const isHit = (it) => !this.#options.excludeRoot || isOld(it);
    if (firedAt < NEVER) this.#forbid('It outlives an abort or a time-out', doomed.filter(isHit));
    // A kill with a `spare` of its own that has rejected is for its caller to repeat.
    const isDue = leftovers === 'kill' && !(this.#had.failedKill && this.#had.pardon);
    if (isDue && this.#root?.isDead) this.#forbid('A leftover lives on', doomed);
    if (mostProcesses && counted.length > mostProcesses)
      this.#forbid('A limit stays passed', doomed);
  }

  afterDoomed() {
    if (!this.#options.isTracked && !this.#isSettled) this.broken.push('No result');
  }

  afterAll() {
    const { handles, timers, interruptHolds } = this.#system;
    if (!this.#isSettled || this.#kills > 0) this.broken.push('A call has never settled');
    if (handles.size + timers.size + interruptHolds > 0) {
      this.broken.push('A handle or a timer was left behind');
    }
  }

  afterOwner() {
    const left = this.#owedAtOwnersEnd.filter(({ isDead }) => !isDead);
    this.#forbid('It outlives its owner', left);
  }

  get #now() {
    return this.#kernel.clock.now;
  }

  get #isReleased() {
    return this.#at.release < NEVER;
  }

  /** A command whose first look fails is killed at once, and counts as one that never started. */
  get #hasStartFailed() {
    return this.#system.container?.failure?.code === 'EMFILE';
  }

  get #isOwned() {
    return !this.#isReleased && !this.#had.withdrawal && !this.#hasStartFailed;
  }

  /** Whether the kernel keeps all of the tree together. */
  get #isHeld() {
    return !this.#options.isTracked && !this.#kernel.is('darwin');
  }

  get #hasDeadline() {
    return !this.#kernel.is('win32') && !this.#options.excludeRoot;
  }

  /** The members that the library must know of. */
  #owed() {
    return this.members().filter((it) => this.#isHeld || this.#seen.has(it));
  }

  #isExcluded(process) {
    return process === this.#root && this.#options.excludeRoot;
  }

  /** Whether it has that name, or an unbroken line of parents up to one that has. */
  #isBelow(process, name) {
    const { parent, creator } = process;
    const isLinked = parent && parent === creator && !parent.isDead;
    return process.name === name || (isLinked && this.#isBelow(parent, name));
  }

  #isSpared(process) {
    return this.#options.spares && this.#isBelow(process, 'precious');
  }

  #isTriggered() {
    const [{ timeout }, { start, abort, limit, release }] = [this.#options, this.#at];
    return (
      Math.min(abort, limit, timeout ? start + timeout : NEVER) <= Math.min(this.#now, release)
    );
  }

  #isLeftover(process) {
    const [{ leftovers, lingerMs }, { exit, release }] = [this.#options, this.#at];
    if (leftovers === 'wait' || exit > release || exit === NEVER) return false;
    const wasThere = process.start * this.#kernel.rules.tickMs < exit - 10;
    const mayFinish = process.busy && wasThere && this.#isHeld && this.#now < exit + lingerMs;
    return !mayFinish && !this.#pardoned.includes(process);
  }

  #onRead(query) {
    const members = this.members();
    for (const it of isPass(query) ? members : []) {
      if (this.#seen.has(it.parent) && !it.parent.isDead) this.#seen.add(it);
    }
    const { mostProcesses } = this.#options;
    const used = members.filter((it) => !this.#isExcluded(it)).length;
    if (!mostProcesses || used <= mostProcesses || this.#at.limit < NEVER) return;
    this.#at.limit = this.#now;
    this.#causes.add('limit', this.#now, { dueAt: NEVER });
  }

  #onDeath() {
    for (const it of this.#kernel.all()) {
      if (it.isDead && !this.#diedAt.has(it)) this.#diedAt.set(it, this.#now);
    }
    if (!this.#root?.isDead || this.#at.exit < NEVER) return;
    this.#at.exit = this.#now;
    const knownBy = this.#kernel.is('win32') ? NEVER : this.#now + REPORT_MS;
    if (this.#options.leftovers === 'kill') this.#causes.add('exit', this.#now, { knownBy });
  }

  #checkReason(reason) {
    // Where leftovers may run on, the end of the last of them is the cause.
    const isAwaited = (it) => it.isHeirOf(this.#root) && !this.mayLive(it);
    const ends = [...this.#diedAt].filter(([it]) => isAwaited(it) && this.#seen.has(it));
    this.#causes.add('exit', Math.max(...ends.map(([, at]) => at)), { dueAt: NEVER });
    const first = this.#causes.first();
    if (first.includes(reason) || this.#had.stall) return;
    this.broken.push(`The reason is ${reason}, and the first cause was ${first.join(' or ')}`);
  }

  #onSignal(process, signal, route) {
    if (process.state !== 'running') return;
    if (signal === 'SIGKILL') this.#forced.add(process);
    if (!process.isHeirOf(this.#root)) return this.#forbid(`${signal} to a stranger`, [process]);
    // On Windows that is how a command is refused which comes too late.
    if (this.#had.withdrawal) return;
    // A Job is terminated just before its start is said to have failed.
    const isFailing = this.#had.shortage && this.#now < this.#at.start + 1;
    if (route.byContainer && (isFailing || this.#hasStartFailed)) return;
    if (signal !== 'SIGTERM' && signal !== 'SIGKILL') return;
    // A container goes by the owner's last look, and a Job can spare nobody by itself.
    const isBlind =
      this.#kernel.caller.isDead && (!this.#seen.has(process) || this.#kernel.is('win32'));
    if (isBlind) return;
    if (this.#isSpared(process)) this.#forbid(`${signal} to one that is spared`, [process]);
    if (!this.#isLeftover(process) && ![...this.#warrants].some((covers) => covers(process))) {
      this.#forbid(`${signal} that nothing has called for`, [process]);
    }
    if (signal !== 'SIGTERM') return;
    if (this.#asked.has(process)) this.#forbid('A second polite signal', [process]);
    this.#asked.add(process);
  }

  #checkOutcomes(report) {
    const unforced = report?.processes.filter(({ outcome }) => outcome === 'exited') ?? [];
    const isUnforced = (it) =>
      unforced.some(({ startToken }) => startToken === rowOf(this.#kernel, it).startToken);
    this.#forbid('It took force, and is said to have exited', [...this.#forced].filter(isUnforced));
  }

  /** A block can use up a kill's time. */
  #isExcused({ code }) {
    const wasHeldUp = this.#causes.blocks.some(({ from, until }) => until - from > CONFIRM_MS);
    return (wasHeldUp || this.#had.stall) && (code === 'ETIMEDOUT' || code === 'EUNVERIFIED');
  }

  #complain(error) {
    this.broken.push(`${error.code} for no reason: ${error.stack}`);
  }

  #forbid(what, processes) {
    for (const { pid, name } of processes) this.broken.push(`${what}: ${name} ${pid}`);
  }
}
