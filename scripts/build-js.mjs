// Builds dist/: the API as one CommonJS bundle; an ES module that re-exports it, so that `import`
// and `require` share their classes and state; and the type declarations. The command and the
// drop-ins are bundles of their own over that same copy.
import { execFileSync } from 'node:child_process';
import { chmodSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { DROP_INS } from './drop-ins.mjs';

const require = createRequire(import.meta.url);
const root = fileURLToPath(new URL('..', import.meta.url));
const dist = join(root, 'dist');
const types = join(dist, 'types');

// What the public types use. A consumer's `types` and `lib` need not list either.
const REFERENCES = '/// <reference types="node" />\n/// <reference lib="esnext.disposable" />\n';

const ESBUILD = { absWorkingDir: root, bundle: true, platform: 'node', metafile: true };

/**
 * An ES module bundle that a user makes of our CommonJS has no `require` for Node's own modules.
 * `process.getBuiltinModule`, from Node 20.16, works in either format.
 */
const builtinsWithoutRequire = {
  name: 'builtins-without-require',
  setup(plugin) {
    const namespace = 'builtin';
    plugin.onResolve({ filter: /^node:/ }, (it) =>
      it.namespace === namespace ? { external: true } : { path: it.path.slice(5), namespace },
    );
    plugin.onLoad({ filter: /./, namespace }, ({ path }) => ({
      contents: `module.exports = process.getBuiltinModule?.('node:${path}') ?? require('node:${path}');`,
    }));
  },
};

// A tracer such as @vercel/nft, which picks the files of a Next.js build, finds only the paths that
// are spelt out. The loader computes its own, so this function, which nobody calls, names them.
const TRACED = ['prebuilds', 'build/Release/proctable.node', 'build/Release/proctable-keeper'];
const FOR_TRACERS = `function filesToTrace() {
  return [${TRACED.map((path) => `__dirname + "/../${path}"`).join(', ')}];
}`;

/** Leaves the public API out of a bundle, which requires it from `path`. */
function overApi(path) {
  const setup = (plugin) =>
    plugin.onResolve({ filter: /^(\.\.\/)+index\.js$/ }, () => ({ path, external: true }));
  return { name: 'share-api', setup };
}

/** The licences of the packages that went into a bundle, as one text. */
function licencesOf({ inputs }) {
  const packageOf = (file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? [];
  const folders = new Set(Object.keys(inputs).flatMap(packageOf));
  const texts = [...folders].sort().map((relative) => {
    const folder = join(root, relative);
    const { name, version } = require(join(folder, 'package.json'));
    const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
    if (!file) throw new Error(`${name} cannot be bundled: it has no licence file.`);
    return `${name} ${version}\n\n${readFileSync(join(folder, file), 'utf8').trim()}\n`;
  });
  return texts.join(`\n${'-'.repeat(80)}\n\n`);
}

/** Writes dist/NAME.js, and beside it the licences of any packages that it holds. */
async function bundle(name, options) {
  const outfile = join(dist, `${name}.js`);
  const common = { ...ESBUILD, outfile, format: 'cjs', target: 'node20' };
  const licences = licencesOf((await build({ ...common, ...options })).metafile);
  if (licences) writeFileSync(join(dist, `${name}.licenses.txt`), licences);
}

async function apiNames() {
  const dryRun = { entryPoints: ['src/index.ts'], format: 'esm', write: false };
  const { metafile } = await build({ ...ESBUILD, ...dryRun });
  return Object.values(metafile.outputs)[0].exports;
}

async function buildApi() {
  const names = await apiNames();
  const list = `{ ${names.join(', ')} }`;
  // esbuild gives a class that mentions itself a name such as _ProcessTable, which Node would print.
  const classNames = names
    .filter((name) => /^[A-Z]/.test(name))
    .map((name) => `Object.defineProperty(${name}, 'name', { value: '${name}' });\n`);
  // A plain object. esbuild would define the exports in a `for...in` loop, which throws if
  // Object.prototype has gained a property, and as getters, which a test cannot spy on.
  const contents = `import ${list} from './src/index.ts';\n${classNames.join('')}module.exports = ${list};\n`;
  await bundle('index', {
    stdin: { contents, resolveDir: root },
    banner: { js: '"use strict";' },
    footer: { js: FOR_TRACERS },
    plugins: [builtinsWithoutRequire],
  });
  // Node scans a CommonJS file for names before it imports it, which for the bundle takes longer
  // than starting Node does. It scans this one instead, and bundlers still see the way through.
  const bridge = "const api = require('./index.js');\nmodule.exports = api;\n";
  writeFileSync(join(dist, 'bridge.js'), bridge);
  const reexport = `import api from './bridge.js';\nexport const ${list} = api;\n`;
  writeFileSync(join(dist, 'index.mjs'), reexport);
  writeFileSync(join(dist, 'index.d.mts'), "export * from './types/index.js';\n");
  const entry = join(types, 'index.d.ts');
  writeFileSync(entry, REFERENCES + readFileSync(entry, 'utf8'));
}

async function buildCommand() {
  await bundle('cli', { entryPoints: ['src/cli/main.ts'], plugins: [overApi('./index.js')] });
  chmodSync(join(dist, 'cli.js'), 0o755);
}

async function buildDropIn(name, exported) {
  const output = join(dist, 'compat', name);
  await bundle(`compat/${name}`, {
    entryPoints: [`src/compat/${name}.ts`],
    plugins: [overApi('../index.js'), builtinsWithoutRequire],
  });
  renameSync(join(types, 'compat', `${name}.d.ts`), `${output}.d.ts`);

  const head = `import main from './${name}.js';\nexport default main;\n`;
  const values = exported.values.map((key) => `export const ${key} = main.${key};\n`);
  const declared = [
    ...exported.values.map((key) => `export declare const ${key}: typeof main.${key};\n`),
    ...exported.types.map((key) => `export type ${key} = main.${key};\n`),
  ];
  writeFileSync(`${output}.mjs`, head + values.join(''));
  writeFileSync(`${output}.d.mts`, head + declared.join(''));
}

/** Removes the declarations that the public ones do not lead to. */
function pruneTypes() {
  const reached = new Set([join(types, 'index.d.ts')]);
  for (const file of reached) {
    for (const [, path] of readFileSync(file, 'utf8').matchAll(/['"](\.\.?\/[^'"]+)\.js['"]/g)) {
      reached.add(join(dirname(file), `${path}.d.ts`));
    }
  }
  for (const name of readdirSync(types, { recursive: true })) {
    const path = join(types, name);
    const isNeeded = [...reached].some((file) => file === path || file.startsWith(path + sep));
    if (!isNeeded) rmSync(path, { recursive: true, force: true });
  }
}

rmSync(dist, { recursive: true, force: true });
const tsc = join(dirname(require.resolve('typescript/package.json')), 'bin', 'tsc');
execFileSync(process.execPath, [tsc, '--project', root], { stdio: 'inherit' });

await Promise.all([
  buildApi(),
  buildCommand(),
  ...Object.entries(DROP_INS).map(([name, exported]) => buildDropIn(name, exported)),
]);
pruneTypes();
