/** One word after `proctable`. */
export interface Command {
  /** For the list of commands. */
  summary: string;
  help: string;
  /** The lowest status for a failure of its own, where those below it are another program's. */
  leastFailure?: number;
  /** Resolves to the exit status. */
  run(args: string[]): Promise<number>;
}
