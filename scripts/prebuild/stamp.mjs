// Records what each prebuild was made from, so that an old binary is never packed with new code.
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join, sep } from 'node:path';
import { root } from '../stage.mjs';
import { targets } from '../targets.mjs';

export { root };

/** It is compiled into the addon. */
export const { version } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));

const stampPath = (target) => join(root, target.folder, `${target.name}.json`);

/** The files that make up a target's prebuild, from the package's root. */
export function filesOf(target) {
  return [target.addon, target.keeper];
}

export function sourceDigest(target) {
  const isOtherBackEnd = (folder) =>
    folder !== target.platform && targets.some(({ platform }) => platform === folder);
  const sources = readdirSync(join(root, 'native'), { recursive: true })
    .filter((path) => !isOtherBackEnd(path.split(sep)[0]))
    .map((path) => join('native', path))
    .filter((path) => statSync(join(root, path)).isFile());
  const recipe = [
    'binding.gyp',
    'node_modules/node-addon-api/package.json',
    'scripts/prebuild/cross.mjs',
    'scripts/prebuild/link-ppc64.mjs',
    'scripts/prebuild/no-demangler.c',
    'scripts/prebuild/windows-binding.mjs',
  ];

  const hash = createHash('sha256').update(`${target.triple}\0${version}`);
  for (const path of [...sources.sort(), ...recipe]) {
    hash.update(`\0${path}\0`).update(readFileSync(join(root, path)));
  }
  return hash.digest('hex');
}

export function writeStamp(target, sources, compiler) {
  writeFileSync(stampPath(target), `${JSON.stringify({ sources, compiler })}\n`);
}

/**
 * 'missing', 'stale', 'local' or 'portable'. A local prebuild came from the machine's own compiler,
 * and may need system libraries as new as that machine's.
 */
export function stateOf(target) {
  if (!existsSync(join(root, target.addon))) return 'missing';
  const paths = [stampPath(target), ...filesOf(target).map((file) => join(root, file))];
  if (!paths.every((path) => existsSync(path))) return 'stale';
  const { sources, compiler } = JSON.parse(readFileSync(stampPath(target), 'utf8'));
  if (sources !== sourceDigest(target)) return 'stale';
  return compiler === 'zig' ? 'portable' : 'local';
}
