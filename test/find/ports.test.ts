import { once } from 'node:events';
import { createServer } from 'node:net';
import { release } from 'node:os';
import { describe, expect, test } from 'vitest';
import { find, listeners, listenersAsync } from '../../src/index.js';
import { isWine, namespaceTest, rootTest } from '../support/needs.js';
import { NEW_NAMESPACE, NOBODY, withHidepid } from '../support/scenario.js';
import { compiled } from './compiled.mjs';
import { withOwnNetwork } from './own-network.js';

// For a scenario that inherits sockets: what their fixture prints must stay out of its result.
const QUIET = [...NEW_NAMESPACE, 'bash', '-c', 'exec 300>&1 >/dev/null; exec "$@"', 'sh'];
const holding = (sockets) => [...sockets.split(' '), '--', '/bin/bash', '-c'];

test("lists the caller's own server, which find leaves out unless asked", async () => {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  // Wine names a socket's owner only once that process has used it, which listening is not.
  if (isWine) server._handle.setNoDelay(true);
  const { port } = server.address();
  const holders = [expect.objectContaining({ pid: process.pid })];
  const expected = [{ protocol: 'tcp', address: '127.0.0.1', port, holders }];
  try {
    expect(listeners({ port, protocol: 'tcp' })).toEqual(expected);
    expect(await listenersAsync({ port, protocol: 'tcp', root: process.pid })).toEqual(expected);
    expect(find({ port }).toJSON()).toMatchObject({ rows: [], complete: false });
    expect(find({ port, includeCaller: true }).get(process.pid)).toBeDefined();
  } finally {
    server.close();
  }
});

describe('freeing a port kills the server and its workers, and spares a client', () => {
  const cases = {
    IPv4: { servers: ['tcp 127.0.0.1 3000'], client: 'tcp-client 3000' },
    IPv6: { servers: ['v6only tcp ::1 3000'], client: 'udp-client 3000' },
    'dual stack': { servers: ['tcp :: 3000'], client: 'tcp-client 3000' },
    UDP: { servers: ['udp 127.0.0.1 3000'], client: 'udp-client 3000' },
    'UDP over IPv6': { servers: ['udp :: 3000'], client: 'udp-client 3000' },
    SO_REUSEPORT: {
      servers: ['reuseport tcp 127.0.0.1 3000', 'reuseport tcp 127.0.0.1 3000'],
      client: 'tcp-client 3000',
    },
  };
  for (const [name, input] of Object.entries(cases)) {
    namespaceTest(name, async () => {
      const result = await withOwnNetwork(
        async ({ find, input, isAlive, killTree, living, serve, tryBind }) => {
          const pids = [];
          for (const sockets of input.servers) {
            // One worker is a daemon, which no walk down from the server would reach.
            const script = '2*[ say ready ] [ setsid [ say ready ] exit ] say ready';
            pids.push(...(await serve(sockets, script).all('ready', 4)));
          }
          const client = await serve(input.client).one('ready');
          const neighbour = await serve('tcp 127.0.0.1 3001').one('ready');
          const where = input.servers[0].split(' ').slice(-3);
          const boundBefore = tryBind(...where);
          const table = find({ port: 3000 });
          await killTree(table);
          return {
            missed: pids.filter((pid) => !table.get(pid)),
            left: living(pids),
            spared: [client, neighbour].map(isAlive),
            bound: [boundBefore, tryBind(...where)],
            after: find({ port: 3000 }).toJSON(),
          };
        },
        { input },
      );
      expect(result).toMatchObject({
        missed: [],
        left: [],
        spared: [true, true],
        bound: [false, true],
        after: { rows: [], complete: true },
      });
    });
  }
});

for (const source of ['sock_diag', '/proc/net']) {
  namespaceTest(`lists every kind of listener, and no client, from ${source}`, async () => {
    const { all, udp, one, pids } = await withOwnNetwork(
      async ({ listeners, listenersAsync, serve }) => {
        const kinds =
          'tcp 127.0.0.2 80 tcp 0.0.0.0 81 tcp :: 82 tcp ::ffff:127.0.0.1 83 udp 127.0.0.1 80';
        const first = serve(`${kinds} udp ::1 65535`, '[ say child ] say ready');
        const pids = [await first.one('ready'), await first.one('child')];
        pids.push(await serve('tcp 127.0.0.1 80 many 50').one('ready'));
        await serve('tcp-client 81 udp-client 80').one('ready');
        const brief = (list) =>
          list.map((it) => [it.protocol, it.address, it.port, it.holders.map(({ pid }) => pid)]);
        return {
          pids,
          all: brief(listeners()),
          udp: brief(await listenersAsync({ protocol: 'udp' })),
          one: brief(listeners({ port: 80, protocol: 'tcp' })),
        };
      },
      { inside: source === 'sock_diag' ? [] : [compiled('no-netlink')] },
    );
    const family = pids.slice(0, 2);
    expect(all).toEqual([
      ['tcp', '127.0.0.1', 80, [pids[2]]],
      ['tcp', '127.0.0.2', 80, family],
      ['udp', '127.0.0.1', 80, family],
      ['tcp', '0.0.0.0', 81, family],
      ['tcp', '::', 82, family],
      ['tcp', '::ffff:127.0.0.1', 83, family],
      ['udp', '::1', 65535, family],
    ]);
    expect(udp).toEqual([all[2], all[6]]);
    expect(one).toEqual(all.slice(0, 2));
  });
}

