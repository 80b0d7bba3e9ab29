import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, mkdtempSync, renameSync } from 'node:fs';
import { basename, join } from 'node:path';

/**
 * A folder beside the fixtures, which `fill(folder)` fills if no test file has yet. Files run side
 * by side, so it is filled under another name and appears whole.
 */
export function madeOnce(name, fill) {
  const folder = join(process.env.PROCTABLE_FIXTURES, name);
  if (existsSync(folder)) return folder;
  const draft = mkdtempSync(`${folder}-`);
  chmodSync(draft, 0o755); // some tests change user
  fill(draft);
  try {
    renameSync(draft, folder);
  } catch (error) {
    if (!existsSync(folder)) throw error;
  }
  return folder;
}

/** Compiles a C file, and returns the program, or with `-shared` the library. */
export function compiledOnce(source, ...extraFlags) {
  const name = basename(source, '.c');
  const folder = madeOnce(`${name}.out`, (draft) => {
    const flags = ['-O1', '-Wall', '-Wextra', source, '-o', join(draft, name), ...extraFlags];
    execFileSync(process.env.CC ?? 'cc', flags, { stdio: 'inherit' });
  });
  return join(folder, name);
}
