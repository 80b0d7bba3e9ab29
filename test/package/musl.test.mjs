// Neither Debian nor conda-forge has a Node for musl. So a small host stands in for it, and musl's
// own loader must bind every other symbol of the addon and run its initialisers. The keeper and the
// back end need no Node of their own, so they really run on musl.
import assert from 'node:assert/strict';
import { copyFileSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { before, it } from 'node:test';
import { fileURLToPath } from 'node:url';
import headers from 'node-api-headers';
import { hostTarget, targetNamed } from '../../scripts/targets.mjs';
import { ensureApt, ensureZig } from '../../scripts/toolchain.mjs';
import { attempt, exercise, installedIn, newProject, run } from './support.mjs';

const { triple, addon, keeper } = targetNamed('linux-x64-musl');
const hostSource = fileURLToPath(new URL('musl-host.c', import.meta.url));
const testSource = fileURLToPath(new URL('../native/linux/backend_test.cc', import.meta.url));

let project;
let zig;
before(async () => {
  await ensureApt(['musl']);
  zig = await ensureZig();
  project = newProject();
});

function loadInHostThatDefines(names) {
  writeFileSync(join(project, 'api.c'), names.map((name) => `void ${name}(void) {}\n`).join(''));
  const flags = ['-target', triple, '-Os', '-dynamic', '-rdynamic'];
  run(project, zig, ['cc', ...flags, hostSource, 'api.c', '-o', 'host']);
  return attempt(project, './host', [installedIn(project, addon)]);
}

it('needs nothing but musl and Node-API 8', () => {
  const { output } = loadInHostThatDefines(Object.values(headers.symbols.v8).flat());
  assert.equal(output, 'Node-API 8\n');
});

it('is refused when a symbol is missing', () => {
  assert.match(loadInHostThatDefines([]).output, /napi_\w+: symbol not found/);
});

it("runs commands under musl's keeper", () => {
  const inUse = installedIn(project, hostTarget().keeper);
  copyFileSync(installedIn(project, keeper), inUse);
  assert.match(run(project, 'readelf', ['--program-headers', inUse]), /ld-musl-x86_64/);
  const result = exercise(project, 'node', ['keeper.cjs']);
  assert.deepEqual(result, { keeper: inUse, containment: 'kernel' });
});

it('reads, signals and waits through the back end', () => {
  const backEnd = installedIn(project, 'native/linux');
  const sources = readdirSync(backEnd).filter((name) => name.endsWith('.cc'));
  run(backEnd, zig, [
    ...['c++', '-target', triple, '-std=c++17', '-Os', '-s', '-dynamic', '-I..'],
    ...[...sources, testSource, '-o', join(project, 'backend-test')],
  ]);
  assert.equal(exercise(project, 'sh', ['-c', './backend-test >&2 && echo true']), true);
});
