// Runs the benchmarks named as arguments, or all, in a private PID namespace.
import { availableParallelism, cpus, release } from 'node:os';
import { fileURLToPath } from 'node:url';
import { runSandboxed, unshareArguments } from '../scripts/test/sandbox.mjs';

const BENCHMARKS = [
  'first-call',
  'snapshot',
  'kill',
  'many-trees',
  'monitor',
  'sampler',
  'find',
  'wait',
  'spawn',
  'cli',
];
const named = process.argv.slice(2);
const unknown = named.find((name) => !BENCHMARKS.includes(name));

if (unknown) {
  console.error(`There is no benchmark "${unknown}". There are: ${BENCHMARKS.join(', ')}`);
  process.exitCode = 2;
} else if (process.env.PROCTABLE_IN_NAMESPACE) {
  await (await import(`./${named[0]}.mjs`)).run();
} else if (unshareArguments()) {
  console.log(
    `Node ${process.versions.node}, Linux ${release()}, ${availableParallelism()} x ${cpus()[0].model}`,
  );
  // A process each: one benchmark's heap and descriptors would slow the next one's spawns.
  for (const name of named.length > 0 ? named : BENCHMARKS) {
    process.exitCode ||= runSandboxed([
      process.execPath,
      '--expose-gc',
      fileURLToPath(import.meta.url),
      name,
    ]);
  }
} else {
  console.error('The benchmarks need Linux, and permission to make a PID namespace with unshare.');
  process.exitCode = 1;
}
