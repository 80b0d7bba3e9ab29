// Node modules that only some calls need. Importing them would slow every user's first call.
const LOADERS = {
  'node:child_process': (): typeof import('node:child_process') => require('node:child_process'),
  'node:crypto': (): typeof import('node:crypto') => require('node:crypto'),
  'node:net': (): typeof import('node:net') => require('node:net'),
  'node:os': (): typeof import('node:os') => require('node:os'),
  'node:stream': (): typeof import('node:stream') => require('node:stream'),
  'node:zlib': (): typeof import('node:zlib') => require('node:zlib'),
};

type Loaders = typeof LOADERS;

/** Loads the module on first use. */
export function builtin<Name extends keyof Loaders>(name: Name): ReturnType<Loaders[Name]> {
  return LOADERS[name]() as ReturnType<Loaders[Name]>;
}
