// Builds dist/: one CommonJS bundle (one file loads far faster than forty), an ES module that
// re-exports it so that `import` and `require` share their state, and the type declarations.
// The command and the drop-ins are bundles of their own over that same copy.
import { execFileSync } from 'node:child_process';
import { chmodSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const require = createRequire(import.meta.url);
const root = fileURLToPath(new URL('..', import.meta.url));
const dist = join(root, 'dist');
const types = join(dist, 'types');

/** Each drop-in is `export =` of a function. These are the names that `import` gets beside it. */
const DROP_INS = {
  'tree-kill': { values: [], types: [] },
  pidtree: { values: ['pidtree'], types: ['AdvancedResult', 'Options', 'Result'] },
  'ps-tree': { values: [], types: ['PS'] },
  'ps-list': { values: [], types: ['Options', 'ProcessDescriptor'] },
  pidusage: { values: ['clear'], types: ['Options', 'Status'] },
};

// What the public types use. A consumer's `types` and `lib` need not list either.
const REFERENCES = '/// <reference types="node" />\n/// <reference lib="esnext.disposable" />\n';

/** With `api`, the path from the output to dist/index.js, the public API is left out of it. */
function bundle(source, output, api) {
  const shareApi = (plugin) =>
    plugin.onResolve({ filter: /^(\.\.\/)+index\.js$/ }, () => ({ path: api, external: true }));
  return build({
    absWorkingDir: root,
    entryPoints: [source],
    outfile: join(dist, output),
    bundle: true,
    packages: 'external',
    platform: 'node',
    format: 'cjs',
    target: 'node20',
    plugins: api ? [{ name: 'share-api', setup: shareApi }] : [],
  });
}

async function buildApi() {
  await bundle('src/index.ts', 'index.js');
  const names = Object.keys(require(join(dist, 'index.js')));
  const tail = `export const { ${names.join(', ')} } = api;\n`;
  // To import a CommonJS file Node first scans it for names, which costs more than starting Node
  // does. Bundlers cannot follow createRequire, so they get the plain import, as "module".
  const required =
    "import { createRequire } from 'node:module';\n" +
    "const api = createRequire(import.meta.url)('./index.js');\n";
  writeFileSync(join(dist, 'index.mjs'), required + tail);
  writeFileSync(join(dist, 'index.bundler.mjs'), `import api from './index.js';\n${tail}`);
  writeFileSync(join(dist, 'index.d.mts'), "export * from './types/index.js';\n");
  const entry = join(types, 'index.d.ts');
  writeFileSync(entry, REFERENCES + readFileSync(entry, 'utf8'));
}

async function buildCommand() {
  await bundle('src/cli/main.ts', 'cli.js', './index.js');
  chmodSync(join(dist, 'cli.js'), 0o755);
}

async function buildDropIn(name, exported) {
  const output = join(dist, 'compat', name);
  await bundle(`src/compat/${name}.ts`, `compat/${name}.js`, '../index.js');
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
