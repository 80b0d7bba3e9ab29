// Windows' requests to end, as native/helper makes them.
import { rowOf } from './reading.js';

/** Those on a console. It is known by the process that opened it. */
function clientsOf(kernel, console) {
  return kernel.all().filter((it) => console && it.console === console && it.state === 'running');
}

/** Returns the PIDs of those that it has reached. */
export function requestEnd(system, { doomed, others, takesNewborns }) {
  const { kernel } = system;
  const open = (rows) =>
    kernel
      .all()
      .filter(
        (it) => !it.hidden && rows.some((row) => row.startToken === rowOf(kernel, it).startToken),
      );
  const [toEnd, toLive] = [open(doomed), open(others)];
  const mayInterrupt = (it) =>
    toEnd.includes(it) ||
    (takesNewborns &&
      !toLive.includes(it) &&
      !it.hidden &&
      it.state !== 'reaped' &&
      Boolean(it.parent) &&
      mayInterrupt(it.parent));

  const reached = new Set(toEnd.filter((it) => it.hasWindow && !it.denied));
  for (const console of new Set(toEnd.map((it) => it.state === 'running' && it.console))) {
    const clients = clientsOf(kernel, console);
    const hearers = clients.filter(({ isDeaf }) => !isDeaf);
    if (clients.every(mayInterrupt)) for (const it of hearers) reached.add(it);
  }
  system.emit('request');
  for (const it of reached) {
    system.emit('signal', it, 'SIGTERM', { meant: it });
    it.received.push('SIGTERM');
    it.hearRequest();
  }
  return [...reached].map(({ pid }) => pid);
}
