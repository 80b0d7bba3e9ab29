// Each case runs under child_process.spawn and under spawnTree, and must see the same.
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { connect, createServer } from 'node:net';
import { constants } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { pathToFileURL } from 'node:url';
import { describe, expect, test } from 'vitest';
import { spawnTree } from '../../src/index.js';
import { ACTOR, listenTo, release } from '../support/fixtures.mjs';
import { isAlive, stateOf, until } from '../support/kernel.mjs';
import { linuxTest, posixTest, rootTest } from '../support/needs.js';
import { NOBODY } from '../support/scenario.js';
import { compiled, makeFolder, OWNER } from './settings.js';

const NODE = process.execPath;

/** `expected` keeps a case from passing because it has gone wrong in the same way twice. */
function same(name, observe, expected, only = test) {
  only(name, async () => {
    const reference = await observe(spawn);
    expect(reference).toMatchObject(expected);
    expect(await observe((...args) => spawnTree(...args).child)).toEqual(reference);
  });
}

const fieldsOf = (error) => ({ ...error, name: error.name, message: error.message });

/** All that can be seen of a child from its start to its `close`, or what starting it throws. */
async function lifeOf(start, drive = () => {}) {
  let child: ChildProcess;
  try {
    child = start();
  } catch (error) {
    return { thrown: fieldsOf(error) };
  }
  const events = [];
  const state = () => [child.exitCode, child.signalCode, child.killed];
  const life = { events, hasPid: child.pid > 0, first: state() };
  for (const name of ['spawn', 'exit']) child.on(name, (...args) => events.push([name, ...args]));
  child.on('error', (error) => events.push(['error', fieldsOf(error)]));
  const closed = new Promise((resolve) => child.on('close', (...status) => resolve(status)));
  const [stdout, stderr, driven, status] = await Promise.all([
    child.stdout && text(child.stdout),
    child.stderr && text(child.stderr),
    drive(child),
    closed,
  ]);
  const streams = child.stdio.map((stream) => stream !== null);
  const [spawnfile, spawnargs] = [child.spawnfile, child.spawnargs.map(String)];
  const after = { last: state(), killsAgain: child.kill(0), stdinOpen: child.stdin?.writable };
  return { ...life, ...after, stdout, stderr, driven, status, streams, spawnfile, spawnargs };
}

const running = (command, args, options, drive) => (start) =>
  lifeOf(() => start(command, args, options), drive);
const shell = (script, options, drive) => running('/bin/sh', ['-c', script], options, drive);
const node = (script, options, drive) => running(NODE, ['-e', script], options, drive);

function fileWith(name, content, mode) {
  const path = join(makeFolder(), name);
  fs.writeFileSync(path, content, { mode });
  return path;
}

describe('how it ends', () => {
  for (const code of [0, 1, 127, 255]) {
    same(`exit code ${code}`, node(`process.exit(${code})`), { status: [code, null] });
  }
  for (const name of ['TERM', 'KILL', 'INT', 'PIPE', 'USR1', 'ABRT']) {
    const life = shell(`ulimit -c 0; kill -${name} $$`);
    same(`SIG${name}`, life, { status: [null, `SIG${name}`] }, posixTest);
  }
  for (const signal of [undefined, 'SIGKILL', 'sighup', 2]) {
    const life = running('sleep', ['60'], {}, (child) => [child.kill(0), child.kill(signal)]);
    same(`kill(${signal})`, life, { driven: [true, true] }, posixTest);
  }
  same(
    'kill() with an unknown signal',
    node('', {}, (child) => {
      expect(() => child.kill('SIGNOPE')).toThrow(
        expect.objectContaining({ code: 'ERR_UNKNOWN_SIGNAL' }),
      );
    }),
    { status: [0, null] },
  );
  same(
    'timeout',
    running('sleep', ['60'], { timeout: 1 }),
    { last: [null, 'SIGTERM', true] },
    posixTest,
  );
  same(
    'timeout with killSignal',
    running('sleep', ['60'], { timeout: 1, killSignal: 'SIGINT' }),
    { status: [null, 'SIGINT'] },
    posixTest,
  );
  same('a timeout that is not reached', node('', { timeout: 60_000 }), { last: [0, null, false] });
  same(
    'abort',
    (start) => {
      const abort = new AbortController();
      const drive = (child) => child.once('spawn', () => abort.abort()) && null;
      return running('sleep', ['60'], { signal: abort.signal }, drive)(start);
    },
    { events: [['spawn'], ['error', { name: 'AbortError' }], ['exit', null, 'SIGTERM']] },
    posixTest,
  );
  same(
    'abort, before an exit has been heard of',
    (start) => {
      const abort = new AbortController();
      const drive = (child) => {
        while (isAlive(child.pid));
        abort.abort();
      };
      return running('true', [], { signal: abort.signal }, drive)(start);
    },
    { last: [0, null, true] },
    linuxTest,
  );
});

