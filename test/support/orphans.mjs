import { isAlive, until } from './kernel.mjs';

/** The words with which an actor makes an orphan that runs `words`, and then says "orphan". */
export function orphan(words = '') {
  return `[ [ ${words} say orphan ] say middle exit ]`;
}

/** The PID of a fixture's `orphan`, once its parent has gone. */
export async function orphanOf(fixture) {
  const [pid, middle] = [await fixture.one('orphan'), await fixture.one('middle')];
  await until(() => !isAlive(middle));
  return pid;
}
