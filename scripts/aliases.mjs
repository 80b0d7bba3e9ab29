// npm run aliases [-- FOLDER]
// Packs @proctable/NAME for each drop-in, into FOLDER or aliases/. A package manager can override a
// dependency's dependency with a package, but not with a subpath such as proctable/tree-kill.
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { DROP_INS } from './drop-ins.mjs';
import { root } from './prebuild/stamp.mjs';

const { version, license, engines, devDependencies } = JSON.parse(
  readFileSync(join(root, 'package.json'), 'utf8'),
);

/** The code that gives an original's function, where a plain `require` does not. */
const LOADERS = {
  pidtree: (path) => `fallback.whenImported(import('${path}'))`,
  'ps-list': (path) => `fallback.whenImported(import('${path}'))`,
  'find-process': (path) => `require('${path}').default`,
  'pstree.remy': (path) => `fallback.knowingOfPs(require('${path}'))`,
};

function filesOf(name) {
  const alias = `@proctable/${name}`;
  const subpath = `proctable/${name}`;
  // Under its own name, the user's override would replace it with this alias again.
  const original = `original-${name}`;
  const manifest = {
    name: alias,
    version,
    description: `${subpath} as a package of its own, to override ${name} with.`,
    license,
    type: 'commonjs',
    main: './index.js',
    types: './index.d.ts',
    exports: {
      '.': {
        import: { types: './index.d.mts', default: './index.mjs' },
        require: { types: './index.d.ts', default: './index.js' },
      },
      './package.json': './package.json',
    },
    engines,
    dependencies: {
      [original]: `npm:${name}@${devDependencies[name]}`,
      proctable: `^${version}`,
    },
    publishConfig: { access: 'public' },
  };
  const loader = LOADERS[name]?.(original) ?? `require('${original}')`;
  const named = DROP_INS[name].values.map((key) => `export const ${key} = main.${key};\n`);
  const overrides = { overrides: { [name]: `npm:${alias}@^${version}` } };
  return {
    'package.json': `${JSON.stringify(manifest, null, 2)}\n`,
    'index.js':
      "const fallback = require('./fallback.js');\n" +
      `const dropIn = require('${subpath}');\n` +
      `module.exports = fallback.withFallback(dropIn, () => ${loader});\n`,
    'fallback.js': readFileSync(join(root, 'scripts', 'alias-fallback.cjs')),
    'index.d.ts': `import main = require('${subpath}');\nexport = main;\n`,
    'index.mjs': `import main from './index.js';\nexport default main;\n${named.join('')}`,
    'index.d.mts': `export * from '${subpath}';\nexport { default } from '${subpath}';\n`,
    LICENSE: readFileSync(join(root, 'LICENSE')),
    'README.md': [
      `# ${alias}`,
      `The API of \`${name}\`, on proctable's native addon. To give it to every package that ` +
        `depends on \`${name}\`, add this to your \`package.json\`:`,
      `\`\`\`json\n${JSON.stringify(overrides, null, 2)}\n\`\`\``,
      `Where the addon cannot load, calls go to \`${name}\` itself.`,
      "proctable's manual has the forms for pnpm and Yarn, and the differences from the original.\n",
    ].join('\n\n'),
  };
}

const destination = resolve(process.argv[2] ?? join(root, 'aliases'));
// The tarballs of an earlier version must not be published with these.
if (!process.argv[2]) rmSync(destination, { recursive: true, force: true });
mkdirSync(destination, { recursive: true });

const stage = mkdtempSync(join(tmpdir(), 'proctable-aliases-'));
try {
  const folders = Object.keys(DROP_INS).map((name) => {
    const folder = join(stage, name);
    mkdirSync(folder);
    for (const [file, text] of Object.entries(filesOf(name)))
      writeFileSync(join(folder, file), text);
    return folder;
  });
  const args = ['pack', '--loglevel=error', '--pack-destination', destination, ...folders];
  execFileSync('npm', args, { cwd: stage, stdio: 'inherit' });
} finally {
  rmSync(stage, { recursive: true, force: true });
}
