// npm run compile --prefix node_modules/proctable
// Builds an installed copy into its build/Release, where the loader looks first.
import '../native/check-system.js';
import { spawnSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { headerSettings, inStage, placeBinary, programOf, root } from './stage.mjs';

// The addon comes last, since the loader takes it for a sign that the build is whole.
const BINARIES = [programOf(process.platform), 'proctable.node'];

function compile() {
  const nodeGyp = process.env.npm_config_node_gyp;
  if (!nodeGyp) {
    throw new Error(`npm supplies node-gyp, so run: npm run compile --prefix "${root}"`);
  }
  const destination = join(root, 'build', 'Release');
  // A package that may not be written to fails now, and not after the build.
  mkdirSync(destination, { recursive: true });
  inStage((stage) => {
    const { status } = spawnSync(process.execPath, [nodeGyp, 'rebuild', '--loglevel=warn'], {
      cwd: stage,
      env: { JOBS: 'max', ...headerSettings(), ...process.env },
      stdio: 'inherit',
    });
    if (status !== 0) {
      throw new Error('It takes Python and a C++17 compiler, with make on Linux and macOS.');
    }
    for (const name of BINARIES) {
      placeBinary(join(stage, 'build', 'Release', name), join(destination, name));
    }
  });
  console.log(`Built ${BINARIES.join(' and ')} in ${destination}`);
}

try {
  compile();
} catch (error) {
  console.error(`proctable was not compiled. ${error.message}`);
  process.exitCode = 1;
}
