// The life of an owned tree as plain data, so that fast-check can shrink it and print it.
import fc from 'fast-check';
import { byName, oneIn, weighted } from '../histories/arbitrary.js';

const traits = fc.record({
  manner: byName({ die: 3, ignore: 4, slow: 1, helper: 1 }),
  /** The tree's `spare` may name the precious, and that of one call the favourites too. */
  name: byName({ process: 5, precious: 1, favourite: 1 }),
  busy: oneIn(4),
  consoleIs: byName({ shared: 6, own: 1, none: 1 }),
  exitMs: weighted([0, 2], [0.5, 1]),
});

const pauseMs = weighted([0, 5], [0.5, 2], [6, 2], [25, 2], [70, 2], [300, 1]);

/** Of a process or of the machine. It happens `lagMs` later, and so in the middle of anything. */
const deed = (weights) =>
  fc.record({
    deed: byName(weights),
    lagMs: weighted([0, 3], [0.05, 1], [0.15, 1], [3, 1], [30, 1]),
    who: fc.nat(7),
    traits,
    forMs: weighted([1, 1], [60, 1], [400, 1]),
    pauseMs,
  });

/** Of the owner. */
const act = (weights) =>
  fc.record({
    act: byName(weights),
    excludeRoot: oneIn(3),
    spares: oneIn(3),
    forMs: weighted([60, 1], [300, 1], [600, 1]),
    timersFirst: fc.boolean(),
    pauseMs,
  });

const setting = {
  options: fc.record({
    leftovers: byName({ kill: 2, wait: 1 }),
    lingerMs: weighted([100, 3], [0, 1]),
    timeout: weighted([0, 3], [20, 1], [150, 1]),
    mostProcesses: weighted([0, 5], [1, 1], [3, 1]),
    killSignal: byName({ SIGTERM: 7, SIGKILL: 1 }),
    graceMs: weighted([40, 3], [300, 1]),
    order: byName({ together: 4, 'root-first': 1, 'leaves-first': 1 }),
    /** What `ask` makes the command do. */
    asks: byName({ none: 4, exit: 1, nothing: 1 }),
    excludeRoot: oneIn(6),
    spares: oneIn(3),
  }),
  /** What becomes of an offer. `spawn` is with no `attach`, and `late` after the first step. */
  start: byName({ attach: 6, spawn: 2, late: 1, fail: 1 }),
  isDetached: fc.boolean(),
  manner: byName({ die: 3, ignore: 3, slow: 1, helper: 1 }),
  /** The command's first children. */
  children: fc.array(traits, { maxLength: 4 }),
};

function lifeOf(deeds, acts, maxLength) {
  const steps = fc.array(fc.oneof(deed(deeds), act(acts)), { maxLength, size: 'max' });
  return fc.record({ ...setting, steps });
}

const CHANGES = { fork: 6, end: 3, exit: 2, daemonize: 1, setsid: 1, lead: 1 };
const KILLS = { kill: 6, killTree: 2, killSync: 1 };
const ENDS = { exit: 1, die: 2 };
const REST = { block: 4, abort: 2, look: 1, deafen: 1, reuse: 1, release: 1 };

// Among all that can happen, a given three seldom meet. So most lives draw on a few.
export const life = fc.oneof(
  lifeOf({ ...CHANGES, starve: 2 }, { ...KILLS, ...REST, ...ENDS }, 12),
  lifeOf({ end: 1 }, { block: 3, abort: 2, kill: 1, look: 1 }, 5),
  lifeOf(CHANGES, { ...KILLS, block: 3, ...ENDS }, 7),
  lifeOf({ starve: 3, end: 1, fork: 1 }, { abort: 2, kill: 2, block: 1, die: 1 }, 6),
  // Things happen during a partial kill that takes its time.
  lifeOf({ end: 3, fork: 1 }, { kill: 3, abort: 1, die: 1 }, 3).map((it) => ({
    ...it,
    children: [...it.children, { manner: 'ignore' }, { manner: 'die', name: 'favourite' }],
    steps: [{ act: 'kill', excludeRoot: true, spares: true, pauseMs: 0 }, ...it.steps],
  })),
  // A command that is left alone goes on starting offenders.
  lifeOf({ fork: 1 }, { look: 1, block: 1 }, 16).map((it) => ({
    ...it,
    options: { ...it.options, excludeRoot: true, mostProcesses: 1 },
  })),
);
