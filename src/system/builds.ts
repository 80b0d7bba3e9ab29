// The files of a build, where node-gyp and prebuildify put them. node-gyp-build cannot find them for
// us: it takes any `.node` file, which in a bundle may be another package's, and it knows no musl
// system but Alpine.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { platform } from './originals.js';
import { unlessItFails } from './shortage.js';

/** An addon, and the keeper that was built with it. On Windows there is no such file. */
export interface Build {
  addon: string;
  keeper: string;
}

/** What a build is for, such as `darwin-arm64`. On Linux that means glibc, unless `-musl` follows. */
export function hostTarget(): string {
  return `${platform}-${process.arch}${platform === 'linux' && isMusl() ? '-musl' : ''}`;
}

function isMusl(): boolean {
  const loader = `/lib/ld-musl-${process.arch === 'arm64' ? 'aarch64' : 'x86_64'}.so.1`;
  if (!unlessItFails(() => existsSync(loader))) return false;
  // A glibc system may have musl installed too: what counts is which of them runs this process.
  const maps = unlessItFails(() => readFileSync('/proc/self/maps', 'utf8'));
  return maps === undefined || !/\/libc(\.so\.6|-2\.\d+\.so)$/m.test(maps);
}

export function localBuildsIn(home: string): Build[] {
  return ['Release', 'Debug'].map((configuration) => ({
    addon: join(home, 'build', configuration, 'proctable.node'),
    keeper: join(home, 'build', configuration, 'proctable-keeper'),
  }));
}

export function prebuildIn(home: string, target: string): Build {
  const [system, arch, musl] = target.split('-');
  const folder = join(home, 'prebuilds', `${system}-${arch}`);
  const libc = system === 'linux' ? `.${musl ?? 'glibc'}` : '';
  return {
    addon: join(folder, `proctable${libc}.node`),
    keeper: join(folder, musl ? 'proctable-keeper.musl' : 'proctable-keeper'),
  };
}
