// Runs before `npm pack`: the tarball gets this machine's prebuild at least, and no stale one.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { buildLocal, buildPortable, crossCompiler } from './prebuild/build.mjs';
import { filesOf, root, stateOf } from './prebuild/stamp.mjs';
import { hostTarget, targets } from './targets.mjs';

const host = hostTarget();

for (const target of targets) {
  if (target === host || stateOf(target) !== 'stale') continue;
  console.error(`Removing the stale ${target.name} prebuild; \`npm run prebuilds\` makes it anew.`);
  for (const file of filesOf(target)) rmSync(join(root, file), { force: true });
}

if (host && ['missing', 'stale'].includes(stateOf(host))) {
  const obstacle = await crossCompiler().then(
    () => null,
    (error) => error.message,
  );
  if (obstacle) {
    console.error(`${obstacle}\nBuilding ${host.name} with this machine's compiler instead.`);
    buildLocal(host);
  } else {
    await buildPortable(host);
  }
}
