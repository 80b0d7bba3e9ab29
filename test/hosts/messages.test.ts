// What a user is shown names only what the manual does.
import { expect } from 'vitest';
import { posixTest } from '../support/needs.js';
import { inHost } from './host.js';

posixTest('no message names a private class', async () => {
  const { messages, names } = await inHost(async ({ require }) => {
    const api = require('proctable');
    const spawned = api.spawnTree('sleep', ['20']);
    const [sampler, table] = [api.createSampler(), api.snapshot()];
    const ours = [spawned, spawned.child, api.track(spawned.child), sampler, api.watch(), table];
    const messages = [];
    for (const graceMs of [...ours, Promise.resolve()]) {
      await api.killTree([], { graceMs }).catch(({ message }) => messages.push(message));
    }
    await spawned.kill();
    // Node prints these, for a value and for an 'error' event that nobody heard.
    return { messages, names: [table, spawned.child].map(({ constructor: type }) => type.name) };
  });
  const complaint = '"options.graceMs" must be a number. Received';
  expect(messages).toEqual([
    ...Array(6).fill(`${complaint} an object`),
    `${complaint} an instance of Promise`,
  ]);
  expect(names).toEqual(['ProcessTable', 'ChildProcess']);
});
