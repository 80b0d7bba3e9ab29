import { expect } from 'vitest';
import { namespaceTest } from '../support/needs.js';
import { NEW_NAMESPACE, scenario } from '../support/scenario.js';

// In a container init often shares the session, so it looks like the shell of a pipeline.
namespaceTest('an orphan is no pipeline sibling because init adopted its leader too', async () => {
  const left = await scenario(
    async ({ actor, living, release, statOf, track }) => {
      const tree = actor('[ setpgid say leader await [ say orphan ] exit ] say root await exit');
      const [root, leader] = [await tree.one('root'), await tree.one('leader')];
      const tracked = track(root, { pollMs: Number.POSITIVE_INFINITY });
      release(root);
      await tree.exited;
      tracked.members();

      release(leader);
      // Without yielding, so that no pass sees the orphan while its parent lives.
      while (statOf(leader));
      const orphan = await tree.one('orphan');
      await tracked.kill();
      return living([orphan]);
    },
    { under: NEW_NAMESPACE },
  );
  expect(left).toEqual([]);
});
