// Cross builds one target through binding.gyp. It works on a copy of the sources, because
// prebuildify starts by deleting build/, which holds the checkout's own addon.
import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { createRequire } from 'node:module';
import { basename, delimiter, join } from 'node:path';
import { headerSettings, inStage, placeBinary, programOf } from '../stage.mjs';
import { SIZE_LIMIT_BYTES } from '../targets.mjs';
import { ensureZig } from '../toolchain.mjs';
import { crossEnvironment } from './cross.mjs';
import { filesOf, root, sourceDigest, stateOf, writeStamp } from './stamp.mjs';

const require = createRequire(import.meta.url);

/** Calls `work(stage, run)`, where `run` has zig for its compiler. */
function inCrossStage(target, zig, work) {
  return inStage((stage) => {
    const env = {
      JOBS: 'max',
      ...headerSettings(),
      ...process.env,
      ...crossEnvironment(target, stage, zig),
    };
    // prebuildify looks for node-gyp there.
    env.PATH = join(root, 'node_modules', '.bin') + delimiter + env.PATH;
    return work(stage, (command, args) => {
      const options = { cwd: stage, env, encoding: 'utf8', maxBuffer: Infinity };
      const { status, error, stdout, stderr } = spawnSync(command, args, options);
      if (status !== 0) {
        throw new Error(`${error?.message ?? stdout + stderr}\n${target.name} failed to build.`);
      }
      for (const line of stderr.split('\n')) if (/\bwarning:/.test(line)) console.error(line);
    });
  });
}

export async function buildPortable(target) {
  const zig = await crossCompiler();
  const began = Date.now();
  const sources = sourceDigest(target);
  const sizes = inCrossStage(target, zig, (stage, run) => {
    run(process.execPath, [
      require.resolve('prebuildify/bin.js'),
      ...['--napi', '--target', process.versions.node],
      ...['--platform', target.platform, '--arch', target.arch],
      ...(target.libc ? ['--libc', target.libc, '--tag-libc'] : []),
    ]);
    return filesOf(target).map((file) => {
      // make, unlike Visual Studio, gives a program no extension.
      const program = `build/Release/${basename(programOf(target.platform), '.exe')}`;
      const built = join(stage, file === target.keeper ? program : file);
      const { size } = fs.statSync(built);
      if (size >= SIZE_LIMIT_BYTES) {
        throw new Error(`${file} is ${size} bytes; it must stay under ${SIZE_LIMIT_BYTES}.`);
      }
      placeBinary(built, join(root, file));
      return `${basename(file)} ${Math.round(size / 1000)} kB`;
    });
  });
  writeStamp(target, sources, 'zig');
  report(target, sizes.join(', '), began);
}

// On stderr, because `npm pack --json` shares its stdout with this.
function report(target, text, began) {
  console.error(`${target.name.padEnd(17)} ${text} (${Math.round((Date.now() - began) / 1000)} s)`);
}

/** The path of zig, on a machine that can cross build. */
export async function crossCompiler() {
  // Elsewhere gyp writes projects for Xcode's tools or Visual Studio, with flags that zig rejects.
  if (process.platform !== 'linux') throw new Error('Prebuilds are cross built on Linux only.');
  return ensureZig();
}

export async function ensurePortable(target) {
  if (stateOf(target) !== 'portable') await buildPortable(target);
}

/** Compiles a target's sources and links nothing, which saves zig a minute on building libc++. */
export async function compileOnly(target) {
  const zig = await crossCompiler();
  const began = Date.now();
  const count = inCrossStage(target, zig, (stage, run) => {
    const nodeGyp = require.resolve('node-gyp/bin/node-gyp.js');
    run(process.execPath, [nodeGyp, 'configure', `--arch=${target.arch}`]);
    const objects = objectsOf(join(stage, 'build'));
    run(process.execPath, [nodeGyp, 'build', ...objects]);
    return objects.length;
  });
  report(target, `${count} files compiled, not linked`, began);
}

/** The object files that gyp's makefiles list, once for each source. */
function objectsOf(buildFolder) {
  const bySource = new Map();
  for (const file of fs.readdirSync(buildFolder).sort()) {
    if (!file.endsWith('.target.mk')) continue;
    const makefile = fs.readFileSync(join(buildFolder, file), 'utf8');
    for (const [source] of makefile.matchAll(/(?<=\$\(TARGET\)\/)native\/\S+\.o/g)) {
      bySource.set(source, `Release/obj.target/${basename(file, '.target.mk')}/${source}`);
    }
  }
  return [...bySource.values()];
}
