// node examples/dev-runner.mjs 'npm run api' 'npm run web'
// Runs commands side by side until one ends. One Ctrl-C lets all clean up, and a second forces.
import { spawnTree } from 'proctable';

const trees = process.argv
  .slice(2)
  .map((command) =>
    spawnTree(command, { shell: true, stdio: 'inherit', killOnSignal: true, graceMs: 30_000 }),
  );
const first = await Promise.race(trees.map((tree) => tree.result()));
await Promise.all(trees.map((tree) => tree.kill()));
process.exitCode = first.exitCode ?? 1;
