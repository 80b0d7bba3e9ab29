import { spawnSync } from 'node:child_process';
import { createRequire } from 'node:module';
import { onTestFinished } from 'vitest';
import { actor } from '../support/fixtures.mjs';
import { stateOf, until } from '../support/kernel.mjs';
import { testIf } from '../support/needs.js';
import { reusePid, setNextPid } from '../support/pids.mjs';

/** Finds the built package by its own name, and the originals. */
export const require = createRequire(import.meta.url);

/** Above every system's limit, yet a valid argument to kill(2). */
export const NO_SUCH_PID = 2 ** 30 - 4;

/** What a call gives its callback, and whether it did so before it returned. */
export async function callbackOf(call, ...args) {
  let atOnce = true;
  let callback = () => {};
  const called = new Promise((resolve) => {
    callback = (...given) => resolve({ given: given.map(plain), atOnce });
  });
  const returned = call(...args, callback);
  atOnce = false;
  return { ...(await called), returned };
}

function plain(value) {
  if (!(value instanceof Error)) return value;
  return { name: value.name, message: value.message, code: value.code };
}

/** For the rest of this test the drop-ins follow another system's rules, on this one's table. */
export function pretendPlatform(value) {
  require('proctable').capabilities();
  const real = Object.getOwnPropertyDescriptor(process, 'platform');
  Object.defineProperty(process, 'platform', { value });
  onTestFinished(() => Object.defineProperty(process, 'platform', real));
}

/** A tree three deep with a zombie, a stopped process, threads and a session, all at rest. */
export async function mixedTree() {
  const tree = actor(`
    [ 2*[ [ say ready ] say ready ] say ready ] [ setsid threads 2 say ready ]
    [ say stopped stop ] [ say zombie exit ] say ready`);
  const ready = await tree.all('ready', 7);
  const [stopped, zombie] = [await tree.one('stopped'), await tree.one('zombie')];
  await until(() => ready.every((pid) => stateOf(pid) === 'S'));
  await until(() => stateOf(stopped) === 'T' && stateOf(zombie) === 'Z');
  return { root: tree.pid, stopped, zombie, pids: [...ready, stopped, zombie] };
}

/** A chain whose PIDs descend, as they may once the numbers have wrapped. Needs a namespace. */
export async function wrappedChain() {
  const chain = await reusePid(30_000, () =>
    actor('say top await [ say middle await [ say bottom ] ]'),
  );
  const pids = [await chain.one('top')];
  for (const label of ['middle', 'bottom']) {
    setNextPid(pids.at(-1) - 1000);
    process.kill(pids.at(-1), 'SIGUSR1');
    pids.push(await chain.one(label));
  }
  return pids;
}

/** A fresh copy of a drop-in, over the API with the functions that `change` returns swapped in. */
export function withApi(name, change) {
  const real = require('proctable');
  const changed = change(real);
  const base = require.cache[require.resolve('../../dist/base.js')];
  const linker = base.exports;
  const get = (modules, file) => ({ ...modules[file], ...changed });
  const path = require.resolve(`proctable/${name}`);
  base.exports = { ...linker, modules: new Proxy(linker.modules, { get }) };
  delete require.cache[path];
  try {
    return require(path);
  } finally {
    base.exports = linker;
    delete require.cache[path];
  }
}

/** For a test of an original that runs `program`, and finds or kills whatever that shows. */
export function namespaceTestWith(program) {
  const isThere = !spawnSync(program, ['-h']).error;
  const isMet = isThere && Boolean(process.env.PROCTABLE_IN_NAMESPACE);
  return testIf(isMet, `${program} and a Linux PID namespace`, { required: true });
}
