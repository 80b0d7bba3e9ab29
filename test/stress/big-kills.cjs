// Builds `count` trees from one script, and starts `overlap` kills of each at once.
const { closeSync, openSync } = require('node:fs');

module.exports = async ({ actor, input, killTree, living, openDescriptors }) => {
  const { script, size, count = 1, overlap = 1, options } = input;
  const words = script.flatMap(([text, times = 1]) => Array(times).fill(text.split(' ')).flat());
  const bystander = actor('record say ready await exit');
  const stdio = ['ignore', 'pipe', 'inherit'];
  const trees = Array.from({ length: count }, () => actor(words, { stdio }));
  const pids = await Promise.all(trees.map((tree) => tree.all('ready', size)));
  await bystander.one('ready');

  const began = performance.now();
  const kills = trees.flatMap((tree, index) =>
    Array.from({ length: overlap }, async () => {
      const report = await killTree(tree.pid, { confirmMs: 60_000, ...options });
      return { reported: report.processes.length, left: living(pids[index]).length };
    }),
  );
  // The kills must leave the program descriptors of its own.
  closeSync(openSync('/dev/null'));
  const results = await Promise.all(kills);
  const tookMs = Math.round(performance.now() - began);

  process.kill(bystander.pid, 'SIGUSR1');
  await bystander.closed;
  return {
    tookMs,
    left: Math.max(...results.map(({ left }) => left)),
    reported: results[0].reported,
    bystander: [await bystander.exited, ...bystander.heard('signal')],
    pidfds: openDescriptors().filter((link) => link.includes('pidfd')).length,
  };
};
