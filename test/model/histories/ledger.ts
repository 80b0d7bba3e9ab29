import { isPass } from '../kernel/reading.js';

// Reading the time takes a little of it, and less than any other call.
const SLACK_MS = 0.005;

/**
 * Who belongs to the tree, worked out from the kernel's own state and never from the library's. The
 * library sees the world only now and then, so the truth is kept as two bounds: those that it may
 * signal, and those that it must kill.
 */
export class Ledger {
  /** Those that met the definition of a member at some read. The rest are strangers. */
  entitled = new Set();
  /** Those that a pass showed to be members, beyond doubt. */
  observed = new Set();
  /** Those that the library took for members, with the number of the pass that found each. */
  taken = new Map();
  /** Each process's group at the last pass that came to rest. */
  groupAtPass = new Map();
  /** And its session and its parent. */
  sessionAtPass = new Map();
  parentAtPass = new Map();
  /** Whether a call has failed, or a pass has not come to rest. */
  hadFaults = false;
  /** Whether some read met the number of a reaped member as a group's or a session's. */
  hadDoubts = false;
  /** Whether the last read found a live process in a group with the root's number. */
  livedInGroupAtLastRead = false;
  /** Whether some read found the root outside its own group. */
  rootLedNoGroup = false;
  #kernel;
  #root;
  #scope;
  #passes = 0;
  /** Whether the last read asked for a state, as that of a wrapper does. */
  #hasReadState = false;
  #past = [];
  #siblings = new Set();
  /** Every parent and leader that each process has been seen with. */
  #ties = new Map();
  /** `observed`, less what the last pass showed only by groups: a failure may cut that work short. */
  #certain = new Set();

