import type { KillReport } from './report.js';

function causeIn({ cause }: { cause?: unknown }): ErrorOptions | undefined {
  return cause === undefined ? undefined : { cause };
}

/** The process table, or one process's entry in it, could not be read. */
export class ProcessTableError extends Error {
  override readonly name = 'ProcessTableError';
  /** An errno name such as `EMFILE`, or `EUNVERIFIED` for a token that cannot be checked here. */
  readonly code: string;
  /** The call that failed, if one did. */
  readonly syscall: string | undefined;

  constructor(message: string, details: { code: string; syscall?: string; cause?: unknown }) {
    super(message, causeIn(details));
    this.code = details.code;
    this.syscall = details.syscall;
  }
}

/** Why a kill failed: a process was denied, could not be verified, or survived. */
export type KillErrorCode = 'EPERM' | 'EUNVERIFIED' | 'ETIMEDOUT';

/** A kill or a signal did not reach everyone, or cannot prove that it did. */
export class ProcessTreeKillError extends Error {
  override readonly name = 'ProcessTreeKillError';
  readonly code: KillErrorCode;
  /** The first process at fault; undefined if that was a token with no readable PID. */
  readonly pid: number | undefined;
  /** What became of every process. */
  readonly report: KillReport;

  constructor(
    message: string,
    details: { code: KillErrorCode; pid?: number; report: KillReport; cause?: unknown },
  ) {
    super(message, causeIn(details));
    this.code = details.code;
    this.pid = details.pid;
    this.report = details.report;
  }
}

/** `Object.assign` for an error. Assigning `name` would throw if Error.prototype is frozen. */
export function withFields<E extends Error, Fields extends object>(
  error: E,
  fields: Fields,
): E & Fields {
  return Object.defineProperties(error, Object.getOwnPropertyDescriptors(fields)) as E & Fields;
}

export function withCode<E extends Error>(error: E, code: string): E & { code: string } {
  return withFields(error, { code });
}

export function unsafeTarget(pid: number, what: string): Error {
  const error = new Error(`Refusing to signal process ${pid}: ${what}`);
  return withFields(error, { code: 'ERR_UNSAFE_TARGET', pid });
}

export function notSupported(what: string): Error {
  return withCode(new Error(`${what} is not supported on Windows`), 'ENOTSUP');
}

/** Shaped like the error of Node's own abortable calls. */
export function abortError(signal: AbortSignal): Error {
  const error = new Error('The operation was aborted', { cause: signal.reason });
  return withFields(error, { code: 'ABORT_ERR', name: 'AbortError' });
}

export function messageOf(error: unknown): string {
  // Not by `instanceof`: under Jest, Node's own errors come from another realm.
  const { message }: { message?: unknown } = Object(error);
  return typeof message === 'string' ? message : String(error);
}
