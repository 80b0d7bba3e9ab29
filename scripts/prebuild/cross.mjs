// The environment in which node-gyp, running on Linux, builds for any target with zig.
// Links run in the stage's build/ folder, so what they need from the stage is under `..`.
import { execFileSync } from 'node:child_process';
import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { windowsBinding } from './windows-binding.mjs';

// zig's own choice has NEON and 32 floating-point registers, which some ARMv7 CPUs lack.
const ARMV7 = '-mcpu=generic+v7a+vfp3d16-neon-d32';

export function cpuFlags({ triple, arch }) {
  return ['-target', triple, ...(arch === 'arm' ? [ARMV7] : [])];
}

/** How zig is to compile its C++ runtime, which it does at the first link with these flags. */
export function runtimeFlags({ platform, arch }) {
  // libc++ has no section for each function, so only link-time optimisation drops the unused ones.
  // On 32-bit ARM it leaves a runtime in which no exception is ever caught.
  return ['-Os', ...(platform === 'linux' && arch !== 'arm' ? ['-flto'] : [])];
}

function compileFlags({ platform }) {
  return [
    // Our time is spent in the kernel, so the smallest code is no slower. zig takes -Oz for -Os.
    ...['-Os', '-Xclang', '-Oz'],
    // Exceptions start only at calls, so they need no tables for the instructions in between,
    // and none for a function that cannot throw.
    ...(platform === 'linux'
      ? ['-flto', '-fno-asynchronous-unwind-tables', '-fno-unwind-tables']
      : []),
  ];
}

/** Compiles C in the stage, and returns the object's path for a link. */
function compile(target, stage, name, source) {
  writeFileSync(join(stage, `${name}.c`), source);
  const args = ['cc', ...cpuFlags(target), '-Os', '-fPIC', '-c', `${name}.c`, '-o', `${name}.o`];
  execFileSync(join(stage, 'zig'), args, { cwd: stage, stdio: ['ignore', 2, 2] });
  return `../${name}.o`;
}

// What the addon's link needs and the keeper's does not.
const addonLinkFlags = {
  linux(_target, stage) {
    // Otherwise the static libc++ would offer its operator new and delete to the whole process.
    const script = '{ global: napi_register_module_v*; node_api_module_*; local: *; };\n';
    writeFileSync(join(stage, 'exports.map'), script);
    return '-Wl,--version-script=../exports.map';
  },
  darwin() {
    return '-Wl,-undefined,dynamic_lookup';
  },
  win32(target, stage) {
    const [, version] = /NAPI_VERSION=(\d+)/.exec(readFileSync(join(stage, 'binding.gyp'), 'utf8'));
    return compile(target, stage, 'node-api', windowsBinding(version));
  },
};

const MAC_LINK_FLAGS = [
  '-Wl,-x', // there -s keeps the local symbols
  '-Wl,-headerpad,0x1000', // room for a signature, which would otherwise overwrite code on x64
];

function linkFlags(target, stage) {
  const noDemangler = readFileSync(new URL('no-demangler.c', import.meta.url));
  return [
    ...runtimeFlags(target),
    '-s', // the host's strip cannot read other formats
    ...(target.platform === 'darwin' ? MAC_LINK_FLAGS : []),
    ...(target.libc === 'musl' ? ['-dynamic'] : []), // a static keeper has zig compile all of musl
    // The linker defines this only if it is wanted before link-time optimisation has made the code.
    ...(target.arch === 's390x' ? ['-Wl,-u,_GLOBAL_OFFSET_TABLE_'] : []),
    compile(target, stage, 'no-demangler', noDemangler),
  ];
}

/** Writes a program into `folder`, and returns its path. A link by zig needs it as its `CC`. */
export function writeLinker(folder, zig) {
  const source = fileURLToPath(new URL('link-ppc64.mjs', import.meta.url));
  const path = join(folder, 'link-ppc64');
  const script = `#!/bin/sh\nexec "${process.execPath}" "${source}" "${zig}" "$@"\n`;
  writeFileSync(path, script, { mode: 0o755 });
  return path;
}

export function crossEnvironment(target, stage, zig) {
  // make would split a path with spaces, and a home folder may have some.
  const link = join(stage, 'zig');
  symlinkSync(zig, link);
  const addonFlags = addonLinkFlags[target.platform](target, stage);
  const cpu = cpuFlags(target).join(' ');
  return {
    CC: `${link} cc ${cpu}`,
    CXX: `env CC=${writeLinker(stage, zig)} ${link} c++ ${cpu}`,
    CPPFLAGS: '',
    CFLAGS: '',
    CXXFLAGS: compileFlags(target).join(' '),
    LDFLAGS: linkFlags(target, stage).join(' '),
    GYP_DEFINES: `backend=${target.platform} addon_ldflags=${addonFlags}`,
  };
}
