// What `find` may be asked. Its results get killed, so a condition that is missing or empty, as
// from a variable that was never set, is an error and never a wildcard.
import {
  type Check,
  type Checks,
  checkBoolean,
  checkDuration,
  checkOptions,
  checkPid,
  checkString,
  describe,
  integerFrom,
  isRecord,
  wrongType,
  wrongValue,
} from '../core/checks.js';
import type { Column } from '../core/columns.js';
import { withCode } from '../core/errors.js';
import { hasField } from '../core/own.js';
import type { Target, TreeTarget } from '../core/target.js';
import { checkColumns, checkVariableName } from '../table/row-options.js';
import { checkHasPort, ENDPOINT_CHECKS } from './port.js';
import { checkRoot, type Root } from './root.js';

/** Which processes `find` gives. At least one condition is needed, and all must hold. */
export interface FindQuery<C extends Column = never, E extends string = string> {
  /** A string equals `name` or `program`; a RegExp matches one of them. */
  name?: string | RegExp;
  /** A string is part of the arguments joined by spaces; a RegExp matches them. */
  command?: string | RegExp;
  /** The effective user's name or id. */
  user?: string | number;
  /** It works in this folder, or in one under it. */
  cwd?: string;
  /** It holds this file or Unix socket, or anything under this folder. */
  file?: string;
  /** Each variable has exactly this value, or for `true` any. Rows get these, and no others. */
  env?: Record<E, string | true>;
  /** It listens on this port: by TCP, or by UDP if nobody does by TCP. */
  port?: number;
  /** With `port`: only by this protocol. */
  protocol?: 'tcp' | 'udp';
  /** With `port`: a connection to this IP address, or to `localhost`, would reach it. */
  address?: string;
  /** It is a child of this process. */
  ppid?: number;
  olderThanMs?: number;
  /** It is a member of this tree. */
  root?: Target | TreeTarget;
  /** Not a condition: the columns to return beyond the base row. */
  include?: readonly C[] | undefined;
  /** Not a condition: lets the caller and its ancestors match. Default: false. */
  includeCaller?: boolean | undefined;
}

interface Fields {
  name: string | RegExp;
  command: string | RegExp;
  user: string | number;
  cwd: string;
  file: string;
  env: [name: string, value: string | true][];
  port: number;
  protocol: 'tcp' | 'udp';
  address: string[];
  ppid: number;
  olderThanMs: number;
  root: Root;
  include: Column[];
  includeCaller: boolean;
}

export type CheckedQuery = Partial<Fields>;

const checkText: Check<string> = (value, name) => {
  const text = checkString(value, name);
  if (text.trim() === '') throw wrongValue(name, 'a string that is not empty or blank', text);
  if (text.includes('\0')) throw wrongValue(name, 'a string without a NUL', text);
  return text;
};

const checkPattern: Check<string | RegExp> = (value, name) => {
  if (typeof value === 'string') return checkText(value, name);
  // By its tag, as it may come from another realm.
  if (Object.prototype.toString.call(value) !== '[object RegExp]') {
    throw wrongType(name, 'a string or a RegExp', value);
  }
  const pattern = new RegExp(value as RegExp);
  // What `new RegExp('')` and `new RegExp(undefined)` make.
  if (pattern.source === '(?:)') throw wrongValue(name, 'a RegExp that is not empty', '');
  return pattern;
};

const checkUser: Check<string | number> = (value, name) => {
  if (typeof value === 'string') return checkText(value, name);
  if (typeof value === 'number') return integerFrom(0, 2 ** 32 - 1)(value, name);
  throw wrongType(name, "a user's name or id", value);
};

const checkVariables: Check<Fields['env']> = (value, name) => {
  // Not quoted: a string here is likely to be NAME=value, and the value a secret.
  if (!isRecord(value)) {
    throw withCode(
      new TypeError(`"${name}" must be an object of variables`),
      'ERR_INVALID_ARG_TYPE',
    );
  }
  const entries = Object.entries(value);
  if (entries.length === 0) throw wrongValue(name, 'an object with at least one variable', value);
  return entries.map(([key, wanted]) => {
    const field = `${name}[${describe(checkVariableName(key, `a key of ${name}`))}]`;
    if (wanted === true) return [key, wanted];
    if (typeof wanted !== 'string') throw wrongType(field, 'a string or true', wanted);
    return [key, checkText(wanted, field)];
  });
};

const CONDITIONS = {
  name: checkPattern,
  command: checkPattern,
  user: checkUser,
  cwd: checkText,
  file: checkText,
  env: checkVariables,
  ...ENDPOINT_CHECKS,
  ppid: checkPid,
  olderThanMs: checkDuration,
  root: checkRoot,
};

const CHECKS: Checks<Fields> = {
  ...CONDITIONS,
  include: checkColumns,
  includeCaller: checkBoolean,
};

export function checkQuery(query: unknown): CheckedQuery {
  if (!isRecord(query)) throw wrongType('query', 'an object of conditions', query);
  const checked = checkOptions<Fields>(query, CHECKS);
  const conditions = Object.keys(CONDITIONS);
  const given = conditions.filter((key) => Object.hasOwn(query, key));
  for (const key of given) {
    if (query[key] === undefined) {
      throw wrongType(`options.${key}`, 'given a value or left out', undefined);
    }
  }
  if (given.length === 0) {
    const message = `find needs at least one condition: ${conditions.join(', ')}`;
    throw withCode(new TypeError(message), 'ERR_MISSING_ARGS');
  }
  // Only own properties are read. To pass over a class's getter would widen the match.
  const inherited = conditions.find((key) => !given.includes(key) && hasField(query, key));
  if (inherited) {
    const message = `"options.${inherited}" must be an own property, and not an inherited one`;
    throw withCode(new TypeError(message), 'ERR_INVALID_ARG_VALUE');
  }
  checkHasPort(checked, 'protocol', 'address');
  return checked;
}
