// Gives Object.prototype a getter for every word in the built package. Each answers undefined, as
// if it were not there, and notes the line if our code was the reader.
const { readdirSync, readFileSync } = require('node:fs');
const { join } = require('node:path');

const dist = join(__dirname, '../../dist');
// The language itself looks for these, in descriptors, iterators and promises.
const RESERVED = [
  'configurable',
  'enumerable',
  'get',
  'return',
  'set',
  'then',
  'value',
  'writable',
];

function callerOf(getter) {
  const { prepareStackTrace } = Error;
  const holder = Object.create(null);
  Error.prepareStackTrace = (_, frames) => frames[0];
  Error.captureStackTrace(holder, getter);
  const frame = holder.stack;
  Error.prepareStackTrace = prepareStackTrace;
  return frame;
}

/** Returns a set that fills as the reads happen. */
module.exports = function watchInheritedReads() {
  const files = readdirSync(dist, { recursive: true }).filter((file) => file.endsWith('.js'));
  const sources = new Map(
    files.map((file) => [join(dist, file), readFileSync(join(dist, file), 'utf8')]),
  );
  const words = new Set([...sources.values()].join().match(/\b[a-zA-Z]\w*/g));
  const found = new Set();

  for (const word of words) {
    if (word in Object.prototype || RESERVED.includes(word)) continue;
    const get = () => {
      const frame = callerOf(get);
      const line = sources.get(frame?.getFileName())?.split('\n')[frame.getLineNumber() - 1];
      if (line) found.add(`${word} in: ${line.trim()}`);
    };
    const set = function (value) {
      const descriptor = { value, writable: true, enumerable: true, configurable: true };
      Reflect.defineProperty(this, word, descriptor);
    };
    Object.defineProperty(Object.prototype, word, { get, set });
  }
  return found;
};
