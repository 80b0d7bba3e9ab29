// `parseArgs` splits the command line. The checks are here, so that they speak of our options.
import { parseArgs } from 'node:util';
import { Exit, Failure } from '../failure.js';
import { quote } from '../output/escape.js';

/** Turns an option's text into its value, or throws a failure that calls it `name`. */
export type Reader<T> = (text: string, name: string) => T;

/** An option with no reader is a switch. */
interface Option {
  short?: string;
  read?: Reader<unknown>;
  /** Whether a repeat adds to a list. Otherwise the last value counts. */
  multiple?: true;
  /** Whether a repeat is an error. */
  once?: true;
  /**
   * Whether a value that begins with a dash must be joined on by `=`. With APP unset,
   * `kill --command $APP -9` would otherwise kill whatever has "-9" in its arguments.
   */
  refusesDash?: true;
  /** Reads the option in kill(1)'s form, where its value is the whole word: `-9` or `-TERM`. */
  readBare?: Reader<unknown>;
}

const BARE_VALUE = /^-(\d+|[A-Z][A-Z\d]+)$/;

export type Values<Options> = {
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
  const isKillHabit = 'group' in options && BARE_VALUE.test(word);
  const hint = isKillHabit
    ? 'One signal goes before the targets. Name a process group with --group and its leader.'
    : `The options are: ${names.join(', ')}.`;
  return new Failure(Exit.usage, `unknown option ${quote(word)}`, hint);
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
  const [bareName = '', { readBare } = {}] =
    Object.entries(options).find(([, it]) => it.readBare) ?? [];
  let bareIndex: number | undefined;

  for (const token of split(args, options)) {
    if (token.kind === 'positional' && optionsFirst) {
      return { values: values as Values<Options>, operands: args.slice(token.index) };
    }
    if (token.kind === 'positional') operands.push(token.value);
    // `parseArgs` takes -TERM for four options, which share an index.
    if (token.kind !== 'option' || token.index === bareIndex) continue;

    const { name, rawName, value, inlineValue } = token;
    const word = args[token.index] ?? rawName;
    // After a signal or a target, kill(1) takes a negative number for a process group.
    if (readBare && BARE_VALUE.test(word) && operands.length === 0 && !(bareName in values)) {
      values[bareName] = readBare(word.slice(1), word);
      bareIndex = token.index;
      continue;
    }
    if (!Object.hasOwn(options, name)) throw unknownOption(word, options);
    if (name === 'help') throw new HelpRequest();
    const { read, multiple, once, refusesDash } = options[name] as Option;
    if (once && name in values) throw new Failure(Exit.usage, `${rawName} can be given only once`);
    if (!read) {
      if (value !== undefined) throw new Failure(Exit.usage, `${rawName} takes no value`);
      values[name] = true;
    } else if (refusesDash && !inlineValue && value?.startsWith('-')) {
      const hint = `For a value that begins with a dash, write ${rawName}=TEXT.`;
      throw new Failure(Exit.usage, `${rawName} needs a value`, hint);
    } else if (value === undefined || (!inlineValue && value.startsWith('--'))) {
      throw new Failure(Exit.usage, `${rawName} needs a value`);
    } else {
      const item = read(value, rawName);
      values[name] = multiple ? [...((values[name] ?? []) as unknown[]), item] : item;
    }
  }
  return { values: values as Values<Options>, operands };
}
