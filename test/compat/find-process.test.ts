// The original looks at every process that it can see, so all of this stays in the PID namespace.
import { spawn } from 'node:child_process';
import { describe, expect } from 'vitest';
import { ACTOR, actor, listenTo } from '../support/fixtures.mjs';
import { stateOf, until } from '../support/kernel.mjs';
import { rootTest } from '../support/needs.js';
import { bindOnce, udpServer } from './servers.js';
import { NO_SUCH_PID, namespaceTestWith, pretendPlatform, require } from './support.js';

const namespaceTest = namespaceTestWith('ss');

const [theirs, ours] = [require('find-process').default, require('proctable/find-process')];

/** The PIDs that both find, having checked that they say the same of each. */
async function agreed(...args) {
  const expected = await theirs(...args);
  expect(await ours(...args)).toEqual(expected);
  return expected.map(({ pid }) => pid);
}

/** An actor reads no further than a closing bracket, so `words` are only there to be shown. */
function showing(argv0, ...words) {
  return actor(['say', 'ready', ']', ...words], { argv0 }).one('ready');
}

namespaceTest('by PID it makes the same of each kind of command line', async () => {
  const lines = [
    ['/usr/bin/tool'],
    ['tool', 'app/main.js', 'x'],
    ['/opt/My App/run -v', '/a/b'],
    ['tool /srv/x.js'],
    ['nginx: worker', 'a  b', ''],
    ['-bash'],
    ['./tool', 'dir/'],
  ];
  for (const line of lines) {
    const pid = await showing(...line);
    expect(await agreed('pid', pid)).toEqual([pid]);
  }
  const zombie = await actor('[ say zombie exit ]').one('zombie');
  await until(() => stateOf(zombie) === 'Z');
  expect(await agreed('pid', String(zombie))).toEqual([zombie]);
  for (const pid of [0, NO_SUCH_PID]) expect(await agreed('pid', pid)).toEqual([]);
});

rootTest('the ids are the effective ones', async () => {
  const ids = ['--ruid=11', '--euid=12', '--rgid=21', '--egid=22', '--clear-groups'];
  const pid = await listenTo(spawn('setpriv', [...ids, ACTOR, 'say', 'ready'])).one('ready');
  expect(await agreed('pid', pid)).toEqual([pid]);
  expect(await ours('pid', pid)).toMatchObject([{ uid: 12, gid: 22 }]);
});

namespaceTest('by name a string is a pattern, unless it is strict', async () => {
  const pids = [
    await showing('/bin/quokka'),
    await showing('other', '--quokka=7'),
    await showing('quokkas'),
  ];
  expect(await agreed('name', 'quok+a')).toEqual(pids);
  expect(await agreed('name', /QUOKKA=\d/gi)).toEqual([pids[1]]);
  for (const strict of [true, { strict: true }]) {
    expect(await agreed('name', 'quokka', strict)).toEqual([pids[0]]);
    expect(await agreed('name', /quokka/, strict)).toEqual(pids);
  }
  expect(await agreed('name', 'wom[b]at')).toEqual([]);
});

namespaceTest('by port it finds one holder, by TCP or UDP', async () => {
  const tcp = actor('listen [ say worker ]');
  const [tcpPort, worker] = [await tcp.one('port'), await tcp.one('worker')];
  expect(await agreed('port', tcpPort)).toEqual([worker]);
  const udp = await udpServer();
  expect(await agreed('port', String(udp.port))).toEqual([udp.pid]);
  for (const port of [await bindOnce(), 70_000]) expect(await agreed('port', port)).toEqual([]);
});

namespaceTest('both reject a search that makes no sense', async () => {
  for (const args of [
    ['user', 'root'],
    ['pid', 'abc'],
    ['pid', -1],
    ['port', 80.5],
  ]) {
    for (const find of [theirs, ours]) await expect(find(...args)).rejects.toThrow(args[0]);
  }
});

describe('the drop-in', () => {
  namespaceTest('finds the caller, but for skipSelf', async () => {
    const hasCaller = async (options) =>
      (await ours('name', '', options)).some(({ pid }) => pid === process.pid);
    expect([await hasCaller(), await hasCaller({ skipSelf: true })]).toEqual([true, false]);
  });

  namespaceTest('rejects a bad pattern, where the original ends the program', async () => {
    await expect(ours('name', 'c++')).rejects.toThrow(SyntaxError);
  });

  namespaceTest('names a macOS application after its bundle', async () => {
    const pid = await showing('/Applications/Some Editor.app/Contents/MacOS/Electron');
    pretendPlatform('darwin');
    expect(await ours('pid', pid)).toMatchObject([{ name: 'Some Editor' }]);
  });
});
