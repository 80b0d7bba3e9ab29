// `parseArgs` splits the command line. The checks are here, so that they speak of our options.
import { parseArgs } from 'node:util';
import { describe } from '../../core/checks.js';
import { Exit, Failure } from '../failure.js';

/** Turns an option's text into its value, or throws a failure that calls it `name`. */
export type Reader<T> = (text: string, name: string) => T;

/** An option with no reader is a switch. */
interface Option {
  short?: string;
  read?: Reader<unknown>;
  multiple?: true;
}

type Values<Options> = {
  [Name in keyof Options]?: Options[Name] extends { read: Reader<infer T> }
    ? Options[Name] extends { multiple: true }
      ? T[]
      : T
    : true;
};

/** Thrown at `--help`. */
export class HelpRequest extends Error {}

function split(args: string[], options: Record<string, Option>) {
  const shapes = Object.entries(options).map(([name, { short, read }]) => {
    const type = read ? ('string' as const) : ('boolean' as const);
    return [name, short ? { type, short } : { type }] as const;
  });
  return parseArgs({ args, options: Object.fromEntries(shapes), strict: false, tokens: true })
    .tokens;
}

function unknownOption(word: string, options: Record<string, Option>): Failure {
  const names = Object.keys(options).map((name) => `--${name}`);
  const isKillHabit = 'signal' in options && /^-(\d+|[A-Z][A-Z\d]+)$/.test(word);
  const hint = isKillHabit
    ? 'Name a signal with --signal, and a process group with --group and its leader.'
    : `The options are: ${names.join(', ')}.`;
  return new Failure(Exit.usage, `unknown option ${describe(word)}`, hint);
}

/** With `optionsFirst`, all from the first operand on is left as it is, for another program. */
export function parseArguments<const Options extends Record<string, Option>>(
  args: string[],
  own: Options,
  { optionsFirst = false } = {},
): { values: Values<Options>; operands: string[] } {
  const options: Record<string, Option> = { ...own, help: { short: 'h' } };
  const values: Record<string, unknown> = {};
  const operands: string[] = [];

  for (const token of split(args, options)) {
    if (token.kind === 'positional' && optionsFirst) {
      return { values: values as Values<Options>, operands: args.slice(token.index) };
    }
    if (token.kind === 'positional') operands.push(token.value);
    if (token.kind !== 'option') continue;

    const { name, rawName, value, inlineValue } = token;
    if (!Object.hasOwn(options, name)) throw unknownOption(args[token.index] ?? rawName, options);
    if (name === 'help') throw new HelpRequest();
    const { read, multiple } = options[name] as Option;
    if (!read) {
      if (value !== undefined) throw new Failure(Exit.usage, `${rawName} takes no value`);
      values[name] = true;
    } else if (value === undefined || (!inlineValue && value.startsWith('--'))) {
      throw new Failure(Exit.usage, `${rawName} needs a value`);
    } else {
      const item = read(value, rawName);
      values[name] = multiple ? [...((values[name] ?? []) as unknown[]), item] : item;
    }
  }
  return { values: values as Values<Options>, operands };
}
