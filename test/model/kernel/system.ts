import { EventEmitter } from 'node:events';
import { ProcessTableError } from '../../../src/core/errors.js';
import { startOf } from '../../../src/core/token.js';
import { KeptChild } from '../../../src/system/containers/kept-child.js';
import { RULES } from '../../../src/system/rules.js';
import { ModelContainer } from './container.js';
import { ModelHandle, verify } from './handle.js';
import { ModelJobContainer } from './job.js';
import { kinOf, read, SCOPES, writesTo } from './reading.js';
import { requestEnd } from './requests.js';

const CALL_MS = 0.01;
const LONGEST_BLOCK_MS = 100;
// Far more than any test needs, so that a loop with no end fails instead of hanging.
const MOST_CALLS = 200_000;

/**
 * The `System` of the model. It emits 'call' (name, process) before each call, which is when the
 * world may change, and 'read', 'open', 'mark', 'writers', 'request', 'signal' and 'failure' as
 * those happen.
 */
export class ModelSystem extends EventEmitter {
  handles = new Set();
  /** The exit events that are waiting to be delivered, by handle. */
  exits = new Map();
  timers = new Set();
  /** What waits for the next turn of the event loop, and is not delivered by `block`. */
  events = [];
  /** How many holds on the caller's interrupts are in force. */
  interruptHolds = 0;
  /** Gives the command that a container is to start, from its parent-to-be. */
  launch = (parent) => parent.fork();
  /** Why the command of an offer cannot be run, if it cannot. */
  startFailure = undefined;
  /** The last container, and its command once that has started. */
  container = undefined;
  command = undefined;
  /** Whether this call fails for want of descriptors. */
  fails = (_call) => false;
  /** For a pass that does not come to rest, returns the test of whom it misses. */
  unsettles = (_query) => undefined;
  #calls = 0;

  constructor(kernel) {
    super();
    this.kernel = kernel;
    this.platform = kernel.rules.platform;
    this.rules = RULES[this.platform];
    this.pid = kernel.caller.pid;
  }

  host() {
    const { raceFreeSignals } = this.kernel.rules;
    return { ...SCOPES[this.platform], hasStartTimes: true, raceFreeSignals };
  }

  read(query) {
    const call = query.scope === 'all' ? 'pass' : 'read';
    this.enter(call);
    this.mayFail(call);
    const missed = this.unsettles(query);
    const reading = read(this.kernel, query, missed);
    this.emit('read', query, reading, missed);
    return reading;
  }

  readKin(ids, search, traces) {
    const { kernel } = this;
    const isHidden = () => kernel.withholding === 'hidden' || kernel.all().some((it) => it.hidden);
    if (!kernel.rules.readsKin || isHidden()) return null;
    this.enter('pass');
    this.mayFail('pass');
    if (isHidden()) return null;
    const { found, partlySearched } = kinOf(kernel, ids, search, traces);
    const pids = found.map(({ pid }) => pid);
    const query = { scope: 'kin', pids, partlySearched, search, traces, forTree: true };
    const missed = this.unsettles(query);
    const reading = { ...read(kernel, query, missed), partlySearched };
    this.emit('read', query, reading, missed);
    return reading;
  }

  writersAmong(pids, streams) {
    this.enter('streams');
    this.mayFail('streams');
    const writers = this.#among(pids, (it) => writesTo(it, streams));
    this.emit('writers', writers);
    return writers;
  }

  initsAmong(pids) {
    return this.#among(pids, ({ isInit }) => isInit);
  }

  isAsleep(pid) {
    return this.kernel.processes.get(pid)?.stopMs === 0;
  }

  mayAwaitSignal() {
    return false;
  }

  childrenEver() {
    const { born, caller } = this.kernel;
    const children = born.filter(({ parent }) => parent === caller);
    return children.some(({ state }) => state === 'reaped') ? null : children.map(({ pid }) => pid);
  }

  async readAsync(query) {
    return this.read(query);
  }

  openSampler({ pids }) {
    const query = pids ? { scope: 'pids', pids } : { scope: 'all' };
    const read = () => ({ ...this.read(query), changes: null });
    return { read, readAsync: async () => read(), close() {} };
  }

