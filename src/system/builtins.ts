// Node modules that only some calls need. Importing them would slow every user's start.
import { createRequire } from 'node:module';

interface Builtins {
  'node:child_process': typeof import('node:child_process');
  'node:crypto': typeof import('node:crypto');
  'node:diagnostics_channel': typeof import('node:diagnostics_channel');
  'node:net': typeof import('node:net');
  'node:stream': typeof import('node:stream');
  'node:zlib': typeof import('node:zlib');
}

let load: NodeJS.Require | undefined;

/** Loads the module on first use. */
export function builtin<Name extends keyof Builtins>(name: Name): Builtins[Name] {
  load ??= createRequire(process.execPath);
  return load(name);
}
