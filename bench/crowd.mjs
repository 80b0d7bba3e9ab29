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

/** Has a process born every `everyMs`, which lives for a second. There are 10,000 in all. */
export async function startBirths(everyMs) {
  const birth = `[ sleep 1000 exit ] sleep ${everyMs}`;
  const script = `reap say ready ${Array(10_000).fill(birth).join(' ')}`;
  const parent = actor(script, { env });
  await parent.one('ready');
  return parent;
}
