// npm run test:package [-- JOB...]
// Packs the package, and runs each job, test/package/JOB.test.mjs, against the tarball.
// PROCTABLE_TARBALL names a tarball that has been packed already.
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdtempSync, readdirSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { ensurePortable } from '../prebuild/build.mjs';
import { root } from '../prebuild/stamp.mjs';
import { hostTarget, targetNamed } from '../targets.mjs';
import { buildFixtures, isUnconfined } from './sandbox.mjs';

const folder = join(root, 'test', 'package');
const allJobs = readdirSync(folder).flatMap((file) => /^(.+)\.test\.mjs$/.exec(file)?.[1] ?? []);

// These run no program that signals.
const HARMLESS = ['binaries', 'manifest', 'release', 'workflows'];

// The prebuilds that a job runs, besides this machine's.
const targetsOfJob = {
  emulated: ['linux-arm64', 'linux-arm', 'linux-ppc64', 'linux-s390x'],
  musl: ['linux-x64-musl'],
};

async function pack(jobs, destination) {
  const others = jobs.flatMap((job) => targetsOfJob[job] ?? []).map(targetNamed);
  for (const target of [hostTarget(), ...others]) await ensurePortable(target);
  const args = ['pack', '--loglevel=error', '--pack-destination', destination];
  execFileSync('npm', args, { cwd: root, stdio: ['ignore', 'ignore', 'inherit'] });
  return join(destination, readdirSync(destination)[0]);
}

const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'proctable-package-')));
try {
  const named = process.argv.length > 2 ? process.argv.slice(2) : allJobs;
  const unknown = named.find((job) => !allJobs.includes(job));
  if (unknown) throw new Error(`Unknown job "${unknown}". The jobs are ${allJobs.join(', ')}.`);
  const jobs = isUnconfined() ? named.filter((job) => HARMLESS.includes(job)) : named;
  if (jobs.length === 0) throw new Error('No job is left to run.');

  const tarball = resolve(process.env.PROCTABLE_TARBALL ?? (await pack(jobs, scratch)));
  buildFixtures();
  const files = jobs.map((job) => join(folder, `${job}.test.mjs`));
  const { status } = spawnSync(
    process.execPath,
    ['--test', '--test-reporter=spec', '--test-concurrency=2', ...files],
    {
      stdio: 'inherit',
      env: { ...process.env, PROCTABLE_TARBALL: tarball, PROCTABLE_SCRATCH: scratch },
    },
  );
  process.exitCode = status ?? 1;
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
