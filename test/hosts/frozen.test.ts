import { expect } from 'vitest';
import { linuxTest } from '../support/needs.js';
import { inHost } from './host.js';

async function abortEach({ everything, isAlive, require }) {
  for (const type of [Error, TypeError, RangeError, Object]) Object.freeze(type.prototype);
  const { once } = require('node:events');
  const api = { ...require('proctable'), treeKill: require('proctable/tree-kill') };
  await everything(api);

  const controller = new AbortController();
  const { signal } = controller;
  const child = require('node:child_process').spawn('sleep', ['20']);
  const [tracked, spawned] = [
    api.track(child, { signal }),
    api.spawnTree('sleep', ['20'], { signal }),
  ];
  const failures = [
    once(spawned.child, 'error').then(([error]) => error),
    api.waitForExit(process.pid, { signal }).catch((error) => error),
    api.killTree(0).catch((error) => error),
    api.killTree(process.pid).catch((error) => error),
  ];
  controller.abort();
  await Promise.allSettled([tracked.wait(), spawned.wait()]);
  return {
    living: [child.pid, spawned.child.pid].filter(isAlive),
    errors: (await Promise.all(failures)).map(({ name, code }) => `${name} ${code}`),
  };
}

for (const flags of [[], ['--frozen-intrinsics']]) {
  linuxTest(
    `with frozen prototypes, an abort kills and errors have their names ${flags}`,
    async () => {
      expect(await inHost(abortEach, { flags })).toEqual({
        living: [],
        errors: [
          'AbortError ABORT_ERR',
          'AbortError ABORT_ERR',
          'RangeError ERR_OUT_OF_RANGE',
          'Error ERR_UNSAFE_TARGET',
        ],
      });
    },
  );
}
