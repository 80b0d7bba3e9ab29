// Object.prototype may have gained any property, and none may steer us.
import { expect } from 'vitest';
import { linuxTest } from '../support/needs.js';
import { inHost } from './host.js';

linuxTest('no call reads a property of Object.prototype', async () => {
  const reads = await inHost(async ({ require }) => {
    const found = require('./test/hosts/inherited-reads.cjs')();
    await require('./test/hosts/tour.cjs')();
    return [...found];
  });
  expect(reads).toEqual([]);
});

linuxTest('what a polluted program spawns and kills is what it asked for', async () => {
  const seen = await inHost(async ({ everything, require }) => {
    const { text } = require('node:stream/consumers');
    const pollution = {
      ...{ shell: true, cwd: '/no/such/folder', env: {}, argv0: 'other', uid: 1, detached: true },
      ...{
        graceMs: 'never',
        escalate: false,
        includeRoot: false,
        spare: () => true,
      },
      ...{ startToken: 'none', token: 'none', exited: true, outcome: 'gone', root: 1, row: {} },
      ...{
        error: new Error('inherited'),
        badToken: true,
        elsewhere: true,
        electron: '1',
        bun: '1',
      },
      PROCTABLE_PREBUILD: '/no/such/folder',
    };
    Object.assign(Object.prototype, pollution);
    const api = { ...require('proctable'), treeKill: require('proctable/tree-kill') };
    const { child } = api.spawnTree('echo', ['a; echo b']);
    const [output] = await Promise.all([text(child.stdout), everything(api)]);
    delete Object.prototype.error; // Node's writeSync, which prints the result, would throw it
    return [output, api.status({}), api.status({ pid: process.pid })];
  });
  expect(seen).toEqual(['a; echo b\n', 'gone', 'alive']);
});

linuxTest(
  "an option must be an object's own, but a target's pid may come from its class",
  async () => {
    const seen = await inHost(async ({ require }) => {
      const { snapshot, status } = require('proctable');
      const transport = (pid) => Object.create({ pid });
      Object.prototype.aborted = true; // every object of options now looks like an AbortSignal
      const isWhole = snapshot(Object.create({ pids: [] })).size > 0;
      return [
        isWhole,
        status(transport(process.pid)),
        status(transport(null)),
        status({ pid: null }),
      ];
    });
    expect(seen).toEqual([true, 'alive', 'gone', 'gone']);
  },
);
