// killOnSignal, when a signal and the start or end of a tree come in an awkward order.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import { expect } from 'vitest';
import { ACTOR, listenTo, release } from '../support/fixtures.mjs';
import { living, until } from '../support/kernel.mjs';
import { linuxTest, posixTest, rootTest } from '../support/needs.js';
import { compiled, copyPackage } from './settings.js';

const { SIGINT, SIGTERM } = constants.signals;
const PACKAGE = `${import.meta.dirname}/../..`;

/** The arguments for a Node that runs `body`, which is sent as text. */
function argsFor(body, input) {
  const script = `(${body})({
    ...require(${JSON.stringify(PACKAGE)}),
    ...${JSON.stringify({ ACTOR, input })},
    require,
    options: { killOnSignal: true, graceMs: 60_000, stdio: 'inherit' },
    say: (label, value = process.pid) => require('node:fs').writeSync(1, label + ' ' + value + '\\n'),
  })`;
  return ['-e', script];
}

function alone(body, input) {
  const child = spawn(process.execPath, argsFor(body, input), { detached: true });
  return Object.assign(listenTo(child), { ended: once(child, 'exit') });
}

function onTerminal(args) {
  const terminal = spawn(compiled('terminal'), [process.execPath, ...args]);
  return Object.assign(listenTo(terminal), { ctrlC: () => terminal.stdin.write('\x03') });
}

linuxTest(
  'with killOnSignal the owner dies of a signal even if its tree dies of it first',
  async () => {
    // The owner is busy until its keeper has gone, so it then has both pieces of news at once.
    const program = `
    const { identify, spawnTree, status } = require(${JSON.stringify(PACKAGE)});
    const tree = spawnTree(process.argv[1], ['say', 'command'], { killOnSignal: true, stdio: 'inherit' });
    const keeper = identify(tree.child).ppid;
    process.stdin.once('data', () => {
      process.stdin.destroy();
      process.kill(0, 'SIGTERM');
      while (status(keeper) === 'alive');
      tree.members();
    });`;
    const owner = listenTo(spawn(process.execPath, ['-e', program, ACTOR], { detached: true }));
    await owner.one('command');
    const exited = once(owner.child, 'exit');
    owner.child.stdin.write('go');
    expect(await exited).toEqual([null, 'SIGTERM']);
  },
);

linuxTest('it does so too if the thread that took the signal has to wait for a core', async () => {
  const body = ({ spawnTree, ACTOR, options, require, input }) => {
    spawnTree(ACTOR, ['exit'], options);
    // It is no addon, but its constructor has run by the time that Node complains.
    require('node:assert').throws(() => process.dlopen({ exports: {} }, input), /register/);
  };
  const library = compiled('stalled-thread', '-shared', '-fPIC', '-pthread', '-Wl,-z,nodelete');
  expect(await alone(body, library).ended).toEqual([null, 'SIGTERM']);
});

for (const copy of ['the same', 'another']) {
  posixTest(`the owner waits for a tree that ${copy} copy gets after the signal`, async () => {
    const body = ({ spawnTree, ACTOR, options, require, say, input }) => {
      spawnTree(ACTOR, 'record say first await exit'.split(' '), options);
      const late = require('node:child_process').spawn(
        ACTOR,
        'record say late await exit'.split(' '),
        { stdio: ['ignore', 'inherit', 'inherit'] },
      );
      process.stdin.once('data', () => {
        require(input).track(late, { killOnSignal: true, graceMs: 60_000 });
        say('tracked');
      });
    };
    const owner = alone(body, copy === 'another' ? copyPackage() : PACKAGE);
    const [first, late] = await Promise.all([owner.one('first'), owner.one('late')]);
    owner.child.kill('SIGTERM');
    await until(() => owner.signalsOf(first).includes(SIGTERM));
    owner.child.stdin.write('go');
    await owner.one('tracked');
    release(first);
    await until(() => living([first]).length === 0 && owner.signalsOf(late).includes(SIGTERM));
    expect(living([owner.pid])).toEqual([owner.pid]);
    release(late);
    expect(await owner.ended).toEqual([null, 'SIGTERM']);
    expect(owner.signalsBesideThaws(late)).toEqual([SIGTERM]);
  });
}

