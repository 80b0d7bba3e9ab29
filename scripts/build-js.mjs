// Builds dist/: the parts of the API, which are CommonJS and exist once, so that every way in shares
// their classes and state; the ways in, for `require`, for `import` and for bundlers; the command,
// the drop-ins and the type declarations.
import { execFileSync } from 'node:child_process';
import {
  chmodSync,
  copyFileSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, sep } from 'node:path';
import { bundle, replacing, writeDist } from './bundle/esbuild.mjs';
import { buildParts } from './bundle/parts.mjs';
import { LAZY_PARTS, PUBLIC_LIST, stubs } from './bundle/stubs.mjs';
import { DROP_INS } from './drop-ins.mjs';
import { PACKED_GYP, root } from './stage.mjs';

const require = createRequire(import.meta.url);
const dist = join(root, 'dist');
const types = join(dist, 'types');

// What the public types use. A consumer's `types` and `lib` need not list either.
const REFERENCES = '/// <reference types="node" />\n/// <reference lib="esnext.disposable" />\n';

/** The stubs, for a CommonJS file from which `folder` leads to dist/. */
function requiringStubs(folder) {
  const read = (name) => `require("${folder}/${name}.js")`;
  return `const base = ${read('base')};\n${stubs(read, { readsFiles: true })}\n`;
}

function buildEntries() {
  writeDist('index.js', `"use strict";\n${requiringStubs('.')}module.exports = ${PUBLIC_LIST};\n`);
  writeDist('index.mjs', `import api from './index.js';\nexport const ${PUBLIC_LIST} = api;\n`);
  // With imports in place of `require`, a bundler can leave out the parts that are never called.
  const imports = LAZY_PARTS.map((name) => `import ${name}Part from "./${name}.js";\n`).join('');
  const declared = stubs((name) => `${name}Part`, { readsFiles: false });
  writeDist(
    'for-bundlers.mjs',
    `import base from "./base.js";\n${imports}${declared}\nexport ${PUBLIC_LIST};\n`,
  );
  writeDist('index.d.mts', "export * from './types/index.js';\n");
  const entry = join(types, 'index.d.ts');
  writeFileSync(entry, REFERENCES + readFileSync(entry, 'utf8'));
}

/** Bundles a program over the public API. It gets the stubs that it uses, and none of the parts. */
function bundleOverApi(name, source, folder) {
  const api = `${requiringStubs(folder)}export ${PUBLIC_LIST};`;
  return bundle(name, {
    entryPoints: [source],
    // The same decoding over the runtime's own TextDecoder, at a seventh of the size. The package
    // exports this file to browsers only.
    alias: {
      '@exodus/bytes/encoding-lite.js': './node_modules/@exodus/bytes/encoding-browser.browser.js',
    },
    external: ['base', ...LAZY_PARTS].map((part) => `${folder}/${part}.js`),
    plugins: [replacing((file) => (file === 'src/index.ts' ? api : undefined))],
  });
}

async function buildCommand() {
  await bundleOverApi('cli', 'src/cli/main.ts', '.');
  chmodSync(join(dist, 'cli.js'), 0o755);
}

async function buildDropIn(name, exported) {
  const output = join(dist, 'compat', name);
  await bundleOverApi(`compat/${name}`, `src/compat/${name}.ts`, '..');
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

buildEntries();
await Promise.all([
  buildParts(),
  buildCommand(),
  bundle('unpack', { entryPoints: ['src/embed/unpack.ts'] }),
  ...Object.entries(DROP_INS).map(([name, exported]) => buildDropIn(name, exported)),
]);
pruneTypes();
copyFileSync(join(root, 'binding.gyp'), join(root, PACKED_GYP));
