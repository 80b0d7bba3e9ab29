// npm run test:kernel [-- TEST FILTER...]
// Runs the suite on Debian 12's Linux 6.1, which has no pidfs and no group signals through pidfds,
// under qemu's software emulation. Build first.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { root } from '../stage.mjs';
import { ensureApt, ensureCached } from '../toolchain.mjs';
import { buildFixtures } from './sandbox.mjs';

const TIMEOUT_MS = 3 * 3_600_000;
// In the order of their dependencies.
const MODULES = [
  ...['virtio_ring', 'virtio', 'virtio_pci_legacy_dev', 'virtio_pci_modern_dev', 'virtio_pci'],
  ...['netfs', 'fscache', '9pnet', '9pnet_virtio', '9p', 'overlay'],
  // An installed system loads these on demand.
  ...['unix_diag', 'inet_diag', 'tcp_diag', 'udp_diag', 'fuse'],
];
// These never reach the kernel.
const SIMULATED = ['test/core/**', 'test/model/**'];

const run = (command, args, options) =>
  execFileSync(command, args, { encoding: 'utf8', stdio: 'pipe', ...options });
const quote = (word) => `'${word.replaceAll("'", `'\\''`)}'`;

/** A folder with `vmlinuz` and `modules`. The package is only unpacked, never installed. */
function ensureKernel() {
  return ensureCached('linux-6.1', MODULES, (folder) => {
    const offered = run('apt-cache', ['depends', 'linux-image-amd64']);
    const [name, version] = /linux-image-(6\.1\.\S+)/.exec(offered) ?? [];
    if (!name) throw new Error('apt offers no Linux 6.1. Run `apt-get update`, on Debian 12.');
    console.error(`Fetching ${name} into ${folder}`);
    const unpacked = join(folder, 'unpacked');
    fs.mkdirSync(unpacked, { recursive: true });
    run('sh', ['-c', 'apt-get download "$0" && dpkg-deb --extract *.deb .', name], {
      cwd: unpacked,
    });

    fs.renameSync(join(unpacked, 'boot', `vmlinuz-${version}`), join(folder, 'vmlinuz'));
    fs.mkdirSync(join(folder, 'modules'));
    const files = fs.readdirSync(unpacked, { recursive: true });
    for (const [index, module] of MODULES.entries()) {
      const file = files.find((path) => path.endsWith(`/${module}.ko`));
      fs.renameSync(join(unpacked, file), join(folder, 'modules', `${10 + index}-${module}.ko`));
    }
    fs.rmSync(unpacked, { recursive: true });
  });
}

function packInitrd(stage, kernel, job) {
  const files = join(stage, 'files');
  fs.cpSync(join(kernel, 'modules'), join(files, 'modules'), { recursive: true });
  fs.cpSync('/bin/busybox', join(files, 'bin/busybox'), { dereference: true });
  fs.cpSync(join(root, 'test/fixtures/guest-init.sh'), join(files, 'init'));
  fs.chmodSync(join(files, 'init'), 0o755);
  fs.writeFileSync(join(files, 'job'), job);
  run('sh', ['-c', 'find . | cpio --create --format=newc > ../initrd'], { cwd: files });
  return join(stage, 'initrd');
}

/** The guest's shell script. */
function writeJob(filters) {
  // The tests make their files there. On the guest's root, an overlay, lsof could not be their judge.
  const fixtures = '/var/tmp/fixtures';
  const variables = { PATH: process.env.PATH, PROCTABLE_FIXTURES: fixtures, NO_COLOR: 1 };
  const command = [
    ...['env', ...Object.entries(variables).map((pair) => pair.join('='))],
    ...[process.execPath, 'scripts/test/suite.mjs', '--twice', '--reporter=verbose', ...filters],
    ...SIMULATED.map((pattern) => `--exclude=${pattern}`),
  ];
  const prepare = `cp -a ${quote(buildFixtures())} ${fixtures} && cd ${quote(root)}`;
  const suite = `${prepare} && ${command.map(quote).join(' ')} && echo GUEST PASSED`;
  // Through a pipe, or vitest would redraw its progress on the serial line.
  return `uname -r; (${suite}) </dev/null 2>&1 | cat; /bin/busybox poweroff -f`;
}

await ensureApt(['qemu-system-x86', 'busybox-static', 'cpio']);
const kernel = await ensureKernel();
const stage = fs.mkdtempSync(join(tmpdir(), 'proctable-kernel-'));
process.on('exit', () => fs.rmSync(stage, { recursive: true, force: true }));

const qemu = spawn(
  'qemu-system-x86_64',
  [
    ...['-accel', 'tcg', '-cpu', 'Nehalem', '-m', '4096', '-nic', 'none', '-no-reboot'],
    // The guest's clock counts instructions, so to the tests this is a machine of ordinary speed.
    ...['-icount', 'shift=0'],
    ...['-display', 'none', '-serial', 'stdio'],
    ...['-virtfs', 'local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap'],
    ...['-kernel', join(kernel, 'vmlinuz')],
    ...['-initrd', packInitrd(stage, kernel, writeJob(process.argv.slice(2)))],
    ...['-append', 'console=ttyS0 quiet panic=-1 mitigations=off'],
  ],
  { stdio: ['ignore', 'pipe', 'inherit'], timeout: TIMEOUT_MS },
);
process.exitCode = 1;
createInterface({ input: qemu.stdout }).on('line', (line) => {
  console.log(line);
  if (line === 'GUEST PASSED') process.exitCode = 0;
});
await once(qemu, 'close');
