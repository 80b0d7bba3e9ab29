// The columns that count, against psutil and ps on the same processes; and what their sums mean.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, statfsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { COLUMNS } from '../../src/core/columns.js';
import { snapshot } from '../../src/index.js';
import { testWithDebian } from '../support/debian.js';
import { ACTOR, actor } from '../support/fixtures.mjs';
import { allStats, stateOf, until } from '../support/kernel.mjs';
import { linuxTest, rootTest } from '../support/needs.js';

const MB = 2 ** 20;
const TMPFS = 0x01021994;
const PYTHON = '/usr/bin/python3';
const psutilTest = testWithDebian(['python3-psutil']);

const ASK_PSUTIL = `
import json, os, psutil, sys
p = psutil.Process(int(sys.argv[1]))
cpu, io = p.cpu_times(), p.io_counters()
print(json.dumps({
  'cpuTimeMs': round(1000 * (cpu.user + cpu.system)),
  'footprintBytes': p.memory_full_info().pss,
  'systemTimeMs': round(1000 * cpu.system),
  'childCpuTimeMs': round(1000 * (cpu.children_user + cpu.children_system)),
  'virtualBytes': p.memory_info().vms,
  'readBytes': io.read_bytes,
  'writtenBytes': io.write_bytes,
  'descriptors': p.num_fds(),
  'nice': p.nice(),
  'user': p.username(),
  'tty': p.terminal() and p.terminal().removeprefix('/dev/'),
  'program': os.path.basename(p.exe()),
  'env': {name: value for name, value in p.environ().items() if name in ('JOB', 'UNSET')},
}))`;

const output = (command, ...args) => execFileSync(command, args, { encoding: 'utf8' }).trim();
const read = (pid) => snapshot({ pids: [pid], include: COLUMNS, env: ['JOB', 'UNSET'] }).get(pid);
const sum = (rows, column) => rows.reduce((total, row) => total + row[column], 0);

