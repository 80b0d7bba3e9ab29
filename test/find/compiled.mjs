import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

/** Compiles fixtures/NAME.c, and returns the program. */
export function compiled(name) {
  const program = join(process.env.PROCTABLE_FIXTURES, name);
  const source = fileURLToPath(new URL(`fixtures/${name}.c`, import.meta.url));
  const flags = ['-O1', '-Wall', '-Wextra', '-pthread', source, '-o', program];
  if (!existsSync(program)) execFileSync(process.env.CC ?? 'cc', flags, { stdio: 'inherit' });
  return program;
}
