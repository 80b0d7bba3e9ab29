// Each script runs twice, with "$@" as timeout(1) and as `proctable run`, and must show the same.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import { expect, onTestFinished } from 'vitest';
import { linuxTest } from '../support/needs.js';
import { PROCTABLE, PTY, scratchPath } from './support/install.js';

const RUN = [...PROCTABLE, 'run'];
const WRAPPERS = [
  (options = [], seconds = '60') => ['timeout', '--foreground', ...options, seconds],
  (options = [], seconds = '60') => [...RUN, ...options, '--timeout', seconds, '--'],
];

async function observe([program, ...args], stdio = ['pipe', 'pipe', 'ignore']) {
  const cwd = scratchPath('work');
  mkdirSync(cwd);
  const child = spawn(program, args, {
    cwd,
    stdio,
    detached: true,
    env: { PATH: process.env.PATH },
  });
  onTestFinished(() => void child.kill('SIGKILL'));
  let output = '';
  child.stdout.setEncoding('latin1').on('data', (text) => (output += text));
  child.once('message', (message) => (output += message)).send?.('ping');
  const [code, signal] = await once(child, 'close');
  return { status: code ?? signal, output: output.replaceAll('\r', '').replaceAll(cwd, '.') };
}

/** `expected` keeps the two from agreeing in a failure. */
function same(title, script, expected, { terminal = false, options, seconds, needs } = {}) {
  linuxTest(title, async ({ skip }) => {
    if (needs && spawnSync(needs, ['--version']).error) skip(`needs ${needs}`);
    const shell = [...(terminal ? [PTY, '80'] : []), 'bash', '-c', script, 'bash'];
    const [theirs, ours] = await Promise.all(
      WRAPPERS.map((wrapper) => observe([...shell, ...wrapper(options, seconds)])),
    );
    expect(ours).toEqual(theirs);
    expect(ours).toMatchObject(typeof expected === 'string' ? { output: expected } : expected);
  });
}

const LIST = `bash -c 'for fd in {0..1000}; do [ -e /dev/fd/$fd ] && printf "$fd "; done; true'`;
// Above these, the test may itself have inherited some.
const startingWith = (numbers) => ({ output: expect.stringMatching(`^${numbers} (\\d\\d+ )*$`) });

same('no descriptor is added', `"$@" ${LIST}`, startingWith('0 1 2'));
same(
  'descriptors keep their numbers, among those of Node and far above',
  `"$@" ${LIST} 3>a 5</dev/null 6< <(:) 9>&1 12>b 16<a 17<a 200>c 1000<c`,
  startingWith('0 1 2 3 5 6 9 12 16 17'),
);
same('a descriptor is written', `"$@" sh -c 'echo kept >&3' 3>file; cat file`, 'kept\n');
same(
  'a descriptor shares its offset',
  `seq 3 >file; { read one <&4; "$@" sh -c 'read two <&4'; cat <&4; } 4<file`,
  '3\n',
);
same('process substitution', '"$@" cat <(echo one) <(echo two)', 'one\ntwo\n');
same(
  'both ends of a shared pipe',
  `exec 9<> <(:) 7</dev/fd/9 8>/dev/fd/9 9>&-; "$@" sh -c 'echo token >&8; head -n1 <&7'; true`,
  'token\n',
);
same(
  'both ends of a shared pipe, through two wrappers',
  `exec 9<> <(:) 7</dev/fd/9 8>/dev/fd/9 9>&-; "$@" "$@" sh -c 'echo token >&8; head -n1 <&7'; true`,
  'token\n',
);
same(
  'both ends of a pipe that nobody else has',
  `exec 9<> <(:) 3</dev/fd/9 4>/dev/fd/9 9>&-; exec "$@" sh -c 'echo token >&4; head -n1 <&3'`,
  'token\n',
);
same(
  'a descriptor just below the limit',
  `ulimit -n 256; "$@" bash -c 'echo kept >&255' 255>file; cat file`,
  'kept\n',
);
same(
  'make keeps its jobserver',
  // Each of the two jobs waits for the other, so they must run side by side.
  `mkfifo meet
  printf 'top:\\n\\t+@$(WRAP) make -s a b\\na:\\n\\t@echo met >meet\\nb:\\n\\t@cat meet\\n' >Makefile
  make -s -j2 WRAP="$*" 2>&1`,
  'met\n',
  { needs: 'make', seconds: '10' },
);

