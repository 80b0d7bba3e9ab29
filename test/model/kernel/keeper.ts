// native/keeper/keeper.cc in small, without terminals, sandboxes and kills from outside, and it never
// gives up. It runs on the kernel's clock, so it goes on while its owner is blocked or dead.
import { KeeperRoster } from './keeper-roster.js';

const NEVER = Number.POSITIVE_INFINITY;
const WAKE_MS = 0.02;
const SORT_MS = 5;
/** How long the owner gets to begin a kill that is due. */
export const OWNERS_TURN_MS = 250;

/** A keeper's process, before it has a command. Only Linux lets it adopt orphans. */
export function forkKeeper(parent) {
  return parent.fork({ name: 'keeper', onSignal: 'ignore', subreaper: true });
}

export class ModelKeeper {
  #system;
  #kernel;
  #self;
  #command;
  #plan;
  #post;
  #roster = new KeeperRoster();
  #known = new Set();
  #strays = new Map();
  /** When each step is due. */
  #at = { review: NEVER, overdue: NEVER, ask: NEVER, force: NEVER };
  #wakeAt = NEVER;
  #busyAt;
  /** From the command's end: { busy, until, isTimeUp }. */
  #leftovers;
  #is = { ended: false, claimed: false, released: false, orphaned: false };
  #has = { steppedIn: false, overdue: false, lingered: false, forced: false };

