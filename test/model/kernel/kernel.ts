import { Clock } from './clock.js';
import { Process } from './process.js';

// A Mac forks no faster than this, and the policy counts on it for want of a PID clock.
const FORKS_PER_MS = 20;
// A lap of the PIDs takes a few ticks of the coarsest start time, at the least.
const SHORTEST_LAP_MS = 30;

/** The processes of a simulated machine, their numbers, and who inherits what at a death. */
export class Kernel {
  clock = new Clock();
  /** Those not yet reaped, by PID. */
  processes = new Map();
  /** All that ever ran, in order of birth. */
  born = [];
  /** What a pass makes of a hidden process: 'unreadable' (hidepid=1) or 'hidden' (hidepid=2). */
  withholding = 'unreadable';
  /** Called at each death. */
  watchers = new Set();
  lastPid = 0;
  forks = 0;

  constructor(rules) {
    this.rules = rules;
    this.init = this.create(undefined, { name: 'init', denied: true });
    this.lastPid = 400;
    this.shell = this.init.fork({ name: 'shell', consoleIs: 'own' }).setsid();
    this.caller = this.shell.fork({ name: 'caller' }).setpgid();
  }

  is(platform) {
    return this.rules.platform === platform;
  }

  all() {
    return [...this.processes.values()];
  }

  membersOf(group) {
    return this.all().filter((process) => process.group === group);
  }

  isFree(pid) {
    if (this.processes.has(pid)) return false;
    if (this.is('win32')) return true;
    return !this.all().some(({ group, session }) => group.pid === pid || session.pid === pid);
  }

  create(creator, traits) {
    const { firstPid, lastPid, pidStep } = this.rules;
    do {
      this.lastPid = this.lastPid >= lastPid ? firstPid : this.lastPid + pidStep;
    } while (!this.isFree(this.lastPid) || this.#hasJustForked(this.lastPid));
    this.forks++;
    const process = new Process(this, this.lastPid, creator, traits);
    this.processes.set(process.pid, process);
    this.born.push(process);
    return process;
  }

  /** Makes `pid` the next to be handed out, the honest way: as if others had forked up to it. */
  comeRoundTo(pid) {
    const { firstPid, lastPid, pidStep } = this.rules;
    const ahead = pid - pidStep - this.lastPid;
    const forks = ahead >= 0 ? ahead : ahead + lastPid - firstPid + 1;
    this.forks += forks;
    this.lastPid = pid - pidStep;
    this.clock.now += SHORTEST_LAP_MS + (this.is('darwin') ? forks / FORKS_PER_MS : 0);
  }

  /** Makes a zombie of a process, and finds its children a new parent. */
  bury(process) {
    const { children } = process;
    const groups = new Set([process, ...children].map(({ group }) => group));
    const attached = [...groups].filter((group) => !this.#isOrphaned(group));
    process.state = 'zombie';
    if (this.is('win32')) return;

    let heir = process.parent;
    while (heir !== this.init && !(heir.subreaper && this.is('linux'))) heir = heir.parent;
    for (const child of children) {
      child.parent = heir;
      child.reapMs = 0;
      child.reap();
    }
    for (const group of attached) if (this.#isOrphaned(group)) this.#hangUp(group);
  }

  /** On Windows a PID's next holder would pass for the parent of a child born in that millisecond. */
  #hasJustForked(pid) {
    const isNewborn = ({ start }) => this.clock.now - start * this.rules.tickMs < 1;
    return this.is('win32') && this.all().some((it) => it.parent?.pid === pid && isNewborn(it));
  }

  #isOrphaned(group) {
    return !this.membersOf(group).some(
      ({ isDead, parent, session }) =>
        !isDead && parent !== this.init && parent?.group !== group && parent?.session === session,
    );
  }

  /** POSIX: nobody is left to continue a stopped job in a group that has just been orphaned. */
  #hangUp(group) {
    const members = this.membersOf(group);
    if (!members.some(({ stopped }) => stopped)) return;
    for (const member of members) member.wasHungUp = true;
    for (const signal of ['SIGHUP', 'SIGCONT']) for (const it of members) it.deliver(signal);
  }
}
