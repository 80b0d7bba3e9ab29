// A drop-in for pstree.remy 1.1, with which nodemon finds the processes to signal.
import { callBack } from './answer.js';
import { readFamily } from './descendants.js';
import { parsePid } from './pids.js';

async function list(pid: number): Promise<number[]> {
  const { descendants } = await readFamily(pid);
  return descendants.map((row) => row.pid).sort((a, b) => a - b);
}

/** Calls back with the PIDs of the descendants of `pid`, ascending. A missing one has none. */
function psTree(
  pid: number | string,
  callback: (error: Error | null, pids: number[]) => void,
): void {
  // nodemon goes through the list without a look at the error.
  callBack(list(parsePid(pid)), (error, pids) => callback(error, error ? [] : pids));
}

declare namespace psTree {
  /** Always true, which tells nodemon that it may pass signals to kill(1) by name. */
  let hasPS: boolean;
}

psTree.hasPS = true;

export = psTree;
