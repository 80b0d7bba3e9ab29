// Prints OpenTelemetry's process metrics for each process of a tree, one line of OTLP JSON at a
// time. Each line is a body to POST to a collector's /v1/metrics.
// Usage: node examples/exporter.mjs PID [milliseconds]
import { watch } from 'proctable';

const [root, intervalMs = 10_000] = process.argv.slice(2).map(Number);
if (!root) throw new Error('Usage: node examples/exporter.mjs PID [milliseconds]');

const CUMULATIVE = 2;
const [OPEN_FILES, OPEN_FILE] =
  process.platform === 'win32'
    ? ['process.windows.handle.count', '{handle}']
    : ['process.unix.file_descriptor.count', '{file_descriptor}'];

const nanos = (ms) => `${Math.floor(ms)}000000`;
const seconds = (ms) => (ms === null ? null : ms / 1000);
const text = (key, stringValue) => ({ key, value: { stringValue } });

function describe(row, userTimeMs, takenAt) {
  const times = { startTimeUnixNano: nanos(row.startTime), timeUnixNano: nanos(takenAt) };
  // A value that the system withholds is left out: it is not zero.
  const point = (asDouble, ...attributes) =>
    asDouble === null ? [] : [{ ...times, asDouble, attributes }];
  const sum = (name, unit, isMonotonic, ...points) => ({
    name,
    unit,
    sum: { aggregationTemporality: CUMULATIVE, isMonotonic, dataPoints: points.flat() },
  });
  const user = point(seconds(userTimeMs), text('cpu.mode', 'user'));
  const system = point(seconds(row.systemTimeMs), text('cpu.mode', 'system'));
  const read = point(row.readBytes, text('disk.io.direction', 'read'));
  const written = point(row.writtenBytes, text('disk.io.direction', 'write'));
  const metrics = [
    sum('process.cpu.time', 's', true, user, system),
    sum('process.memory.usage', 'By', false, point(row.rssBytes)),
    sum('process.memory.virtual', 'By', false, point(row.virtualBytes)),
    sum('process.disk.io', 'By', true, read, written),
    sum('process.thread.count', '{thread}', false, point(row.threads)),
    sum(OPEN_FILES, OPEN_FILE, false, point(row.descriptors)),
  ];
  const attributes = [
    { key: 'process.pid', value: { intValue: `${row.pid}` } },
    text('process.executable.name', row.program),
  ];
  return { resource: { attributes }, scopeMetrics: [{ metrics }] };
}

const updates = watch({
  root,
  intervalMs,
  include: [
    'program',
    'cpuTimeMs',
    'systemTimeMs',
    'rssBytes',
    'virtualBytes',
    'readBytes',
    'writtenBytes',
    'threads',
    'descriptors',
  ],
});

let userTimes = new Map();
for await (const { table } of updates) {
  const rows = table.rows.filter((row) => !row.zombie);
  if (rows.length === 0) break;
  // Linux counts system time more coarsely than the total, so their difference can fall by a few
  // milliseconds. A collector would take that for a restart.
  userTimes = new Map(
    rows.map(({ startToken, cpuTimeMs, systemTimeMs }) => {
      if (cpuTimeMs === null || systemTimeMs === null) return [startToken, null];
      return [startToken, Math.max(cpuTimeMs - systemTimeMs, userTimes.get(startToken) ?? 0)];
    }),
  );
  const resourceMetrics = rows.map((row) =>
    describe(row, userTimes.get(row.startToken), table.takenAt),
  );
  console.log(JSON.stringify({ resourceMetrics }));
}
