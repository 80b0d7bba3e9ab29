import { actor } from '../test/support/fixtures.mjs';
import { allStats, until } from '../test/support/kernel.mjs';

const env = { ...process.env, ACTOR_SECONDS: '900' };

/** A root with idle children, `size` processes in all. */
export async function startTree(size, options) {
  const tree = actor(`reap ${size - 1}*[ say child ] say root`, { env, ...options });
  await tree.one('root');
  return Object.assign(tree, { children: await tree.all('child', size - 1) });
}

/** Runs `measure` with idle processes added until the table holds `size`. */
export async function amongCrowd(size, measure) {
  const before = allStats().length;
  const crowd = await startTree(size - before);
  try {
    await measure(crowd);
  } finally {
    crowd.stop();
    await until(() => allStats().length <= before);
  }
}
