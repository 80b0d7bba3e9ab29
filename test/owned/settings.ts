// The settings in which a tree is owned: as this user, as an unprivileged one, and with no subreaper.
import { execFileSync, spawnSync } from 'node:child_process';
import { chmodSync, cpSync, mkdtempSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { keeperPath } from '../../src/system/load.js';
import { compiledOnce } from '../support/made-once.mjs';
import { isLinux, linuxTest, posixTest, rootTest } from '../support/needs.js';
import { INIT, NOBODY, scenario } from '../support/scenario.js';

const root = fileURLToPath(new URL('../..', import.meta.url));
const scratch = process.env.PROCTABLE_FIXTURES;

export const OWNER = join(root, 'test/owned/fixtures/owner.mjs');

/** Compiles fixtures/NAME.c, and returns the program, or with `-shared` the library. */
export function compiled(name, ...extraFlags) {
  return compiledOnce(join(root, 'test/owned/fixtures', `${name}.c`), ...extraFlags);
}

/** A new folder that every user can write to, which goes when the tests have ended. */
export function makeFolder() {
  const folder = mkdtempSync(join(scratch, 'own-'));
  chmodSync(folder, 0o777);
  return folder;
}

/** Copies the built package and its fixtures to where every user can read them. */
export function copyPackage() {
  const folder = makeFolder();
  const parts = ['package.json', 'dist', 'test/support'];
  for (const part of [...parts, 'test/owned/fixtures']) {
    cpSync(join(root, part), join(folder, part), { recursive: true });
  }
  for (const file of ['proctable.node', 'proctable-keeper']) {
    cpSync(join(dirname(keeperPath()), file), join(folder, 'build/Release', file));
  }
  execFileSync('chmod', ['-R', 'a+rX', folder]);
  return folder;
}

let copy: string | undefined;

function asNobody(body, input, context) {
  const setpriv = ['setpriv', `--reuid=${NOBODY}`, `--regid=${NOBODY}`, '--clear-groups'];
  const probe = spawnSync(setpriv[0], [...setpriv.slice(1), 'env', process.execPath, '--version']);
  context.skip(probe.status !== 0 && !process.env.CI, 'needs a Node that every user may run');
  copy ??= copyPackage();
  return scenario(body, {
    under: [...setpriv, 'sh', '-c', 'cd / && exec "$@"', 'sh'],
    input: { ...input, OWNER: join(copy, 'test/owned/fixtures/owner.mjs') },
    from: copy,
  });
}

/** `run(body, input)` is `scenario`; `input` also gets the `OWNER` fixture and the `containment`. */
function setting(name, test, containment, start) {
  return {
    name,
    containment,
    test: (title, body) =>
      test(title, (context) =>
        body((inner, input) => start(inner, { OWNER, containment, ...input }, context)),
      ),
  };
}

const asIs = (body, input) => scenario(body, { input });
const unadopted = (body, input) => scenario(body, { input, under: [INIT, '--no-subreaper'] });

export const WITH_SUBREAPER = [
  setting('as this user', linuxTest, 'kernel', asIs),
  setting('as an unprivileged user', rootTest, 'kernel', asNobody),
];

/** macOS, or its keeper's way of working on Linux. */
export const WITHOUT_SUBREAPER = setting(
  'without a subreaper',
  posixTest,
  'observed',
  isLinux ? unadopted : asIs,
);

export const EVERY_SETTING = [...WITH_SUBREAPER, WITHOUT_SUBREAPER];
