// Reads the object that a spawn returned: a ChildProcess, or a terminal of node-pty.
import type { ChildProcess } from 'node:child_process';
import { fieldOf, hasField } from './own.js';

/** A process that this program has spawned. */
export interface Child {
  /** Our descriptors of its piped stdout and stderr, while they are open. */
  streams(): number[];
  /** Its terminal has closed. A process outlives that only by ignoring SIGHUP, as under nohup. */
  isHungUp: boolean;
}

function fieldAt(object: unknown, ...keys: string[]): unknown {
  return keys.reduce((value, key) => fieldOf(Object(value), key), object);
}

function isTerminal(target: unknown): boolean {
  return typeof fieldAt(target, 'onExit') === 'function';
}

/**
 * Undefined unless the target is a ChildProcess or a terminal. `process`, for one, has streams too,
 * but may share them with strangers.
 */
export function asChild(target: object): Child | undefined {
  const stdio = fieldOf(target, 'stdio');
  if (Array.isArray(stdio)) {
    // Node leaves an entry null unless it has made a socket pair for it.
    const descriptorOf = (stream: unknown): unknown => fieldAt(stream, '_handle', 'fd');
    const isOpen = (fd: unknown): fd is number => typeof fd === 'number' && fd >= 0;
    return { streams: () => stdio.slice(1, 3).map(descriptorOf).filter(isOpen), isHungUp: false };
  }
  if (!isTerminal(target)) return undefined;
  const isHungUp = fieldOf(target, '_emittedClose') === true && !hasEnded(target);
  return { streams: () => [], isHungUp };
}

export function isChildProcess(target: unknown): target is ChildProcess {
  return hasField(Object(target), 'exitCode') && typeof fieldAt(target, 'once') === 'function';
}

/** Undefined unless the target has a PID: after a failed spawn, `exitCode` is an errno. */
export function exitFieldsOf(
  target: unknown,
): { exitCode: unknown; signalCode: unknown } | undefined {
  if (typeof fieldAt(target, 'pid') !== 'number') return undefined;
  return { exitCode: fieldAt(target, 'exitCode'), signalCode: fieldAt(target, 'signalCode') };
}

/** From node-pty 1.2 a terminal on Windows starts its process some turns after it is returned. */
export function isYetToStart(target: unknown): target is object {
  return isTerminal(target) && fieldAt(target, 'pid') === 0;
}

/**
 * Whether the object knows that its process has exited. node-pty announces an exit only by an
 * event, so afterwards only its private fields show it.
 */
export function hasEnded(target: object): boolean {
  const signs = [
    fieldOf(target, 'exitCode'),
    fieldOf(target, 'signalCode'),
    fieldOf(target, '_boundClose') || undefined,
    fieldAt(target, '_agent', '_exitCode'),
  ];
  return signs.some((sign) => sign !== undefined && sign !== null);
}
