// Compiled against the built package, never run. Each @ts-expect-error is misuse that must fail.
import { spawn } from 'node:child_process';
import {
  contain,
  createSampler,
  type ExitStatus,
  find,
  identify,
  killTree,
  listeners,
  type ProcessRow,
  ProcessTable,
  reapOrphans,
  type SnapshotOptions,
  sendSignal,
  snapshot,
  snapshotAsync,
  spawnTree,
  type TreeUsage,
  track,
  waitForExit,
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
for (const row of snapshot({ include: ['program', 'nice'], env: ['RUN_ID'], root: track(1) })) {
  typeOf(row.program).is<string>(true);
  typeOf(row.nice).is<number | null>(true);
  typeOf(row.env?.RUN_ID).is<string | undefined>(true);
  // @ts-expect-error: not named
  row.env?.HOME;
}
typeOf(await track(1).usageAsync()).is<TreeUsage>(true);
// @ts-expect-error: no variable was named
snapshot().get(spawn('x'))?.env;
watch({ root: spawnTree('x'), pids: [1, 'a token', spawn('x')], maxAgeMs: 1000 });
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
declare const transport: { readonly pid: number | null };
await killTree(transport);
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

typeOf(find({ port: 1, include: ['user'] }).get(1)?.user).is<string | null | undefined>(true);
typeOf(find({ env: { RUN_ID: true } }).get(1)?.env?.RUN_ID).is<string | undefined>(true);
// @ts-expect-error: it was not named
find({ env: { RUN_ID: true } }).get(1)?.env?.HOME;
// @ts-expect-error: the variable may not be set
find({ env: { RUN_ID: process.env.RUN_ID } });
typeOf(listeners().map(({ holders }) => holders)).is<(ProcessRow[] | null)[]>(true);
typeOf(waitForExit([child], {})).is<Promise<void>>(true);
typeOf(await waitForExit(child, { status: true })).is<ExitStatus | null>(true);
typeOf(await waitForExit([child], { status: true })).is<(ExitStatus | null)[]>(true);
using reaper = reapOrphans();
reaper.close();

// The streams of `child` follow `stdio`, as those of `spawn` do.
spawnTree('ls').child.stdout.on('data', () => {});
spawnTree('ls', ['-l'], { cwd: '/', encoding: 'utf8' }).child.stdin.end();
const outputOnly = spawnTree('ls', { stdio: ['ignore', 'pipe', 'inherit'] }).child;
outputOnly.stdout.resume();
typeOf(outputOnly.stderr).is<null>(true);
// @ts-expect-error: it may be null
spawnTree('ls', [], { stdio: 'inherit' }).child.stdout.resume();

const contained = contain('ls', ['-l'], { limits: { processes: 5 }, lingerMs: 0 });
contained.attach(spawn(contained.command, contained.args));
typeOf((await contained.result()).exitCode).is<number | null>(true);
typeOf(contained.members({ include: ['argv'] }).at(0)?.argv).is<string[] | null | undefined>(true);
// @ts-expect-error: it was not asked for
contained.members()[0]?.argv;
// @ts-expect-error: the library that spawns takes this
contain('ls', [], { cwd: '/' });
// @ts-expect-error: a tracked tree has no command whose status it could give
tracked.result();
