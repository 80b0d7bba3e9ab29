// A history is plain data, so that fast-check can shrink it and print it.
import fc from 'fast-check';

const NEVER = Number.POSITIVE_INFINITY;

/** The first choice is the plain one, towards which a failure shrinks. */
export function weighted(...choices) {
  return fc.constantFrom(...choices.flatMap(([value, weight]) => Array(weight).fill(value)));
}

export const byName = (weights) => weighted(...Object.entries(weights));
export const oneIn = (count) => weighted([false, count - 1], [true, 1]);

const traits = fc.record({
  manner: byName({ die: 4, ignore: 4, slow: 1, helper: 2 }),
  stopMs: weighted([0, 12], [0.3, 7], [NEVER, 1]),
  exitMs: weighted([0, 25], [0.5, 14], [NEVER, 1]),
  reapMs: weighted([0, 3], [2, 1], [NEVER, 2]),
  subreaper: oneIn(12),
  strays: oneIn(4),
  precious: oneIn(8),
  redirects: oneIn(3),
  limited: oneIn(16),
  consoleIs: byName({ shared: 4, own: 3, none: 1 }),
  hasWindow: oneIn(8),
  isDeaf: oneIn(12),
  isCmd: oneIn(10),
});

function deed(weights) {
  return fc.record({
    deed: byName(weights),
    /** Whether it befalls the process that the library is just dealing with, if there is one. */
    aimed: fc.boolean(),
    who: fc.nat(15),
    other: fc.nat(15),
    traits,
  });
}

const LIFE = { fork: 8, exit: 3, daemonize: 2, setsid: 2, lead: 2, join: 2, stop: 1, reap: 1 };
const REUSE = { reuse: 2, recycle: 2 };
const RIGHTS = { deny: 1, hide: 1 };
const FAULTS = { fail: 2, blind: 1, unsettle: 2 };

/** The `nth` call of that name, or of any. */
const moment = fc.oneof(
  fc.record({ call: fc.constant('any'), nth: fc.nat(80) }),
  fc.record({ call: fc.constantFrom('pass', 'wait', 'probe'), nth: fc.nat(8) }),
  fc.record({
    call: fc.constantFrom('open', 'SIGTERM', 'SIGSTOP', 'SIGKILL', 'group', 'window', 'read'),
    nth: weighted([0, 3], [1, 2], [2, 1]),
  }),
);

const options = fc.record({
  killSignal: byName({ SIGTERM: 3, SIGKILL: 1 }),
  graceMs: weighted([20, 4], [0, 1], [300, 1]),
  confirmMs: weighted([50, 9], [0, 1]),
  order: byName({ together: 2, 'root-first': 1, 'leaves-first': 1 }),
  gentle: oneIn(10),
  excludeRoot: oneIn(8),
  spares: oneIn(4),
  trustGroup: oneIn(8),
});

function historyOf(weights) {
  return fc.record({
    place: byName({ session: 4, group: 2, pipeline: 2, plain: 2, wrapped: 1, 'wrapped leader': 1 }),
    root: traits,
    target: byName({ row: 3, child: 2, pid: 1 }),
    /** Whether the caller is a subreaper. */
    adopts: oneIn(6),
    /** Whether the machine has been through many laps of its PIDs. */
    isOld: fc.boolean(),
    hidepid: oneIn(4),
    /** Whether PIDs are about to wrap round. */
    late: oneIn(4),
    options,
    before: fc.array(deed({ ...weights, fork: 14, fail: 0, blind: 0, unsettle: 0 }), {
      maxLength: 9,
    }),
    during: fc.array(fc.tuple(moment, deed(weights)), { maxLength: 20, size: 'max' }),
  });
}

// Faults excuse some failures, so half of the histories have none.
export const history = fc.oneof(
  historyOf({ ...LIFE, ...REUSE }),
  historyOf({ ...LIFE, ...REUSE, ...RIGHTS, ...FAULTS }),
);
