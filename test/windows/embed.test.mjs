import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { copyFileSync, readdirSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { isWine, makeFolder, test } from './support.mjs';

test('a bundle with embedded binaries runs alone, three at once, and after damage', async () => {
  const [home, LOCALAPPDATA] = [makeFolder('home-'), makeFolder('cache-')];
  const app = join(home, 'app.js');
  const here = fileURLToPath(new URL('.', import.meta.url));
  // Under Wine there is no esbuild, so the runner has made it.
  if (isWine) copyFileSync(join(here, 'one-file.js'), app);
  else (await import('./bundle.mjs')).bundleOneFile(here, app);
  const run = async () => {
    const options = { cwd: home, env: { ...process.env, LOCALAPPDATA } };
    assert.equal(
      (await promisify(execFile)(process.execPath, [app], options)).stdout,
      '[false,false,false]\n',
    );
  };
  const cached = () => readdirSync(LOCALAPPDATA, { recursive: true }).sort();

  await Promise.all([run(), run(), run()]);
  const files = cached();
  assert.match(files.join(), /^(proctable-\w+),\1\\proctable-helper\.exe,\1\\proctable\.node$/);
  truncateSync(join(LOCALAPPDATA, files[1]), 1000);
  await run();
  assert.deepEqual(cached(), files);
});