  /** `post` sends the owner a report, as a function of its container. */
  constructor(system, { self, command, plan, post }) {
    [this.#system, this.#kernel, this.#self] = [system, system.kernel, self];
    [this.#command, this.#plan, this.#post] = [command, plan, post];
    this.#busyAt = this.#now;
    this.#at.overdue = this.#now + (plan.timeoutMs ?? NEVER) + OWNERS_TURN_MS;
    this.#known.add(command);
    this.#kernel.watchers.add(() => this.#wakeBy(this.#now + WAKE_MS));
    this.#wakeBy(this.#now + WAKE_MS);
  }

  /** Returns those that have yet to be asked, if the keeper has been before the owner. */
  claim() {
    this.#is.claimed = true;
    return this.#has.steppedIn ? this.#roster.those(this.#look(), 'owed', 'spared') : undefined;
  }

  unclaim() {
    this.#is.claimed = false;
    if (!this.#has.steppedIn) this.#roster.endRound();
    this.#startLingering();
    this.run();
  }

  /** An undefined standing says that the process is gone. */
  note(process, standing) {
    this.#roster.isRoundOn ||= standing === 'asked';
    if (standing) this.#roster.note(process, standing);
    else this.#roster.standings.delete(process);
  }

  markDue() {
    this.#at.overdue = Math.min(this.#at.overdue, this.#now + OWNERS_TURN_MS);
    this.run();
  }

  killAll() {
    this.#roster = new KeeperRoster();
    this.#forceSoon();
    this.#wakeBy(this.#now + WAKE_MS);
  }

  release() {
    this.#is.released = true;
    this.#leftovers = undefined;
    // A forced kill goes on, and must still know whom to spare.
    if (!this.#has.forced) this.#roster = new KeeperRoster();
    const force = this.#has.forced ? this.#at.force : NEVER;
    this.#at = { review: NEVER, overdue: NEVER, ask: NEVER, force };
  }

  run() {
    const [at, is, { caller }] = [this.#at, this.#is, this.#kernel];
    if (this.#self.state !== 'running') return;
    this.#look();
    if (caller.isDead && !is.orphaned) this.#onOwnerDeath();
    if (this.#command.isDead && !is.ended) this.#onCommandEnd();
    for (const child of this.#self.children) child.reap();
    if (this.#now >= at.review) this.#review();
    if (this.#now >= at.overdue) this.#stepIn();
    if (this.#now >= at.ask) this.#ask();
    if (this.#has.forced || this.#now >= at.force) this.#force();

    const members = this.#look();
    this.#tellOfStrays(members);
    const isEmpty = is.ended && members.length === 0;
    if (isEmpty) this.#post((container) => container.end('empty'));
    const isDone = is.orphaned && (is.released || this.#doomed().length === 0);
    if (isEmpty || isDone) this.#self.exit();
    const polls = !this.#kernel.is('linux') && !is.released;
    const pollAt = this.#now + Math.min(Math.max((this.#now - this.#busyAt) / 8, 2), 250);
    this.#wakeBy(Math.min(polls ? pollAt : NEVER, ...Object.values(at)));
  }

  get #now() {
    return this.#kernel.clock.now;
  }

  #wakeBy(time) {
    if (time >= this.#wakeAt) return;
    this.#wakeAt = time;
    this.#kernel.clock.after(Math.max(time - this.#now, WAKE_MS / 2), () => {
      if (this.#wakeAt !== time) return;
      this.#wakeAt = NEVER;
      this.run();
    });
  }

  /** The live members, parents first. */
  #look() {
    const [known, all] = [this.#known, this.#kernel.all()];
    for (const it of all) {
      const isTied = [it.parent, it.group, it.session].some((tie) => known.has(tie));
      if (isTied || it.parent === this.#self) known.add(it);
    }
    // macOS may hold a session leader in its exit for good, and the keeper counts it as dead.
    const isStuck = (it) =>
      this.#kernel.is('darwin') && it.state === 'exiting' && it.session === it;
    return all.filter((it) => known.has(it) && !it.isDead && !isStuck(it));
  }

  #tellOfStrays(members) {
    const strays = members.filter(
      ({ parent }) => parent !== this.#self && !members.includes(parent),
    );
    if (`${strays.map(({ pid }) => pid)}` === `${[...this.#strays.keys()]}`) return;
    const told = new Map(strays.map(({ pid, start }) => [pid, BigInt(start)]));
    this.#strays = told;
    for (const it of strays) this.#system.emit('stray', it);
    this.#post((container) => Object.assign(container, { strays: told }).announce());
  }

  #doomed() {
    return this.#roster.those(this.#look(), 'owed', 'asked');
  }

  #onOwnerDeath() {
    Object.assign(this.#is, { orphaned: true, claimed: false });
    this.#roster.isCautious = false;
    if (!this.#is.released) this.#beginKill();
  }

  #onCommandEnd() {
    this.#is.ended = true;
    this.#post((container) => container.exit({ exitCode: 0, signal: null }));
    const { lingerMs } = this.#plan;
    if (lingerMs === undefined || this.#is.released) return;
    if (lingerMs > 0 && !this.#has.forced) {
      this.#leftovers = { busy: undefined, until: NEVER, isTimeUp: false };
      this.#at.review = this.#now + SORT_MS;
    } else {
      this.#post((container) => container.sortLeftovers(new Set()));
    }
  }

  #review() {
    const leftovers = this.#leftovers;
    const [before, busy] = [leftovers.busy, new Set()];
    for (const it of this.#look()) {
      if ((before ? before.has(it) : it.busy) || busy.has(it.parent)) busy.add(it);
    }
    const isTimeUp = busy.size > 0 && this.#now >= leftovers.until;
    const isOver = busy.size === 0 || isTimeUp;
    Object.assign(leftovers, { busy, isTimeUp });
    this.#at.review = isOver ? NEVER : Math.min(this.#now + SORT_MS, leftovers.until);
    if (before && !isOver) return;
    const pids = new Set([...busy].map(({ pid }) => pid));
    this.#post((container) => container.sortLeftovers(pids, isTimeUp ? 'timeUp' : 'working'));
    if (this.#has.lingered && isOver) this.#at.ask = this.#now;
  }

  #startLingering() {
    const leftovers = this.#leftovers;
    if (!leftovers?.busy?.size || leftovers.until !== NEVER) return;
    leftovers.until = this.#now + this.#plan.lingerMs;
  }

  /** The owner lives, but is blocked or short of descriptors, unless it has claimed the kill. */
  #stepIn() {
    const [plan, roster] = [this.#plan, this.#roster];
    this.#at.overdue = NEVER;
    Object.assign(this.#has, { overdue: true, steppedIn: true });
    if (!this.#is.ended || plan.lingerMs === undefined) {
      this.#post((container) => Object.assign(container, { isOverdue: true }));
    }
    if (plan.maySpare && !this.#is.orphaned) {
      if (!roster.standings.has(this.#command)) roster.note(this.#command, 'owed');
      roster.isCautious = true;
    }
    if (this.#is.claimed) this.#startGrace(plan.askMs);
    else this.#beginKill();
  }

  #beginKill() {
    if (this.#has.forced || this.#plan.killSignal === 'SIGKILL') this.#forceSoon();
    else this.#at.ask = this.#busyAt = this.#now;
  }

  /** The polite step. It comes round again once the busy have finished, or have had their time. */
  #ask() {
    const leftovers = this.#leftovers;
    const mayLinger = leftovers && !leftovers.isTimeUp && !this.#has.overdue;
    this.#at.ask = mayLinger && !leftovers.busy ? this.#at.review : NEVER;
    if (this.#at.ask !== NEVER) return;
    const [members, busy] = [this.#look(), new Set(mayLinger ? leftovers.busy : [])];
    for (const it of members) if (busy.has(it.parent)) busy.add(it);
    for (const it of this.#is.claimed ? [] : this.#roster.those(members, 'owed')) {
      this.#roster.note(it, busy.has(it) ? 'owed' : 'asked');
      if (!busy.has(it)) this.#signal(it, this.#plan.killSignal);
    }
    this.#has.lingered = busy.size > 0;
    this.#startGrace(busy.size > 0 ? NEVER : 0);
    this.#startLingering();
  }

  #startGrace(afterMs) {
    const { escalate, graceMs } = this.#plan;
    this.#at.force = escalate ? this.#now + afterMs + graceMs : NEVER;
  }

  #forceSoon() {
    Object.assign(this.#has, { forced: true, lingered: false });
    this.#at.ask = NEVER;
  }

  #force() {
    this.#has.forced = true;
    this.#at.force = NEVER;
    for (const it of this.#doomed()) if (it.state === 'running') this.#signal(it, 'SIGKILL');
  }

  #signal(process, signal) {
    const outcome = signal === 'SIGKILL' ? 'killed' : 'exited';
    if (this.#has.steppedIn) this.#post(({ ended }) => ended.set(process.pid, outcome));
    this.#system.send(process, signal, { byContainer: true });
  }
}
