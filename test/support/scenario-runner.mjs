// The other end of scenario.ts.
import { writeSync } from 'node:fs';
import { createRequire } from 'node:module';
import { runInThisContext } from 'node:vm';
import * as api from '../../dist/index.mjs';
import { failureOf } from './failure.mjs';
import * as fixtures from './fixtures.mjs';
import * as kernel from './kernel.mjs';
import * as marks from './marks.mjs';
import * as orphans from './orphans.mjs';
import * as pids from './pids.mjs';

// Loads the addon now: a scenario may go on as a user who cannot read the checkout.
api.capabilities();

const [body, input] = process.argv.slice(2);
const require = createRequire(import.meta.url);
const tools = {
  ...api,
  ...fixtures,
  ...kernel,
  ...marks,
  ...orphans,
  ...pids,
  require,
  failureOf,
  input: JSON.parse(input),
};
const result = await runInThisContext(`(${body})`)(tools);
writeSync(1, JSON.stringify(result ?? null));
fixtures.stopFixtures();
process.exit(0);
