// The socket at which the stand-ins of contain() fetch their commands, and others who call there.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, onTestFinished } from 'vitest';
import { contain } from '../../src/index.js';
import { listenTo } from '../support/fixtures.mjs';
import { openDescriptors, stateOf, until } from '../support/kernel.mjs';
import { isLinux, linuxTest, posixTest } from '../support/needs.js';
import { scenario } from '../support/scenario.js';
import { compiled, makeFolder } from './settings.js';

/** Keeps the socket open for this test, and returns its address. */
function openReception() {
  const tree = contain('true');
  onTestFinished(() => tree.release());
  return tree.args[1];
}

async function call(command, args) {
  const caller = listenTo(spawn(command, args));
  await caller.one('ready');
  return caller;
}

const callAsChild = (...args) => call(compiled('caller'), args);

/** Resolves once a new stand-in has been served, and so all who called before it have been seen. */
async function runOne() {
  const tree = contain('true');
  expect(await once(spawn(tree.command, tree.args), 'close')).toEqual([0, null]);
  await tree.result();
}

/** A stand-in that has connected, and is stopped before it presents its ticket. */
async function startSlow() {
  const tree = contain('true');
  const LD_PRELOAD = compiled('stop-at', '-shared', '-fPIC', '-ldl');
  const env = { ...process.env, LD_PRELOAD, STOP_AT: 'send' };
  const child = spawn(tree.command, tree.args, { env });
  await until(() => stateOf(child.pid) === 'T');
  return async () => {
    child.kill('SIGCONT');
    expect(await once(child, 'close')).toEqual([0, null]);
    expect((await tree.result()).exitCode).toBe(0);
  };
}

/** The connections to the address that we hold, or that are queued for us. */
const connectionsTo = (address) =>
  readFileSync('/proc/net/unix', 'latin1').split(address).length - 2;

linuxTest('a child that opens idle connections costs us one descriptor', async () => {
  const address = openReception();
  await runOne();
  const before = openDescriptors().length;
  await callAsChild(address, 'idle', '500');
  await runOne();
  const pipesOfCaller = 3;
  await until(() => openDescriptors().length <= before + pipesOfCaller + 1);
});

linuxTest(
  'many such children cost a few, and a stand-in that they displace comes again',
  async () => {
    const address = openReception();
    const finish = await startSlow();
    for (let count = 0; count < 30; count++) await callAsChild(address, 'idle', '2');
    await runOne();
    await until(() => connectionsTo(address) <= 10);
    await finish();
  },
);

linuxTest('a slow stand-in is served while a child keeps reconnecting', async () => {
  const address = openReception();
  await callAsChild(address, 'again');
  const finish = await startSlow();
  await runOne();
  await finish();
});

linuxTest('strangers who keep reconnecting build no queue for a stand-in to wait in', async () => {
  const address = openReception();
  for (const manner of ['again', 'eager']) {
    await call('sh', ['-c', '"$@"; exit', 'sh', compiled('caller'), address, manner]);
  }
  for (let count = 0; count < 5; count++) {
    await runOne();
    // The list is read in parts, each of which can show the queue anew.
    expect(connectionsTo(address)).toBeLessThan(100);
  }
});

posixTest('hundreds of stand-ins that arrive at once are all served', async () => {
  const trees = Array.from({ length: 200 }, () => contain('true'));
  // Each shell becomes its stand-in when its stdin closes.
  const children = trees.map(({ command, args }) =>
    spawn('sh', ['-c', 'read line; exec "$@"', 'sh', command, ...args], {
      stdio: ['pipe', 'ignore', 'inherit'],
    }),
  );
  for (const { stdin } of children) stdin.destroy();
  const codes = await Promise.all(children.map(async (child) => (await once(child, 'exit'))[0]));
  expect(codes).toEqual(trees.map(() => 0));
  await Promise.all(trees.map((tree) => tree.result()));
});

describe('where the socket must be a file, a command starts though TMPDIR', () => {
  const LD_PRELOAD = isLinux ? join(process.env.PROCTABLE_FIXTURES, 'like-a-mac') : '';

  async function addressUnder(TMPDIR, cwd = '/') {
    const { address, ...seen } = await scenario(
      async ({ contain, require, input }) => {
        process.chdir(input);
        const tree = contain('sh', ['-c', 'exit 3']);
        const { command, args } = tree;
        const wasThere = require('node:fs').existsSync(args[1]);
        const { status } = require('node:child_process').spawnSync(command, args, { cwd: '/' });
        await tree.result();
        return { address: args[1], wasThere, status };
      },
      { env: { LD_PRELOAD, TMPDIR }, input: cwd },
    );
    expect({ ...seen, isLeft: existsSync(address) }).toEqual({
      wasThere: true,
      status: 3,
      isLeft: false,
    });
    return address;
  }

  posixTest('is too long for an address', async () => {
    const folder = join(makeFolder(), 'x'.repeat(100));
    mkdirSync(folder);
    expect(dirname(await addressUnder(folder))).toBe('/tmp');
  });

  posixTest('is missing', async () => {
    expect(dirname(await addressUnder('/no/such/folder'))).toBe('/tmp');
  });

  posixTest('is relative, and the stand-in has another working folder', async () => {
    expect(dirname(await addressUnder('tmp', '/var'))).toMatch(/\/var\/tmp$/);
  });
});
