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

// Three things happen in turn, each in about a millisecond: the stand-in connects, its keeper
// announces itself, and the command starts. We block up to this long for each, which allows for an
// overloaded machine. There has to be a limit, as either process may have been stopped.
const LONGEST_BLOCK_MS = 1000;
const BLOCK_POLL_MS = 0.2;

/**
 * The offers whose `args` have been handed out, and whose stand-ins have yet to connect, by ticket.
 */
const expected = new Map<string | undefined, KeeperOffer>();

/**
 * Watches every spawn in the program for stand-ins. If one dies before it connects, only its
 * ChildProcess shows that, and the user need not have called `attach`.
 */
function onSpawn(message: unknown): void {
  const { process: child } = message as { process: ChildProcess };
  // Node publishes a ChildProcess before it has set `spawnargs`.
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
  /** When we stop blocking for the stand-in's answer, and for the keeper's. */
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

  /** The stand-in's arguments. The first read opens the reception and issues the ticket. */
  get args(): string[] {
    if (!this.#issued && this.stage === 'pending') {
      const reception = Reception.open();
      const ticket: number = reception.issue(this.#request, (fd) => this.#meet(ticket, fd));
      this.#issued = { reception, ticket };
      expect(ticket, this);
    }
    // An offer that was withdrawn before this read has no ticket. Its stand-in finds nothing at the
    // address, and refuses to start.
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
    // A stand-in has connected and not answered. If it has yet to fork the keeper, it will see our
    // hang-up and fork none. If it has forked one, that keeper kills what it has started, but we
    // get no proof, so the container is lost.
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
   * Blocks until a stand-in that has connected says whether the command started. The deadlines are
   * kept between calls, so a stopped process blocks the thread only once. The keeper gets a fresh
   * one, because its command may be running however long the stand-in took.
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
