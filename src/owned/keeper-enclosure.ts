import { constants } from 'node:os';
import { ProcessTableError } from '../core/errors.js';
import type { KillReport } from '../core/report.js';
import type { ProcessRow } from '../core/rows.js';
import type { Signal } from '../core/signals.js';
import { Pin } from '../identity/pin.js';
import type { KillPlan } from '../kill/options.js';
import type { Pass } from '../kill/scanner.js';
import { waitForExit } from '../kill/wait.js';
import { Keeper } from '../system/keeper.js';
import type { KeeperReport, KeeperRequest } from '../system/keeper-protocol.js';
import type { System } from '../system/system.js';
import { Command } from './command.js';
import { type Enclosure, type Occupant, readCommand, vacant } from './enclosure.js';
import { keeperError, spawnError } from './spawn-errors.js';
import type { Launch } from './spawn-options.js';

/** A command under a keeper. */
class KeeperEnclosure implements Enclosure {
  readonly child: Command;
  readonly root: ProcessRow | null;
  hasExited = false;
  readonly #system: System;
  readonly #keeper: Keeper;
  readonly #adoptsOrphans: boolean;
  #state: 'keeping' | 'empty' | 'lost' = 'keeping';
  #occupant: Occupant | undefined;

  constructor(system: System, keeper: Keeper, child: Command, { kind, value: pid }: KeeperReport) {
    this.child = child;
    this.#system = system;
    this.#keeper = keeper;
    this.#adoptsOrphans = kind === 'contained';
    keeper.onReport = (report) => this.#hear(report);
    try {
      this.root = readCommand(system, pid);
    } catch (error) {
      this.killAll();
      throw error;
    }
    child.start({
      pid,
      signal: (signal) => this.#signalCommand(signal),
      keepAlive: (keeps) => keeper.keepAlive(keeps),
    });
  }

  get isLost(): boolean {
    return this.#state === 'lost';
  }

  get containment(): KillReport['containment'] {
    return this.#adoptsOrphans && !this.isLost ? 'kernel' : 'observed';
  }

  begin(occupant: Occupant): void {
    this.#occupant = occupant;
    // Until it is reaped, even a command that has exited vouches for its group.
    if (!this.#adoptsOrphans) occupant.members();
    this.#keeper.order('begin');
  }

  holds(pass: Pass): readonly ProcessRow[] {
    // A keeper whose socket is open now has held its PID throughout the pass.
    this.#keeper.catchUp();
    const { pid } = this.#keeper.process;
    return this.#state === 'keeping' && pid !== undefined ? pass.naming(pid) : [];
  }

  isEmpty(): boolean {
    this.#keeper.catchUp();
    if (this.#state === 'keeping') this.#keeper.wake();
    return this.#state !== 'keeping';
  }

  killAll(): void {
    this.#keeper.wake();
    this.#keeper.order('killAll');
  }

  release(): void {
    if (this.#state === 'keeping') this.#keeper.order('release');
  }

  #signalCommand(signal: Signal): boolean {
    if (this.hasExited) return false;
    const pin = this.root && new Pin(this.#system, this.root);
    const delivery = pin?.signal(signal) ?? 'denied';
    pin?.close();
    if (delivery === 'failed') throw pin?.failure;
    if (delivery !== 'denied') return delivery === 'sent';
    const details = { errno: -constants.errno.EPERM, code: 'EPERM', syscall: 'kill' };
    throw Object.assign(new Error('kill EPERM'), details);
  }

  #hear(report: KeeperReport | null): void {
    if (report?.kind === 'exited') this.#onExit(report.value, null);
    else if (report?.kind === 'signalled') this.#onSignalled(report.value);
    else if (this.#state === 'keeping') this.#onEnd(report ? 'empty' : 'lost');
  }

  #onSignalled(number: number): void {
    const names = Object.keys(constants.signals) as NodeJS.Signals[];
    const name = names.find((known) => constants.signals[known] === number);
    // A real-time signal has no name, so it is told as a shell would tell it.
    this.#onExit(name ? null : 128 + number, name ?? null);
  }

  // Reports are also heard in the middle of a pass, where no listener may run.
  #onExit(code: number | null, signal: NodeJS.Signals | null): void {
    this.hasExited = true;
    this.#keeper.keepAlive(false);
    process.nextTick(() => this.child.exit(code, signal));
  }

  #onEnd(state: 'empty' | 'lost'): void {
    this.#state = state;
    // It is exiting, and the loop should last until it is reaped.
    this.#keeper.process.ref();
    process.nextTick(() => this.#occupant?.onChange());
    if (this.hasExited) return;
    // The command's status has gone with the keeper.
    const onGone = (): void => this.#onExit(null, 'SIGKILL');
    waitForExit(this.root ?? []).then(onGone, onGone);
  }
}

/** The variables that `spawn` would pass for `env`. */
function variablesOf({ options: { env, serialization = 'json' }, stdio }: Launch) {
  if (!env) return undefined;
  const ipcFd = stdio.indexOf('ipc');
  const { NODE_V8_COVERAGE } = process.env;
  return Object.entries({
    ...(NODE_V8_COVERAGE && { NODE_V8_COVERAGE }),
    ...env,
    ...(ipcFd >= 0 && { NODE_CHANNEL_FD: ipcFd, NODE_CHANNEL_SERIALIZATION_MODE: serialization }),
  }).map(([name, value]) => `${name}=${value}`);
}

function toRequest(launch: Launch, plan: KillPlan): KeeperRequest {
  const { file, argv } = launch;
  const { cwd, uid, gid, detached = false } = launch.options;
  const variables = variablesOf(launch);
  return { file, argv, variables, cwd: cwd?.toString(), uid, gid, detached, plan };
}

/** Starts a command on POSIX. `plan` is how the keeper kills when we have died. */
export function startUnderKeeper(system: System, launch: Launch, plan: KillPlan): Enclosure {
  const failing = (child: Command, error: NodeJS.ErrnoException): Enclosure => {
    process.nextTick(() => child.fail(error));
    return vacant(child);
  };

  let keeper: Keeper;
  try {
    keeper = new Keeper(launch.stdio, launch.options.serialization);
  } catch (error) {
    if (!(error instanceof ProcessTableError) || error.syscall !== 'socketpair') throw error;
    return failing(new Command(launch, system.platform), keeperError(error, launch));
  }
  const child = new Command(launch, system.platform, keeper.process);
  const answer = keeper.start(toRequest(launch, plan));

  if (keeper.process.pid === undefined) {
    keeper.process.once('error', (error) => child.fail(keeperError(error, launch)));
    return vacant(child);
  }
  keeper.process.on('error', (error) => child.emit('error', error));
  if (answer?.kind === 'failed') return failing(child, spawnError(answer.value, launch));
  if (answer?.kind === 'contained' || answer?.kind === 'started') {
    return new KeeperEnclosure(system, keeper, child, answer);
  }
  return failing(child, keeperError(new Error('it gave no answer'), launch));
}
