import assert from 'node:assert/strict';
import { join } from 'node:path';
import { it } from 'node:test';
import { ensureDebianRoot } from '../../scripts/debian-root.mjs';
import { ensureApt } from '../../scripts/toolchain.mjs';
import { exercise, newProject } from './support.mjs';

it('runs on arm64 under qemu', async () => {
  await ensureApt(['qemu-user']);
  const root = await ensureDebianRoot('trixie', 'arm64', ['nodejs']);
  const args = ['-L', root, join(root, 'usr/bin/node'), 'require.cjs'];
  assert.equal(exercise(newProject(), 'qemu-aarch64', args).arch, 'arm64');
});
