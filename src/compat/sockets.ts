import { type Listener, listenersAsync, type ProcessRow, ProcessTableError } from '../index.js';

/** The originals take a number that is no port for a free one, where the API would throw. */
export function isPort(port: number): boolean {
  return port >= 1 && port <= 65_535;
}

export async function socketsOn(port: number): Promise<Listener[]> {
  return isPort(port) ? listenersAsync({ port }) : [];
}

/** Each holder once. Throws if none shows, so that a port in use is never taken for a free one. */
export function holdersOf(sockets: readonly Listener[]): ProcessRow[] {
  const rows = sockets.flatMap(({ holders }) => holders ?? []);
  if (sockets[0] && rows.length === 0) throw unseenHolder(sockets[0].port);
  return [...new Map(rows.map((row) => [row.pid, row])).values()];
}

export function unseenHolder(port: number): ProcessTableError {
  const message = `Port ${port} is held by a process that the system will not show to this user`;
  return new ProcessTableError(message, { code: 'EACCES' });
}
