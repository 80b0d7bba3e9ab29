import { execFileSync } from 'node:child_process';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { buildSync } from 'esbuild';

/** Bundles fixtures/one-file.cjs, as it lies in `folder`, with the proctable that it finds from there. */
export function bundleOneFile(folder, outfile) {
  const fixture = join(folder, 'fixtures', 'one-file.cjs');
  const cli = join(createRequire(fixture).resolve('proctable'), '..', 'cli.js');
  const binaries = `${outfile}.binaries.cjs`;
  execFileSync(process.execPath, [cli, 'embed', '--out', binaries]);
  const contents = [binaries, fixture].map((it) => `require(${JSON.stringify(it)});`).join('');
  buildSync({ stdin: { contents, resolveDir: folder }, bundle: true, platform: 'node', outfile });
}
