// Runs libFuzzer on each target in test/native/fuzz.
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { SEEDS } from '../../../test/native/fuzz/seeds.mjs';
import { root } from '../../stage.mjs';
import { FIXED_ADDRESSES, run } from './run.mjs';

const FOLDER = 'test/native/fuzz';
const CLANG = [
  ...['clang++', '-std=c++17', '-O1', '-g', '-Inative', '-Wall', '-Wextra', '-Wshadow', '-Werror'],
  ...['-fsanitize=fuzzer,address,undefined', '-fno-sanitize-recover=all', '-D_GLIBCXX_ASSERTIONS'],
];

/** Yields a line about each target. */
export async function* fuzz(stage, { isLong }) {
  const effort = isLong ? ['-max_total_time=60'] : ['-seed=1', '-runs=100000'];
  const objects = new Map();
  for (const file of readdirSync(join(root, FOLDER)).filter((name) => name.endsWith('.cc'))) {
    const name = basename(file, '.cc');
    const source = join(FOLDER, file);
    // A target is linked with the one parser whose header it includes first, unless that
    // parser is all in its header.
    const [, parser] = /^#include "(?!require)([\w/]+)\.h"/m.exec(
      readFileSync(join(root, source), 'utf8'),
    );
    if (!objects.has(parser) && existsSync(join(root, `native/${parser}.cc`))) {
      objects.set(parser, join(stage, `${objects.size}.o`));
      await run([...CLANG, '-c', `native/${parser}.cc`, '-o', objects.get(parser)]);
    }
    const fuzzer = join(stage, name);
    await run([...CLANG, source, objects.get(parser) ?? [], '-o', fuzzer].flat());

    const corpus = `${fuzzer}-corpus`;
    mkdirSync(corpus);
    for (const [index, seed] of SEEDS[name].entries())
      writeFileSync(join(corpus, `${index}`), seed);
    const crashes = `-artifact_prefix=${join(tmpdir(), `proctable-${name}-`)}`;
    const log = await run([...FIXED_ADDRESSES, fuzzer, ...effort, '-timeout=60', crashes, corpus]);
    const [, runs, edges] = /^#(\d+)\s+DONE\s+cov: (\d+)/m.exec(log);
    yield `${name}: ${runs} inputs, ${edges} edges`;
  }
}
