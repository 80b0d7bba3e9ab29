// Builds in a temporary copy of the sources. This file is packed, so it imports no dev dependency.
import * as fs from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = dirname(dirname(fileURLToPath(import.meta.url)));

/** Where the package keeps binding.gyp. Package managers would build on seeing one at its root. */
export const PACKED_GYP = 'dist/binding.gyp';

/** Node's own headers where it came with them, which spares node-gyp a download. */
export function headerSettings() {
  const prefix = dirname(dirname(process.execPath));
  const hasHeaders = fs.existsSync(join(prefix, 'include', 'node', 'node_api.h'));
  return hasHeaders ? { npm_config_nodedir: prefix } : {};
}

/** Calls `work` with a folder that holds all that binding.gyp reads, and then removes the folder. */
export function inStage(work) {
  const gyp = fs.existsSync(join(root, 'binding.gyp')) ? 'binding.gyp' : PACKED_GYP;
  const addonApi = createRequire(import.meta.url).resolve('node-addon-api/package.json');
  const sources = {
    'binding.gyp': join(root, gyp),
    'package.json': join(root, 'package.json'),
    native: join(root, 'native'),
    'node_modules/node-addon-api': dirname(addonApi),
  };
  const stage = fs.mkdtempSync(join(tmpdir(), 'proctable-build-'));
  try {
    for (const [path, source] of Object.entries(sources)) {
      fs.cpSync(source, join(stage, path), { recursive: true, dereference: true });
    }
    return work(stage);
  } finally {
    fs.rmSync(stage, { recursive: true, force: true });
  }
}

/** Copies and then renames, because writing into a loaded addon crashes whoever has loaded it. */
export function placeBinary(source, destination) {
  const temporary = join(dirname(destination), `.${process.pid}.tmp`);
  fs.mkdirSync(dirname(destination), { recursive: true });
  fs.copyFileSync(source, temporary);
  fs.chmodSync(temporary, destination.endsWith('.node') ? 0o644 : 0o755);
  fs.renameSync(temporary, destination);
}

/** The name of the executable that is built beside the addon. */
export function programOf(platform) {
  return platform === 'win32' ? 'proctable-helper.exe' : 'proctable-keeper';
}
