// npm run prebuilds [-- [--compile-only] TARGET...]
// Cross builds the named targets, or all of them, into prebuilds/.
import { parseArgs } from 'node:util';
import { buildPortable, compileOnly } from './prebuild/build.mjs';
import { targetNamed, targets } from './targets.mjs';

try {
  const { values, positionals } = parseArgs({
    options: { 'compile-only': { type: 'boolean' } },
    allowPositionals: true,
  });
  const build = values['compile-only'] ? compileOnly : buildPortable;
  for (const target of positionals.length > 0 ? positionals.map(targetNamed) : targets) {
    await build(target);
  }
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
