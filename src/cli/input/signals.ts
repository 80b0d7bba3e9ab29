// The readers of signals.
import { constants } from 'node:os';
import { type Signal, sendSignal } from '../../index.js';
import { codeOf, Exit, Failure } from '../failure.js';
import type { Reader } from './arguments.js';
import { badValue } from './values.js';

const EXPECTED = 'a signal such as TERM, SIGINT or 9';

// The signals that people send with kill(1) in order to end a process.
const ENDING: readonly Signal[] = ['SIGINT', 'SIGQUIT', 'SIGABRT', 'SIGKILL', 'SIGTERM'];

function nameOf(number: number): NodeJS.Signals | undefined {
  const names = Object.keys(constants.signals) as NodeJS.Signals[];
  return names.find((name) => constants.signals[name] === number);
}

/** Takes what kill(1) takes: TERM, SIGTERM, term, 15, or 0, which only asks for permission. */
export const readAnySignal: Reader<Signal> = (text, name) => {
  const signal = /^\d+$/.test(text)
    ? (nameOf(Number(text)) ?? Number(text))
    : (`SIG${text.toUpperCase().replace(/^SIG/, '')}` as NodeJS.Signals);
  try {
    sendSignal({ pid: undefined }, signal); // reaches nobody, but has the library check the signal
    return signal;
  } catch (error) {
    throw codeOf(error) === 'ERR_UNKNOWN_SIGNAL' ? badValue(name, EXPECTED, text) : error;
  }
};

/** The polite signal of a kill. */
export const readSignal: Reader<Signal> = (text, name) => {
  const signal = readAnySignal(text, name);
  if (signal === 0) throw badValue(name, EXPECTED, text);
  return signal;
};

/** For `kill -9`. Whoever types `kill -HUP` from habit wants a reload, and must not get a SIGKILL. */
export const readHabitualSignal: Reader<Signal> = (text, word) => {
  const signal = readAnySignal(text, 'the word after the dash');
  if (ENDING.includes(signal)) return signal;
  const hint =
    signal === 0
      ? "To ask whether a process is alive, use 'proctable status'."
      : `To send that signal and no more, use 'proctable signal ${text}'. To kill, use --signal ${text}.`;
  throw new Failure(Exit.usage, `${word} is refused, as a kill goes on to SIGKILL`, hint);
};
