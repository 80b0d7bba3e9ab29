const MAX_PID = 2 ** 31 - 1;

/** Reads a PID or a port as the originals do: `'12 '` and `12.5` are both 12, and the rest is NaN. */
export function parsePid(value: unknown): number {
  return Number.parseInt(String(value), 10);
}

/** The originals take any other number for a missing process, where the API would throw. */
export function isPossiblePid(pid: number): boolean {
  return pid >= 1 && pid <= MAX_PID;
}
