import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { printRace, race } from './measure.mjs';

const cwd = fileURLToPath(new URL('..', import.meta.url));

// With this set Node reads every certificate at start, which would flatter the ratios.
const env = { ...process.env, NODE_EXTRA_CA_CERTS: undefined };

export async function run() {
  const node =
    (...args) =>
    () =>
      execFileSync(process.execPath, args, { cwd, env });
  const empty = join(process.env.PROCTABLE_FIXTURES, 'empty.mjs');
  writeFileSync(empty, '');
  const results = await race(
    {
      'node -e 0': node('-e', '0'),
      "require('proctable')": node('-e', "require('proctable')"),
      'import of an empty file': node(
        '--input-type=module',
        '-e',
        `import '${pathToFileURL(empty)}'`,
      ),
      "import 'proctable'": node('--input-type=module', '-e', "import 'proctable'"),
      'require, and a first snapshot()': node('-e', "require('proctable').snapshot()"),
    },
    { rounds: 30 },
  );
  printRace('Starting Node', results);
}
