// What `kill --port` adds to a kill: the proof that the ports are free.

import { type FindQuery, find, listeners, type ProcessRow } from '../index.js';
import { expectRestart } from '../shared/restarts.js';
import { Exit, Failure } from './failure.js';
import { isTaken, takenPort } from './input/selectors.js';
import { nameProcesses } from './output/names.js';

/**
 * Keeps a query to the protocol that it means now. Once a TCP server is dead, the same query would
 * go on to a UDP client that has the same number.
 */
export function withProtocol(query: FindQuery): FindQuery {
  const { port, protocol, address } = query;
  const meant = protocol ?? listeners({ port, address })[0]?.protocol;
  return meant ? { ...query, protocol: meant } : query;
}

function failuresOf(query: FindQuery, mayRestart: boolean): Failure[] {
  const table = find(query);
  // A server that is starting may have bound the port, and be about to listen.
  if (!mayRestart && isTaken(query, table)) return [takenPort(query.port)];
  if (table.size === 0) return [];
  const message = `port ${query.port} is in use again, by ${nameProcesses(table.rows)}`;
  return [new Failure(Exit.no, message, 'If a supervisor has restarted it, stop the supervisor.')];
}

/** Call this before the kill. Afterwards call what it returns, which fails if a port is still held. */
export function expectFreePorts(queries: FindQuery[], doomed: ProcessRow[]): () => Promise<void> {
  const afterRestart = expectRestart(doomed);
  return async () => {
    const [failure] = await afterRestart((mayRestart) =>
      queries.flatMap((query) => failuresOf(query, mayRestart)),
    );
    if (failure) throw failure;
  };
}
