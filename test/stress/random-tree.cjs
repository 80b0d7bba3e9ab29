// Writes a random script for the actor. Each process names itself `sure<id>` if a kill has to find
// it whatever the timing, and `loose<id>` if it may be orphaned, outside every group and session
// that a member leads, before any pass can see it: the one escape that the design admits.

const MOST_PROCESSES = 12;

/** `ready` is how many processes announce themselves. */
module.exports = function randomTree({ below, oneIn, pick }, id) {
  let ready = 0;
  const name = (isSure) => `name ${isSure ? 'sure' : 'loose'}${id}`;

  // `isLinked`: its parents lead up to a member until the kill begins.
  // `anchor`: the 'session' or 'group' of a member that it is born in.
  function write({ isRoot, isLinked, anchor, mayBeOrphaned }) {
    ready++;
    const move = pick(isRoot ? ['setsid', 'setsid', 'setpgid', ''] : ['setsid', 'setpgid', '', '']);
    const ending = isRoot || !oneIn(3) ? pick(['idle', 'idle', 'fork', 'stop', 'tidy']) : 'leave';
    const stays = ending !== 'leave';
    if (move === 'setsid' || (move && anchor === 'group')) anchor = undefined;
    const isSure = stays ? isLinked || anchor !== undefined : anchor !== undefined;
    if (move && isSure && stays) anchor ??= move === 'setsid' ? 'session' : 'group';
    const nameOfLate = name(anchor !== undefined);

    const words = [name(isSure), move, oneIn(4) && 'ignore-term', oneIn(3) && 'reap'];
    for (let n = isRoot ? 1 + below(3) : below(3); n > 0 && ready < MOST_PROCESSES; n--) {
      const child = { isLinked: isSure && stays, anchor, mayBeOrphaned: mayBeOrphaned || !stays };
      words.push('[', write(child), ']');
    }
    // A process has the name of its main thread.
    if (ending === 'fork' || ending === 'tidy') words.push(nameOfLate);
    words.push(oneIn(8) && 'threads 2', oneIn(12) && 'exit-main');
    const endings = {
      idle: 'say ready',
      // The kernel hangs up on a group that is orphaned with a stopped member.
      stop: mayBeOrphaned ? 'say ready' : 'say ready stop',
      fork: `say ready spawner ${1 + below(8)} ${below(3000)}`,
      tidy: `hold-term say ready await-term [ sleep ${below(20)} exit ] exit`,
      leave: `say ready ${pick(['exit', `sleep ${below(10)} exit`, `hop ${1 + below(12)}`])}`,
    };
    return [...words, endings[ending]].filter(Boolean).join(' ');
  }

  const script = write({ isRoot: true, isLinked: true });
  return { script, ready };
};
