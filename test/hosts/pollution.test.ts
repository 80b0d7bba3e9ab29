// Object.prototype may have gained any property, and none may steer us.
import { expect } from 'vitest';
import { linuxTest } from '../support/needs.js';
import { inHost } from './host.js';

/** Runs in the host. Every value would make a call fail, or change whom it runs, signals or spares. */
function pollute() {
  const aborted = AbortSignal.abort();
  const pollution = {
    // The options of spawnTree, contain and track.
    ...{ shell: true, cwd: '/no/such/folder', env: { FROM: 'prototype' }, argv0: 'other' },
    ...{ uid: 1, gid: 1, detached: true, stdio: 'ignore', timeout: 1, leftovers: 'wait' },
    ...{ signal: aborted, limits: { processes: 0.5 }, footprintBytes: 1, cpuTimeMs: -1 },
    // Those of a kill.
    ...{ spare: () => true, ask: () => process.exit(3), force: aborted, killSignal: 'SIGKILL' },
    ...{ graceMs: 0, escalate: false, includeRoot: false, order: 'none', trustGroup: true },
    // Those of a read or a query.
    ...{ root: 1, pids: [1], include: ['none'], maxAgeMs: -1, includeCaller: true },
    ...{ name: 'other', port: 1, protocol: 'udp', address: ['::2'], file: '/no/such/file' },
    // The fields of a target.
    ...{ pid: 1, startToken: 'none', exitCode: 0, signalCode: 'SIGKILL', outcome: 'gone' },
    ...{ token: 'none', exited: true, child: {}, pgid: 1, sid: 1 },
    PROCTABLE_PREBUILD: '/no/such/folder',
  };
  Object.assign(Object.prototype, pollution);
  return () => {
    for (const key of Object.keys(pollution)) delete Object.prototype[key];
  };
}

const input = `(${pollute})`;

linuxTest('a polluted program signals and spares whom a clean one would', async () => {
  const seen = await inHost(
    async ({ require, input }) => {
      const { spawn } = require('node:child_process');
      const { once } = require('node:events');
      const api = require('proctable');
      // It takes its time over SIGTERM, so that a grace which is cut short shows.
      const script = 'trap "sleep 0.05; exit" TERM; sleep 20 & echo; wait';
      const kills = [
        (child) => api.killTree(child),
        (child) => api.killTree(child.pid, {}),
        (child) => api.killTree([api.identify(child).startToken, {}]),
        (child) => api.killTreeSync({ pid: child.pid }, { graceMs: 5000 }),
        (child) => api.killGroup(child),
        (child) => api.track(child).kill(),
      ];
      const children = kills.map(() => spawn('sh', ['-c', script], { detached: true }));
      await Promise.all(children.map((child) => once(child.stdout, 'data')));
      const clean = require('node:vm').runInThisContext(input)();
      const reports = await Promise.all(kills.map((kill, index) => kill(children[index])));
      const statuses = [{}, process.pid, { pid: process.pid }].map((it) => api.status(it));
      clean();
      const outcomes = reports.map(({ processes }) => processes.map((it) => it.outcome));
      return { outcomes: [...new Set(outcomes.flat())], statuses };
    },
    { input },
  );
  expect(seen).toEqual({ outcomes: ['exited'], statuses: ['gone', 'alive', 'alive'] });
});

linuxTest('a polluted program runs what it asked for, and to its end', async () => {
  const seen = await inHost(
    async ({ require, input }) => {
      const { spawnTree } = require('proctable');
      const clean = require('node:vm').runInThisContext(input)();
      // Node's own streams would take the polluted `signal`, so the exit code has to tell.
      const script = 'sleep 20 & sleep 0.1; test "$0:$FROM:$(pwd -P)" = "sh::$1" && exit 7';
      const trees = [{}, { limits: { processes: 99 }, pollMs: 5 }].map((options) =>
        spawnTree('sh', ['-c', script, 'sh', process.cwd()], { ...options, stdio: 'ignore' }),
      );
      const results = await Promise.all(trees.map((tree) => tree.result()));
      clean();
      return results.map((it) => [it.exitCode, it.reason, it.report?.processes[0].outcome]);
    },
    { input },
  );
  expect(seen).toEqual(Array(2).fill([7, 'exit', 'exited']));
});

linuxTest('a polluted program reads and finds what it asked for', async () => {
  const seen = await inHost(
    async ({ require, input }) => {
      const api = require('proctable');
      const server = require('node:net').createServer().listen(0, '127.0.0.1');
      await require('node:events').once(server, 'listening');
      const [{ port }, { pid }] = [server.address(), process];
      const clean = require('node:vm').runInThisContext(input)();
      const updates = api.watch();
      const tables = [
        api.snapshot(),
        await api.snapshotAsync({ pids: [{ pid }] }),
        api.ProcessTable.from(JSON.stringify(api.snapshot())),
        (await updates.next()).value.table,
        api.find({ port, includeCaller: true }),
      ];
      const listener = await api.waitForListener({ port });
      const others = api.find({ port }).size;
      await updates.return();
      clean();
      server.close();
      const { name } = api.identify(pid);
      const isAsAsked = (row) => row?.name === name && !('env' in row);
      return [tables.map((it) => isAsAsked(it.get(pid))), listener.port === port, others];
    },
    { input },
  );
  expect(seen).toEqual([Array(5).fill(true), true, 0]);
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
