import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { hostTarget } from '../../scripts/targets.mjs';
import { fileWith, proctable } from './support/cli.js';
import { scratchPath } from './support/install.js';

test('it writes the same file each time, which does nothing when it is imported', async () => {
  const out = join(scratchPath('new folder'), 'binaries.mjs');
  expect(await proctable('embed', '--out', out)).toEqual({ status: 0, stdout: '', stderr: '' });
  const first = readFileSync(out, 'utf8');
  expect((await proctable('embed', '--out', out, '--target', hostTarget().name)).status).toBe(0);
  expect(readFileSync(out, 'utf8') === first).toBe(true);

  const env = { ...process.env, XDG_CACHE_HOME: dirname(out), LOCALAPPDATA: dirname(out) };
  execFileSync(process.execPath, [out], { env });
  expect(readdirSync(dirname(out))).toEqual(['binaries.mjs']);
});

test("it does not overwrite a file of the user's", async () => {
  const out = fileWith('my program');
  const { status, stderr } = await proctable('embed', '--out', out);
  expect([status, readFileSync(out, 'utf8')]).toEqual([2, 'my program']);
  expect(stderr).toContain('was not written by this command');
});

test.each([
  [[], 2, '--out FILE is needed'],
  [['OUT'], 2, 'unexpected'],
  [['--out', 'OUT', '--target', 'plan9-x64'], 2, `--target must be one of ${hostTarget().name}`],
  [['--out', 'FOLDER'], 3, 'cannot write'],
])('embed %j fails with %i', async (args, expected, complaint) => {
  const OUT = scratchPath('binaries.cjs');
  const paths = { OUT, FOLDER: dirname(OUT) };
  const { status, stderr } = await proctable('embed', ...args.map((it) => paths[it] ?? it));
  expect([status, existsSync(OUT)]).toEqual([expected, false]);
  expect(stderr).toContain(complaint);
});
