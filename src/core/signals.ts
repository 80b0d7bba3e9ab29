import { builtin } from './builtins.js';
import { describe, wrongType } from './checks.js';
import { notSupported, withCode } from './errors.js';

/** A signal's name or number. */
export type Signal = NodeJS.Signals | number;

/**
 * The operating system whose rules apply. Any that is neither macOS nor Windows counts as Linux.
 */
export type Platform = 'linux' | 'darwin' | 'win32';

// The signals for which Node terminates a process on Windows.
const TERMINATING: readonly Signal[] = ['SIGTERM', 'SIGKILL', 'SIGINT', 'SIGQUIT'];

// Real signals that Node does not list on Windows, where they are unsupported rather than misspelt.
const POSIX_ONLY =
  /^SIG(ALRM|BUS|CHLD|CONT|IO|PIPE|PROF|STOP|SYS|TRAP|TSTP|TTIN|TTOU|URG|USR[12]|VTALRM|XCPU|XFSZ)$/;

const numbers = (): Record<NodeJS.Signals, number> => builtin('node:os').constants.signals;

export function signalNumber(signal: Signal): number {
  return typeof signal === 'number' ? signal : numbers()[signal];
}

/** Undefined for a real-time signal, which has no name. */
export function signalName(number: number): NodeJS.Signals | undefined {
  const signals = numbers();
  return (Object.keys(signals) as NodeJS.Signals[]).find((name) => signals[name] === number);
}

function isKnown(name: string): name is NodeJS.Signals {
  return Object.hasOwn(numbers(), name) || TERMINATING.includes(name as Signal);
}

function unknownSignal(name: string, value: string | number): TypeError {
  const spelt = `SIG${String(value).toUpperCase().replace(/^SIG/, '')}`;
  const hint = isKnown(spelt) ? `. Did you mean '${spelt}'?` : '';
  const message = `"${name}" is an unknown signal: ${describe(value)}${hint}`;
  return withCode(new TypeError(message), 'ERR_UNKNOWN_SIGNAL');
}

/** Returns the signal by name if it has one. 0, which only probes, is allowed. */
export function checkSignal(value: unknown, name: string, platform: Platform): Signal {
  let signal: Signal;
  if (typeof value === 'string') {
    if (!isKnown(value) && !POSIX_ONLY.test(value)) throw unknownSignal(name, value);
    signal = value as NodeJS.Signals;
  } else if (typeof value === 'number') {
    const most = platform === 'linux' ? 64 : 31;
    if (!Number.isInteger(value) || value < 0 || value > most) throw unknownSignal(name, value);
    signal = signalName(value) ?? value;
  } else {
    throw wrongType(name, 'the name or number of a signal', value);
  }
  if (platform === 'win32' && signal !== 0 && !TERMINATING.includes(signal)) {
    throw notSupported(`Signal ${signal}, which does not terminate,`);
  }
  return signal;
}
