// Makes the text of the file that `proctable embed` writes, from an installed package.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { version } from '../../package.json';
import { builtin } from '../core/builtins.js';
import { type Build, hostTarget, keeperName, localBuildsIn, prebuildIn } from '../system/builds.js';
import { hashOf, type PackedBuild, type PackedFile } from './payload.js';

/** How every such file begins, whatever its version. */
export const HEADER = '/*! Written by `proctable embed`.';

// The highest quality takes ten times as long, to save a twelfth.
const BROTLI_QUALITY = 9;

/** By target. A local build counts only where there is no prebuild, which runs on older systems. */
export function buildsIn(home: string): Map<string, Build> {
  const prebuilds = join(home, 'prebuilds');
  const folders = existsSync(prebuilds) ? readdirSync(prebuilds).sort() : [];
  const candidates: [string, Build][] = [
    ...folders
      .flatMap((folder) => (folder.startsWith('linux-') ? [folder, `${folder}-musl`] : [folder]))
      .map((target): [string, Build] => [target, prebuildIn(home, target)]),
    ...localBuildsIn(home).map((build): [string, Build] => [hostTarget(), build]),
  ];
  const builds = new Map<string, Build>();
  for (const [target, build] of candidates) {
    if (!builds.has(target) && existsSync(build.addon)) builds.set(target, build);
  }
  return builds;
}

function packFile(name: string, path: string): PackedFile {
  const { brotliCompressSync, constants } = builtin('node:zlib');
  const bytes = readFileSync(path);
  const params = { [constants.BROTLI_PARAM_QUALITY]: BROTLI_QUALITY };
  return {
    name,
    sha256: hashOf(bytes),
    data: brotliCompressSync(bytes, { params }).toString('base64'),
  };
}

function packBuild(target: string, { addon, keeper }: Build): PackedBuild {
  const files = [packFile('proctable.node', addon), packFile(keeperName(target), keeper)];
  return { id: hashOf(files.map((file) => file.sha256).join()).slice(0, 32), files };
}

/** It exports nothing, so it is as good an ES module as it is CommonJS. */
export function embeddedText(home: string, builds: ReadonlyMap<string, Build>): string {
  const payload = [...builds].map(([target, build]) => [target, packBuild(target, build)]);
  return `\
${HEADER} The binaries of proctable ${version} (MIT licence) for:
    ${[...builds.keys()].join(', ')}
    Import it before the first call of proctable, and make it again with each upgrade. */
/* eslint-disable */
// @ts-nocheck
(function (payload) {
${readFileSync(join(home, 'dist', 'unpack.js'), 'utf8')}
})(${JSON.stringify(Object.fromEntries(payload), null, 2)});
`;
}
