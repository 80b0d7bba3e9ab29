// Neither Debian nor conda-forge has a Node for musl. So a small host stands in for it, and musl's
// own loader must bind every other symbol of the addon and run its initialisers.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { before, it } from 'node:test';
import { fileURLToPath } from 'node:url';
import headers from 'node-api-headers';
import { targetNamed } from '../../scripts/targets.mjs';
import { ensureApt, ensureZig } from '../../scripts/toolchain.mjs';
import { attempt, installedIn, newProject, run } from './support.mjs';

const { triple, addon } = targetNamed('linux-x64-musl');
const hostSource = fileURLToPath(new URL('musl-host.c', import.meta.url));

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
