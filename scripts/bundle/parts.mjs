// Cuts the API into the files that a program loads one by one. src/parts.ts links them.
import { build } from 'esbuild';
import { root, version } from '../prebuild/stamp.mjs';
import { bundle, ESBUILD, replacing } from './esbuild.mjs';

// Each part holds these source files, and whatever they import that no earlier part holds.
const ROOTS = {
  // Loaded by any import, so that the real timers are taken before a test can fake them.
  base: ['parts', 'system/originals'],
  table: ['table/table'],
  read: ['table/snapshot', 'system/capabilities'],
  identity: ['identity/identify', 'signal/send-signal', 'system/reads', 'system/steps'],
  wait: ['identity/wait'],
  members: ['members/membership', 'members/reach'],
  kill: ['kill/kill-tree'],
  signal: ['signal/groups', 'signal/signal-tree'],
  observe: ['members/observe'],
  find: ['find/find', 'find/listeners', 'find/wait-for-listener'],
  monitor: ['monitor/reaper', 'monitor/sampler', 'monitor/watch'],
  owned: ['owned/contain', 'owned/spawn-tree', 'owned/track'],
};

// A tracer, which picks the files of a Next.js or Vercel build, finds only the paths that are spelt
// out. The loader computes its own, so this function, which nobody calls, names them.
const TRACED = [
  'prebuilds',
  'build/Release/proctable.node',
  'build/Release/proctable-keeper',
  'build/Release/proctable-helper.exe',
];
const FOR_TRACERS = `function filesToTrace() {
  const path = require("path");
  return [${TRACED.map((path) => `path.join(__dirname, "../${path}")`).join(', ')}];
}`;

const INDEX = 'src/index.ts';
const LINKER = 'src/parts.ts';

/** What each source file of the API imports and exports, by its path. */
async function readSources() {
  const common = { ...ESBUILD, format: 'esm', outdir: 'unused', logLevel: 'error' };
  const { inputs } = (await build({ ...common, entryPoints: [INDEX, LINKER] })).metafile;
  const isSource = (path) => path.endsWith('.ts');
  const entryPoints = Object.keys(inputs).filter(isSource);
  const { outputs } = (await build({ ...common, entryPoints, bundle: false })).metafile;
  return new Map(
    Object.values(outputs).map(({ entryPoint, exports }) => {
      const imports = inputs[entryPoint].imports.map(({ path }) => path).filter(isSource);
      return [entryPoint, { imports, exports }];
    }),
  );
}

const sources = await readSources();

/** The name of the part that holds each source file. */
const partOf = new Map();

/** By name: the source files of a part, and the parts that it imports from. */
export const parts = new Map();

for (const [name, roots] of Object.entries(ROOTS)) {
  const reached = new Set(roots.map((file) => `src/${file}.ts`));
  const part = { files: [], needs: new Set() };
  for (const file of reached) {
    if (partOf.has(file)) {
      part.needs.add(partOf.get(file));
    } else {
      partOf.set(file, name);
      part.files.push(file);
      for (const imported of sources.get(file).imports) reached.add(imported);
    }
  }
  parts.set(name, part);
}

/** Each export of the package, with the source file and the part that it comes from. */
export const publicNames = sources.get(INDEX).exports.map((name) => {
  const file = sources.get(INDEX).imports.find((it) => sources.get(it).exports.includes(name));
  if (!partOf.has(file)) throw new Error(`No part holds ${file}. Add it to one in parts.mjs.`);
  return { name, file, part: partOf.get(file), isClass: /^[A-Z]/.test(name) };
});

/** The expression for the exports of a source file that has been linked. */
export const exportsOf = (file) => `modules["${file}"]`;

const namesIn = (file) => sources.get(file).exports.join(', ');

function isUsedOutsideItsPart(file) {
  return [...sources].some(
    ([other, { imports }]) => partOf.get(other) !== partOf.get(file) && imports.includes(file),
  );
}

/** A program that leaves in `modules` what the other parts and the stubs take from this one. */
function entryOf(name) {
  const offered = parts.get(name).files.filter(isUsedOutsideItsPart);
  const lines = offered.map((file, index) => {
    const fields = sources.get(file).exports.map((key) => `${key}: file${index}.${key}`);
    return `import * as file${index} from './${file}';\n${exportsOf(file)} = { ${fields} };`;
  });
  // esbuild gives a class that mentions itself a name such as _ProcessTable, which Node would print.
  const classNames = publicNames
    .filter(({ isClass, part }) => isClass && part === name)
    .map(
      (it) =>
        `Object.defineProperty(${exportsOf(it.file)}.${it.name}, 'name', { value: '${it.name}' });`,
    );
  return [...lines, ...classNames].join('\n');
}

/** The one part that is an ordinary module, and so the one home of the package's state. */
function buildBase() {
  const linker = `{ ${namesIn(LINKER)} }`;
  // The timers are imported for their own sake. The exports are a plain object: esbuild would define
  // them in a `for...in` loop, which throws if Object.prototype has gained a property.
  const contents = `import ${linker} from './${LINKER}';\n${entryOf('base')}\nmodule.exports = ${linker};`;
  return bundle('base', {
    stdin: { contents, resolveDir: root },
    banner: { js: '"use strict";' },
    footer: { js: FOR_TRACERS },
  });
}

function buildPart(name) {
  const fromBelow = (file) =>
    partOf.get(file) === name
      ? undefined
      : `export const { ${namesIn(file)} } = ${exportsOf(file)};`;
  return bundle(name, {
    stdin: { contents: entryOf(name), resolveDir: root },
    plugins: [replacing(fromBelow)],
    // In brackets, the function is compiled at once and not scanned first.
    banner: {
      js: `"use strict";\nmodule.exports = { version: "${version}", define: (function (modules) {`,
    },
    footer: { js: '}) };' },
  });
}

export function buildParts() {
  return Promise.all(
    [...parts.keys()].map((name) => (name === 'base' ? buildBase() : buildPart(name))),
  );
}
