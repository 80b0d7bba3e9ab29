// On Windows `npm` is npm.cmd, which only cmd.exe can run. cross-spawn's parser finds such a file on
// the PATH, and quotes the arguments so that cmd.exe takes none of them for syntax.

interface Invocation {
  command: string;
  args: string[];
  options: { windowsVerbatimArguments?: boolean };
}

/** `file` is undefined if the command was not found. */
type Parse = (command: string, args: string[], options: object) => Invocation & { file?: string };

/** What to spawn for a command line. Throws for an argument that cmd.exe cannot be given safely. */
export async function invocationOf(command: string, args: string[]): Promise<Invocation> {
  const asGiven = { command, args, options: {} };
  if (process.platform !== 'win32') return asGiven;
  const { _parse } = (await import('cross-spawn')).default as unknown as { _parse: Parse };
  const parsed = _parse(command, args, {});
  // cmd.exe would turn a command that is missing into a plain exit code of 1.
  return parsed.file ? parsed : asGiven;
}
