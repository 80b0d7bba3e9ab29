// The races that the design admits. Nothing else excuses a signal to the wrong process.
//
// These the model never plays, as no library could win them:
// - A PID comes back within one tick of the start time (10 ms on Linux; 1 ms for a Windows parent
//   link), so that two processes cannot be told apart.
// - A number is reused within a lap: someone sets the PID counter by hand, or a Mac, which has no
//   PID clock, forks more than 20 times a millisecond.
// - A process changes its user or its group after SIGSTOP is sent and before it stops, which puts
//   it out of reach of SIGCONT.
//
// These it plays, and the ledger allows for them:
// - A process that leaves every parent, group and session of the tree between two passes, and bears
//   no trace of it, was never observed, and survives. Only a keeper or a Job holds it. Once the tree
//   is marked or frozen that can no longer happen, and the judge checks that it does not.
// - Where there are no marks, a member that is left running, because its parent would see it stop,
//   can still start one in the instant before its signal. A child in the group where the last pass
//   saw that member must be killed or named.
// - So does one that only a session ties to the tree, if `hidepid` hid all of that session when its
//   leader was reaped: no probe reaches a session.
// - One that had the polite signal with its group gets another if it changes groups between the
//   passes around that signal, or if an overlapping kill is the first to see it.
// - A stranger that moves into a member's group is taken for an orphan, if its parent stands above
//   the shell that made the group: Linux does not say who is a subreaper.
// - A stranger that moves into a group between the pass and the group's SIGSTOP stops with it, and a
//   wrapper above it that stops in turn stays stopped. Afterwards that wrapper looks like one that
//   its user has stopped, which must not be continued.
// - An orphan that leaves our group or ends just after the pass that first shows it, and whose parent
//   that pass lacks, cannot be told from a pipeline's sibling. It is spared with its children.
// - A stranger's group that has a dead member's number is taken for ours under `trustGroup`, or if a
//   member has moved into it and so vouches for it.

/** These it plays too. Each says whether it explains a signal. */
export const ADMITTED_RACES = {
  /** Without a kernel handle, the PID can change hands between the check and the signal. */
  'check, then signal': ({ process, route, rules }) =>
    !rules.raceFreeSignals && !route.toGroup && route.meant !== process,

  /** In that same window it can go out of sight, and then not even SIGCONT can be checked. */
  'check, then hide': ({ process, route, rules }) =>
    !rules.raceFreeSignals && !route.toGroup && process.hidden,

  /** A group signal reaches whoever came into the group, or took its number, since the pass. */
  'pass, then group signal': ({ process, route, ledger }) =>
    route.toGroup && ledger.groupAtPass.get(process) !== process.group,

  /** A hidden process in our group cannot be told from a member, nor shown to `spare`. */
  'hidden in our group': ({ process, route, ledger }) =>
    route.toGroup && process.hidden && ledger.entitled.has(process.group),

  /** An ancestor that stops during a freeze is taken to have stopped because its child did. */
  'a wrapper is continued': ({ process, signal, wrappers }) =>
    signal === 'SIGCONT' && wrappers.has(process) && process.stopped,

  /** A stopped group is continued whoever has come into it: the alternative is worse. */
  'thaw of a group': ({ process, signal, route, stoppedGroups }) =>
    route.toGroup && signal === 'SIGCONT' && stoppedGroups.has(process.group.pid),
};
