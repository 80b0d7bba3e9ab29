// Builds the addon and the keeper with sanitizers in a copy of the project, and runs its tests there.
import * as fs from 'node:fs';
import { machine } from 'node:os';
import { join } from 'node:path';
import { root } from '../../stage.mjs';
import { FIXED_ADDRESSES, run } from './run.mjs';

const COPIED = [
  ...['binding.gyp', 'native', 'package.json', 'scripts', 'src', 'test', 'tsconfig.json'],
  'vitest.config.mjs',
];

const SANITIZERS = {
  address: {
    compilers: { CC: 'clang', CXX: 'clang++' },
    flags: '-fsanitize=address,undefined -fno-sanitize-recover=all',
    runtime: `libclang_rt.asan-${machine()}.so`,
  },
  // clang 14's shared runtime crashes as it is loaded.
  thread: {
    compilers: { CC: 'gcc', CXX: 'g++' },
    flags: '-fsanitize=thread',
    runtime: 'libtsan.so',
  },
};

async function build(copy, { compilers, flags }, compileOptions) {
  for (const path of COPIED) fs.cpSync(join(root, path), join(copy, path), { recursive: true });
  fs.symlinkSync(fs.realpathSync(join(root, 'node_modules')), join(copy, 'node_modules'));
  const options = await compileOptions('options.o', ['-c']);
  const gyp = [process.execPath, 'node_modules/node-gyp/bin/node-gyp.js'];
  await run([...gyp, 'configure', 'build', '--jobs=max', '--loglevel=warn'], {
    cwd: copy,
    env: {
      ...compilers,
      CXXFLAGS: `${flags} -O1 -g1 -D_GLIBCXX_ASSERTIONS`,
      LDFLAGS: `${flags} ${options}`,
      PROCTABLE_WERROR: '1',
    },
  });
  await run([process.execPath, 'scripts/build-js.mjs'], { cwd: copy });
}

/**
 * A copy of Node that loads the sanitizer's runtime. Unlike LD_PRELOAD, that reaches every Node that
 * a test starts, whatever its environment, and leaves the shells and the C fixtures as they are.
 */
async function patchNode(copy, { compilers, runtime }, compileOptions) {
  const library = await run([compilers.CC, `-print-file-name=${runtime}`]);
  const options = await compileOptions('options.so', ['-shared']);
  const node = join(copy, 'node');
  fs.copyFileSync(process.execPath, node);
  // Each goes in front of the last.
  for (const needed of [library.trim(), options])
    await run(['patchelf', '--add-needed', needed, node]);
  return node;
}

/** Yields the summary of the tests, or throws with their failures and every sanitizer's report. */
export async function* sanitize(copy, { name, tests }) {
  const sanitizer = SANITIZERS[name];
  const reports = join(copy, 'reports');
  fs.mkdirSync(reports);
  fs.chmodSync(reports, 0o777); // some tests change user
  const compileOptions = async (output, args) => {
    const common = ['-fPIC', `-DREPORTS="${reports}/report"`, 'test/native/sanitizer_options.c'];
    await run(['clang', ...args, ...common, '-o', join(copy, output)]);
    return join(copy, output);
  };
  await build(copy, sanitizer, compileOptions);
  const node = await patchNode(copy, sanitizer, compileOptions);
  yield 'built';

  const suite = [process.execPath, 'scripts/test/native/suite.mjs', node, ...tests];
  const env = { NO_COLOR: '1' };
  const result = await run([...FIXED_ADDRESSES, ...suite], { cwd: copy, env }).catch((it) => it);
  const found = fs.readdirSync(reports).map((file) => fs.readFileSync(join(reports, file), 'utf8'));
  if (result instanceof Error) found.unshift(result.message);
  if (found.length > 0) throw new Error(found.join('\n'));
  yield /Tests +(.*)/.exec(result)[1];
}
