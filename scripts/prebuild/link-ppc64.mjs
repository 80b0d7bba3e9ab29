// link-ppc64.mjs ZIG ARGUMENT...
// conda-forge's zig hands each link for ppc64le to $CC, and expects GCC, which cannot read bitcode.
// This takes that call, and gives it to zig's own linker. The call lacks the C library, and the
// flags that strip the file and hide its symbols.
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { ensureConda } from '../toolchain.mjs';

const [zig, ...given] = process.argv.slice(2);
const glibc = await ensureConda('sysroot-ppc64le', ['sysroot_linux-ppc64le=2.17']);
const sysroot = join(glibc, 'powerpc64le-conda-linux-gnu', 'sysroot');
const libraries = join(sysroot, 'usr', 'lib64');

const args = [
  ...['ld.lld', '-O2', '-s', `--sysroot=${sysroot}`, `-L${libraries}`],
  given.includes('-shared') ? '--version-script=../exports.map' : join(libraries, 'crt1.o'),
  join(libraries, 'crti.o'),
  ...given.flatMap((word) => (word.startsWith('-Wl,') ? word.split(',').slice(1) : word)),
  ...['--as-needed', '-lm', '-lpthread', '-lc', '-ldl', '-lrt'],
  join(libraries, 'crtn.o'),
];
process.exitCode = spawnSync(zig, args, { stdio: 'inherit' }).status ?? 1;
