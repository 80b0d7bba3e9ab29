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

function columnsOf({ clock }, { stopped, busy }, { columns = [] }) {
  if (columns.includes('writtenBytes')) return { writtenBytes: busy ? clock.now : 0 };
  return columns.includes('state') ? { state: stopped ? 'stopped' : 'sleeping' } : {};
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

/** A mark counts only on a process that the caller may signal. */
function markOn(kernel, { mark, denied }) {
  return denied && kernel.is('linux') ? undefined : mark;
}

/** Only a live process of the caller's own user shows its descriptors. */
export function writesTo(process, streams) {
  const { state, denied, hidden, stdout } = process;
  return state === 'running' && !denied && !hidden && streams.includes(stdout);
}

/** Whether a search for traces comes across it. As few as the search allows. */
function isSoughtBy(kernel, process, { amongOld, newbornsAfter }) {
  const isOrphan = process.parent !== process.creator;
  if (amongOld === 'everywhere' || (amongOld === 'adopters' && isOrphan && !process.strays)) {
    return true;
  }
  if (newbornsAfter === 0) return false;
  // Once the PIDs have wrapped round, the search is made everywhere.
  return (
    kernel.lastPid < newbornsAfter || (process.pid > newbornsAfter && process.pid <= kernel.lastPid)
  );
}

/** Those that `ids` lead to, those that a search which is not thorough overlooks, and where. */
export function kinOf(kernel, ids, search, traces) {
  const isThorough = search === 'everywhere';
  const numbers = new Set(ids);
  const isOverlooked = ({ strays, parent, creator, session }) =>
    !isThorough &&
    (strays || search === 'nowhere') &&
    parent !== creator &&
    numbers.has(session.pid);
  const found = new Set();
  const sought = kernel.all().filter((it) => isSoughtBy(kernel, it, traces));
  const bears = (it, id) => markOn(kernel, it) % 2 ** 22 === id && sought.includes(it);
  for (const it of sought) {
    if (writesTo(it, traces.streams) || traces.marked.some((id) => bears(it, id))) {
      numbers.add(it.pid);
    }
  }
  for (const id of numbers) {
    for (const it of kernel.all()) {
      const carries = (it.group.pid === id || it.session.pid === id) && !isOverlooked(it);
      if (it.pid !== id && it.parent?.pid !== id && !carries && !bears(it, id)) continue;
      found.add(it);
      numbers.add(it.pid);
    }
  }
  for (let it = kernel.caller; it; it = it.parent) found.add(it);
  const inOurSessions = kernel.all().filter(({ session }) => numbers.has(session.pid));
  const carried = inOurSessions.flatMap(({ group, session }) => [group.pid, session.pid]);
  return {
    found: [...found],
    partlySearched: new Set(isThorough ? [] : carried.filter((id) => numbers.has(id))),
  };
}

/** As little as the query allows, so that policy cannot come to rely on more. */
function select(kernel, { scope, pids = [] }) {
  const named = new Set(pids);
  const isNamed = ({ pid }) => named.has(pid);
  const all = kernel.all();
  if (scope === 'pids' || scope === 'kin') return all.filter(isNamed);
  if (scope === 'trees') return treesOf(kernel, all.filter(isNamed));
  if (scope === 'group') return all.filter((it) => isNamed(it) || isNamed(it.group));
  return all.filter((it) => isListed(kernel, it));
}

/** Whether a query is a look at a tree, by either way of taking one. */
export function isPass({ scope }) {
  return scope === 'all' || scope === 'kin';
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
  const byPid = (isTold, tell) => {
    const entries = (isTold && query.forTree ? shown : []).map((it) => [it.pid, tell(it)]);
    return new Map(entries.filter(([, value]) => value !== undefined));
  };
  const heeds = (it) => it.onSignal !== 'die' || it === kernel.caller;
  return {
    marks: byPid(true, (it) => markOn(kernel, it)),
    versions: byPid(kernel.is('darwin'), (it) => it.version),
    heeded: byPid(kernel.is('linux'), (it) => (heeds(it) ? 2 ** 31 - 1 : 0)),
    rows: shown.map((process) => ({
      ...rowOf(kernel, process),
      ...columnsOf(kernel, process, query),
    })),
    unreadable: found.filter(({ hidden }) => hidden).map((it) => unreadableOf(kernel, it, query)),
    hidden: kernel.withholding === 'hidden' && ['all', 'group'].includes(query.scope),
    settled: !missed,
    stopped: pidsOf(({ stopped }) => stopped),
    exiting: pidsOf(({ state }) => state === 'exiting' && kernel.is('darwin')),
  };
}
