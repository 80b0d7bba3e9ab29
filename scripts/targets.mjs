// The one table of prebuilt targets.
import { programOf } from './stage.mjs';

/** No prebuilt file may be as large as this. */
export const SIZE_LIMIT_BYTES = 500_000;

function describe([platform, arch, libc, triple]) {
  const folder = `prebuilds/${platform}-${arch}`;
  const isMusl = libc === 'musl';
  return {
    name: `${platform}-${arch}${isMusl ? '-musl' : ''}`,
    platform,
    arch,
    libc,
    triple,
    // Paths from the package's root.
    folder,
    addon: `${folder}/proctable${libc ? `.${libc}` : ''}.node`,
    // Windows has no keeper, and its helper ships in that place.
    keeper: `${folder}/${programOf(platform)}${isMusl ? '.musl' : ''}`,
  };
}

export const targets = [
  // platform, arch, libc, zig's name for it (with the oldest system that it runs on)
  ['linux', 'x64', 'glibc', 'x86_64-linux-gnu.2.17'],
  ['linux', 'x64', 'musl', 'x86_64-linux-musl'],
  ['linux', 'arm64', 'glibc', 'aarch64-linux-gnu.2.17'],
  ['linux', 'arm64', 'musl', 'aarch64-linux-musl'],
  ['linux', 'arm', 'glibc', 'arm-linux-gnueabihf.2.17'],
  ['linux', 'ppc64', 'glibc', 'powerpc64le-linux-gnu.2.19'], // zig knows no older one
  ['linux', 's390x', 'glibc', 's390x-linux-gnu.2.17'],
  ['darwin', 'x64', null, 'x86_64-macos.11.0'],
  ['darwin', 'arm64', null, 'aarch64-macos.11.0'],
  ['win32', 'x64', null, 'x86_64-windows-gnu'],
  ['win32', 'arm64', null, 'aarch64-windows-gnu'],
].map(describe);

export function targetNamed(name) {
  const target = targets.find((candidate) => candidate.name === name);
  if (target) return target;
  const names = targets.map((candidate) => candidate.name).join(', ');
  throw new Error(`Unknown target "${name}". The targets are ${names}.`);
}

/** Where the loader looks for this Node's prebuild, whether or not it is one of the targets. */
export function describeHost() {
  const { platform, arch, config, report } = process;
  const libc = report.getReport().header.glibcVersionRuntime ? 'glibc' : 'musl';
  const cpu = `${config.variables.arm_version}` === '6' ? 'armv6' : arch;
  return describe([platform, cpu, platform === 'linux' ? libc : null]);
}

/** The target that this Node runs on, if there is one. */
export function hostTarget() {
  const host = describeHost();
  return targets.find(({ name }) => name === host.name);
}
