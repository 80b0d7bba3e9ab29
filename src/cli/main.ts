#!/usr/bin/env node
import { version } from '../../package.json';
import type { Command } from './command.js';
import { embedCommand } from './commands/embed.js';
import { killCommand } from './commands/kill.js';
import { listCommand } from './commands/list.js';
import { portsCommand } from './commands/ports.js';
import { runCommand } from './commands/run.js';
import { signalCommand } from './commands/signal.js';
import { statusCommand } from './commands/status.js';
import { tokenCommand } from './commands/token.js';
import { topCommand } from './commands/top.js';
import { treeCommand } from './commands/tree.js';
import { waitCommand } from './commands/wait.js';
import { watchCommand } from './commands/watch.js';
import { codeOf, Exit, Failure, messageOf } from './failure.js';
import { overview } from './help.js';
import { HelpRequest } from './input/arguments.js';
import { quote } from './output/escape.js';
import { complain, print, printToStderr } from './output/streams.js';
import { leaveModeOnExit, leaveModeOnSignals } from './terminal-mode.js';

const COMMANDS = new Map<string, Command>([
  ['list', listCommand],
  ['tree', treeCommand],
  ['top', topCommand],
  ['ports', portsCommand],
  ['watch', watchCommand],
  ['kill', killCommand],
  ['signal', signalCommand],
  ['run', runCommand],
  ['token', tokenCommand],
  ['status', statusCommand],
  ['wait', waitCommand],
  ['embed', embedCommand],
]);

function commandNamed(name: string): Command {
  const command = COMMANDS.get(name);
  if (command) return command;
  const message = `unknown ${name.startsWith('-') ? 'option' : 'command'} ${quote(name)}`;
  throw new Failure(Exit.usage, message, `The commands are: ${[...COMMANDS.keys()].join(', ')}.`);
}

async function show(text: string): Promise<number> {
  await print([text]);
  return Exit.ok;
}

async function dispatch([name, ...args]: string[]): Promise<number> {
  if (name === undefined) {
    printToStderr(`${overview(COMMANDS)}\n`);
    return Exit.usage;
  }
  if (name === '--version') return show(version);
  if (['help', '--help', '-h'].includes(name)) {
    return show(args[0] === undefined ? overview(COMMANDS) : commandNamed(args[0]).help);
  }
  const command = commandNamed(name);
  try {
    return await command.run(args);
  } catch (error) {
    if (error instanceof HelpRequest) return show(command.help);
    return Math.max(explain(error), command.leastFailure ?? 0);
  }
}

/** Says what went wrong, and returns the exit status. */
function explain(error: unknown): number {
  if (error instanceof Failure) {
    complain(error.message, error.hint);
    return error.status;
  }
  complain(messageOf(error));
  return ['ERR_UNSAFE_TARGET', 'ENOTSUP'].includes(codeOf(error) ?? '') ? Exit.usage : Exit.unknown;
}

leaveModeOnSignals();
dispatch(process.argv.slice(2))
  .catch(explain)
  .then((status) => {
    process.exitCode = status;
    leaveModeOnExit();
  });