  pidClock() {
    if (!this.kernel.rules.tellsPidClock) return null;
    this.enter('clock');
    if (this.#doesFail('clock')) return null;
    const { lastPid, forks, rules, processes } = this.kernel;
    const lap = (rules.lastPid - rules.firstPid - processes.size) / 2;
    return { lastPid, forks, lap, tick: Math.floor(this.kernel.clock.now / rules.tickMs) };
  }

  open({ pid, startToken }) {
    const start = Number(startOf(startToken));
    const meant = this.kernel.born.findLast((it) => it.pid === pid && it.start === start);
    this.emit('open', meant);
    this.enter('open', meant);
    this.mayFail('open');
    const process = verify(this.kernel, pid, start);
    return process ? new ModelHandle(this, process) : null;
  }

  signalGroup(pgid, signal) {
    if (this.kernel.is('win32') || pgid <= 1)
      throw new Error(`There is no group ${pgid} to signal`);
    this.enter(signal === 0 ? 'probe' : 'group', this.#inGroup(pgid).at(-1));
    return this.sendToGroup(this.#inGroup(pgid), signal);
  }

  /** A failure stands for a helper that cannot run. */
  requestEnd(request) {
    this.enter('SIGTERM');
    this.mayFail('request');
    const sent = { reached: requestEnd(this, request), close: () => this.handles.delete(sent) };
    this.handles.add(sent);
    return sent;
  }

  startContained(launch, plan) {
    const container = this.offerContainer(launch, plan);
    if (this.kernel.is('win32')) container.spawn();
    else container.run(this.kernel.caller);
    container.attach();
    const child = new KeptChild(launch, this.platform);
    child.start({ pid: container.pid, signal: () => false, keepAlive() {} });
    container.onExit = ({ exitCode, signal }) => child.exit(exitCode, signal);
    return { container, child };
  }

  /** The container's `spawn` stands for the library that takes up the offer. */
  offerContainer(launch, plan) {
    const Offer = this.kernel.is('win32') ? ModelJobContainer : ModelContainer;
    this.container = new Offer(this, launch, plan);
    return this.container;
  }

  adoption() {
    return this.kernel.is('linux') ? { isSubreaper: () => this.kernel.caller.subreaper } : null;
  }

  holdInterrupts() {
    this.interruptHolds++;
    return () => this.interruptHolds--;
  }

  senders() {
    return null;
  }

  wallTime() {
    return this.kernel.clock.now;
  }

  now() {
    // Reading the time takes time, or a loop that waits for it to pass would never end.
    this.kernel.clock.now += CALL_MS / 10;
    return this.kernel.clock.now;
  }

  block(ms) {
    this.enter('wait');
    const { clock } = this.kernel;
    clock.runUntil(clock.now + Math.min(ms, LONGEST_BLOCK_MS), () => this.exits.size > 0);
    this.deliverExits();
  }

  setTimer(ms, callback, keepAlive) {
    const delay = Math.max(Math.ceil(ms), keepAlive ? 0 : 1);
    const timer = { at: this.kernel.clock.now + delay, callback, keepAlive };
    this.timers.add(timer);
    return () => this.timers.delete(timer);
  }

  // The rest is the model's own, and no part of `System`.

  enter(call, process) {
    if (++this.#calls > MOST_CALLS) throw new Error('No end: the calls go on and on');
    this.kernel.clock.pass(CALL_MS);
    this.emit('call', call, process);
  }

  start(parent) {
    this.command = this.launch(parent);
    return this.command;
  }

  mayFail(call) {
    if (this.#doesFail(call)) throw new ProcessTableError('Out of descriptors', { code: 'EMFILE' });
  }

  deliverExits() {
    for (const [handle, onExit] of this.exits) {
      this.exits.delete(handle);
      onExit();
    }
  }

  send(process, signal, route) {
    // macOS asks for no permission to signal the dying.
    if (this.kernel.is('darwin') && process.state !== 'running') return 'sent';
    if (process.denied) return 'denied';
    if (signal === 0) return 'sent';
    this.emit('signal', process, signal, route);
    process.received.push(signal);
    process.deliver(signal, { sender: 'caller', toGroup: route.toGroup });
    return 'sent';
  }

  /** One member that accepts makes it a success. macOS skips the dying, and so may find none. */
  sendToGroup(members, signal) {
    if (members.length === 0) return 'gone';
    const answers = members
      .filter(({ state }) => state === 'running' || !this.kernel.is('darwin'))
      .reverse()
      .map((process) => this.send(process, signal, { toGroup: true }));
    return answers.includes('sent') ? 'sent' : 'denied';
  }

  #among(pids, test) {
    return pids.filter(
      (pid) => this.kernel.processes.has(pid) && test(this.kernel.processes.get(pid)),
    );
  }

  #inGroup(pgid) {
    return this.kernel.all().filter(({ group }) => group.pid === pgid);
  }

  #doesFail(call) {
    const fails = this.fails(call);
    if (fails) this.emit('failure', call);
    return fails;
  }
}
