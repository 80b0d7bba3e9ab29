// Lays out a checkout as it would be on Windows after `npm ci` and a build, for the suite to run in.
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { root } from '../prebuild/stamp.mjs';
import { targetNamed } from '../targets.mjs';
import { ensureCached } from '../toolchain.mjs';
import { addDrive, onDriveZ } from './wine.mjs';

const target = targetNamed('win32-x64');
// Of prebuilds/, only the README is wanted, for the test of the manual's links.
const LEFT_OUT = /^(\.cache|\.git|build|node_modules|prebuilds\/(?!README).+)$/;

/** The locked packages, with the Windows builds of those that are native. */
async function ensureModules() {
  const lock = fs.readFileSync(join(root, 'package-lock.json'), 'utf8');
  const cached = await ensureCached('modules-win64', lock, (folder) => {
    console.error(`Installing the packages for Windows into ${folder}`);
    fs.mkdirSync(folder);
    for (const name of ['package.json', 'package-lock.json']) {
      fs.copyFileSync(join(root, name), join(folder, name));
    }
    const flags = ['--os=win32', '--cpu=x64', '--ignore-scripts', '--no-audit', '--no-fund'];
    // npm's own `prefix`, which `npm run` passes on, would otherwise be the checkout.
    execFileSync('npm', ['ci', ...flags, '--prefix', folder, '--loglevel=error'], {
      stdio: ['ignore', 2, 2],
    });
  });
  return join(cached, 'node_modules');
}

/** npm's own npm.cmd begins with a comment, which Wine's cmd.exe prints as if npm had. */
function writeNpmCommand(folder, node) {
  const npm = join(dirname(node), 'node_modules/npm/bin/npm-cli.js');
  fs.writeFileSync(join(folder, 'npm.cmd'), `@"${onDriveZ(node)}" "${onDriveZ(npm)}" %*\r\n`);
}

/** Whether vitest's summary is there, and counts some tests as passed and nothing as failed. */
function passed(text) {
  const line = (title) => new RegExp(`^ +${title} {2}(\\d.*)`, 'm').exec(text)?.[1];
  const isClean = (counts = '') => /^\d+ passed( \| \d+ skipped)? \(\d+\)/.test(counts);
  return isClean(line('Test Files')) && isClean(line('Tests')) && !line('Errors');
}

/** Copies the built checkout into `stage`, and returns the run of its suite. */
export async function stageSuite(stage, prefix, node, filters) {
  // A drive of its own, so that a path such as /sys or /bin/sh leads nowhere, as on Windows.
  const drive = join(stage, 'drive');
  const checkout = join(drive, 'proctable');
  const filter = (path) => !LEFT_OUT.test(relative(root, path));
  fs.cpSync(root, checkout, { recursive: true, filter });
  fs.cpSync(join(root, target.folder), join(checkout, 'build/Release'), { recursive: true });
  // A copy, because vitest writes in it. A link would also lead back to the machine's own drive.
  execFileSync('cp', ['-a', await ensureModules(), checkout]);
  addDrive(prefix, 'd:', drive);
  writeNpmCommand(drive, node);

  return {
    name: 'suite',
    command: [node, 'scripts/test/suite.mjs', ...filters],
    cwd: checkout,
    env: { WINEPATH: `D:\\;${onDriveZ(dirname(node))}`, NO_COLOR: '1' },
    minutes: 30,
    passed,
  };
}
