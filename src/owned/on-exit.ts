// One 'exit' listener for all trees, there only while some tree wants it.
const tasks = new Set<() => void>();

function runAll(): void {
  for (const task of [...tasks]) {
    try {
      task();
    } catch (error) {
      // A throw would skip the other trees, and a warning event would come too late to be printed.
      process.stderr.write(`proctable: could not kill a tree on exit: ${String(error)}\n`);
    }
  }
}

/** Returns a function that takes the task back. */
export function onProcessExit(task: () => void): () => void {
  if (tasks.size === 0) process.on('exit', runAll);
  tasks.add(task);
  return () => {
    if (tasks.delete(task) && tasks.size === 0) process.off('exit', runAll);
  };
}
