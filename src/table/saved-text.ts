// The JSON text of a saved table. Parsing builds every value before any can be checked, and three
// characters make an object, so text that could not be a table is refused by counting first.
import { MAX_ROWS, outOfRange } from '../core/checks.js';
import { withCode } from '../core/errors.js';

const MAX_TEXT_LENGTH = 128 * 2 ** 20;

/** Every row has this key, so counting it counts the rows. */
const ROW_MARK = '"startToken"';

// The allowances leave room for fields that a program has added to its rows.
const CONTAINERS_PER_ROW = 3;
const FIELDS_PER_ROW = 128;
/** Beyond what the rows account for. It is more than the longest `argv` that a row may have. */
const SPARE_VALUES = 2 ** 20;

const [QUOTE, BACKSLASH, COMMA, COLON, BRACE, BRACKET] = Buffer.from('"\\,:{[');

function endOfString(text: string, opening: number): number {
  let at = opening + 1;
  while (at < text.length && text.charCodeAt(at) !== QUOTE) {
    at += text.charCodeAt(at) === BACKSLASH ? 2 : 1;
  }
  return at;
}

function tooMany(what: string): RangeError {
  const message = `The text is not a saved table: it holds too many ${what}`;
  return withCode(new RangeError(message), 'ERR_OUT_OF_RANGE');
}

/** Throws as soon as the text so far holds more values than its rows could. */
function checkProportions(text: string): void {
  let rows = 0;
  let containers = 0;
  // Keys, and the items of lists. Strings in a list are apart, as `argv` may hold very many.
  let fields = 0;
  let stringsInRow = 0;
  let followsString = false;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) {
      if (text.startsWith(ROW_MARK, at)) {
        if (++rows > MAX_ROWS) throw tooMany(`rows, of which there may be at most ${MAX_ROWS}`);
        stringsInRow = 0;
      }
      if (++stringsInRow > SPARE_VALUES) throw tooMany('strings for its rows');
      at = endOfString(text, at);
      followsString = true;
    } else if (code === BRACE || code === BRACKET) {
      if (++containers > SPARE_VALUES + rows * CONTAINERS_PER_ROW) {
        throw tooMany('objects and arrays for its rows');
      }
    } else if (code === COLON || code === COMMA) {
      if (code === COLON || !followsString) fields++;
      if (fields > SPARE_VALUES + rows * FIELDS_PER_ROW) throw tooMany('values for its rows');
      followsString = false;
    }
  }
}

export function parseSavedText(text: string): unknown {
  if (text.length > MAX_TEXT_LENGTH) {
    throw outOfRange('json.length', `at most ${MAX_TEXT_LENGTH} characters`, text.length);
  }
  checkProportions(text);
  try {
    return JSON.parse(text.replace(/^\ufeff/, ''));
  } catch (cause) {
    const error = new TypeError('The saved table is not valid JSON', { cause });
    throw withCode(error, 'ERR_INVALID_ARG_VALUE');
  }
}
