// node scripts/test/soak.mjs [OPTION...]
// Kills ordinary, busy programs in a PID namespace. PROCTABLE_SEED repeats a run's choices.
//   --kills N         10,000 by default
//   --lanes N         how many run at a time
//   --only REGEX      which of PROGRAM/SETTING, such as 'workers/(plain|script)'
//   --killer NAME     proctable or tree-kill
//   --package FOLDER  an installed proctable, in place of this checkout's build
//   --packed          packs and installs a tarball. PROCTABLE_TARBALL names one that is packed already
//   --no-mark         refuses marking. Only a signal to the neighbour then fails the run
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { root } from '../prebuild/stamp.mjs';
import { runSandboxed } from './sandbox.mjs';

function installPacked() {
  const project = mkdtempSync(join(tmpdir(), 'proctable-soak-'));
  process.on('exit', () => rmSync(project, { recursive: true, force: true }));
  const npm = (...args) =>
    execFileSync('npm', [...args, '--loglevel=error'], { stdio: ['ignore', 'ignore', 'inherit'] });
  let tarball = process.env.PROCTABLE_TARBALL;
  if (!tarball) {
    npm('pack', root, '--pack-destination', project);
    tarball = join(project, readdirSync(project)[0]);
  }
  npm('install', resolve(tarball), '--prefix', project, '--prefer-offline', '--no-audit');
  return join(project, 'node_modules', 'proctable');
}

const { values } = parseArgs({
  options: {
    kills: { type: 'string', default: '10000' },
    lanes: { type: 'string' },
    only: { type: 'string' },
    killer: { type: 'string' },
    package: { type: 'string' },
    packed: { type: 'boolean' },
    'no-mark': { type: 'boolean' },
  },
});

function countOf(name) {
  if (/^[1-9]\d*$/.test(values[name])) return Number(values[name]);
  throw new Error(`--${name} must be a positive integer`);
}

const options = {
  seed: Number(process.env.PROCTABLE_SEED ?? 1),
  kills: countOf('kills'),
  lanes: values.lanes && countOf('lanes'),
  only: values.only,
  killer: values.killer,
  package: values.packed ? installPacked() : values.package && resolve(values.package),
};
const command = [process.execPath, join(root, 'test/stress/soak/run.mjs'), JSON.stringify(options)];
process.exitCode = runSandboxed(command, { noMark: values['no-mark'] });
