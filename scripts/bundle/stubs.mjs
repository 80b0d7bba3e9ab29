// The public API as a program first gets it: functions that link their part and then call into it.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from '../prebuild/stamp.mjs';
import { exportsOf, parts, publicNames } from './parts.mjs';

// Names in src/parts.ts, for what a call gives if its part cannot be linked.
const ANSWERS = {
  capabilities: 'unavailable',
  groupStatus: 'unknownStatus',
  status: 'unknownStatus',
};

function answerOf({ name, file }) {
  const types = readFileSync(join(root, file.replace(/^src(.+)ts$/, 'dist/types$1d.ts')), 'utf8');
  const declaration = types
    .split(/^export /m)
    .find((it) => it.match(/function (\w+)/)?.[1] === name);
  return declaration.includes('): Promise<') ? 'rejection' : ANSWERS[name];
}

const linkerOf = (part) => `link${part[0].toUpperCase()}${part.slice(1)}`;
const linking = (names) =>
  [...names].filter((it) => it !== 'base').map((it) => `${linkerOf(it)}();`);

function linker(name, read) {
  const below = linking(parts.get(name).needs)
    .map((call) => `\n    ${call}`)
    .join('');
  return `function ${linkerOf(name)}() {
  base.link("${name}", () => {${below}
    return ${read(name)};
  });
}`;
}

function stub(exported, needs) {
  const { name, file, isClass } = exported;
  const [link, value] = [linking(needs).join(' '), `base.${exportsOf(file)}.${name}`];
  if (isClass) return `const ${name} = /* @__PURE__ */ (() => { ${link} return ${value}; })();`;
  const answer = answerOf(exported);
  const guarded = `try { ${link} } catch (error) { return base.${answer}(error); }`;
  return `function ${name}(...args) {\n  ${answer ? guarded : link}\n  return ${value}(...args);\n}`;
}

export const LAZY_PARTS = [...parts.keys()].filter((name) => name !== 'base');

export const PUBLIC_LIST = `{ ${publicNames.map(({ name }) => name).join(', ')} }`;

/**
 * Declares every public name, given `base`. `read(name)` is the expression for a part. Where that
 * reads a file, `capabilities()` reads them all, for a program that may not be able to later.
 */
export function stubs(read, { readsFiles }) {
  const needsOf = ({ name, part }) => (readsFiles && name === 'capabilities' ? LAZY_PARTS : [part]);
  return [
    ...LAZY_PARTS.map((name) => linker(name, read)),
    ...publicNames.map((exported) => stub(exported, needsOf(exported))),
  ].join('\n');
}
