import { accessSync, constants } from 'node:fs';
import { attempt } from '../../core/attempt.js';
import { bare } from '../../core/own.js';
import type { Container, Launch, Offer, OrphanPlan, Spawned } from '../container.js';
import { keeperPath } from '../load.js';
import type { System } from '../system.js';
import { Keeper } from './keeper.js';
import { KeeperContainer } from './keeper-container.js';
import { encodeRequest, type KeeperReport } from './keeper-protocol.js';
import { failed, KeptChild } from './kept-child.js';
import { Reception } from './reception.js';
import { keeperError, neverStarted, spawnError } from './spawn-errors.js';

// A stand-in arrives, its keeper speaks, and the command starts, each after about a millisecond. We
// block this long for each, for an overloaded machine. One that is stopped may take for ever.
const LONGEST_BLOCK_MS = 1000;
const BLOCK_POLL_MS = 0.2;

/** On POSIX the other library spawns a stand-in, which forks the keeper: see stand_in.h. */
export class KeeperOffer implements Offer {
  readonly command = keeperPath();
  readonly #system: System;
  readonly #launch: Launch;
  readonly #request: string;
  /** Undefined once it has been called. */
  #onStart: ((container: Container) => void) | undefined;
  #issued: { reception: Reception; ticket: number } | undefined;
  /** Who is to answer, once a stand-in has the request. */
  #keeper: Keeper | undefined;
  /** Until when we block for that answer, by whom we are waiting for. */
  readonly #deadlines: { standIn?: number; keeper?: number } = bare({});

  constructor(
    system: System,
    launch: Launch,
    plan: OrphanPlan,
    onStart: (container: Container) => void,
  ) {
    this.#system = system;
    this.#launch = launch;
    this.#request = encodeRequest(launch, plan);
    this.#onStart = onStart;
    try {
      accessSync(this.command, constants.X_OK);
    } catch (error) {
      throw keeperError(error, launch);
    }
  }

  /** Nothing is opened until this is asked for. */
  get args(): string[] {
    if (!this.#issued && this.#onStart) {
      const reception = Reception.open();
      const ticket = reception.issue(this.#request, (fd) => this.#meet(fd));
      this.#issued = { reception, ticket };
    }
    // Those of an offer that was withdrawn first lead nowhere, and get the stand-in's refusal.
    const address = this.#issued?.reception.address ?? '/proctable-withdrawn';
    return [`${process.pid}`, address, `${this.#issued?.ticket ?? 0}`];
  }

  /** Blocks until the command runs, as `spawn` does, or the stand-in has died without it. */
  attach({ row }: Spawned): void {
    const system = this.#system;
    const handle = this.#onStart && row && system.open(row);
    try {
      const deadline = system.now() + LONGEST_BLOCK_MS;
      for (this.catchUp(); this.#onStart && system.now() < deadline; this.catchUp()) {
        if (!handle || handle.hasExited()) this.withdraw();
        else system.block(BLOCK_POLL_MS);
      }
    } finally {
      handle?.close();
    }
  }

  catchUp(): void {
    if (this.#onStart) this.#issued?.reception.catchUp();
    this.#awaitAnswer();
  }

  withdraw(): void {
    this.#issued?.reception.close(this.#issued.ticket);
    this.#awaitAnswer();
    if (!this.#onStart) return;
    // If a silent stand-in goes on, it forks no keeper. If it has forked one already, that one kills
    // what it has started, but we cannot vouch for it.
    const silent = this.#keeper;
    silent?.order('killAll');
    silent?.hangUp();
    const container = failed(this.#newChild(), neverStarted(this.#launch));
    this.#start({ ...container, isLost: silent !== undefined });
  }

  #start(container: Container): void {
    const onStart = this.#onStart;
    this.#onStart = undefined;
    onStart?.(container);
  }

  #meet(fd: number): void {
    const keeper = new Keeper(fd);
    this.#keeper = keeper;
    keeper.whenAnswered((answer) => {
      // Whether the command keeps the event loop alive is for the other library to say.
      keeper.keepAlive(false);
      if (this.#onStart) this.#start(this.#containerFor(keeper, answer));
    });
    keeper.catchUp();
  }

  /**
   * All calls share the deadlines, so a process that is stopped holds the thread only once. The
   * keeper has its own: its command may be running, however long the stand-in took.
   */
  #awaitAnswer(): void {
    while (this.#keeper && this.#onStart) {
      this.#keeper.catchUp();
      const awaited = this.#keeper.pid === undefined ? 'standIn' : 'keeper';
      const now = this.#system.now();
      this.#deadlines[awaited] ??= now + LONGEST_BLOCK_MS;
      if (!this.#onStart || now >= this.#deadlines[awaited]) return;
      this.#system.block(BLOCK_POLL_MS);
    }
  }

  #containerFor(keeper: Keeper, answer: KeeperReport | null): Container {
    const child = this.#newChild();
    if (!answer) return failed(child, neverStarted(this.#launch));
    if (answer.kind === 'failed') return failed(child, spawnError(answer.value, this.#launch));
    const made = attempt(() => new KeeperContainer(this.#system, keeper, answer, child));
    return made.failure ? failed(child, made.failure) : made.value;
  }

  #newChild(): KeptChild {
    return new KeptChild(this.#launch, this.#system.platform);
  }
}
