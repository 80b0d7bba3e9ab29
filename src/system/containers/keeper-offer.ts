import type { ChildProcess } from 'node:child_process';
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { accessSync, constants } from 'node:fs';
import type { Backstop, Launch, Offer, Spawned } from '../container.js';
import { readyKeeper } from '../load.js';
import { nextTick } from '../originals.js';
import type { System } from '../system.js';
import { KeeperContainer } from './keeper-container.js';
import { encodeRequest } from './keeper-protocol.js';
import { Reception } from './reception.js';
import { failedSpawn, keeperError, neverStarted } from './spawn-errors.js';
import { whenEnded } from './spawned.js';

// A stand-in arrives, its keeper speaks, and the command starts, each after about a millisecond. We
// block this long for each, for an overloaded machine. One that is stopped may take for ever.
const LONGEST_BLOCK_MS = 1000;
const BLOCK_POLL_MS = 0.2;

/** By ticket: the offers whose arguments are out, and whose stand-ins have yet to arrive. */
const expected = new Map<string | undefined, KeeperOffer>();

/** A stand-in that dies before it arrives leaves no trace but its ChildProcess, attached or not. */
function onSpawn(message: unknown): void {
  const { process: child } = message as { process: ChildProcess };
  // Node tells of it before it has its arguments.
  nextTick(() => {
    const offer = expected.get(child.spawnargs?.[3]);
    if (offer?.command === child.spawnfile) offer.withdrawAtEndOf({ row: null, child });
  });
}

function expect(ticket: number, offer: KeeperOffer | undefined): void {
  if (offer && expected.size === 0) subscribe('child_process', onSpawn);
  if (offer) expected.set(`${ticket}`, offer);
  else expected.delete(`${ticket}`);
  if (expected.size === 0) unsubscribe('child_process', onSpawn);
}

/** On POSIX the other library spawns a stand-in, which forks the keeper: see stand_in.h. */
export class KeeperOffer extends KeeperContainer implements Offer {
  readonly command: string;
  readonly #request: Buffer;
  #issued: { reception: Reception; ticket: number } | undefined;
  /** Until when we block for an answer, by whom we are waiting for. */
  readonly #deadlines: { standIn?: number; keeper?: number } = {};

  constructor(system: System, launch: Launch, plan: Backstop) {
    super(system, launch);
    this.#request = encodeRequest(launch, plan);
    try {
      this.command = readyKeeper();
      accessSync(this.command, constants.X_OK);
    } catch (error) {
      throw keeperError(error, launch);
    }
  }

  /** Nothing is opened until this is asked for. */
  get args(): string[] {
    if (!this.#issued && this.stage === 'pending') {
      const reception = Reception.open();
      const ticket: number = reception.issue(this.#request, (fd) => this.#meet(ticket, fd));
      this.#issued = { reception, ticket };
      expect(ticket, this);
    }
    // Those of an offer that was withdrawn first lead nowhere, and get the stand-in's refusal.
    const address = this.#issued?.reception.address ?? '/proctable-withdrawn';
    return [`${process.pid}`, address, `${this.#issued?.ticket ?? 0}`];
  }

  /** Blocks until the command runs, as `spawn` does, or the stand-in has died without it. */
  attach(spawned: Spawned): void {
    const { system } = this;
    const { pid, row, child } = spawned;
    const handle = this.stage === 'pending' && row ? system.open(row) : null;
    try {
      const deadline = system.now() + LONGEST_BLOCK_MS;
      // Only on the next tick does a ChildProcess say why it has no PID.
      const isNewsDue = pid === undefined && child !== undefined;
      for (this.catchUp(); this.stage === 'pending'; this.catchUp()) {
        if (isNewsDue || system.now() >= deadline) break;
        if (!handle || handle.hasExited()) this.withdraw();
        else system.block(BLOCK_POLL_MS);
      }
    } finally {
      handle?.close();
    }
    if (this.stage === 'pending') this.withdrawAtEndOf(spawned);
  }

  withdrawAtEndOf(standIn: Omit<Spawned, 'pid'>): void {
    whenEnded(this.system, standIn, ({ exitCode }) =>
      this.withdraw(exitCode && exitCode < 0 ? failedSpawn(-exitCode, this.launch) : undefined),
    );
  }

  override catchUp(): void {
    if (this.stage === 'pending') this.#issued?.reception.catchUp();
    this.#awaitAnswer();
  }

  override withdraw(why?: Error): void {
    if (this.stage !== 'pending') return;
    if (this.#issued) expect(this.#issued.ticket, undefined);
    this.#issued?.reception.close(this.#issued.ticket);
    this.#awaitAnswer();
    // If a silent stand-in goes on, it forks no keeper. If it has forked one already, that one kills
    // what it has started, but we cannot vouch for it.
    const stage = this.keeper && 'lost';
    if (this.stage === 'pending') this.giveUp(why ?? neverStarted(this.launch), stage);
  }

  override start(pid: number, root: Spawned['row']): void {
    // Whether the command keeps the event loop alive is for the other library to say.
    this.keeper?.keepAlive(false);
    super.start(pid, root);
  }

  #meet(ticket: number, fd: number): void {
    expect(ticket, undefined);
    this.connect(fd).catchUp();
  }

  /**
   * All calls share the deadlines, so a process that is stopped holds the thread only once. The
   * keeper has its own: its command may be running, however long the stand-in took.
   */
  #awaitAnswer(): void {
    for (this.keeper?.catchUp(); this.keeper && this.stage === 'pending'; ) {
      const awaited = this.announcedPid === undefined ? 'standIn' : 'keeper';
      const now = this.system.now();
      this.#deadlines[awaited] ??= now + LONGEST_BLOCK_MS;
      if (now >= this.#deadlines[awaited]) return;
      this.keeper.catchUp(this.#deadlines[awaited] - now);
    }
  }
}