describe('a command that cannot start', () => {
  const emits = (code) => ({ hasPid: false, events: [['error', { code }]] });
  same('ENOENT', running('no-such-command', ['a', 'b']), emits('ENOENT'));
  same('a missing cwd', running(NODE, [], { cwd: '/no/such/folder' }), emits('ENOENT'));
  same('a missing shell', running('true', [], { shell: '/no/shell' }), emits('ENOENT'), posixTest);
  same('EACCES', running(fileWith('plain', '', 0o644)), emits('EACCES'), posixTest);
  same('a folder', running('/'), emits('EACCES'), posixTest);
  same('ENOTDIR', running('/dev/null/x'), { thrown: { code: 'ENOTDIR' } }, posixTest);
  same('E2BIG', running('true', ['x'.repeat(3e6)]), { thrown: { code: 'E2BIG' } }, posixTest);
  same('two IPC channels', running(NODE, [], { stdio: ['ipc', 'ipc'] }), {
    thrown: { code: 'ERR_IPC_ONE_PIPE' },
  });
  same('with IPC', running('no-such-command', [], { stdio: [0, 1, 2, 'ipc'] }), emits('ENOENT'));
});

describe('what it is given', () => {
  const printArguments = 'console.log(JSON.stringify(process.argv.slice(1)))';
  const awkward = ['', ' ', 'a b', '"', "'", '$HOME', '\n', 'é😀', 7];
  same('arguments', running(NODE, ['-e', printArguments, ...awkward]), {
    stdout: `${JSON.stringify(awkward.map(String))}\n`,
  });
  same(
    'more arguments than a socket holds',
    running('/bin/sh', ['-c', 'echo $#', 'sh', ...Array(400).fill('x'.repeat(1000))]),
    { stdout: '400\n' },
    posixTest,
  );
  same('options in place of arguments', running('pwd', { cwd: '/' }), { stdout: '/\n' }, posixTest);
  same('null options', node('', { cwd: null, env: null, uid: null, shell: null, timeout: null }), {
    status: [0, null],
  });
  same('argv0', node('console.log(process.argv0)', { argv0: 'other' }), { stdout: 'other\n' });
  same(
    'shell: true',
    running('echo', ['$0', '$((1+2))'], { shell: true }),
    { stdout: '/bin/sh 3\n' },
    posixTest,
  );
  same(
    'a named shell',
    running('echo $0', [], { shell: 'sh', argv0: 'x' }),
    { stdout: 'x\n' },
    posixTest,
  );

  const folder = fs.realpathSync(makeFolder());
  const printCwd = 'process.stdout.write(process.cwd())';
  same('cwd', node(printCwd, { cwd: folder }), { stdout: folder });
  same('cwd as a URL', node(printCwd, { cwd: pathToFileURL(folder) }), { stdout: folder });
  same('an empty cwd', node(printCwd, { cwd: '' }), { stdout: process.cwd() });

  const env = (options, expected) => [running('/usr/bin/env', [], options), expected, posixTest];
  same('our environment', ...env({}, { stdout: expect.stringContaining('PROCTABLE_FIXTURES=') }));
  same('an empty env', ...env({ env: {} }, { status: [0, null] }));
  const odd = Object.assign(Object.create({ UP: 'é' }), { A: '', B: undefined, C: 1, D: 'x=\ny' });
  same(
    'env',
    ...env({ env: odd }, { stdout: expect.stringContaining('A=\nC=1\nD=x=\ny\nUP=é\n') }),
  );

  const tool = fileWith('tool', '#!/bin/sh\necho found', 0o755);
  const [bin, found] = [join(tool, '..'), { stdout: 'found\n' }];
  const shadow = join(fileWith('tool', '', 0o644), '..');
  same("the command's own PATH", running('tool', [], { env: { PATH: bin } }), found, posixTest);
  same(
    'PATH past a plain file',
    running('tool', [], { env: { PATH: `${shadow}:${bin}` } }),
    found,
    posixTest,
  );
  same('not our PATH', running('true', [], { env: { PATH: bin } }), { hasPid: false }, posixTest);
  same('no PATH', running('true', [], { env: {} }), { status: [0, null] }, posixTest);
  same('a path relative to cwd', running('./tool', [], { cwd: bin }), found, posixTest);
  same('a script with no #!', running(fileWith('bare', 'echo found', 0o755)), {}, linuxTest);

  const ids = shell('id -u; id -g; id -G', { uid: NOBODY, gid: NOBODY - 1, cwd: '/' });
  same('uid and gid', ids, { stdout: `${NOBODY}\n${NOBODY - 1}\n${NOBODY - 1}\n` }, rootTest);
  same(
    'no signal is blocked or ignored',
    running('grep', ['^Sig[BI]', '/proc/self/status']),
    { stdout: expect.stringMatching(/^SigBlk:\s0+\nSigIgn:\s\w*0000000\n$/) },
    linuxTest,
  );

  for (const detached of [false, true]) {
    const place = async (start) => {
      const child = start(
        '/bin/sh',
        ['-c', `echo $$; ps -o pgid= -p $$; ps -o pgid= -p ${process.pid}`],
        { detached },
      );
      const [pid, group, ours] = (await text(child.stdout)).trim().split(/\s+/).map(Number);
      return { isPid: pid === child.pid, leads: group === pid, isWithUs: group === ours };
    };
    same(
      `detached: ${detached}`,
      place,
      { isPid: true, leads: detached, isWithUs: !detached },
      posixTest,
    );
  }
});

