// Finds the files of a build, where node-gyp and prebuildify put them. We cannot use node-gyp-build
// for this: it takes any `.node` file, which in a bundle may be another package's, and it
// recognises no musl system but Alpine.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { platform } from './originals.js';
import { unlessItFails } from './shortage.js';

/** An addon, and the keeper that was built with it. On Windows the helper takes the keeper's place. */
export interface Build {
  addon: string;
  keeper: string;
}

// musl's names for those CPUs that Node calls something else.
const MUSL_CPUS: Partial<Record<NodeJS.Architecture, string>> = {
  arm: 'armhf',
  arm64: 'aarch64',
  ia32: 'i386',
  loong64: 'loongarch64',
  ppc64: 'powerpc64le',
  x64: 'x86_64',
};

/** What a build is for, such as `darwin-arm64`. On Linux that means glibc, unless `-musl` follows. */
export function hostTarget(): string {
  return `${platform}-${cpu()}${platform === 'linux' && isMusl() ? '-musl' : ''}`;
}

/** The prebuild for `arm` needs ARMv7, and would crash the program on the first Raspberry Pis. */
function cpu(): string {
  if (process.arch !== 'arm') return process.arch;
  const { arm_version } = process.config.variables as { arm_version?: string };
  return `${arm_version}` === '6' ? 'armv6' : 'arm';
}

function isMusl(): boolean {
  const loader = `/lib/ld-musl-${MUSL_CPUS[process.arch] ?? process.arch}.so.1`;
  if (!unlessItFails(() => existsSync(loader))) return false;
  // A glibc system may have musl installed too: what counts is which of them runs this process.
  const maps = unlessItFails(() => readFileSync('/proc/self/maps', 'utf8'));
  if (maps !== undefined) return !/\/libc(\.so\.6|-2\.\d+\.so)$/m.test(maps);
  // A runtime's permissions may forbid that read. Node's diagnostic report also names the C
  // library, but takes far longer.
  const report = unlessItFails(() => process.report.getReport() as { header: object });
  return report !== undefined && !Object.hasOwn(report.header, 'glibcVersionRuntime');
}

export function keeperName(target: string): string {
  return target.startsWith('win32') ? 'proctable-helper.exe' : 'proctable-keeper';
}

export function localBuildsIn(home: string): Build[] {
  return ['Release', 'Debug'].map((configuration) => ({
    addon: join(home, 'build', configuration, 'proctable.node'),
    keeper: join(home, 'build', configuration, keeperName(platform)),
  }));
}

export function prebuildIn(home: string, target: string): Build {
  const [system, arch, musl] = target.split('-');
  const folder = join(home, 'prebuilds', `${system}-${arch}`);
  const libc = system === 'linux' ? `.${musl ?? 'glibc'}` : '';
  return {
    addon: join(folder, `proctable${libc}.node`),
    keeper: join(folder, `${keeperName(target)}${musl ? '.musl' : ''}`),
  };
}
