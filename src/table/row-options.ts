// The checks of the options `include` and `env`, which say what a row is to hold.
import { arrayOf, type Check, checkString, oneOf, wrongValue } from '../core/checks.js';
import { COLUMNS, type Column } from '../core/columns.js';
import { withCode } from '../core/errors.js';

export const checkColumns: Check<Column[]> = arrayOf(oneOf(COLUMNS));

/** The name of an environment variable. */
export const checkVariableName: Check<string> = (value, name) => {
  const text = checkString(value, name);
  if (text === '') throw wrongValue(name, "a variable's name", text);
  if (!/[=\0]/.test(text)) return text;
  // Not quoted: what follows an equals sign is likely to be a value, and may be a secret.
  const message = `"${name}" must be a variable's name alone, without "=" or a NUL`;
  throw withCode(new TypeError(message), 'ERR_INVALID_ARG_VALUE');
};
