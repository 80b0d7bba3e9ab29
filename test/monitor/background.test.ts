// `watch` reads the columns that can be slow off the main thread.
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { snapshot, track, watch } from '../../src/index.js';
import { nodeTree } from '../support/fixtures.mjs';
import { hasPidfds, rootTest } from '../support/needs.js';
import { scenario } from '../support/scenario.js';

/** The first update's table, and whether it had to wait for a turn of the event loop. */
async function firstUpdate(options) {
  const updates = watch(options);
  let hasCome = false;
  const next = updates.next().finally(() => {
    hasCome = true;
  });
  for (let count = 0; count < 100; count++) await null;
  const hasWaited = !hasCome;
  const { table } = (await next).value;
  await updates.return();
  return { table, hasWaited };
}

test.for(['footprintBytes', 'argv', 'exe', 'program', 'cwd', 'user', 'tty', 'descriptors'])(
  'the event loop turns while %s is read',
  async (column) => {
    const pid = await nodeTree({}).one('ready');
    const tree = track(pid);
    onTestFinished(() => tree.release());
    const include = [column];
    const fields = Object.keys(snapshot({ include, pids: [pid] }).get(pid));
    for (const scope of [{}, { pids: [pid] }, { root: pid }, { root: tree, maxAgeMs: 1000 }]) {
      const { table, hasWaited } = await firstUpdate({ ...scope, include });
      expect([hasWaited, Object.keys(table.get(pid))]).toEqual([true, fields]);
    }
  },
);

test('CPU time and resident memory are read at once, without a thread', async () => {
  const options = { pids: [process.pid], include: ['cpuTimeMs', 'rssBytes'] };
  expect((await firstUpdate(options)).hasWaited).toBe(false);
});

// Here the lookup of a user blocks in opening /etc/passwd, until someone opens its other end.
const BLOCK_USERS =
  'f=$(mktemp -u) && mkfifo $f && mount --bind $f /etc/passwd && rm $f && exec "$@"';

for (const end of ['return', 'abort', 'terminate']) {
  rootTest(
    `${end} is safe while a read is blocked, and its handles are freed`,
    async ({ skip }) => {
      skip(!hasPidfds, 'needs pidfds');
      const result = await scenario(
        async ({ input: { api, end }, openDescriptors, require, until, watch }) => {
          const { closeSync, constants, openSync } = require('node:fs');
          const { Worker } = require('node:worker_threads');
          const pidfds = () => openDescriptors().filter((link) => link.includes('pidfd')).length;
          const options = { pids: [process.pid], include: ['user'], maxAgeMs: 1000 };
          const abort = new AbortController();
          const script = `require(${JSON.stringify(api)}).watch(${JSON.stringify(options)}).next()`;
          const worker = end === 'terminate' ? new Worker(script, { eval: true }) : null;
          const updates = worker ? null : watch({ ...options, signal: abort.signal });
          const next = updates?.next();
          // The read takes its handles first.
          await until(() => pidfds() > 0);

          const terminated = worker?.terminate();
          if (end === 'abort') abort.abort();
          if (end === 'return') await updates.return();
          const result = await next;
          await until(() => {
            closeSync(openSync('/etc/passwd', constants.O_RDWR));
            return pidfds() === 0;
          });
          return worker ? await terminated : result;
        },
        {
          under: ['unshare', '--mount', 'sh', '-c', BLOCK_USERS, 'sh'],
          input: { api: fileURLToPath(new URL('../../dist/index.js', import.meta.url)), end },
        },
      );
      expect(result).toEqual(end === 'terminate' ? 1 : { done: true });
    },
  );
}
