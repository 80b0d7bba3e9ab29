// Uses each kind of native call once: a read, a read off the main thread, signals and exit events.
const assert = require('node:assert/strict');
const { spawn } = require('node:child_process');
const { once } = require('node:events');
const { join } = require('node:path');

module.exports = async function exercise(proctable) {
  const { available, reason } = proctable.capabilities();
  assert.ok(available, reason);

  // Node runs the fixture even where another runtime, or an emulated one, runs this.
  const node = process.env.FIXTURE_NODE ?? process.execPath;
  const child = spawn(node, [join(process.cwd(), 'tree.cjs')], {
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const [announcement] = await once(child.stdout, 'data');
  const pids = [child.pid, Number(String(announcement))];

  const table = proctable.snapshot();
  const rows = pids.map((pid) => table.get(pid));
  assert.deepEqual(
    rows.map((row) => row?.ppid),
    [process.pid, child.pid],
  );
  const later = await proctable.snapshotAsync({ root: child.pid });
  for (const row of rows) assert.equal(later.get(row.pid)?.startToken, row.startToken);

  const report = await proctable.killTree(child);
  for (const row of rows) {
    assert.match(report.processes.find(({ pid }) => pid === row.pid).outcome, /^(exited|killed)$/);
    assert.match(proctable.status(row), /^(gone|zombie|reused)$/);
  }

  const { bun, deno, node: version } = process.versions;
  const runtime = bun ? 'bun' : deno ? 'deno' : `node ${Number.parseInt(version, 10)}`;
  console.log(JSON.stringify({ runtime, arch: process.arch }));
};
