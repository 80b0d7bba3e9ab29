import { withCode } from './errors.js';
import { bare, hasField, ownValue } from './own.js';

export const MAX_PID = 2 ** 31 - 1;

/** The most rows in a saved table, or targets in one call. */
export const MAX_ROWS = 1_000_000;

/** A value as it may safely appear in a message: short, and free of control characters. */
export function describe(value: unknown): string {
  if (typeof value === 'string') {
    const quoted = JSON.stringify(value.length > 100 ? `${value.slice(0, 100)}...` : value);
    return quoted.replace(/[\x7f-\x9f]/g, (char) => `\\u00${char.charCodeAt(0).toString(16)}`);
  }
  if (typeof value === 'function') return 'a function';
  if (typeof value === 'bigint') return `${value}n`;
  if (typeof value !== 'object' || value === null) return String(value);
  if (Array.isArray(value)) return 'an array';
  // The tag names a Promise, a Map and the like. A constructor's name may be that of a private class.
  const type = Object.prototype.toString.call(value).slice('[object '.length, -1);
  return type === 'Object' ? 'an object' : `an instance of ${type}`;
}

function complaint(name: string, expected: string, value: unknown): string {
  return `"${name}" must be ${expected}. Received ${describe(value)}`;
}

export function wrongType(name: string, expected: string, value: unknown): TypeError {
  return withCode(new TypeError(complaint(name, expected, value)), 'ERR_INVALID_ARG_TYPE');
}

export function wrongValue(name: string, expected: string, value: unknown): TypeError {
  return withCode(new TypeError(complaint(name, expected, value)), 'ERR_INVALID_ARG_VALUE');
}

export function outOfRange(name: string, expected: string, value: unknown): RangeError {
  return withCode(new RangeError(complaint(name, expected, value)), 'ERR_OUT_OF_RANGE');
}

/** Returns `value` with its type proved, or throws an error that calls it `name`. */
export type Check<T> = (value: unknown, name: string) => T;

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export const checkNumber: Check<number> = (value, name) => {
  if (typeof value !== 'number') throw wrongType(name, 'a number', value);
  return value;
};

export function integerFrom(least: number, most: number): Check<number> {
  return (value, name) => {
    const number = checkNumber(value, name);
    if (Number.isInteger(number) && number >= least && number <= most) return number;
    throw outOfRange(name, `an integer from ${least} to ${most}`, value);
  };
}

export const checkPid: Check<number> = integerFrom(1, MAX_PID);

/** Milliseconds; Infinity is for ever. */
export const checkDuration: Check<number> = (value, name) => {
  const ms = checkNumber(value, name);
  if (ms >= 0) return ms;
  throw outOfRange(name, 'zero or more milliseconds', value);
};

export const checkInterval: Check<number> = (value, name) => {
  const ms = checkNumber(value, name);
  if (ms > 0) return ms;
  throw outOfRange(name, 'more than zero milliseconds', value);
};

export const checkBoolean: Check<boolean> = (value, name) => {
  if (typeof value !== 'boolean') throw wrongType(name, 'a boolean', value);
  return value;
};

export const checkString: Check<string> = (value, name) => {
  if (typeof value !== 'string') throw wrongType(name, 'a string', value);
  return value;
};

export const checkAbortSignal: Check<AbortSignal> = (value, name) => {
  // By shape, as the signal may come from another realm.
  if (
    isRecord(value) &&
    hasField(value, 'aborted') &&
    typeof value.addEventListener === 'function'
  ) {
    return value as unknown as AbortSignal;
  }
  throw wrongType(name, 'an AbortSignal', value);
};

export function oneOf<const T extends string>(choices: readonly T[]): Check<T> {
  return (value, name) => {
    if (choices.includes(value as T)) return value as T;
    throw wrongValue(name, `one of ${choices.map((choice) => `'${choice}'`).join(', ')}`, value);
  };
}

export function arrayOf<T>(check: Check<T>): Check<T[]> {
  return (value, name) => {
    if (!Array.isArray(value)) throw wrongType(name, 'an array', value);
    if (value.length > MAX_ROWS) {
      throw outOfRange(`${name}.length`, `at most ${MAX_ROWS}`, value.length);
    }
    return Array.from(value, (item, index) => check(item, `${name}[${index}]`));
  };
}

export type Checks<T> = { [Key in keyof T]-?: Check<Exclude<T[Key], undefined>> };

/**
 * The options that were given as own properties, in an object that inherits nothing. A misspelt one
 * is an error: ignoring it could kill the wrong way.
 */
export function checkOptions<T extends object>(options: unknown, checks: Checks<T>): Partial<T> {
  if (options === undefined) return bare({});
  if (!isRecord(options) || hasField(options, 'aborted')) {
    throw wrongType('options', 'an object of options', options);
  }
  const known = Object.keys(checks) as (keyof T & string)[];
  for (const key of Object.keys(options)) {
    if (Object.hasOwn(checks, key)) continue;
    const message = `Unknown option ${describe(key)}. The options are: ${known.join(', ')}`;
    throw withCode(new TypeError(message), 'ERR_INVALID_ARG_VALUE');
  }
  const checked: Partial<T> = bare({});
  for (const key of known) {
    const value = ownValue(options, key);
    if (value !== undefined) checked[key] = checks[key](value, `options.${key}`);
  }
  return checked;
}
