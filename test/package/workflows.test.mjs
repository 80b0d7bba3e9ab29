import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { it } from 'node:test';
import { ensureConda } from '../../scripts/toolchain.mjs';
import { checkout, run } from './support.mjs';

it('has GitHub workflows that pass actionlint', async () => {
  const actionlint = join(await ensureConda('actionlint', ['actionlint']), 'bin', 'actionlint');
  const folder = join(checkout, '.github', 'workflows');
  run(folder, actionlint, readdirSync(folder));
});
