// What the drop-ins have in common: how they load, what they read, and how they fail.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, test, vi } from 'vitest';
import { failureOf } from '../support/failure.mjs';
import { posixTest } from '../support/needs.js';
import { scenario } from '../support/scenario.js';
import { typeErrors } from '../support/tsc.js';
import { withApi } from './support.js';

const here = fileURLToPath(new URL('.', import.meta.url));

test.each([
  ['tree-kill', [], ['default']],
  ['pidtree', ['default', 'pidtree'], ['default', 'pidtree']],
  ['ps-tree', [], ['default']],
  ['ps-list', ['default'], ['default']],
  ['pidusage', ['clear'], ['clear', 'default']],
  ['pstree.remy', ['hasPS'], ['default']],
  ['find-process', ['default'], ['default']],
  ['kill-port', [], ['default']],
])('%s is one function by require and by import', (name, properties, exports) => {
  const script = `
    const required = require('proctable/${name}');
    import('proctable/${name}').then((imported) => console.log(JSON.stringify({
      type: typeof required,
      properties: Object.keys(required).sort(),
      exports: Object.keys(imported),
      differing: Object.keys(imported).filter((key) => imported[key] !== (required[key] ?? required)),
      sharesApi: require.resolve('../../dist/base.js') in require.cache,
    })));`;
  const output = execFileSync(process.execPath, ['-e', script], { cwd: here, encoding: 'utf8' });
  expect(JSON.parse(output)).toEqual({
    type: 'function',
    properties,
    exports,
    differing: [],
    sharesApi: true,
  });
});

test("the types match the originals', by require and by import", () => {
  expect(typeErrors(join(here, 'types'))).toBe('');
});

test.each([
  ['tree-kill', (kill) => promisify(kill)(process.pid)],
  ['pidtree', (pidtree) => pidtree(process.pid)],
  ['ps-tree', (psTree) => promisify(psTree)(process.pid)],
  ['pstree.remy', (psTree) => promisify(psTree)(process.pid)],
  ['find-process', (find) => find('port', 80)],
  ['kill-port', (killPort) => killPort(80)],
  ['ps-list', (psList) => psList()],
  ['pidusage', (pidusage) => pidusage([process.pid, process.ppid])],
])('%s passes on a failed read', async (name, call) => {
  const fail = () => {
    throw Object.assign(new Error('Too many open files'), { code: 'EMFILE' });
  };
  const broken = withApi(name, () => ({
    snapshot: fail,
    snapshotAsync: fail,
    listenersAsync: fail,
    sendSignal: vi.fn(),
  }));
  expect((await failureOf(() => call(broken))).code).toBe('EMFILE');
});

test.each(['pidtree', 'ps-tree', 'pidusage', 'pstree.remy'])(
  '%s lets an exception in its callback go uncaught',
  async (name) => {
    const origin = await scenario(
      ({ require, input }) =>
        new Promise((resolve) => {
          process.on('uncaughtException', (_, origin) => resolve(origin));
          require(`proctable/${input}`)(process.pid, () => {
            throw new Error('from the callback');
          });
        }),
      { input: name },
    );
    expect(origin).toBe('uncaughtException');
  },
);

/** The options of each read that `call` causes. */
async function readsOf(name, call) {
  const reads = [];
  const noting = (read) => (options) => reads.push(options) && read(options);
  await call(
    withApi(name, (api) => ({
      snapshot: noting(api.snapshot),
      snapshotAsync: noting(api.snapshotAsync),
    })),
  );
  return reads;
}

test('pidusage and pidtree read only the processes that are asked for', async () => {
  const { pid } = process;
  expect(await readsOf('pidusage', (pidusage) => pidusage(pid))).toEqual([
    { pids: [pid], include: ['cpuTimeMs', 'rssBytes', 'state'] },
  ]);
  expect(await readsOf('pidtree', (pidtree) => pidtree(pid))).toEqual([{ root: pid, include: [] }]);
});

posixTest("ps-list with `all: false` reads nobody else's arguments", async () => {
  const reads = await readsOf('ps-list', (psList) => psList({ all: false }));
  expect(reads).toMatchObject([
    { include: ['uid'] },
    { pids: expect.arrayContaining([process.pid]) },
  ]);
});

test('no option is taken from Object.prototype', async () => {
  const results = await scenario(async ({ require }) => {
    const [pidtree, find] = [require('proctable/pidtree'), require('proctable/find-process')];
    Object.assign(Object.prototype, { root: true, advanced: true, strict: true, skipSelf: true });
    const [pids, found] = [
      await pidtree(process.pid, {}),
      await find('name', 'scenario-r.nner', {}),
    ];
    return [pids, found.some(({ pid }) => pid === process.pid)];
  });
  expect(results).toEqual([[], true]);
});