  /** `scope` is { reach, trustGroup, spares, excludeRoot }. */
  constructor({ kernel, system, root }, scope) {
    this.#kernel = kernel;
    this.#root = root;
    this.#scope = scope;
    this.entitled.add(root);
    system.on('read', (query, _reading, missed) => this.#onRead(query, missed));
    system.on('open', (process) => {
      // A wrapper that has stopped is opened only to be continued.
      if (process?.stopped && (this.#hasReadState || !this.entitled.has(process))) return;
      if (!this.taken.has(process)) this.taken.set(process, this.#passes);
      this.observed.add(process);
      this.#certain.add(process);
    });
    // So does the helper that asks on Windows.
    system.on('request', () => grow(this.entitled, kernel.born, (it) => this.#isEntitled(it)));
    // A keeper's own looks admit by the same ties, at other moments.
    system.on('stray', (process) => this.entitled.add(process));
    system.on('failure', () => {
      this.hadFaults = true;
      this.observed = new Set(this.#certain);
    });
  }

  /** Forgets the passes made after `time`. */
  rewindTo(time) {
    const { observed, groupAtPass } =
      this.#past.find(({ until }) => until > time + SLACK_MS) ?? this;
    Object.assign(this, { observed, groupAtPass });
  }

  /** Whether the options say that it must be left alone. */
  mustLive(process) {
    if (process === this.#root && this.#scope.excludeRoot) return true;
    return this.#scope.spares && this.#isSpared(process);
  }

  /** Whether the options can be read as saying so. */
  mayLive(process) {
    if (this.mustLive(process)) return true;
    if (!this.#scope.spares) return false;
    const kin = new Set([process]);
    for (const it of kin) {
      // `trustGroup` takes the group of a later holder of a number for the first one's.
      const namesakes = this.#kernel.born.filter(
        ({ pid }) => this.#scope.trustGroup && pid === it.pid,
      );
      for (const tie of [...(this.#ties.get(it) ?? [it.creator]), ...namesakes])
        if (tie) kin.add(tie);
    }
    return [...kin].some(({ name }) => name === 'precious');
  }

  /** Whether one more pass would be bound to find it, through a group, a session or a handle. */
  isWithinReach(process) {
    const { creator, group, session, hidden } = process;
    const isHeir = this.observed.has(creator) && !this.mayLive(creator);
    if (this.#kernel.is('win32')) return isHeir && !hidden && creator.wasHeld;
    const wasThere = this.groupAtPass.get(process) === group;
    if (!wasThere && !(isHeir && creator.group === group && !this.groupAtPass.has(process))) {
      return false;
    }
    if (this.#scope.reach === 'group') return group === this.#root;
    // No probe reaches a session, so where processes can hide, an empty-looking one is let go.
    const hides = hidden || this.#kernel.withholding === 'hidden';
    if (!hides && this.#leadsForUs(session, this.observed)) return true;
    return this.#leadsForUs(group, this.observed) && !this.#siblings.has(process);
  }

  #isSpared(process) {
    if (process === this.#root && this.#scope.excludeRoot) return false;
    if (process.name === 'precious') return true;
    const { parent, creator } = process;
    const knewParent = this.taken.get(parent) <= this.taken.get(process);
    return (
      knewParent && parent === creator && !parent.isDead && !parent.hidden && this.#isSpared(parent)
    );
  }

  #onRead(query, missed) {
    const { scope } = query;
    const all = this.#kernel.all();
    this.#hasReadState = query.columns?.includes('state') === true;
    this.hadFaults ||= missed !== undefined;
    this.rootLedNoGroup ||= this.#root.group !== this.#root;
    for (const process of all) {
      const ties = this.#ties.get(process) ?? new Set([process.creator]);
      this.#ties.set(process, ties.add(process.parent).add(process.group).add(process.session));
    }
    grow(this.entitled, this.#kernel.born, (process) => this.#isEntitled(process));
    const reaped = [...this.entitled].filter(({ state }) => state === 'reaped');
    this.hadDoubts ||= reaped.some(({ pid }) => !this.#kernel.isFree(pid));
    this.livedInGroupAtLastRead =
      scope === 'group' &&
      all.some((it) => it.group.pid === this.#root.pid && it.state === 'running');
    // One that has left its group by the time that its parent is read may have been a sibling.
    const hasSlippedAway = (it) =>
      query.pids.includes(it.pid) &&
      !this.#certain.has(it) &&
      (this.groupAtPass.get(it) !== it.group || it.state === 'reaped' || it.hidden);
    if (scope === 'pids' && [...this.observed].some((it) => it && hasSlippedAway(it))) {
      this.observed = new Set(this.#certain);
    }
    if (!isPass(query)) return;

    this.#passes++;
    const { observed, groupAtPass } = this;
    this.#past.push({ until: this.#kernel.clock.now, observed: new Set(observed), groupAtPass });
    if (!missed) this.groupAtPass = new Map(all.map((process) => [process, process.group]));
    if (!missed) this.sessionAtPass = new Map(all.map((process) => [process, process.session]));
    if (!missed) this.parentAtPass = new Map(all.map((process) => [process, process.parent]));
    // A read of the kin must do as well as one of the whole table, but for where it says otherwise.
    const isOverlooked = (it) =>
      scope === 'kin' && !query.pids.includes(it.pid) && query.partlySearched.has(it.session.pid);
    const isListed = (it) =>
      !it.hidden && !missed?.(it) && !isOverlooked(it) && !(it.isDead && this.#kernel.is('win32'));
    const shown = new Set(all.filter(isListed));
    const isChild = ({ parent }) =>
      this.#scope.reach === 'tree' &&
      this.observed.has(parent) &&
      (shown.has(parent) || (parent.handles > 0 && (!parent.isDead || this.#kernel.is('win32'))));
    grow(this.observed, shown, isChild);
    this.#certain = new Set(this.observed);
    for (const process of all)
      if (!process.parent?.isDead && this.#hasOutsideParent(process, this.observed))
        this.#siblings.add(process);
    grow(this.observed, shown, (it) => isChild(it) || this.#isShownInGroup(it, shown));
  }

  #isShownInGroup(process, shown) {
    const { group, session, state, parent } = process;
    if (this.#kernel.is('win32') || state !== 'running') return false;
    // Below a hidden process that was never held it is only a suspect, and a suspect is not saved.
    if (this.#scope.namesAll && parent?.hidden && parent.handles === 0) return false;
    const leads = (leader) => shown.has(leader) && this.#leadsForUs(leader, this.observed);
    if (this.#scope.reach === 'group') return group === this.#root && leads(group);
    return leads(session) || (leads(group) && !this.#siblings.has(process));
  }

  #isEntitled(process) {
    const { group, session, creator, parent, state } = process;
    const { reach, trustGroup } = this.#scope;
    const members = reach === 'group' ? new Set([this.#root]) : this.entitled;
    if (reach === 'tree' && (members.has(creator) || members.has(parent))) return true;
    if (state === 'reaped' || this.#kernel.is('win32')) return false;

    const isNamesake = (leader) => [...members].some(({ pid }) => pid === leader.pid);
    const isVouchedFor = (leader) => this.#kernel.membersOf(leader).some((it) => members.has(it));
    const leads = (leader) =>
      this.#leadsForUs(leader, members) ||
      (!members.has(leader) && isNamesake(leader) && (trustGroup || isVouchedFor(leader)));
    if (reach === 'group') return leads(group);
    const isSibling = parent?.state === 'running' && this.#hasOutsideParent(process, members);
    return leads(session) || (leads(group) && (!isSibling || this.#looksAdopted(process)));
  }

  /** Whether its parent stands above the shell that started its group, and so may be a subreaper. */
  #looksAdopted({ parent, group, start }) {
    // Of a ChildProcess that has been reaped, the library cannot know the age.
    if (parent === this.#kernel.caller && parent.subreaper && group.isDead) return true;
    const isAbove = (it) => it !== undefined && (it === parent || isAbove(it.creator));
    // The group may be that of a later holder of the number, and be taken for the first one's.
    const leaders = this.#kernel.born.filter(({ pid }) => pid === group.pid);
    const fits = (leader) => start >= leader.start && isAbove(leader.creator?.creator);
    return this.#kernel.is('linux') && leaders.some(fits);
  }

  #leadsForUs(leader, members) {
    const { caller } = this.#kernel;
    return members.has(leader) && leader !== caller.group && leader !== caller.session;
  }

  #hasOutsideParent({ parent, session, group, start }, members) {
    // The caller is no shell, so its children in our groups are orphans if it adopts any.
    const adopts = parent === this.#kernel.caller && parent.subreaper && this.#kernel.is('linux');
    if (adopts && start >= group.start) return false;
    return parent?.session === session && !members.has(parent);
  }
}

/** Adds to `set` the candidates that qualify, until no more do. */
function grow(set, candidates, qualifies) {
  for (let size = -1; size !== set.size; ) {
    size = set.size;
    for (const candidate of candidates)
      if (!set.has(candidate) && qualifies(candidate)) set.add(candidate);
  }
}
