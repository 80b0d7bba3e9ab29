// Builds with this machine's compiler. An install from a git URL gets only the files that are packed,
// and build/ is not, so the result also stands in for this machine's prebuild.
import { execSync, spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { placeBinary, programOf } from '../stage.mjs';
import { describeHost, hostTarget } from '../targets.mjs';
import { root, sourceDigest, stateOf, writeStamp } from './stamp.mjs';

// To stderr, because `npm pack --json` shares its stdout with this.
const SHOWN = { cwd: root, stdio: ['ignore', 2, 2] };

export function buildJs() {
  execSync('npm run build:js', SHOWN);
}

/** Builds in build/, so that the next `npm run build` has nothing to compile. */
export function buildLocal() {
  if (spawnSync(process.execPath, ['native/check-system.js'], SHOWN).status !== 0) {
    console.error('Going on without the addon.');
    return;
  }
  const target = hostTarget() ?? describeHost();
  const sources = sourceDigest(target);
  execSync('npm run build:native', SHOWN);
  if (stateOf(target) === 'portable') return;

  const built = join(root, 'build', 'Release');
  placeBinary(join(built, 'proctable.node'), join(root, target.addon));
  placeBinary(join(built, programOf(target.platform)), join(root, target.keeper));
  writeStamp(target, sources, 'local');
}
