// A drop-in for pidtree 1.0, and for 0.6, whose CommonJS module is the function.
import { snapshotAsync } from '../index.js';
import { answer, type Callback } from './answer.js';
import { readFamily } from './descendants.js';
import { optionOf } from './options.js';
import { parsePid } from './pids.js';
import { isListed } from './ps.js';

type Options = pidtree.Options & { advanced?: boolean };
type Link = { ppid?: number | undefined; pid: number };

const EVERY_PROCESS = -1;

async function readLinks(pid: number, withRoot: boolean): Promise<readonly Link[]> {
  if (pid === EVERY_PROCESS) return (await snapshotAsync()).rows.filter(isListed);
  const { root, descendants } = await readFamily(pid);
  if (!root && descendants.length === 0) throw new Error('No matching pid found');
  return withRoot ? [root ?? { pid, ppid: undefined }, ...descendants] : descendants;
}

async function list(root: number, options: Options | undefined): Promise<(number | Link)[]> {
  const links = await readLinks(root, Boolean(optionOf(options, 'root')));
  if (!optionOf(options, 'advanced')) return links.map(({ pid }) => pid);
  return links.map(({ ppid, pid }) => (ppid === undefined ? { pid } : { ppid, pid }));
}

/** Calls back with the PIDs of the descendants of `pid`, breadth first. -1 lists every process. */
function pidtree(
  pid: string | number,
  callback: (error: Error | undefined, result: pidtree.Result[]) => void,
): void;
/** Calls back with the PIDs of the descendants of `pid`, breadth first. -1 lists every process. */
function pidtree(
  pid: string | number,
  options: pidtree.Options,
  callback: (error: Error | undefined, result: pidtree.Result[]) => void,
): void;
/** Calls back with the descendants of `pid` and their parents. -1 lists every process. */
function pidtree(
  pid: string | number,
  options: pidtree.Options & { advanced: true },
  callback: (error: Error | undefined, result: pidtree.AdvancedResult[]) => void,
): void;
/** The PIDs of the descendants of `pid`, breadth first. -1 lists every process. */
function pidtree(pid: string | number, options?: pidtree.Options): Promise<pidtree.Result[]>;
/** The descendants of `pid` and their parents, breadth first. -1 lists every process. */
function pidtree(
  pid: string | number,
  options: pidtree.Options & { advanced: true },
): Promise<pidtree.AdvancedResult[]>;
function pidtree(target: unknown, second?: Options | Callback, third?: Callback): unknown {
  const [options, callback] = typeof second === 'function' ? [undefined, second] : [second, third];
  const pid = parsePid(target);
  const refusal = pid >= EVERY_PROCESS ? undefined : new TypeError('The pid provided is invalid');
  return answer(refusal, () => list(pid, options), callback);
}

declare namespace pidtree {
  /** What `pidtree` lists. */
  export type Options = {
    /** Puts the process itself first. False by default, and ignored for -1. */
    root?: boolean;
  };
  /** A PID. */
  export type Result = number;
  /** A process and its parent. */
  export type AdvancedResult = { ppid: number; pid: number };
  export { pidtree, pidtree as default };
}

Object.assign(pidtree, { pidtree, default: pidtree });

export = pidtree;
