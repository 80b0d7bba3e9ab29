// Installs the packed package once for a test run, beside the fixtures, without the network.
import { execSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { madeOnce } from '../../support/made-once.mjs';

const root = fileURLToPath(new URL('../../..', import.meta.url));

function shell(command, cwd) {
  return execSync(command, { cwd, encoding: 'utf8', stdio: 'pipe' });
}

function copy(path, to) {
  fs.cpSync(join(root, path), join(to, path), { recursive: true, dereference: true });
}

function install(project) {
  // From a copy without scripts: `prepack` builds for minutes.
  const source = join(project, 'source');
  const manifest = JSON.parse(fs.readFileSync(join(root, 'package.json'), 'utf8'));
  copy('dist', source);
  fs.writeFileSync(join(source, 'package.json'), JSON.stringify({ ...manifest, scripts: {} }));
  const tarball = shell('npm pack --silent', source).trim();

  fs.writeFileSync(join(project, 'package.json'), '{}');
  // The dependencies come from the checkout, as npm's cache may not have them.
  const dependencies = Object.keys(manifest.dependencies).map((name) => `node_modules/${name}`);
  for (const path of dependencies) copy(path, source);
  const packages = [tarball, ...dependencies].map((path) => `./source/${path}`).join(' ');
  shell(`npm install --offline --ignore-scripts --no-audit --install-links ${packages}`, project);

  // The local build stands in for the prebuild.
  for (const name of fs.readdirSync(join(root, 'build/Release'))) {
    if (name.startsWith('proctable'))
      copy(`build/Release/${name}`, join(project, 'node_modules/proctable'));
  }
  if (process.platform !== 'win32') {
    copy('test/cli/support/pty.c', project);
    shell(`${process.env.CC ?? 'cc'} -Wall -Wextra -o pty test/cli/support/pty.c`, project);
  }
}

const project = madeOnce('cli', install);
const modules = join(project, 'node_modules');

/** The command line that starts it. Windows has only a batch file, which takes a shell. */
export const PROCTABLE =
  process.platform === 'win32'
    ? [process.execPath, join(modules, 'proctable/dist/cli.js')]
    : [join(modules, '.bin/proctable')];

export const PTY = join(project, 'pty');

/** A new path, which goes with the fixtures. */
export function scratchPath(name) {
  return join(fs.mkdtempSync(join(project, 'scratch-')), name);
}
