import { rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { resolve } from 'node:path';
import { attempt } from '../../core/attempt.js';
import { builtin } from '../../core/builtins.js';
import { loadAddon } from '../load.js';
import { callNative } from '../native-errors.js';
import { platform, uptime } from '../originals.js';
import { unlessItFails } from '../shortage.js';

/**
 * The addresses to try, best first. They are new each time, because a child that has just forked
 * may still hold the last socket open.
 */
function newAddresses(): string[] {
  const unique = `${Math.trunc(uptime() * 1e6).toString(36)}${Math.random().toString(36).slice(2, 8)}`;
  const name = `proctable-${process.pid}-${unique}`;
  // Absolute, because a stand-in may have another working folder.
  const inTmpdir = unlessItFails(() => resolve(tmpdir(), name));
  return [
    // Linux has addresses that are no files, and so vanish with us.
    ...(platform === 'linux' ? [`@${name}`] : []),
    ...(inTmpdir ? [inTmpdir] : []),
    // TMPDIR may be missing, or too long: on macOS an address has at most 103 bytes.
    `/tmp/${name}`,
  ];
}

/** Opens the first address that can be had, or throws the first failure. */
function openFirst(open: (address: string) => number): { address: string; id: number } {
  const failures: unknown[] = [];
  for (const address of newAddresses()) {
    const { value: id, failure } = attempt(() => callNative(() => open(address)));
    if (!failure) return { address, id };
    failures.push(failure);
    // Only a failed bind is the address's fault, and leaves no file behind.
    if (failure.syscall !== 'bind') break;
  }
  throw failures[0];
}

/**
 * The socket to which stand-ins connect. Each presents the ticket from its arguments, which says
 * whose command it is to start. One reception serves all offers, and is open only while some ticket
 * is unused. It does not keep the event loop alive.
 */
export class Reception {
  static #open: Reception | undefined;
  readonly address: string;
  readonly #addon = loadAddon();
  readonly #id: number;
  /** The `onArrival` callbacks, by ticket. */
  readonly #listeners = new Map<number, (fd: number) => void>();

  private constructor() {
    const opened = openFirst((address) => this.#addon.openReception(address, () => this.catchUp()));
    this.address = opened.address;
    this.#id = opened.id;
    if (!this.address.startsWith('@')) process.on('exit', this.#unlink);
  }

  static open(): Reception {
    Reception.#open ??= new Reception();
    return Reception.#open;
  }

  /** The first child of ours to present the ticket gets `request`, and `onArrival` its socket. */
  issue(request: Buffer, onArrival: (fd: number) => void): number {
    // Random, as any process can see our address, and our other children must not guess a ticket.
    let ticket: number;
    do ticket = builtin('node:crypto').randomInt(1, 2 ** 32);
    while (this.#listeners.has(ticket));
    this.#addon.offerTicket(this.#id, ticket, request);
    this.#listeners.set(ticket, onArrival);
    return ticket;
  }

  /** Handles the stand-ins that have connected so far, without waiting for the event loop. */
  catchUp(): void {
    if (this.#listeners.size === 0) return;
    for (const ticket of this.#addon.listArrivals(this.#id)) this.close(ticket);
  }

  /** Voids the ticket. If a stand-in has already presented it, its `onArrival` is still called. */
  close(ticket: number): void {
    const onArrival = this.#listeners.get(ticket);
    if (!onArrival) return;
    const fd = this.#addon.closeTicket(this.#id, ticket);
    this.#listeners.delete(ticket);
    if (this.#listeners.size === 0) this.#shut();
    if (fd !== null) onArrival(fd);
  }

  #shut(): void {
    Reception.#open = undefined;
    this.#addon.closeReception(this.#id);
    if (this.address.startsWith('@')) return;
    process.off('exit', this.#unlink);
    this.#unlink();
  }

  readonly #unlink = (): void => rmSync(this.address, { force: true });
}
