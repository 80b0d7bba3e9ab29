// Builds dist/: one CommonJS bundle (one file loads far faster than forty), an ES module that
// re-exports it so that `import` and `require` share their state, and the type declarations.
import { execFileSync } from 'node:child_process';
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const require = createRequire(import.meta.url);
const root = fileURLToPath(new URL('..', import.meta.url));
const dist = join(root, 'dist');

rmSync(dist, { recursive: true, force: true });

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

await bundle('src/index.ts', 'index.js');
if (existsSync(join(root, 'src/cli'))) await bundle('src/cli/main.ts', 'cli.js', './index.js');

const names = Object.keys(require(join(dist, 'index.js')));
writeFileSync(
  join(dist, 'index.mjs'),
  `import api from './index.js';\nexport const { ${names.join(', ')} } = api;\n`,
);
writeFileSync(join(dist, 'index.d.mts'), "export * from './types/index.js';\n");

const tsc = join(dirname(require.resolve('typescript/package.json')), 'bin', 'tsc');
execFileSync(process.execPath, [tsc, '--project', root], { stdio: 'inherit' });
