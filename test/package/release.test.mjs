// The pack and publish hooks, in a copy of the checkout whose prebuilds are placeholders.
import assert from 'node:assert/strict';
import {
  appendFileSync,
  chmodSync,
  existsSync,
  mkdirSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { it } from 'node:test';
import { pathToFileURL } from 'node:url';
import { targetNamed, targets } from '../../scripts/targets.mjs';
import { attempt, checkout, copyCheckout, pretending, run } from './support.mjs';

async function readyToRelease() {
  const copy = copyCheckout();
  symlinkSync(join(checkout, 'node_modules'), join(copy, 'node_modules'));
  const stamps = await import(pathToFileURL(join(copy, 'scripts/prebuild/stamp.mjs')));
  const stamp = (target, compiler) =>
    stamps.writeStamp(target, stamps.sourceDigest(target), compiler);
  for (const target of targets) {
    mkdirSync(join(copy, target.folder), { recursive: true });
    for (const file of stamps.filesOf(target)) writeFileSync(join(copy, file), '', { mode: 0o755 });
    stamp(target, 'zig');
  }
  return { copy, stamp };
}

/** The targets for which `npm publish` refuses. Both of its flags keep it from any registry. */
function refusedTargets(copy) {
  const { status, output } = attempt(copy, 'npm', ['publish', '--dry-run', '--offline']);
  assert.notEqual(status, 0);
  assert.match(output, /Run `npm run prebuilds`/);
  return targets.map(({ name }) => name).filter((name) => output.includes(`  ${name} `));
}

it('allows a release with every prebuild', async () => {
  const { copy } = await readyToRelease();
  run(copy, 'npm', ['run', 'prepublishOnly']);
});

it('refuses a release that lacks an addon or a keeper', async () => {
  const { copy } = await readyToRelease();
  rmSync(join(copy, targetNamed('win32-arm64').addon));
  rmSync(join(copy, targetNamed('linux-x64-musl').keeper));
  assert.deepEqual(refusedTargets(copy), ['linux-x64-musl', 'win32-arm64']);
});

it('refuses a keeper that has lost its mode', async () => {
  const { copy } = await readyToRelease();
  chmodSync(join(copy, targetNamed('darwin-x64').keeper), 0o644);
  assert.deepEqual(refusedTargets(copy), ['darwin-x64']);
});

it("refuses a prebuild from the machine's own compiler", async () => {
  const { copy, stamp } = await readyToRelease();
  stamp(targetNamed('linux-x64'), 'local');
  assert.deepEqual(refusedTargets(copy), ['linux-x64']);
});

it('puts the build of an unlisted CPU where the loader looks, and refuses to release it', async () => {
  const { copy } = await readyToRelease();
  run(copy, 'npm', ['pkg', 'set', 'scripts.build:native=true']);
  mkdirSync(join(copy, 'build/Release'), { recursive: true });
  for (const name of ['proctable.node', 'proctable-keeper']) {
    writeFileSync(join(copy, 'build/Release', name), '');
  }
  run(copy, 'npm', ['run', 'preprepare'], pretending({ arch: 'mips' }, /build-clone\.mjs$/));

  const { status, output } = attempt(copy, 'npm', ['run', 'prepublishOnly']);
  assert.notEqual(status, 0);
  assert.match(output, /belong to no target.* prebuilds\/linux-mips\/proctable\.glibc\.node/);
  assert.match(output, /belong to no target.* prebuilds\/linux-mips\/proctable-keeper\b/);
});

it('refuses prebuilds that were made for another version', async () => {
  const { copy } = await readyToRelease();
  run(copy, 'npm', ['version', 'patch', '--no-git-tag-version']);
  assert.deepEqual(
    refusedTargets(copy),
    targets.map(({ name }) => name),
  );
});

it('neither releases nor packs prebuilds whose sources have changed', async () => {
  const { copy } = await readyToRelease();
  appendFileSync(join(copy, 'native/win32/table.cc'), '\n');
  assert.deepEqual(refusedTargets(copy), ['win32-x64', 'win32-arm64']);

  run(copy, 'npm', ['run', 'prepack']);
  const dropped = targets.filter(({ addon }) => !existsSync(join(copy, addon)));
  assert.deepEqual(
    dropped.map(({ name }) => name),
    ['win32-x64', 'win32-arm64'],
  );
});
