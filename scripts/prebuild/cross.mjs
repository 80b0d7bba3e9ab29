// The environment in which node-gyp, running on Linux, builds for any target with zig.
// Links run in the stage's build/ folder, so what they need from the stage is under `..`.
import { execFileSync } from 'node:child_process';
import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { windowsBinding } from './windows-binding.mjs';

/** Compiles C in the stage, and returns the object's path for a link. */
function compile(target, stage, name, source) {
  writeFileSync(join(stage, `${name}.c`), source);
  const args = [
    'cc',
    '-target',
    target.triple,
    '-Os',
    '-fPIC',
    '-c',
    `${name}.c`,
    '-o',
    `${name}.o`,
  ];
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
    '-Os', // at the link, this chooses how zig compiles libc++
    '-s', // the host's strip cannot read other formats
    ...(target.platform === 'darwin' ? MAC_LINK_FLAGS : []),
    ...(target.libc === 'musl' ? ['-dynamic'] : []), // a static keeper has zig compile all of musl
    compile(target, stage, 'no-demangler', noDemangler),
  ];
}

export function crossEnvironment(target, stage, zig) {
  // make would split a path with spaces, and a home folder may have some.
  const link = join(stage, 'zig');
  symlinkSync(zig, link);
  const addonFlags = addonLinkFlags[target.platform](target, stage);
  return {
    CC: `${link} cc -target ${target.triple}`,
    CXX: `${link} c++ -target ${target.triple}`,
    CPPFLAGS: '',
    CFLAGS: '',
    CXXFLAGS: '-Os',
    LDFLAGS: linkFlags(target, stage).join(' '),
    GYP_DEFINES: `backend=${target.platform} addon_ldflags=${addonFlags}`,
  };
}