namespaceTest('finds a socket on stdin, and one whose main thread has exited', async () => {
  const { found, pids } = await withOwnNetwork(async ({ find, serve, stateOf, until }) => {
    const inetd = await serve('tcp 127.0.0.1 3000 as-stdin').one('ready');
    const headless = await serve('tcp 127.0.0.1 3001', 'exit-main say ready').one('ready');
    await until(() => stateOf(headless) === 'Z');
    const found = [3000, 3001].map((port) => find({ port }).rows.map(({ pid }) => pid));
    return { found, pids: [[inetd], [headless]] };
  });
  expect(found).toEqual(pids);
});

namespaceTest('finds a multipath listener, as Go makes by default', async ({ skip }) => {
  const result = await withOwnNetwork(async ({ find, serve, tryBind }) => {
    if (!tryBind('mptcp', '127.0.0.1', 3000)) return null;
    const pid = await serve('mptcp 127.0.0.1 3000').one('ready');
    return { found: find({ port: 3000 }).rows.map((row) => row.pid), pid };
  });
  skip(!result, 'needs a kernel with MPTCP');
  expect(result.found).toEqual([result.pid]);
});

namespaceTest('gives the port that a dev server chose, though it is a daemon', async () => {
  const result = await withOwnNetwork(
    async ({ listeners, listenTo, release, serve, spawnTree, ACTOR }) => {
      await serve('tcp 127.0.0.1 80').one('ready');
      const tree = spawnTree(ACTOR, '[ setsid [ say waiting await listen ] exit ]'.split(' '));
      const server = listenTo(tree.child);
      const pid = await server.one('waiting');
      const before = listeners({ root: tree });
      release(pid);
      const port = await server.one('port');
      const found = listeners({ root: tree });
      await tree.kill();
      return { before, found, port, pid, after: listeners({ root: tree }) };
    },
  );
  const { port, pid } = result;
  expect(result).toMatchObject({ before: [], found: [{ port, holders: [{ pid }] }], after: [] });
});

namespaceTest("a root's socket comes with its holders outside the tree", async () => {
  const { holders, pids } = await withOwnNetwork(async ({ listeners, serve }) => {
    const server = serve('tcp 127.0.0.1 3000', '[ say child ] say ready');
    const pids = [await server.one('ready'), await server.one('child')];
    return { pids, holders: listeners({ root: pids[1] })[0].holders.map(({ pid }) => pid) };
  });
  expect(holders).toEqual(pids);
});

for (const [name, under] of [
  ['', undefined],
  [' under hidepid', withHidepid(2)],
]) {
  rootTest(`another user's listener is never a free port${name}`, async () => {
    const result = await withOwnNetwork(
      async ({ failureOf, find, findAsync, input, listeners, serve }) => {
        const stranger = await serve('tcp 127.0.0.1 3000 tcp 127.0.0.2 3001').one('ready');
        const user = { uid: input, gid: input };
        const own = await serve('tcp 127.0.0.1 3001 tcp ::1 3002', undefined, user).one('ready');
        process.setgroups([]);
        process.setgid(input);
        process.setuid(input);
        return {
          own,
          listed: listeners({ port: 3000 }),
          failures: [
            await failureOf(() => find({ port: 3000 })),
            await failureOf(() => findAsync({ port: 3000, user: input })),
            await failureOf(() => find({ port: 3001, user: input })),
          ],
          shared: find({ port: 3001, address: '127.0.0.1' }).toJSON(),
          mine: find({ port: 3002 }).toJSON(),
          narrowed: find({ port: 3002, user: input }).complete,
          elsewhere: find({ port: 3000, address: '127.0.0.2' }).toJSON(),
          free: find({ port: 3003 }).toJSON(),
          ofStranger: await Promise.resolve()
            .then(() => listeners({ root: stranger, port: 3000 }))
            .catch((error) => error.code),
        };
      },
      { input: NOBODY, under },
    );
    const unseen = [{ protocol: 'tcp', address: '127.0.0.1', port: 3000, holders: null }];
    const failure = {
      name: 'ProcessTableError',
      code: 'EACCES',
      message: expect.stringMatching(/port 300[01] is in use at 127/),
    };
    const partial = { rows: [{ pid: result.own }], complete: false };
    expect(result).toMatchObject({
      listed: unseen,
      failures: [failure, failure, failure],
      shared: partial,
      mine: partial,
      narrowed: !under,
      elsewhere: { rows: [], complete: true },
      free: { rows: [], complete: true },
      ofStranger: under ? 'EACCES' : unseen,
    });
  });
}