function folderOnDisk() {
  const folder = mkdtempSync('/var/tmp/proctable-');
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

async function expectAsPsutil(pid, sharedBytes = MB / 2) {
  await until(() => stateOf(pid) === 'S');
  const { cpuTimeMs, footprintBytes, ...exact } = JSON.parse(
    output(PYTHON, '-c', ASK_PSUTIL, `${pid}`),
  );
  const row = read(pid);
  expect(row).toMatchObject(exact);
  // psutil rounds user and system time down to 10 ms each, and while it runs it takes a share of
  // the libraries' pages.
  expect(row.cpuTimeMs).toBeGreaterThanOrEqual(cpuTimeMs);
  expect(row.cpuTimeMs).toBeLessThan(cpuTimeMs + 20);
  expect(Math.abs(row.footprintBytes - footprintBytes)).toBeLessThan(sharedBytes);
  return row;
}

psutilTest('a process that has done some of everything reads as psutil says', async () => {
  const cwd = folderOnDisk();
  const job = `
    ${ACTOR} burn 60 exit
    dd if=/dev/zero of=file bs=1M count=3 conv=fsync oflag=nocache status=none
    dd if=file of=/dev/null bs=1M count=1 iflag=direct status=none
    JOB='a=b c' exec nice -n 5 ${ACTOR} touch 32 burn 100 threads 2 say ready 7<file 8<file`;
  const tree = actor(['exec', 'script', '-qc', job, '/dev/null'], { cwd });
  const row = await expectAsPsutil(await tree.one('ready'));

  // Agreement on zeros would prove little.
  expect(row).toMatchObject({ tty: expect.stringMatching(/^pts\/\d+$/), env: { JOB: 'a=b c' } });
  expect(row.childCpuTimeMs).toBeGreaterThanOrEqual(40);
  expect(row.systemTimeMs).toBeGreaterThan(0);
  expect(row.footprintBytes).toBeGreaterThan(31 * MB);
  expect(row.descriptors).toBeGreaterThanOrEqual(5);
  expect(row.nice).toBeGreaterThan(read(process.pid).nice);
  if (statfsSync(cwd).type === TMPFS) return;
  expect(row.readBytes).toBeGreaterThanOrEqual(MB);
  expect(row.writtenBytes).toBeGreaterThanOrEqual(3 * MB);
});

psutilTest('a process with no terminal and no descriptors reads as psutil says', async () => {
  const script = `
import os, time
os.setsid()
print('ready', os.getpid(), flush=True)
os.closerange(0, 1024)
time.sleep(60)`;
  const fixture = actor(['exec', PYTHON, '-c', script]);
  const pid = await fixture.one('ready');
  await fixture.closed;
  expect(await expectAsPsutil(pid, 8 * MB)).toMatchObject({ tty: null, descriptors: 0, env: {} });
});

rootTest('user, tty and nice are what ps prints, also for a nameless user and for -1', async () => {
  const ps = (pid, column) => output('ps', '-o', `${column}=`, '-p', `${pid}`);
  const job = `${ACTOR} [ uid 65534 say ready ] [ uid 12345 say ready ] say ready`;
  const pids = await actor(['exec', 'script', '-qc', job, '/dev/null']).all('ready', 3);
  output('renice', '--priority', '-1', '-p', `${pids[0]}`);
  const rows = pids.map(read);
  expect(rows.map(({ user, tty, nice }) => [user, tty, `${nice}`])).toEqual(
    pids.map((pid) => ['user', 'tty', 'ni'].map((column) => ps(pid, column))),
  );
  expect(rows.map(({ user }) => user).sort()).toEqual(['12345', 'nobody', 'root']);
  expect(rows[0].nice).toBe(-1);
});

linuxTest('the footprints of a parent and its forks add up to what they occupy', async () => {
  const tree = actor('touch 64 8*[ say ready ] [ say zombie exit ] say ready');
  await tree.all('ready', 9);
  const zombie = await tree.one('zombie');
  await until(() => stateOf(zombie) === 'Z');
  const table = snapshot({ root: tree.pid, include: ['footprintBytes', 'rssBytes'] });
  expect(sum(table.rows, 'rssBytes') / MB).toBeGreaterThan(9 * 62);
  expect(sum(table.rows, 'footprintBytes') / MB).toBeGreaterThan(64);
  expect(sum(table.rows, 'footprintBytes') / MB).toBeLessThan(70);
  expect(table.get(zombie).footprintBytes).toBe(0);
});

psutilTest("a child that has yet to exec does not count its parent's memory again", async () => {
  // The child of posix_spawn() blocks in opening the FIFO.
  const fifo = join(folderOnDisk(), 'fifo');
  const script = `
import os, sys
memory = b'x' * (64 << 20)
os.mkfifo(sys.argv[1])
print('ready', os.getpid(), flush=True)
os.posix_spawn('/bin/true', ['true'], {}, file_actions=[(os.POSIX_SPAWN_OPEN, 0, sys.argv[1], 0, 0)])`;
  const root = await actor(['exec', PYTHON, '-c', script, fifo]).one('ready');
  await until(() => allStats().some(({ ppid, state }) => ppid === root && state === 'S'));
  const { rows } = snapshot({ root, include: ['footprintBytes', 'rssBytes'] });
  expect(sum(rows, 'rssBytes') / MB).toBeGreaterThan(2 * 64);
  expect(sum(rows, 'footprintBytes') / MB).toBeGreaterThan(64);
  expect(sum(rows, 'footprintBytes') / MB).toBeLessThan(90);
});

linuxTest('CPU time and that of reaped children add up to what the kernel charged', async () => {
  const reapedMs = () => {
    const fields = readFileSync('/proc/self/stat', 'latin1').split(') ').at(-1).split(' ');
    return 10 * (Number(fields[13]) + Number(fields[14]));
  };
  const loop = `for i in $(seq 40); do ${ACTOR} burn 10 exit; done; echo ready $$; read line`;
  const shell = actor(['exec', 'sh', '-c', loop]);
  const { cpuTimeMs, childCpuTimeMs } = read(await shell.one('ready'));
  const before = reapedMs();
  shell.child.stdin.end();
  await shell.exited;
  expect(childCpuTimeMs).toBeGreaterThan(380);
  expect(Math.abs(cpuTimeMs + childCpuTimeMs - (reapedMs() - before))).toBeLessThan(45);
});
