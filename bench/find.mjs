import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { closeSync, mkdirSync, mkdtempSync, openSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import findProcessModule from 'find-process';
import { find, listeners } from '../dist/index.mjs';
import { ensureApt } from '../scripts/toolchain.mjs';
import { compiled } from '../test/find/compiled.mjs';
import { ACTOR, actor, listenTo } from '../test/support/fixtures.mjs';
import { amongCrowd } from './crowd.mjs';
import { printRace, race, round } from './measure.mjs';

const findProcess = findProcessModule.default ?? findProcessModule;
const RUN_ID = randomUUID();
const CONNECTIONS_PER_PROCESS = 250;

/** A server named `wanted`, with as many connections to itself as asked. */
async function startServer(connections = 0) {
  const words = `tcp 127.0.0.1 0 many ${connections} -- ${ACTOR} name wanted say ready`.split(' ');
  const env = { ...process.env, RUN_ID, ACTOR_SECONDS: '900' };
  const server = listenTo(spawn(compiled('sockets'), words, { env }));
  await server.one('ready');
  return Object.assign(server, { port: await server.one('port') });
}

const ss = (flags) => execFileSync('ss', [flags], { encoding: 'utf8', maxBuffer: Infinity });

/** A contender that fails the run unless it finds the server. */
function finding(server, search) {
  return async () => {
    const rows = [...(await search())];
    if (!rows.some(({ pid }) => pid === server.pid)) throw new Error(`${search} found nothing`);
  };
}

async function raceQueries(size, server, freePort) {
  const { port } = server;
  const options = { rounds: size > 1000 ? 3 : 10 };
  const byPort = {
    'find({ port })': finding(server, () => find({ port })),
    'find-process': finding(server, () => findProcess('port', port)),
    'ss -ltnp': () => ss('-ltnp'),
    'find({ port }), a free port': () => find({ port: freePort }),
  };
  printRace(`By port, among ${round(size)} processes`, await race(byPort, options));
  const byName = {
    'find({ name })': finding(server, () => find({ name: 'wanted' })),
    'find-process': finding(server, () => findProcess('name', 'wanted')),
    'find({ command })': finding(server, () => find({ command: 'name wanted' })),
    'find({ env })': finding(server, () => find({ env: { RUN_ID } })),
    'find({ name, env })': finding(server, () => find({ name: 'wanted', env: { RUN_ID } })),
  };
  printRace(`By name, among ${round(size)} processes`, await race(byName, options));
}

async function raceFiles(size) {
  const folder = mkdtempSync(join(tmpdir(), 'proctable-bench-'));
  const file = join(folder, 'logs/app.log');
  mkdirSync(join(folder, 'logs'));
  const fd = openSync(file, 'w');
  const holder = actor('say ready', { cwd: folder, stdio: [fd, 'pipe', 'pipe'] });
  closeSync(fd);
  await holder.one('ready');
  const by = (query) => finding(holder, () => find(query));
  // lsof exits with 1 if any file of a folder is not in use.
  const tool = (command, ...args) =>
    finding(holder, () => {
      const { stdout } = spawnSync(command, args, { encoding: 'utf8' });
      return (stdout.match(/\d+/g) ?? []).map((pid) => ({ pid: Number(pid) }));
    });
  const byFile = {
    'find({ file })': by({ file }),
    'lsof FILE': tool('lsof', file),
    'lsof -t FILE': tool('lsof', '-t', file),
    'fuser FILE': tool('fuser', file),
  };
  printRace(`By file, among ${round(size)} processes`, await race(byFile, { rounds: 10 }));
  const byFolder = {
    'find({ file })': by({ file: folder }),
    'lsof -t +D FOLDER': tool('lsof', '-t', '+D', folder),
    'find({ cwd })': by({ cwd: folder }),
  };
  printRace(`By folder, among ${round(size)} processes`, await race(byFolder, { rounds: 10 }));
  holder.stop();
  rmSync(folder, { recursive: true });
}

async function raceListeners() {
  const servers = [];
  for (const sockets of [2000, 20_000]) {
    while (servers.length * 2 * CONNECTIONS_PER_PROCESS < sockets) {
      servers.push(await startServer(CONNECTIONS_PER_PROCESS));
    }
    const contenders = { 'listeners()': () => listeners(), 'ss -ltunp': () => ss('-ltunp') };
    printRace(
      `Every listener, with ${round(sockets)} open sockets`,
      await race(contenders, { rounds: 5 }),
    );
  }
  for (const server of servers) server.stop();
}

export async function run() {
  await ensureApt(['iproute2', 'lsof', 'psmisc']);
  await amongCrowd(1000, () => raceFiles(1000));
  const [server, ended] = [await startServer(), await startServer()];
  ended.stop();
  await ended.exited;
  for (const size of [1000, 10_000]) {
    await amongCrowd(size, () => raceQueries(size, server, ended.port));
  }
  server.stop();
  await raceListeners();
}
