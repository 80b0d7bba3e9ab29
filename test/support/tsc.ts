import { spawnSync } from 'node:child_process';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

const tsc = join(
  dirname(createRequire(import.meta.url).resolve('typescript/package.json')),
  'bin',
  'tsc',
);

/** What the type checker prints for a project: nothing if all is well. */
export function typeErrors(project) {
  const { stdout, stderr, status } = spawnSync(process.execPath, [tsc, '--project', project], {
    encoding: 'utf8',
  });
  return status === 0 ? stdout : `${stdout}${stderr}(exit ${status})`;
}