describe('stdio', () => {
  const echo = 'process.stdin.pipe(process.stdout); console.error("to stderr")';
  const feed = (child) => void child.stdin.end('x'.repeat(1 << 20));
  for (const stdio of [undefined, 'pipe', 'overlapped', [], [null, undefined, 'pipe']]) {
    const expected = { stdout: 'x'.repeat(1 << 20), stderr: 'to stderr\n' };
    same(`${JSON.stringify(stdio)}`, node(echo, { stdio }, feed), expected);
  }

  const forms = ['ignore', 'inherit', [0, 1, 2], ['pipe', 2, 'ignore', 'ignore', 'pipe', null, 1]];
  for (const stdio of forms) {
    const filesOf = async (start) => {
      const child = start('sleep', ['60'], { stdio: structuredClone(stdio) });
      await until(() => stateOf(child.pid) === 'S');
      const link = (pid, fd) => fs.readlinkSync(`/proc/${pid}/fd/${fd}`);
      const files = fs.readdirSync(`/proc/${child.pid}/fd`).map((fd) => {
        const file = link(child.pid, fd);
        const isOurs = [0, 1, 2].some((own) => link('self', own) === file);
        return `${fd} ${isOurs ? file : file.replace(/\d+/, '')}`;
      });
      child.kill();
      await once(child, 'close');
      return { files, streams: child.stdio.map(Boolean) };
    };
    same(`${JSON.stringify(stdio)} gives these descriptors and no more`, filesOf, {}, linuxTest);
  }

  same(
    'extra pipes, both ways',
    shell(
      'cat <&3 >&5',
      { stdio: ['ignore', 'pipe', 'pipe', 'pipe', 'ignore', 'pipe'] },
      (child) => {
        child.stdio[3].end('through');
        return text(child.stdio[5]);
      },
    ),
    { driven: 'through' },
    posixTest,
  );

  same(
    'a file, by number and as a stream',
    async (start) => {
      const path = fileWith('log', '');
      const stream = fs.createWriteStream(path, { flags: 'a' });
      const [fd] = await once(stream, 'open');
      await node('console.log(1); console.error(2)', { stdio: ['ignore', fd, stream] })(start);
      stream.close();
      return [fs.readFileSync(path, 'utf8')];
    },
    ['1\n2\n'],
  );

  same(
    "another child's stream",
    (start) => {
      const first = start('/bin/sh', ['-c', 'echo piped'], { stdio: ['ignore', 'pipe', 'ignore'] });
      return running('cat', [], { stdio: [first.stdout, 'pipe', 'pipe'] })(start);
    },
    { stdout: 'piped\n' },
    posixTest,
  );

  same(
    'output that nobody reads',
    (start) => once(start(NODE, ['-e', 'console.log("unread")']), 'close'),
    [0, null],
  );

  same(
    'the end of stdout comes while the command runs',
    async (start) => {
      const child = start('/bin/sh', ['-c', 'exec >&-; read line']);
      const seen = [await text(child.stdout), child.exitCode];
      child.stdin.end('\n');
      return [...seen, await once(child, 'close')];
    },
    ['', null, [0, null]],
    posixTest,
  );
});

