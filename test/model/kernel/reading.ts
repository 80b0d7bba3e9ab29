// What the caller sees of the kernel. A pass is taken at one instant: how a back end closes a table
// that changes under it is the business of that back end's own tests.
import { tokenWriter } from '../../../src/core/token.js';

const BOOT = '0123456789abcdef0123456789abcdef';

export const SCOPES = {
  linux: { boot: BOOT, namespace: '1-1' },
  darwin: { boot: BOOT, namespace: '' },
  win32: { boot: '', namespace: '' },
};

export function rowOf(kernel, process) {
  const { pid, start, state, name } = process;
  const hasSession = kernel.is('linux') || (kernel.is('darwin') && state === 'running');
  return {
    pid,
    ppid: process.parent?.pid ?? 0,
    pgid: kernel.is('win32') ? null : process.group.pid,
    sid: hasSession ? process.session.pid : null,
    startToken: tokenWriter(SCOPES[kernel.rules.platform])(pid, start),
    startTime: Math.floor(start * kernel.rules.tickMs),
    zombie: process.isDead,
    name,
  };
}

function unreadableOf(kernel, process, { scope }) {
  const { pid, ppid, pgid, sid } = rowOf(kernel, process);
  const knowsParent = kernel.is('win32') || scope === 'trees';
  const exited = process.isDead && kernel.rules.holds;
  return { pid, ppid: knowsParent ? ppid : null, pgid, sid, exited };
}

function treesOf(kernel, roots) {
  const found = new Set(roots);
  for (const { pid, hidden } of found) {
    if (hidden && kernel.is('linux')) continue;
    for (const process of kernel.all()) if (process.parent?.pid === pid) found.add(process);
  }
  return [...found];
}

/** As little as the query allows, so that policy cannot come to rely on more. */
function select(kernel, { scope, pids = [], bornAfter }) {
  const named = new Set(pids);
  const isNamed = ({ pid }) => named.has(pid);
  const all = kernel.all();
  if (scope === 'pids') return all.filter(isNamed);
  if (scope === 'trees') return treesOf(kernel, all.filter(isNamed));
  if (scope === 'group') return all.filter((it) => isNamed(it) || isNamed(it.group));

  const isNewborn = ({ pid }) =>
    bornAfter <= kernel.lastPid
      ? pid > bornAfter && pid <= kernel.lastPid
      : pid > bornAfter || pid <= kernel.lastPid;
  return all.filter((it) => isListed(kernel, it) && (!isNamed(it) || isNewborn(it)));
}

/** Whether a pass over the whole table comes across it. */
function isListed(kernel, process) {
  if (kernel.is('win32')) return !process.isDead;
  return !process.hidden || kernel.withholding === 'unreadable';
}

/** With `missed`, the pass did not come to rest, and lacks the processes for which that is true. */
export function read(kernel, query, missed) {
  const found = select(kernel, query)
    .filter((process) => !missed?.(process))
    .sort((a, b) => a.pid - b.pid);
  const shown = found.filter(({ hidden }) => !hidden);
  const pidsOf = (test) => new Set(shown.filter(test).map(({ pid }) => pid));
  return {
    rows: shown.map((process) => rowOf(kernel, process)),
    unreadable: found.filter(({ hidden }) => hidden).map((it) => unreadableOf(kernel, it, query)),
    hidden: kernel.withholding === 'hidden' && ['all', 'group'].includes(query.scope),
    settled: !missed,
    stopped: pidsOf(({ stopped }) => stopped),
    exiting: pidsOf(({ state }) => state === 'exiting' && kernel.is('darwin')),
  };
}
