import * as api from '../../../src/index.js';
import { Judge } from './judge.js';
import { World } from './world.js';

async function trackThenKill(target, options, world) {
  const tree = api.track(target, { ...options, pollMs: 10 });
  world.system.emit('tracked');
  try {
    await world.idle(15);
    // Two at once, as when a time-out meets a shutdown: they share one polite signal.
    world.killBeganAt = world.system.now();
    const kills = [tree.kill()];
    world.hasTwoKills = world.isWaiting && options.order !== 'together';
    if (world.hasTwoKills) kills.push(tree.kill());
    await world.finish(Promise.allSettled(kills));
    return await kills[0];
  } finally {
    tree.release();
  }
}

/** A tree that a keeper or a Job holds. Its leftovers are killed by the same call as the rest. */
async function startThenKill(start, options, world) {
  const tree = start('root', { ...options, leftovers: 'wait' });
  try {
    tree.attach?.(world.system.container.spawn().pid);
    await world.idle(2);
    // Where `spawnTree` would have thrown.
    if (world.system.container.failure) await world.finish(tree.result());
    world.killBeganAt = world.system.now();
    return await world.finish(tree.kill());
  } finally {
    tree.release();
  }
}

/** A supervisor saves a tree, stops, and kills it after a restart. */
async function saveThenKill(target, options, world) {
  const tree = api.track(target, { pollMs: 10 });
  world.system.emit('tracked');
  let saved = '';
  try {
    await world.idle(5);
    saved = JSON.stringify(tree);
  } finally {
    tree.release();
  }
  for (const process of world.kernel.born) process.wasHeld = false;
  // With nobody left to save there is nothing to kill, and the tracker's last pass has to answer.
  if (saved === '[]') return { processes: [], durationMs: 0 };
  await world.idle(5);
  return world.finish(api.killTree(JSON.parse(saved), options));
}

function contained(start, container) {
  const run = (_target, options, world) => startThenKill(start, options, world);
  return { reach: 'tree', verdict: 'afterKill', run, container };
}

export const CALLS = {
  killTree: {
    reach: 'tree',
    verdict: 'afterKill',
    run: (target, options, world) => world.finish(api.killTree(target, options)),
  },
  killTreeSync: { reach: 'tree', verdict: 'afterKill', run: api.killTreeSync },
  track: { reach: 'tree', verdict: 'afterKill', run: trackThenKill },
  spawnTree: contained(api.spawnTree, 'started'),
  contain: contained(api.contain, 'offered'),
  toJSON: { reach: 'tree', verdict: 'afterKill', run: saveThenKill },
  signalTree: {
    reach: 'tree',
    verdict: 'afterSignalTree',
    run: (target) => api.signalTree(target),
  },
  killGroup: {
    reach: 'group',
    verdict: 'afterKill',
    run: (target, options, world) => world.finish(api.killGroup(target, options)),
  },
  signalGroup: {
    reach: 'group',
    verdict: 'afterSignalGroup',
    run: (target, { trustGroup }) => api.signalGroup(target, 'SIGTERM', { trustGroup }),
  },
};

function toOptions({ gentle, excludeRoot, spares, ...options }) {
  return {
    ...options,
    escalate: !gentle || options.killSignal === 'SIGKILL',
    includeRoot: !excludeRoot,
    spare: spares ? ({ name }) => name === 'precious' : undefined,
  };
}

/** Plays a history against one call on one system, and returns the promises that were broken. */
export async function play(system, call, history) {
  const { reach, verdict, run, container } = CALLS[call];
  const world = new World(system, history, container);
  const { root } = world;
  // Every saved member is a root, so that to exclude the roots would leave nothing to kill.
  const excludeRoot = history.options.excludeRoot && call !== 'toJSON';
  const options = toOptions({ ...history.options, excludeRoot });
  const isKill = verdict === 'afterKill';
  const isGentle = !options.escalate;
  const judge = new Judge(world, {
    reach,
    isKill,
    trustGroup: options.trustGroup,
    spares: isKill && history.options.spares,
    excludeRoot: isKill && excludeRoot,
    isGentle,
    graceMs: options.graceMs,
    namesAll: call === 'toJSON',
    isHurried: isKill && (isGentle || options.confirmMs === 0),
  });

  let target = world.savedRow;
  if (history.target !== 'row') {
    // It means whoever holds the PID when the call looks it up.
    target = world.child ?? { pid: root.pid, exitCode: root.state === 'reaped' ? 0 : null };
    world.system.once('read', () => world.begin(history.during));
  } else {
    world.begin(history.during);
  }

  const attempt = async () => ({ value: await run(target, options, world) });
  judge[verdict](await attempt().catch((error) => ({ error })));
  return judge.broken;
}
