// One 'exit' listener for all trees, there only while some tree wants it.
import { currentSystem } from '../system/current.js';
import { runSync, type Steps, together } from '../system/steps.js';

/** Work to do at exit. If it has to wait, it returns the steps for that. */
type Task = () => Steps<unknown> | undefined;

const tasks = new Set<Task>();

function* stepsOf(task: Task): Steps<unknown> {
  return yield* task() ?? [];
}

/** Runs the tasks side by side, so that trees which ignore the polite signal share one grace. */
function runAll(): void {
  for (const result of runSync(currentSystem(), together([...tasks].map(stepsOf)))) {
    // Failures go straight to stderr: `process.emitWarning` prints on a later tick, which never
    // comes.
    if (result.status === 'fulfilled') continue;
    process.stderr.write(`proctable: could not kill a tree on exit: ${String(result.reason)}\n`);
  }
}

/** Returns a function that takes the request back. */
export function atProcessExit(task: Task): () => void {
  if (tasks.size === 0) process.on('exit', runAll);
  tasks.add(task);
  return () => {
    if (tasks.delete(task) && tasks.size === 0) process.off('exit', runAll);
  };
}
