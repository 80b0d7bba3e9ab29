// A program pays only for the parts of the package that it calls. The build cuts the source into
// parts (scripts/bundle/parts.mjs), and gives each public function a stub that links its part first.
//
// A part is a function that is handed the modules below it. Were it to `require` them, it would get
// second copies, with other classes and other state, in a program that has emptied the module cache
// since the import, as test runners do.
import { version } from '../package.json';
import { messageOf, ProcessTableError } from './core/errors.js';
import { orUnknown } from './identity/or-unknown.js';
import { throwIfShortage } from './system/shortage.js';

/** The exports of each source file that has been linked, by its path. */
type Modules = Record<string, object>;

interface Part {
  version: string;
  define(modules: Modules): void;
}

export const modules: Modules = {};

const linked = new Set<string>();

export function link(name: string, read: () => Part): void {
  if (linked.has(name)) return;
  try {
    const part = read();
    if (part.version !== version) throw refusal(part);
    part.define(modules);
  } catch (cause) {
    if (cause instanceof ProcessTableError) throw cause; // from a part below
    throwIfShortage(cause);
    const message =
      `proctable ${version} cannot load its file ${name}.js: ${messageOf(cause)}\n` +
      'If its files can change or go out of reach while the program runs, or a test mocks the ' +
      'file system, call capabilities() at the start, which loads them all.';
    throw new ProcessTableError(message, { code: 'ERR_DLOPEN_FAILED', cause });
  }
  linked.add(name);
}

/**
 * The error for a part of the wrong version. It also drops the part from the module cache: the text
 * may have come from a mock of `fs`, and the real file must load once the mock has gone.
 */
function refusal(part: Part): Error {
  for (const [file, cached] of Object.entries(require.cache ?? {})) {
    if (cached?.exports === part) delete require.cache[file];
  }
  return new Error(part.version ? `it is now that of ${part.version}` : 'its text is not our own');
}

// The stubs of the calls that never throw use these to answer when their part cannot be linked.

export { unavailable } from './core/capabilities.js';

export function rejection(error: unknown): Promise<never> {
  return Promise.reject(error);
}

export function unknownStatus(error: unknown): 'unknown' {
  return orUnknown(() => {
    throw error;
  });
}
