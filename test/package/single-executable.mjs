import { chmodSync, copyFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ensureUnpacked } from '../../scripts/toolchain.mjs';
import { newFolder, run } from './support.mjs';

export const skip =
  !process.env.CI && process.config.variables.node_shared && 'needs a Node that is one file';

/** Returns a new folder that holds only `app`, a Node single executable. */
export async function singleExecutable(project, main) {
  const postject = await ensureUnpacked('postject', 'postject@1.0.0-alpha.6');
  const config = { main, output: 'app.blob', disableExperimentalSEAWarning: true };
  writeFileSync(join(project, 'sea.json'), JSON.stringify(config));
  run(project, process.execPath, ['--experimental-sea-config', 'sea.json']);
  const app = join(newFolder('home'), 'app');
  copyFileSync(process.execPath, app);
  chmodSync(app, 0o755);
  const inject = `require(process.argv[1]).inject(process.argv[2], 'NODE_SEA_BLOB',
    fs.readFileSync('app.blob'), { sentinelFuse: 'NODE_SEA_FUSE_fce680ab2cc467b6e072b8b5df1996b2' })`;
  run(project, process.execPath, ['--eval', inject, join(postject, 'dist/api.js'), app]);
  return join(app, '..');
}
