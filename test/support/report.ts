/** A report's outcomes, by PID. */
export function outcomes(report) {
  return Object.fromEntries(report.processes.map(({ pid, outcome }) => [pid, outcome]));
}
