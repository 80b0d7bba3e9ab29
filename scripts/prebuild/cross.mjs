// The environment in which node-gyp, running on Linux, builds for any target with zig.
import { execFileSync } from 'node:child_process';
import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { windowsBinding } from './windows-binding.mjs';

// For each platform: prepares what the addon's link needs in the stage, and returns the flags.
// The link runs in the stage's build/ folder.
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
    const gyp = readFileSync(join(stage, 'binding.gyp'), 'utf8');
    writeFileSync(join(stage, 'node-api.c'), windowsBinding(/NAPI_VERSION=(\d+)/.exec(gyp)[1]));
    const args = ['cc', '-target', target.triple, '-Os', '-c', 'node-api.c', '-o', 'node-api.o'];
    execFileSync(join(stage, 'zig'), args, { cwd: stage, stdio: ['ignore', 2, 2] });
    return '../node-api.o';
  },
};

export function crossEnvironment(target, stage, zig) {
  // make would split a path with spaces, and a home folder may have some.
  const link = join(stage, 'zig');
  symlinkSync(zig, link);
  return {
    CC: `${link} cc -target ${target.triple}`,
    CXX: `${link} c++ -target ${target.triple}`,
    CPPFLAGS: '',
    CFLAGS: '',
    CXXFLAGS: '-Os',
    // At the link, -Os chooses how zig compiles libc++. The host's strip cannot read other formats.
    LDFLAGS: '-Os -s',
    GYP_DEFINES: `backend=${target.platform} addon_ldflags=${addonLinkFlags[target.platform](target, stage)}`,
  };
}
