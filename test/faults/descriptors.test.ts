import { expect } from 'vitest';
import { withDescriptors } from '../stress/limits.js';
import { namespaceTest } from '../support/needs.js';
import { scenario } from '../support/scenario.js';

namespaceTest(
  'a full table of descriptors gives EMFILE, and two free ones are enough',
  async () => {
    const results = await scenario(
      async ({ actor, identify, killTree, living, require, snapshot, status }) => {
        const { closeSync, openSync } = require('node:fs');
        const results = [];
        for (const free of [0, 1, 2, 3, 8]) {
          const tree = actor('setsid ignore-term 20*[ say ready ] say ready');
          const pids = await tree.all('ready', 21);
          const root = identify(tree.pid);
          const taken = [];
          try {
            for (;;) taken.push(openSync('/dev/null'));
          } catch {
            taken.splice(0, free).forEach(closeSync);
          }
          const answer = async (call) => {
            try {
              return await call();
            } catch (error) {
              return error.code;
            }
          };
          const result = {
            status: status(root),
            listed: await answer(() => snapshot().session(root.pid).length),
            killed: await answer(
              async () => (await killTree(root, { graceMs: 0 })).processes.length,
            ),
          };
          taken.forEach(closeSync);
          results.push({ ...result, left: living(pids).length });
        }
        return results;
      },
      { under: withDescriptors(128) },
    );
    const starved = { status: 'unknown', listed: 'EMFILE', killed: 'EMFILE', left: 21 };
    const served = { status: 'alive', listed: 21, killed: 21, left: 0 };
    expect(results).toEqual([starved, starved, served, served, served]);
  },
);
