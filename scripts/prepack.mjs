// Runs before `npm pack`: the tarball gets a fresh dist/, this machine's prebuild at least, and no
// stale one.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { buildPortable, crossCompiler } from './prebuild/build.mjs';
import { buildJs, buildLocal } from './prebuild/local.mjs';
import { filesOf, root, stateOf } from './prebuild/stamp.mjs';
import { hostTarget, targets } from './targets.mjs';

const host = hostTarget();

buildJs();

for (const target of targets) {
  if (target === host || stateOf(target) !== 'stale') continue;
  console.error(`Removing the stale ${target.name} prebuild; \`npm run prebuilds\` makes it anew.`);
  for (const file of filesOf(target)) rmSync(join(root, file), { force: true });
}

if (host && stateOf(host) !== 'portable') {
  const obstacle = await crossCompiler().then(
    () => null,
    (error) => error.message,
  );
  if (obstacle) {
    console.error(
      `${obstacle}\nUsing this machine's compiler, so the tarball is not fit for release.`,
    );
    buildLocal();
  } else {
    await buildPortable(host);
  }
}
