// Runs before `npm publish`, and refuses unless every target has a current, portable prebuild.
import { statSync } from 'node:fs';
import { join } from 'node:path';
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
