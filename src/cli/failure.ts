/** The exit statuses. From 124 up they are those of timeout(1). */
export const Exit = {
  ok: 0,
  /** The target is not running, or a kill has left someone. */
  no: 1,
  /** A bad command line, PID file or target. Nothing was signalled. */
  usage: 2,
  /** The system would not tell, or the output could not be written. */
  unknown: 3,
  timedOut: 124,
  runFailed: 125,
  notExecutable: 126,
  notFound: 127,
  /** Plus the number of the signal. */
  signalled: 128,
} as const;

/** Ends the command with a message on stderr. */
export class Failure extends Error {
  readonly status: number;
  /** A second line, which says what to do about it. */
  readonly hint: string | undefined;

  constructor(status: number, message: string, hint?: string) {
    super(message);
    this.status = status;
    this.hint = hint;
  }
}

export function codeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
