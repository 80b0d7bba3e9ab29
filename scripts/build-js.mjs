// Builds dist/: the API as two CommonJS bundles (far faster to load than sixty files), one loaded at
// import and one at the first call; an ES module that re-exports them, so that `import` and
// `require` share their state; and the type declarations. The command and the drop-ins are bundles
// of their own over that same copy.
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

function bundle(source, output, options) {
  return build({
    absWorkingDir: root,
    entryPoints: [source],
    outfile: join(dist, output),
    bundle: true,
    packages: 'external',
    platform: 'node',
    format: 'cjs',
    target: 'node20',
    ...options,
  });
}

/** Leaves the public API out of a bundle, which requires it from `path`. */
function overApi(path) {
  const setup = (plugin) =>
    plugin.onResolve({ filter: /^(\.\.\/)+index\.js$/ }, () => ({ path, external: true }));
  return { plugins: [{ name: 'share-api', setup }] };
}

/**
 * Makes a bundle a function of what src/entry/eager.ts exports, and of its `require`. To require
 * the classes back would give it others than the caller's, once a test runner has reset its modules.
 */
async function overEager() {
  const source = 'src/entry/eager.ts';
  const { metafile } = await bundle(source, '-', { format: 'esm', metafile: true, write: false });
  const [{ exports }] = Object.values(metafile.outputs);
  const files = metafile.inputs[source].imports.map(({ path }) => join(root, path));
  const isEager = ({ resolveDir, path }) =>
    files.includes(join(resolveDir, path.replace(/js$/, 'ts')));
  const namespace = 'shared';
  const setup = (plugin) => {
    plugin.onResolve({ filter: /^\./ }, (it) => (isEager(it) ? { path: source, namespace } : null));
    plugin.onLoad({ filter: /./, namespace }, () => ({
      contents: `export const { ${exports} } = eager;`,
    }));
  };
  return {
    plugins: [{ name: 'share-eager', setup }],
    // The parentheses tell V8 to compile it at once, rather than read it twice.
    banner: {
      js: 'module.exports = (function (eager, require) {\n"use strict";\nconst module = {};',
    },
    footer: { js: 'return module.exports;\n});' },
  };
}

async function buildApi() {
  await bundle('src/entry/main.ts', 'index.js', { external: ['./calls.js'] });
  await bundle('src/index.ts', 'calls.js', await overEager());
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
  await bundle('src/cli/main.ts', 'cli.js', overApi('./index.js'));
  chmodSync(join(dist, 'cli.js'), 0o755);
}

async function buildDropIn(name, exported) {
  const output = join(dist, 'compat', name);
  await bundle(`src/compat/${name}.ts`, `compat/${name}.js`, overApi('../index.js'));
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
