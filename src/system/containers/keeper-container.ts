import type { ChildProcess } from 'node:child_process';
import { constants } from 'node:os';
import { attempt } from '../../core/attempt.js';
import { type ExitStatus, endedBySignal, exitedWith } from '../../core/exit-status.js';
import type { KillReport } from '../../core/report.js';
import type { ProcessRow } from '../../core/rows.js';
import { type Signal, signalNumber } from '../../core/signals.js';
import { parseToken, startOf } from '../../core/token.js';
import { Container, type Launch, PACES, type Standing } from '../container.js';
import { isKeeper } from '../rules.js';
import { pollDelay } from '../steps.js';
import type { Handle, System } from '../system.js';
import { Keeper } from './keeper.js';
import type { KeeperReport, Order } from './keeper-protocol.js';
import { neverStarted, noAnswer, spawnError } from './spawn-errors.js';

// A keeper grants a claim within a fraction of a millisecond, unless it is stopped or starved.
const GRANT_POLL_MS = 5;
const MOST_GRANT_POLLS = 50;

/** Undefined if the process is gone. */
function withHandle<T>(system: System, row: ProcessRow, use: (handle: Handle) => T): T | undefined {
  const handle = system.open(row);
  try {
    return handle ? use(handle) : undefined;
  } finally {
    handle?.close();
  }
}

function orderAbout(name: Standing | 'gone', token: string): Order {
  return [name, parseToken(token)?.pid ?? 0, startOf(token)];
}

/** A command under a keeper. */
export class KeeperContainer extends Container {
  keeper: Keeper | undefined = undefined;
  /** The keeper as our child. Under `contain` it is the stand-in's, and we have only its row. */
  process: ChildProcess | undefined = undefined;
  protected readonly system: System;
  protected readonly launch: Launch;
  /** Known from just before it starts the command. */
  protected announcedPid: number | undefined = undefined;
  #keeperRow: ProcessRow | undefined;
  #adoptsOrphans = true;
  #cpuTimeMs: number | undefined;
  #isReleased = false;
  #listed: number[] = [];
  /** For each claim that the keeper has yet to grant. */
  readonly #claims: ((unasked: ReadonlySet<number> | null) => void)[] = [];
  #told: ReadonlyMap<string, Standing> = new Map();

  constructor(system: System, launch: Launch) {
    super();
    this.system = system;
    this.launch = launch;
  }

  override get containment(): KillReport['containment'] {
    return this.#adoptsOrphans && this.stage !== 'lost' ? 'kernel' : 'observed';
  }

  override get keeperPid(): number | undefined {
    this.keeper?.catchUp();
    // Its children are members, so where we are only told its PID, a wrong one would cost strangers
    // their lives.
    return this.stage === 'running' ? (this.process ?? this.#keeperRow)?.pid : undefined;
  }

  connect(fd: number): Keeper {
    this.keeper = new Keeper(fd, (report) => this.#hear(report));
    return this.keeper;
  }

  override begin(members: () => ProcessRow[]): void {
    // Until it is reaped, even a command that has exited vouches for its group.
    if (!this.#adoptsOrphans) members();
    this.#order(['begin']);
  }

  override catchUp(): void {
    this.keeper?.catchUp();
  }

  override isEmpty(): boolean {
    this.keeper?.catchUp();
    this.#wake();
    return super.isEmpty();
  }

  /** The answer is awaited only when it is first needed, and has mostly come by then. */
  override claim(signal: Signal): (row: ProcessRow) => boolean {
    let unasked: ReadonlySet<number> | null | undefined;
    this.#claims.push((answer) => {
      if (unasked === undefined) unasked = answer;
    });
    this.#order(['claim', signalNumber(signal)]);
    return ({ pid }) => {
      for (let tries = 0; unasked === undefined; tries++) {
        if (tries > 0) this.#wake();
        this.keeper?.catchUp(GRANT_POLL_MS);
        if (tries === MOST_GRANT_POLLS || this.stage !== 'running') unasked ??= null;
      }
      return unasked?.has(pid) === false;
    };
  }

  override unclaim(): void {
    this.#order(['unclaim']);
  }

  override tell(standings: ReadonlyMap<string, Standing>): void {
    const told = this.#told;
    const gone = [...told.keys()].filter((token) => !standings.has(token));
    const news = [...standings].filter(([token, standing]) => told.get(token) !== standing);
    this.#told = standings;
    this.#order(
      ...news.map(([token, standing]) => orderAbout(standing, token)),
      ...gone.map((token) => orderAbout('gone', token)),
    );
  }

  override markDue(): void {
    this.#order(['due']);
  }

  override killAll(): void {
    this.#order(['killAll']);
    this.#wake();
  }

  override release(): void {
    this.#isReleased = true;
    this.#order(['release']);
  }

  override cpuTimeMs(): number | undefined {
    return this.#cpuTimeMs;
  }

  override expectExit(isInterrupted: boolean): void {
    this.#order(['exiting', Number(isInterrupted)]);
  }

