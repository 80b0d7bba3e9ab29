// The original kills whatever lsof shows on a port, so all of this stays in the PID namespace.
import { describe, expect } from 'vitest';
import { failureOf } from '../support/failure.mjs';
import { ACTOR, actor } from '../support/fixtures.mjs';
import { living, until } from '../support/kernel.mjs';
import { rootTest } from '../support/needs.js';
import { NOBODY, scenario } from '../support/scenario.js';
import { bindOnce, clientOf, supervisedServer, takenPort, udpServer } from './servers.js';
import { namespaceTestWith, require } from './support.js';

const namespaceTest = namespaceTestWith('lsof');

describe.each(['kill-port', 'proctable/kill-port'])('%s', (name) => {
  const killPort = require(name);

  namespaceTest(
    'kills each holder by force, and neither its client nor its other child',
    async () => {
      const server = actor('ignore-term [ say child ] listen [ say holder ] say holder');
      const [port, child, holders] = await Promise.all([
        server.one('port'),
        server.one('child'),
        server.all('holder', 2),
      ]);
      const client = await clientOf(port);
      expect(await killPort(`${port} `)).toEqual({
        stdout: '',
        stderr: '',
        cmd: expect.any(String),
        code: 0,
      });
      await until(() => living(holders).length === 0);
      expect(living([child, client])).toEqual([child, client]);
    },
  );

  namespaceTest('kills by UDP only when asked to', async () => {
    const { pid, port } = await udpServer();
    expect((await killPort(port)).code).toBeGreaterThan(0);
    expect(living([pid])).toEqual([pid]);
    expect((await killPort(port, 'udp')).code).toBe(0);
    await until(() => living([pid]).length === 0);
  });

  namespaceTest('rejects a free port, in the words that callers look for', async () => {
    await actor('listen').one('port'); // with no socket at all, the original resolves
    await expect(killPort(await bindOnce())).rejects.toThrow(
      new Error('No process running on port'),
    );
  });

  namespaceTest('rejects what is not a port', async () => {
    for (const port of [undefined, 0, 'http']) await expect(killPort(port)).rejects.toThrow(/port/);
  });
});

describe('unlike the original', () => {
  namespaceTest('the port can be bound as soon as it resolves', async () => {
    const server = actor('touch 100 listen 3*[ say ready ]');
    const [port, workers] = [await server.one('port'), await server.all('ready', 3)];
    await require('proctable/kill-port')(port);
    expect(living([server.pid, ...workers])).toEqual([]);
    expect(await bindOnce(port)).toBe(port);
  });

  namespaceTest('a port that a supervisor binds again is not reported as freed', async () => {
    const { port, servers } = await supervisedServer();
    const { code, message } = await failureOf(() => require('proctable/kill-port')(port));
    expect([code, message]).toEqual([
      'EADDRINUSE',
      expect.stringContaining(`process ${(await servers(2))[1]} `),
    ]);
  });

  namespaceTest('a port that is taken without a listener is not a free one', async () => {
    const { pid, port } = await takenPort(await actor('listen').one('port'));
    const { code } = await failureOf(() => require('proctable/kill-port')(port));
    expect([code, living([pid])]).toEqual(['EADDRINUSE', [pid]]);
  });

  rootTest('a port that an unseen process still shares is not reported as freed', async () => {
    // As nginx does: the master is root, and the worker is not.
    const master = actor(`listen [ uid ${NOBODY} exec ${ACTOR} say worker ]`);
    const [port, worker] = [await master.one('port'), await master.one('worker')];
    const code = await scenario(
      async ({ require, input, failureOf }) => {
        const killPort = require('proctable/kill-port');
        require('proctable').capabilities();
        process.setuid(input.uid);
        return (await failureOf(() => killPort(input.port))).code;
      },
      { input: { uid: NOBODY, port } },
    );
    expect([code, living([master.pid, worker])]).toEqual(['EACCES', [master.pid]]);
  });

  rootTest("another user's port is not a free one, to find-process either", async () => {
    const server = actor('listen');
    const codes = await scenario(
      async ({ require, input, failureOf }) => {
        const [killPort, find] = [
          require('proctable/kill-port'),
          require('proctable/find-process'),
        ];
        require('proctable').capabilities();
        process.setuid(input.uid);
        const calls = [() => killPort(input.port), () => find('port', input.port)];
        return Promise.all(calls.map(async (call) => (await failureOf(call)).code));
      },
      { input: { uid: NOBODY, port: await server.one('port') } },
    );
    expect([codes, living([server.pid])]).toEqual([['EACCES', 'EACCES'], [server.pid]]);
  });
});
