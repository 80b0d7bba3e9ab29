// The same tests run small in the suite, and at full size under `npm run stress`.
import { scenario } from '../support/scenario.js';

export const isLong = Boolean(process.env.PROCTABLE_LONG);
export const seed = Number(process.env.PROCTABLE_SEED ?? 1);
export const timeout = isLong ? 3_600_000 : 120_000;

export function sized<T>(quick: T, long: T): T {
  return isLong ? long : quick;
}

/** Runs a driver, a CommonJS file that exports a scenario's body. A long run prints the result. */
export async function drive(driver: string, input: object, { under = [], env = {} } = {}) {
  const result = await scenario((tools) => tools.require(tools.input.driver)(tools), {
    under,
    input: { driver: `../${driver}`, ...input },
    env: { ACTOR_SECONDS: String(sized(60, 600)), ...env },
    timeout: timeout - 5000,
  });
  if (isLong) console.log(JSON.stringify(result));
  return result;
}
