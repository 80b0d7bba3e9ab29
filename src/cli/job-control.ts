// A shell gives its prompt back when its own child stops, and under `run` that child is proctable.
// Ctrl-Z stops it too, but not if the command reads the key itself and then stops only itself.
import { type SpawnedTree, snapshot } from '../index.js';

const POLL_MS = 100;

/** Whether the command is stopped while it, or proctable, has the terminal. */
function holdsUpTerminal({ root }: SpawnedTree): boolean {
  if (!root) return false;
  const table = snapshot({ pids: [root, process.pid], include: ['state', 'tpgid'] });
  const [command, self] = [table.get(root.pid), table.get(process.pid)];
  return command?.state === 'stopped' && [command.pgid, self?.pgid].includes(self?.tpgid);
}

/** Stops proctable when the command has stopped, and continues the command with it. */
export function stopWithCommand(tree: SpawnedTree): void {
  let stoppedPolls = 0;
  const timer = setInterval(() => {
    try {
      stoppedPolls = holdsUpTerminal(tree) ? stoppedPolls + 1 : 0;
    } catch {
      return; // the next poll may do better
    }
    // It takes two polls, because a kill also stops the command for a moment. We stop only
    // ourselves: without proctable, the others in our group would have run on.
    if (stoppedPolls === 2) process.kill(process.pid, 'SIGTSTP');
  }, POLL_MS).unref();
  // `fg` continues our group, which the command may have left.
  process.on('SIGCONT', () => {
    if (stoppedPolls >= 2 && tree.members({ include: ['state'] })[0]?.state === 'stopped') {
      tree.child.kill('SIGCONT');
    }
    stoppedPolls = 0;
  });
  tree.child.once('exit', () => clearInterval(timer));
}
