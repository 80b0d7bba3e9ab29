// Builds one target through binding.gyp. It works on a copy of the sources, because prebuildify
// starts by deleting build/, which holds the checkout's own addon.
import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { SIZE_LIMIT_BYTES } from '../targets.mjs';
import { ensureZig } from '../toolchain.mjs';
import { crossEnvironment } from './cross.mjs';
import { filesOf, root, sourceDigest, stateOf, writeStamp } from './stamp.mjs';

const require = createRequire(import.meta.url);

/** Node's own headers where it came with them, which spares node-gyp a download. */
function headerSettings() {
  const prefix = dirname(dirname(process.execPath));
  const hasHeaders = fs.existsSync(join(prefix, 'include', 'node', 'node_api.h'));
  return hasHeaders ? { npm_config_nodedir: prefix } : {};
}

/** Calls `work(stage, run)`. Without `zig`, `run` uses the machine's own compiler. */
function inStage(target, zig, work) {
  const stage = fs.mkdtempSync(join(tmpdir(), 'proctable-prebuild-'));
  try {
    for (const entry of ['binding.gyp', 'package.json', 'native']) {
      fs.cpSync(join(root, entry), join(stage, entry), { recursive: true });
    }
    fs.symlinkSync(join(root, 'node_modules'), join(stage, 'node_modules'), 'junction');
    const env = {
      ...headerSettings(),
      ...process.env,
      ...(zig && crossEnvironment(target, stage, zig)),
      JOBS: process.env.JOBS ?? 'max',
    };
    return work(stage, (command, args) => {
      const options = { cwd: stage, env, encoding: 'utf8', maxBuffer: Infinity };
      const { status, error, stdout, stderr } = spawnSync(command, args, options);
      if (status !== 0) {
        throw new Error(`${error?.message ?? stdout + stderr}\n${target.name} failed to build.`);
      }
      for (const line of stderr.split('\n')) if (/\bwarning:/.test(line)) console.error(line);
    });
  } finally {
    fs.rmSync(stage, { recursive: true, force: true });
  }
}

/** Copies and then renames, because writing into a loaded addon crashes whoever has loaded it. */
function replaceFile(source, destination, mode) {
  const temporary = join(dirname(destination), `.${process.pid}.tmp`);
  fs.mkdirSync(dirname(destination), { recursive: true });
  fs.copyFileSync(source, temporary);
  fs.chmodSync(temporary, mode);
  fs.renameSync(temporary, destination);
}

function build(target, zig) {
  const began = Date.now();
  const sources = sourceDigest(target);
  const sizes = inStage(target, zig, (stage, run) => {
    run(process.execPath, [
      require.resolve('prebuildify/bin.js'),
      ...['--napi', '--target', process.versions.node],
      ...['--platform', target.platform, '--arch', target.arch],
      ...(target.libc ? ['--libc', target.libc, '--tag-libc'] : []),
      ...(zig ? [] : ['--strip']),
    ]);
    return filesOf(target).map((file) => {
      const isKeeper = file === target.keeper;
      const built = join(stage, isKeeper ? 'build/Release/proctable-keeper' : file);
      if (isKeeper && !zig) run('strip', [built]);
      const { size } = fs.statSync(built);
      if (zig && size >= SIZE_LIMIT_BYTES) {
        throw new Error(`${file} is ${size} bytes; it must stay under ${SIZE_LIMIT_BYTES}.`);
      }
      replaceFile(built, join(root, file), isKeeper ? 0o755 : 0o644);
      return `${basename(file)} ${Math.round(size / 1000)} kB`;
    });
  });
  writeStamp(target, sources, zig ? 'zig' : 'local');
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

export async function buildPortable(target) {
  build(target, await crossCompiler());
}

export async function ensurePortable(target) {
  if (stateOf(target) !== 'portable') await buildPortable(target);
}

/** Builds this machine's target with this machine's compiler. */
export function buildLocal(target) {
  build(target, null);
}

/** Compiles a target's sources and links nothing, which saves zig a minute on building libc++. */
export async function compileOnly(target) {
  const zig = await crossCompiler();
  const began = Date.now();
  const count = inStage(target, zig, (stage, run) => {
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
