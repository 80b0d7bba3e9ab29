import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { printRace, race } from './measure.mjs';

const cwd = fileURLToPath(new URL('..', import.meta.url));

// With this set Node reads every certificate at start, which would flatter the ratios.
const env = { ...process.env, NODE_EXTRA_CA_CERTS: undefined };

export async function run() {
  const node =
    (...args) =>
    () =>
      execFileSync(process.execPath, args, { cwd, env });
  const results = await race(
    {
      'node -e 0': node('-e', '0'),
      "require('proctable')": node('-e', "require('proctable')"),
      'an empty ES module': node('--input-type=module', '-e', '0'),
      "import 'proctable'": node('--input-type=module', '-e', "import 'proctable'"),
      'require, and a first snapshot()': node('-e', "require('proctable').snapshot()"),
    },
    { rounds: 15 },
  );
  printRace('Starting Node', results);
}