namespaceTest('a listener outside the PID namespace is held, by nobody we can see', async () => {
  const outside = [compiled('sockets'), 'tcp', '127.0.0.1', '3000', '--', '/usr/bin/env'];
  const quietly = ['sh', '-c', 'exec 9>&1 >/dev/null; exec "$@"', 'sh'];
  // `unshare` stays outside and keeps the socket, which is descriptor 3.
  const inside = [
    'unshare',
    '-pf',
    '--mount-proc',
    '--kill-child',
    'sh',
    '-c',
    'exec "$@" 3>&- >&9',
    'sh',
  ];
  const code = await withOwnNetwork(
    async ({ failureOf, find }) => (await failureOf(() => find({ port: 3000 }))).code,
    { under: [...quietly, ...outside, ...inside] },
  );
  expect(code).toBe('EACCES');
});

namespaceTest('a server that is exiting is not mistaken for a hidden holder', async () => {
  const sizes = await withOwnNetwork(async ({ find, serve }) => {
    const sizes = new Set();
    for (let round = 0; round < 20; round++) {
      const pid = await serve('tcp 127.0.0.1 3000', 'touch 16 say ready').one('ready');
      sizes.add(find({ port: 3000 }).size);
      process.kill(pid, 'SIGKILL');
      while (find({ port: 3000 }).size > 0);
    }
    return [...sizes];
  });
  expect(sizes).toEqual([1]);
});

namespaceTest('a port whose holder keeps forking and exiting is never free', async () => {
  const answers = await withOwnNetwork(async ({ find, serve }) => {
    const server = serve('tcp 127.0.0.1 3000', 'say started hop 300 say ready');
    await server.one('started');
    const answers = new Set();
    do {
      try {
        const table = find({ port: 3000 });
        answers.add(table.size > 0 || !table.complete ? 'held' : 'free');
      } catch (error) {
        answers.add(error.code === 'EACCES' ? 'held' : error.code);
      }
      await new Promise(setImmediate);
    } while (server.heard('ready').length === 0);
    return [...answers];
  });
  expect(answers).toEqual(['held']);
});

namespaceTest('without descriptors it throws, and does not call the port free', async () => {
  const codes = await withOwnNetwork(
    async ({ failureOf, find, listenersAsync, require, serve }) => {
      await serve('tcp 127.0.0.1 3000').one('ready');
      const { closeSync, openSync } = require('node:fs');
      const held = [];
      await failureOf(() => {
        for (;;) held.push(openSync('/dev/null'));
      });
      const codes = new Set([(await failureOf(listenersAsync)).code]);
      for (;;) {
        try {
          return [...codes, find({ port: 3000 }).size];
        } catch (error) {
          codes.add(error.code);
          closeSync(held.pop());
        }
      }
    },
    { inside: ['sh', '-c', 'ulimit -n 128; exec "$@"', 'sh'] },
  );
  expect(codes).toEqual(['EMFILE', 1]);
});

namespaceTest('a port means its TCP listeners, and UDP only where there is none', async () => {
  const { found, tcp, udp } = await withOwnNetwork(async ({ find, serve }) => {
    const tcp = await serve('tcp 127.0.0.1 3000').one('ready');
    const udp = await serve('udp 0.0.0.0 3000 udp 0.0.0.0 3001').one('ready');
    const found = [
      { port: 3000 },
      { port: 3000, protocol: 'udp' },
      { port: 3001 },
      { port: 3001, protocol: 'tcp' },
      { port: 3000, address: '127.0.0.2' },
    ].map((query) => find(query).rows.map(({ pid }) => pid));
    return { found, tcp, udp };
  });
  expect(found).toEqual([[tcp], [udp], [udp], [], [udp]]);
});