for (const call of ['spawnTree', 'track']) {
  posixTest(`an owner that restarts what exits dies, and leaves nothing: ${call}`, async () => {
    const body = ({ spawnTree, track, ACTOR, options, require, say, input }) => {
      const start = (left) => {
        const child =
          input === 'track'
            ? require('node:child_process').spawn(ACTOR)
            : spawnTree(ACTOR, options).child;
        if (input === 'track') track(child, { killOnSignal: true });
        say(left > 0 ? 'started' : 'exhausted', child.pid);
        if (left > 0) child.on('exit', () => start(left - 1));
      };
      start(200);
    };
    const owner = alone(body, call);
    await owner.one('started');
    owner.child.kill('SIGTERM');
    expect(await owner.ended).toEqual([null, 'SIGTERM']);
    await owner.closed;
    expect(owner.heard('exhausted')).toEqual([]);
    await until(() => living(owner.heard('started')).length === 0);
  });
}

posixTest('a tree that starts between a Ctrl-C and its hearing is asked to end', async () => {
  const body = ({ spawnTree, track, status, ACTOR, options, require, say }) => {
    const { root } = spawnTree(ACTOR, options);
    say('ready');
    while (status(root) === 'alive');
    track(require('node:child_process').spawn(ACTOR), { killOnSignal: true, graceMs: Infinity });
  };
  const owner = onTerminal(argsFor(body));
  await owner.one('ready');
  owner.ctrlC();
  await owner.one('ended');
});

for (const echo of ['early', 'late']) {
  posixTest(
    `a listener's own tree outlasts npm's ${echo} echo of the key, but no new signal`,
    async () => {
      const body = ({ spawnTree, ACTOR, options, say, input, require }) => {
        process.on('SIGINT', () => say('heard'));
        process.once('SIGINT', () => {
          if (input.echo === 'early') {
            const wait = `kill -USR2 ${process.ppid}; read line`;
            require('node:child_process').spawnSync('sh', ['-c', wait], { stdio: 'inherit' });
          }
          spawnTree(ACTOR, 'record say late await exit'.split(' '), options);
        });
        // Without killOnSignal the key is counted, but nothing of ours hears it.
        spawnTree(ACTOR, { ...options, killOnSignal: input.echo === 'late' });
        say('ready');
        setTimeout(() => {}, 60_000);
      };
      // It passes the key on when it is told to.
      const npm = `const child = require('node:child_process')
      .spawn(process.execPath, process.argv.slice(1), { stdio: 'inherit' });
    process.on('SIGINT', () => {}).on('SIGUSR2', () => {
      child.kill('SIGINT');
      console.log('\\nechoed', process.pid);
    });
    console.log('npm', process.pid);`;
      const owner = onTerminal(['-e', npm, '--', ...argsFor(body, { echo })]);
      const [wrapper] = await Promise.all([owner.one('npm'), owner.one('ready')]);
      owner.ctrlC();
      if (echo === 'early') {
        await owner.one('echoed');
        owner.child.stdin.write('\n');
      }
      const late = await owner.one('late');
      if (echo === 'late') process.kill(wrapper, 'SIGUSR2');
      await owner.all('heard', 2);
      // Had the owner signalled it, that would have been before it said "heard".
      process.kill(late, 'SIGINT');
      await until(() => owner.signalsOf(late).includes(SIGINT));
      expect(owner.signalsOf(late)).toEqual([SIGINT]);
      process.kill(wrapper, 'SIGUSR2');
      await until(() => owner.signalsOf(late).includes(SIGTERM));
    },
  );
}

// Only root can take a terminal from another session.
rootTest('an owner that leads its session asks the tree when its terminal closes', async () => {
  const body = ({ spawnTree, ACTOR, options, say }) => {
    spawnTree(ACTOR, 'record say command await exit'.split(' '), options);
    say('ready');
  };
  // The shell keeps setsid from leading a group, which would make it fork.
  const lead = ['sh', '-c', 'setsid --ctty "$@"; :', 'sh', process.execPath, ...argsFor(body)];
  const owner = listenTo(spawn(compiled('terminal'), lead));
  const [command] = await Promise.all([owner.one('command'), owner.one('ready')]);
  owner.child.stdin.end();
  await until(() => owner.signalsOf(command).includes(SIGTERM));
  release(command);
});
