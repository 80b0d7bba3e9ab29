import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { printRace, race } from './measure.mjs';

// With this set Node reads every certificate at start, which would flatter the ratios.
const env = { ...process.env, NODE_EXTRA_CA_CERTS: undefined };

/** A project that depends on this checkout. */
function makeProject() {
  const project = mkdtempSync(join(process.env.PROCTABLE_FIXTURES, 'project-'));
  mkdirSync(join(project, 'node_modules'));
  symlinkSync(
    fileURLToPath(new URL('..', import.meta.url)),
    join(project, 'node_modules/proctable'),
  );
  return project;
}

export async function run() {
  const cwd = makeProject();
  const node =
    (...args) =>
    () =>
      execFileSync(process.execPath, args, { cwd, env });
  const program = (name, code) => {
    writeFileSync(join(cwd, name), code);
    return node(name);
  };
  const results = await race(
    {
      'node -e 0': node('-e', '0'),
      "require('proctable')": node('-e', "require('proctable')"),
      'require, and a first snapshot()': node('-e', "require('proctable').snapshot()"),
      'require, and a first killTree() of nobody': node(
        '-e',
        "require('proctable').killTree(2 ** 31 - 1)",
      ),
      'an empty ES module': program('empty.mjs', ''),
      "an ES module with import 'proctable'": program('app.mjs', "import 'proctable'"),
    },
    { rounds: 60 },
  );
  printRace('Starting Node', results);
  const [bare, required, , , empty, imported] = Object.values(results).map(({ ms }) => ms);
  const share = (ms) => `${Math.round((100 * ms) / bare)}%`;
  console.log(
    `  Of node -e 0, require adds ${share(required - bare)} and import ${share(imported - empty)}.`,
  );
}
