import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import * as api from '../../src/index.js';
import { isAlive } from '../support/kernel.mjs';
import { isWindows } from '../support/needs.js';
import { typeErrors } from '../support/tsc.js';

const root = fileURLToPath(new URL('../..', import.meta.url));
const read = (path) => readFileSync(join(root, path), 'utf8');
const pages = ['README.md', ...readdirSync(join(root, 'docs')).map((name) => `docs/${name}`)];

function blocksOf(page, language) {
  const fence = new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\`$`, 'gms');
  return [...read(page).matchAll(fence)].map(([, code]) => code);
}

test('every example in the manual and in examples/ type-checks', () => {
  // Inside the package, so that it can import itself by name.
  const folder = join(root, '.cache', `manual-${process.env.VITEST_POOL_ID}`);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  for (const page of pages) {
    for (const language of ['js', 'ts']) {
      blocksOf(page, language).forEach((code, index) => {
        const kind = /\brequire\(/.test(code) ? 'c' : 'm';
        // A recipe names its file in its first line, and another may import it by that name.
        const name =
          /^\/\/ (\S+\.mjs)\n/.exec(code)?.[1] ??
          `${page.replace(/\W/g, '-')}-${language}${index}.${kind}${language}`;
        writeFileSync(join(folder, name), code);
      });
    }
  }
  expect(readdirSync(folder).length).toBeGreaterThan(20);
  const embed = ['embed', '--out', join(folder, 'binaries.cjs')];
  execFileSync(process.execPath, [join(root, 'dist/cli.js'), ...embed]);
  const compilerOptions = {
    module: 'nodenext',
    strict: true,
    checkJs: true,
    noEmit: true,
    types: ['node'],
  };
  const config = {
    compilerOptions: { ...compilerOptions, noImplicitAny: false },
    include: ['*', '../../examples'],
  };
  writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify(config));
  expect(typeErrors(folder)).toBe('');
}, 120_000);

test("the README's first example prints what the README shows", () => {
  const [[code], [shown]] = [blocksOf('README.md', 'js'), blocksOf('README.md', 'text')];
  const args = ['--input-type=module', '-e', code];
  const stdout = execFileSync(process.execPath, args, { cwd: root, encoding: 'utf8' });
  const shape = (text) => text.replace(/\d+/g, 'N');
  if (isWindows) {
    // Who can be asked to end depends on the consoles, and each console adds a process to its tree.
    const ended = 'N (exited|killed)';
    const lines = `found: N( N)+\ntree: ${ended}(, ${ended})+\nleft behind: ${ended}(, ${ended})*\n`;
    expect(shape(stdout)).toMatch(new RegExp(`^${lines}$`));
  } else {
    expect(shape(stdout)).toBe(shape(shown));
  }
  const [found, killed] = stdout.split('\n').map((line) => line.match(/\d+/g)?.sort());
  expect(killed).toEqual(found);
  expect(stdout.match(/\d+/g).map(Number).filter(isAlive)).toEqual([]);
});

test('every link leads to a page and a heading', () => {
  const anchorsOf = (page) =>
    [...read(page).matchAll(/^#+ (.*)$/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const broken = [...pages, 'CONTRIBUTING.md', 'prebuilds/README.md'].flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].flatMap(
      ([link, path, anchor]) => {
        const target = path ? join(dirname(page), path) : page;
        const works =
          existsSync(join(root, target)) && (!anchor || anchorsOf(target).includes(anchor));
        return works ? [] : [`${page}: ${link}`];
      },
    ),
  );
  expect(broken).toEqual([]);
});

/** Each name in src/index.ts, types included, with the source of the file that defines it. */
function exportsOfIndex() {
  const lists = [...read('src/index.ts').matchAll(/export (?:type )?\{([^}]*)\} from '(.*)\.js'/g)];
  const names = lists.flatMap(([, list, path]) =>
    list.match(/\w+(?=\s*(,|$))/g).map((name) => ({ name, source: read(`src/${path}.ts`) })),
  );
  expect(names.map(({ name }) => name)).toEqual(
    expect.arrayContaining([...Object.keys(api), 'Targets']),
  );
  return names;
}

test('the API page names every export', () => {
  const page = read('docs/api.md');
  const missing = exportsOfIndex().filter(({ name }) => !new RegExp(`\`${name}\\b`).test(page));
  expect(missing.map(({ name }) => name)).toEqual([]);
});

test('every export has a doc comment', () => {
  const bare = exportsOfIndex().filter(
    ({ name, source }) => !new RegExp(`\\*/\\nexport [a-z ]+ ${name}\\b`).test(source),
  );
  expect(bare.map(({ name }) => name)).toEqual([]);
});
