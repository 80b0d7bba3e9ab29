/** One word after `proctable`. */
export interface Command {
  /** For the list of commands. */
  summary: string;
  help: string;
  /** The status for every failure of its own, where the usual ones could mean something else. */
  failureStatus?: number;
  /** Resolves to the exit status. */
  run(args: string[]): Promise<number>;
}
