// npm runs this in a fresh clone, in the clone of a git URL, and before it packs. It also does in an
// unpacked tarball that is installed as a folder, where there is nothing to build.
import { execSync } from 'node:child_process';
import { copyFileSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { PACKED_GYP, root } from './stage.mjs';

const gyp = join(root, 'binding.gyp');

if (existsSync(gyp)) {
  // To stderr, because `npm pack --json` shares its stdout with this.
  execSync('npm run build:js', { cwd: root, stdio: ['ignore', 2, 2] });
  copyFileSync(gyp, join(root, PACKED_GYP));

  // When npm packs, `prepack` has settled which binaries go in.
  if (!['pack', 'publish'].includes(process.env.npm_command)) {
    const { buildLocal } = await import('./prebuild/local.mjs');
    buildLocal();
  }
}
