// Makes the CommonJS files of dist/ with esbuild.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { build } from 'esbuild';
import { root } from '../prebuild/stamp.mjs';

export const ESBUILD = {
  absWorkingDir: root,
  bundle: true,
  platform: 'node',
  target: 'node20',
  metafile: true,
  write: false,
};

export function writeDist(file, text) {
  const path = join(root, 'dist', file);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

/** The licences of the packages that went into a bundle, as one text. */
function licencesOf({ inputs }) {
  const packageOf = (file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? [];
  const folders = new Set(Object.keys(inputs).flatMap(packageOf));
  const texts = [...folders].sort().map((relative) => {
    const folder = join(root, relative);
    const { name, version } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
    const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
    if (!file) throw new Error(`${name} cannot be bundled: it has no licence file.`);
    return `${name} ${version}\n\n${readFileSync(join(folder, file), 'utf8').trim()}\n`;
  });
  return texts.join(`\n${'-'.repeat(80)}\n\n`);
}

/**
 * An ES module bundle that a user makes of our CommonJS has no `require` for Node's own modules.
 * `process.getBuiltinModule`, from Node 20.16, works in either format.
 */
function withoutRequire(code) {
  return code.replace(/require\(("node:[\w/]+")\)/g, 'process.getBuiltinModule?.($1) ?? $&');
}

/** Writes dist/NAME.js, and beside it the licences of any packages that it holds. */
export async function bundle(name, options) {
  const { outputFiles, metafile } = await build({ ...ESBUILD, format: 'cjs', ...options });
  writeDist(`${name}.js`, withoutRequire(outputFiles[0].text));
  const licences = licencesOf(metafile);
  if (licences) writeDist(`${name}.licenses.txt`, licences);
}

/** A plugin under which each source file that `contentsOf` answers for is that JavaScript instead. */
export function replacing(contentsOf) {
  const setup = (plugin) =>
    plugin.onLoad({ filter: /\.ts$/ }, ({ path }) => {
      const contents = contentsOf(relative(root, path).replaceAll('\\', '/'));
      return contents && { contents, loader: 'js' };
    });
  return { name: 'replacing', setup };
}
