// Compiled against the built package, never run. Each @ts-expect-error is misuse that must fail.
import { spawn } from 'node:child_process';
import {
  createSampler,
  identify,
  killTree,
  type ProcessRow,
  ProcessTable,
  type SnapshotOptions,
  sendSignal,
  snapshot,
  snapshotAsync,
  spawnTree,
  track,
  watch,
} from 'proctable';

type Same<A, B> =
  (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
declare function typeOf<Actual>(value: Actual): {
  is<Expected>(same: Same<Actual, Expected>): void;
};

for (const row of snapshot()) {
  typeOf(row.pgid).is<number | null>(true);
  typeOf(row.name).is<string>(true);
  // @ts-expect-error: not included
  row.argv;
}

for (const row of await snapshotAsync({ include: ['argv', 'rssBytes'] })) {
  typeOf(row.argv).is<string[] | null>(true);
  // @ts-expect-error: it may be withheld
  row.rssBytes.toFixed();
  // @ts-expect-error: not included
  row.cwd;
}

typeOf(
  snapshot({ include: ['uid'] })
    .descendants(1)
    .map(({ uid }) => uid),
).is<(number | null)[]>(true);
const options: SnapshotOptions = { root: 1 };
// @ts-expect-error: options that name no column give none
snapshot(options).get(1)?.argv;
// @ts-expect-error: no such column
snapshot({ include: ['cpu'] });
// @ts-expect-error: no such option
snapshot({ pid: 1 });
// @ts-expect-error: a table never changes
snapshot().rows.pop();
// @ts-expect-error: tables come from snapshot and from
new ProcessTable();
typeOf(ProcessTable.from('{}').get(1)).is<ProcessRow | undefined>(true);

using sampler = createSampler();
// @ts-expect-error: a sampler's name is opt-in
sampler.snapshot().get(1)?.name;
typeOf(
  createSampler({ include: ['name'] })
    .snapshot()
    .get(1)?.name,
).is<string | undefined>(true);

for await (const { started } of watch({ include: ['cpuTimeMs'] })) {
  typeOf(started.map((row) => row.cpuPercent)).is<(number | null)[]>(true);
}
for await (const { table } of watch({ include: ['rssBytes'] })) {
  // @ts-expect-error: it comes with cpuTimeMs
  table.get(1)?.cpuPercent;
}

const child = spawn('x');
await killTree([child, 1, 'token', { pid: 1, startToken: 'token' }, ...snapshot()]);
// @ts-expect-error: identify may find nothing
await killTree(identify(child));
// @ts-expect-error: no such signal
sendSignal(child, 'TERM');
// @ts-expect-error: no such order
await killTree(child, { order: 'random' });
// @ts-expect-error: the polite signal is killSignal
await killTree(child, { signal: 'SIGINT' });

await using tracked = track(child, { signal: AbortSignal.timeout(1) });
typeOf(tracked.root).is<ProcessRow | null>(true);
// @ts-expect-error: only spawnTree has a child
tracked.child;
typeOf(spawnTree('x', ['y'], { leftovers: 'wait' }).child.exitCode).is<number | null>(true);