namespaceTest('an address chooses the listener that a connection to it does reach', async () => {
  const { found, reached } = await withOwnNetwork(async ({ find, require, serve }) => {
    const servers = [
      'reuseport tcp 127.0.0.2 1 tcp ::ffff:127.0.0.3 2 tcp ::1 3',
      'reuseport tcp 0.0.0.0 1 tcp 0.0.0.0 5',
      'reuseport tcp :: 1 tcp :: 2 v6only tcp :: 4',
    ];
    const pids = await Promise.all(servers.map((sockets) => serve(sockets).one('ready')));
    // The kernel's answer: whose queue of connections has grown.
    const { readFileSync, readdirSync, readlinkSync } = require('node:fs');
    const links = pids.map((pid) =>
      readdirSync(`/proc/${pid}/fd`).map((fd) => readlinkSync(`/proc/${pid}/fd/${fd}`)),
    );
    const queues = () => {
      const lines = ['tcp', 'tcp6'].flatMap((file) =>
        readFileSync(`/proc/net/${file}`, 'utf8').split('\n'),
      );
      const sockets = lines.map((line) => line.trim().split(/\s+/));
      return links.map(
        (own) => `${sockets.flatMap((it) => (own.includes(`socket:[${it[9]}]`) ? it[4] : []))}`,
      );
    };
    let now = queues();
    const [found, reached] = [{}, {}];
    const addresses = '127.0.0.1 127.0.0.2 127.0.0.3 ::1 0:0::1 ::ffff:7f00:2 0.0.0.0 :: 192.0.2.1';
    for (const port of [1, 2, 3, 4, 5]) {
      for (const address of addresses.split(' ')) {
        const before = now;
        const client = require('node:net').connect(port, address);
        await new Promise((resolve) => client.on('connect', resolve).on('error', resolve));
        now = queues();
        reached[`${address} ${port}`] = pids.filter((_, i) => now[i] !== before[i]);
        found[`${address} ${port}`] = find({ port, address }).rows.map(({ pid }) => pid);
      }
    }
    found.localhost = [3, 5].map((port) => find({ port, address: 'localhost' }).rows[0].pid);
    reached.localhost = pids.slice(0, 2);
    return { found, reached };
  });
  expect(found).toEqual(reached);
  expect(new Set(Object.values(reached).flat()).size).toBe(3);
});

namespaceTest('a port that an ancestor holds is an error, whoever else holds it', async () => {
  const { failure, self, holders } = await withOwnNetwork(
    async ({ failureOf, find, serve }) => {
      await serve('tcp 127.0.0.2 3000').one('ready');
      return {
        failure: await failureOf(() => find({ port: 3000 })),
        self: process.pid,
        holders: find({ port: 3000, includeCaller: true }).rows.map(({ pid }) => pid),
      };
    },
    {
      inside: [
        compiled('sockets'),
        ...holding('tcp 127.0.0.1 3000'),
        '"$@" 3>&- >&300; exit',
        'sh',
      ],
      under: QUIET,
    },
  );
  expect(failure).toMatchObject({ code: 'EACCES', message: expect.stringContaining('ancestor') });
  expect([holders.length, holders.includes(self)]).toEqual([2, false]);
});

for (const source of ['sock_diag', '/proc/net']) {
  namespaceTest(`a port that is taken without a listener is not free, by ${source}`, async () => {
    const answers = await withOwnNetwork(
      async ({ find, killTree, serve }) => {
        await serve('tcp 127.0.0.1 80').one('ready');
        const answer = (query) => ({ size: find(query).size, complete: find(query).complete });
        const answers = {};
        for (const sockets of ['tcp-client 80', 'udp-client 80', 'tcp-bound 127.0.0.1 0']) {
          const holder = serve(sockets);
          const [port, pid] = [await holder.one('port'), await holder.one('ready')];
          const protocol = sockets.startsWith('tcp') ? 'udp' : 'tcp';
          const taken = [answer({ port }), answer({ port, protocol })];
          await killTree(pid);
          // The connection lingers in the kernel, as a dead server's do.
          answers[sockets.split(' ')[0]] = [...taken, answer({ port })];
        }
        return answers;
      },
      { inside: source === 'sock_diag' ? [] : [compiled('no-netlink')] },
    );
    const expected = [false, true, true].map((complete) => ({ size: 0, complete }));
    const showsBound =
      source === 'sock_diag' && release().localeCompare('6.8', 'en', { numeric: true }) >= 0;
    expect(answers).toMatchObject({
      'tcp-client': expected,
      'udp-client': expected,
      ...(showsBound && { 'tcp-bound': expected }),
    });
  });
}

namespaceTest(
  'no socket is skipped when another closes between two pages of the list',
  async () => {
    const library = compiled('close-between-pages', '-shared', '-fPIC');
    // The list has the newest first, so the one that closes has to be opened last.
    const sockets = `reuseport${' udp 127.0.0.1 3000'.repeat(200)}`;
    const script = `exec 3>&202 202>&- >&300; LD_PRELOAD=${library} exec "$@"`;
    const held = await withOwnNetwork(
      ({ listeners }) =>
        listeners({ port: 3000, protocol: 'udp' }).filter((it) => it.holders).length,
      { inside: [compiled('sockets'), ...holding(sockets), script, 'sh'], under: QUIET },
    );
    expect(held).toBe(198);
  },
);