const UNBLOCK = `perl -MFcntl -e 'fcntl(STDOUT, F_SETFL, O_NONBLOCK)'`;
const FLAGS = `perl -MFcntl -e 'print fcntl(STDOUT, F_GETFL, 0) & O_NONBLOCK ? "N" : "B"'`;
same(
  'a stream stays blocking or non-blocking',
  `"$@" ${FLAGS}; ${FLAGS}; ${UNBLOCK}; "$@" ${FLAGS}; ${FLAGS}`,
  'BBNN',
  { needs: 'perl' },
);

same(
  'a piped stderr stays blocking, so that nothing is lost to a slow reader',
  `{ "$@" grep flags /proc/self/fdinfo/2; grep flags /proc/self/fdinfo/2; } 2>&1 | cat`,
  'flags:\t01\nflags:\t01\n',
);

same(
  'arguments are bytes',
  `"$@" printf '[%s]' $'caf\\xe9' '' $'\\xff\\xfe' $'\\xef\\xbf\\xbd' $'\\xc3\\xa9' -- --help ''`,
  '[caf\xe9][][\xff\xfe][\xef\xbf\xbd][\xc3\xa9][--][--help][]',
);
same(
  "the program's name is bytes",
  `name=./$'caf\\xe9'; echo 'echo "$0"' >$name; chmod +x $name; "$@" $name`,
  './caf\xe9\n',
);
same(
  'variables are bytes, in their order, with none added',
  `env -i PATH="$PATH" Z=$'caf\\xe9' $'\\xe9=1' 1=one __proto__=x EMPTY= "$@" env | tail -n +2`,
  'Z=caf\xe9\n\xe9=1\n1=one\n__proto__=x\nEMPTY=\n',
);
same(
  "arguments survive Node's --title",
  `NODE_OPTIONS=--title=other "$@" echo one $'\\xc3\\xa9'`,
  'one \xc3\xa9\n',
);

same(
  'no signal is blocked or ignored',
  `"$@" grep -cE '^Sig(Blk|Ign):\\s0+$' /proc/self/status`,
  '2\n',
);
for (const status of [0, 1, 124, 130, 255]) {
  same(`exit status ${status}`, `exec "$@" sh -c 'exit ${status}'`, { status });
}
for (const name of ['HUP', 'INT', 'QUIT', 'KILL', 'SEGV', 'USR1', 'PIPE', 'TERM']) {
  same(`death by SIG${name}`, `exec "$@" sh -c 'kill -${name} $$'`, { status: `SIG${name}` });
}
same(
  'the wrapper dumps no core',
  `ulimit -Sc hard; "$@" sh -c 'ulimit -c 0; kill -ABRT $$'; echo $?; ls`,
  '134\n',
);
same('a missing command', 'exec "$@" ./missing', { status: 127 });
same('a folder', 'exec "$@" /', { status: 126 });

/** A command that says which signal it has had, and exits with 3. */
const listener = (ready) =>
  `perl -e '$SIG{$_} = sub { print "$_[0]\\n"; exit 3 } for qw(HUP INT QUIT TERM); ${ready}; sleep 30'`;
for (const name of ['HUP', 'INT', 'QUIT', 'TERM']) {
  same(
    `SIG${name} is passed on as it is`,
    `mkfifo ready; set -m; "$@" ${listener('open F, ">ready"; close F')} & cat ready
    kill -${name} $!; wait $!`,
    { status: 3, output: `${name}\n` },
    { needs: 'perl', options: ['-s', 'USR1'] },
  );
}
same(
  '--signal is sent at the time-out',
  `"$@" ${listener('')}`,
  { status: 124, output: 'INT\n' },
  { needs: 'perl', options: ['--signal', 'INT'], seconds: '2' },
);

const ECHO = `stty -a | grep -ow -- '-\\?echo'`;
same("the command's mode of the terminal stays", `"$@" stty -echo; ${ECHO}`, '-echo\n', {
  terminal: true,
});
same(
  'so does the mode that a pager has put back',
  `stty -echo; "$@" seq 1000000 | { read line; stty echo </dev/tty; }; ${ECHO}`,
  'echo\n',
  { terminal: true },
);

linuxTest("Node's IPC channel leads to the command", async () => {
  const script = `process.once('message', (it) => process.send(it + ' pong', () => process.exit()))`;
  for (const wrapper of WRAPPERS) {
    const stdio = ['ignore', 'pipe', 'inherit', 'ipc'];
    const seen = await observe([...wrapper(), process.execPath, '-e', script], stdio);
    expect(seen).toEqual({ status: 0, output: 'ping pong' });
  }
});