describe('IPC', () => {
  const stdio = ['ignore', 'pipe', 'pipe', 'ipc'];
  const echo = 'process.once("message", (m) => process.send(m, () => process.disconnect()))';
  const exchange = (message) => async (child) => {
    const sent = [child.connected, Boolean(child.channel), child.send(message)];
    const [[reply]] = await Promise.all([once(child, 'message'), once(child, 'disconnect')]);
    return { sent, reply, connected: child.connected };
  };
  const replies = (reply) => ({ driven: { sent: [true, true, true], reply, connected: false } });

  same('messages', node(echo, { stdio }, exchange({ a: [1] })), replies({ a: [1] }));
  same(
    "serialization: 'advanced', with an env",
    node(
      echo,
      { stdio, serialization: 'advanced', env: { ...process.env } },
      exchange({ big: 1n }),
    ),
    replies({ big: 1n }),
  );
  same(
    'no channel, no send',
    node('', {}, (child) => [child.send, child.connected]),
    {
      driven: [undefined, false],
    },
  );

  same(
    'a message waits for its listener',
    async (start) => {
      const script = `process.send('early', () => console.log('sent')); ${echo}`;
      const child = start(NODE, ['-e', script], { stdio });
      await once(child.stdout, 'data');
      await new Promise(setImmediate);
      const [message] = await once(child, 'message');
      child.send('');
      return [message, await once(child, 'close')];
    },
    ['early', [0, null]],
  );

  same(
    'disconnect()',
    async (start) => {
      const child = start(NODE, ['-e', 'process.on("message", () => {})'], { stdio });
      child.disconnect();
      const [, status] = await Promise.all([once(child, 'disconnect'), once(child, 'exit')]);
      child.send('late');
      return [status, (await once(child, 'error'))[0].code];
    },
    [[0, null], 'ERR_IPC_CHANNEL_CLOSED'],
  );

  same(
    'a socket is handed over',
    async (start) => {
      const script = 'process.once("message", (_, socket) => socket.end("hello"))';
      const child = start(NODE, ['-e', script], { stdio });
      const server = createServer({ pauseOnConnect: true }, (socket) => child.send('', socket));
      await once(server.listen(0, '127.0.0.1'), 'listening');
      const [heard] = await Promise.all([
        text(connect(server.address().port, '127.0.0.1')),
        once(child, 'exit'),
      ]);
      server.close();
      return [heard];
    },
    ['hello'],
  );
});

describe('on a terminal', () => {
  const { SIGINT, SIGUSR2, SIGCONT } = constants.signals;

  function inTerminal(start, command, args, options) {
    const spec = JSON.stringify({ command, args, options, plain: start === spawn });
    const terminal = spawn(compiled('terminal'), [NODE, OWNER, spec], {
      stdio: ['pipe', 'pipe', 'inherit'],
    });
    return Object.assign(listenTo(terminal), { type: (keys) => terminal.stdin.write(keys) });
  }

  /** The signals that an actor has had, up to one that we send to be sure of having heard all. */
  async function signalsSoFar(fixture, pid) {
    process.kill(pid, 'SIGUSR2');
    await until(() => fixture.signalsOf(pid).includes(SIGUSR2));
    return fixture.signalsOf(pid).filter((signal) => signal !== SIGUSR2);
  }

  for (const detached of [false, true]) {
    same(
      `Ctrl-C reaches ${detached ? 'no detached command' : 'the command once'}`,
      async (start) => {
        const fixture = inTerminal(start, ACTOR, ['record', 'say', 'ready'], { detached });
        const [command] = await Promise.all([fixture.one('ready'), fixture.one('owner')]);
        fixture.type('\x03');
        await fixture.one('interrupted');
        return signalsSoFar(fixture, command);
      },
      detached ? [] : [SIGINT],
      posixTest,
    );
  }

  same(
    'Ctrl-Z stops the command with its owner, and fg continues it',
    async (start) => {
      const fixture = inTerminal(start, ACTOR, ['record', 'say', 'ready']);
      const [command] = await Promise.all([fixture.one('ready'), fixture.one('owner')]);
      fixture.type('\x1a');
      await fixture.one('stopped');
      await until(() => stateOf(command) === 'T');
      release(await fixture.one('shell'));
      await until(() => fixture.signalsOf(command).length > 0);
      return signalsSoFar(fixture, command);
    },
    [SIGCONT],
    posixTest,
  );

  same(
    'the command reads from its controlling terminal',
    async (start) => {
      const fixture = inTerminal(start, '/bin/sh', ['-c', 'read n </dev/tty; echo port $n']);
      await fixture.one('owner');
      fixture.type('42\n');
      return [await fixture.one('port')];
    },
    [42],
    posixTest,
  );
});