  /** False if it is gone. Throws what `ChildProcess.kill` emits. */
  signalCommand(signal: Signal): boolean {
    if (this.status) return false;
    const send = (handle: Handle) => (handle.hasExited() ? 'gone' : handle.signal(signal));
    const delivery = this.root ? withHandle(this.system, this.root, send) : 'denied';
    if (delivery !== 'denied') return delivery === 'sent';
    const details = { errno: -constants.errno.EPERM, code: 'EPERM', syscall: 'kill' };
    throw Object.assign(new Error('kill EPERM'), details);
  }

  override exit(status: ExitStatus): void {
    this.keeper?.keepAlive(false);
    super.exit(status);
  }

  /** A keeper that has started the command all the same kills it. */
  protected giveUp(why: Error, stage?: 'lost'): void {
    this.keeper?.order(['killAll']);
    this.keeper?.hangUp();
    this.fail(why, stage);
  }

  #order(...orders: Order[]): void {
    if (this.stage === 'running') this.keeper?.order(...orders);
  }

  /**
   * Has the keeper look at the tree again, even if someone has stopped it. If we have changed user
   * and may not signal it, it still hears our orders, and of each exit.
   */
  #wake(): void {
    if (this.stage !== 'running') return;
    const row = this.#keeperRow;
    if (row) attempt(() => withHandle(this.system, row, (handle) => handle.signal('SIGCONT')));
    else this.process?.kill('SIGCONT');
  }

  #hear(report: KeeperReport | null): void {
    if (this.stage === 'pending') this.#hearAnswer(report);
    else if (this.stage === 'running') this.#hearNews(report);
  }

  #hearAnswer(report: KeeperReport | null): void {
    if (report?.kind === 'keeper') this.announcedPid = report.value;
    else if (report?.kind === 'born') this.rootStart = BigInt(report.value) || undefined;
    else if (report?.kind === 'failed') this.fail(spawnError(report.value, this.launch));
    else if (report?.kind === 'contained' || report?.kind === 'started') this.#identify(report);
    else this.giveUp(this.process ? noAnswer(this.launch) : neverStarted(this.launch));
  }

  #identify({ kind, value: pid }: KeeperReport): void {
    const keeperPid = this.announcedPid;
    const pids = this.process || keeperPid === undefined ? [pid] : [keeperPid, pid];
    const { value: reading, failure } = attempt(() => this.system.read({ scope: 'pids', pids }));
    if (failure) {
      this.giveUp(failure);
      return;
    }
    this.#adoptsOrphans = kind === 'contained';
    this.#keeperRow = reading.rows.find((row) => row.pid === keeperPid && isKeeper(row));
    const parent = (this.process ?? this.#keeperRow)?.pid;
    // A stand-in's keeper does not wait long for us, and may have reaped the command already.
    this.start(pid, reading.rows.find((row) => row.pid === pid && row.ppid === parent) ?? null);
  }

  #hearNews(report: KeeperReport | null): void {
    const [kind, value] = [report?.kind, report?.value ?? 0];
    if (kind === 'listed') {
      this.#listed.push(value);
      return;
    }
    if (kind === 'strays') {
      this.#hearOfStrays(this.#listed.splice(0));
      return;
    }
    const listed = new Set(this.#listed.splice(0));
    if (kind === 'exited') this.exit(exitedWith(value));
    else if (kind === 'signalled') this.exit(endedBySignal(value));
    else if (kind === 'busy') this.sortLeftovers(listed, PACES[value]);
    else if (kind === 'granted') this.#claims.shift()?.(value === 1 ? listed : null);
    else if (kind === 'overdue') this.isOverdue = true;
    else if (kind !== 'ended') this.#end(kind === 'empty' ? value / 1000 : undefined);
    else for (const pid of listed) this.ended.set(pid, value === 1 ? 'killed' : 'exited');
  }

  #hearOfStrays(pidsAndStarts: readonly number[]): void {
    const strays = new Map<number, bigint>();
    for (let at = 0; at < pidsAndStarts.length; at += 2) {
      const [pid = 0, start = 0] = pidsAndStarts.slice(at, at + 2);
      strays.set(pid, BigInt(start));
    }
    this.strays = strays;
    this.announce();
  }

  /** Only its last word proves the tree empty. Anything else, or anything unknown, loses it. */
  #end(cpuTimeMs: number | undefined): void {
    this.stage = cpuTimeMs === undefined ? 'lost' : 'empty';
    // Once released, a keeper that adopts no orphans follows only the command, and counts no other.
    if (this.#adoptsOrphans || !this.#isReleased) this.#cpuTimeMs = cpuTimeMs;
    this.keeper?.hangUp();
    // It is exiting, and the loop should last until it is reaped.
    this.process?.ref();
    this.announce();
    if (!this.status) this.#pollForExit(this.system.now());
  }

  /** The command's status has gone with the keeper, and the tree is about to be killed. */
  #pollForExit(since: number): void {
    const { system, root } = this;
    const isDead = !root || attempt(() => !withHandle(system, root, (it) => !it.hasExited())).value;
    if (isDead) this.exit({ exitCode: null, signal: 'SIGKILL' });
    else system.setTimer(pollDelay(system.now() - since), () => this.#pollForExit(since), true);
  }
}
