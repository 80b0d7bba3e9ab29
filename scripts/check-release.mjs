// Runs before `npm publish`, and refuses unless every target has a current, portable prebuild,
// and nothing else would be packed as one.
import { readdirSync, statSync } from 'node:fs';
import { basename, join, sep } from 'node:path';
import { filesOf, root, stateOf } from './prebuild/stamp.mjs';
import { targets } from './targets.mjs';

const faults = {
  missing: 'is missing',
  stale: 'was not built from these sources',
  local: "was built by this machine's compiler, so it may not run on older systems",
};

function faultOf(target) {
  const state = stateOf(target);
  if (state !== 'portable') return faults[state];
  // Archives and file transfers often drop the mode, and no install script would restore it.
  const isInert = (file) => file === target.keeper && !(statSync(join(root, file)).mode & 0o100);
  return filesOf(target).some(isInert) ? 'has a keeper that is not executable' : null;
}

const lines = targets.flatMap((target) => {
  const fault = faultOf(target);
  return fault ? [`  ${target.name} ${fault}`] : [];
});

if (lines.length > 0) {
  console.error(`A release needs all ${targets.length} prebuilds, but:\n${lines.join('\n')}`);
  console.error('Run `npm run prebuilds`.');
  process.exitCode = 1;
}

// `npm ci` leaves these on a machine that is not a target.
const listed = targets.flatMap(filesOf);
const strays = readdirSync(join(root, 'prebuilds'), { recursive: true })
  .map((path) => `prebuilds/${path.replaceAll(sep, '/')}`)
  .filter((file) => basename(file).startsWith('proctable') && !listed.includes(file));

if (strays.length > 0) {
  console.error(`These belong to no target, and would be packed. Remove ${strays.join(', ')}`);
  process.exitCode = 1;
}
