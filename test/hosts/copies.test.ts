import { expect } from 'vitest';
import { linuxTest, pidfdTest } from '../support/needs.js';
import { inHost } from './host.js';

linuxTest('three copies of the JavaScript work at once over one addon', async () => {
  const seen = await inHost(async ({ everything, require }) => {
    const copies = [1, 2, 3].map(() => {
      for (const file in require.cache) if (file.endsWith('.js')) delete require.cache[file];
      return { ...require('proctable'), treeKill: require('proctable/tree-kill') };
    });
    return [
      new Set(copies.map((api) => api.killTree)).size,
      await Promise.all(copies.map(everything)),
    ];
  });
  expect(seen).toEqual([3, Array(3).fill('{"containment":"kernel"}')]);
});

pidfdTest('each copy hears its own exits, also while another blocks', async () => {
  const order = await inHost(async ({ require }) => {
    // With timers that never fire, only an exit event can end a wait.
    require('node:timers').setTimeout = () => ({ unref() {} });
    const [first, second] = [1, 2].map(() => {
      for (const file in require.cache) if (file.endsWith('.js')) delete require.cache[file];
      return require('proctable');
    });
    const [a, b, c] = [1, 2, 3].map(() => require('node:child_process').spawn('sleep', ['20']));
    const order = [];
    const waits = [
      first.waitForExit(a).then(() => order.push('first')),
      second.waitForExit(b).then(() => order.push('second')),
    ];
    first.killTreeSync(b);
    await waits[1];
    second.killTreeSync(a);
    await waits[0];
    c.kill();
    return order;
  });
  expect(order).toEqual(['second', 'first']);
});

linuxTest('the addon keeps no copy alive once its work is done', async () => {
  const isCollected = await inHost(
    async ({ require }) => {
      const path = require.resolve('proctable');
      const copy = await (async () => {
        const { killTree, ProcessTableError, snapshotAsync } = require(path);
        await snapshotAsync();
        await killTree(require('node:child_process').spawn('sleep', ['20']));
        return new WeakRef(ProcessTableError);
      })();
      require.cache[path].parent.children.length = 0;
      for (const file in require.cache) if (file.endsWith('.js')) delete require.cache[file];
      // V8 lets go of a dead function's context only after some collections.
      for (let round = 0; round < 20; round++) {
        await new Promise(setImmediate);
        globalThis.gc();
      }
      return copy.deref() === undefined;
    },
    { flags: ['--expose-gc'] },
  );
  expect(isCollected).toBe(true);
});
