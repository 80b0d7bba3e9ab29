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
  /**
   * The keeper's ChildProcess. Undefined under `contain`, where the keeper is the stand-in's child.
   */
  process: ChildProcess | undefined = undefined;
  protected readonly system: System;
  protected readonly launch: Launch;
  /** The PID that the keeper reports as its own, just before it starts the command. */
  protected announcedPid: number | undefined = undefined;
  #keeperRow: ProcessRow | undefined;
  #adoptsOrphans = true;
  #cpuTimeMs: number | undefined;
  #isReleased = false;
  #listed: number[] = [];
  /**
   * One callback for each claim that the keeper has yet to answer. It gets the PIDs that are still
   * owed the polite signal, or null if nobody has had one.
   */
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
    // The keeper's children count as members, so a wrong PID would get strangers killed. The PID
    // that it announced counts only once we have read a keeper's row there.
    return this.stage === 'running' ? (this.process ?? this.#keeperRow)?.pid : undefined;
  }

  connect(fd: number): Keeper {
    this.keeper = new Keeper(fd, (report) => this.#hear(report));
    return this.keeper;
  }

  override begin(members: () => ProcessRow[]): void {
    // Look now, while the keeper holds off reaping: even as a zombie, the command proves that its
    // group is ours.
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

  /**
   * Does not block. The keeper's answer is awaited at the first use of the test, and has usually
   * come by then.
   */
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

  /**
   * Signals the command alone. False if it is gone. Throws the error that `ChildProcess.kill` would
   * emit.
   */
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

  /** Fails the start. If the keeper has started the command after all, it is told to kill it. */
  protected giveUp(why: Error, stage?: 'lost'): void {
    this.keeper?.order(['killAll']);
    this.keeper?.hangUp();
    this.fail(why, stage);
  }

  #order(...orders: Order[]): void {
    if (this.stage === 'running') this.keeper?.order(...orders);
  }

  /**
   * Sends the keeper SIGCONT, which makes it look at the tree again, and continues it if someone
   * has stopped it. The signal is denied if we have changed user, but the keeper still wakes for
   * our orders and for each exit.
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

  /**
   * Only the keeper's `empty` report, which carries `cpuTimeMs`, proves the tree empty. After a
   * hang-up or an unknown report the container is lost.
   */
  #end(cpuTimeMs: number | undefined): void {
    this.stage = cpuTimeMs === undefined ? 'lost' : 'empty';
    // After a release, a keeper that adopts no orphans counts only the command's time, which is not
    // the tree's total.
    if (this.#adoptsOrphans || !this.#isReleased) this.#cpuTimeMs = cpuTimeMs;
    this.keeper?.hangUp();
    // The keeper is exiting. Keep the event loop alive until Node has reaped it.
    this.process?.ref();
    this.announce();
    if (!this.status) this.#pollForExit(this.system.now());
  }

  /**
   * The keeper ended without reporting the command's status, which is now lost. The tree is about
   * to be killed, so the command's death is reported as a SIGKILL.
   */
  #pollForExit(since: number): void {
    const { system, root } = this;
    const isDead = !root || attempt(() => !withHandle(system, root, (it) => !it.hasExited())).value;
    if (isDead) this.exit({ exitCode: null, signal: 'SIGKILL' });
    else system.setTimer(pollDelay(system.now() - since), () => this.#pollForExit(since), true);
  }
}
