import { mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { NEW_NAMESPACE } from '../support/scenario.js';

/** The options of a scenario that may use injector.cjs. */
export function withInjector() {
  const fixtures = process.env.PROCTABLE_FIXTURES;
  const plan = join(mkdtempSync(join(fixtures, 'faults-')), 'plan');
  writeFileSync(plan, Buffer.alloc(64));
  const variables = [`LD_PRELOAD=${join(fixtures, 'faults')}`, `FAULT_PLAN=${plan}`];
  return { under: [...NEW_NAMESPACE, 'env', ...variables] };
}
