// node examples/bash-tool.mjs SCRIPT [TIMEOUT_MS] [MEMORY_MB]
// An agent's bash tool: runs a script, leaves nothing of it behind, and says what happened.
import { text } from 'node:stream/consumers';
import { spawnTree } from 'proctable';

async function bash(script, timeout, memoryMb) {
  const tree = spawnTree('bash', ['-c', `exec 2>&1\n${script}`], {
    stdio: ['ignore', 'pipe', 'ignore'],
    detached: true,
    timeout,
    limits: { footprintBytes: memoryMb * 2 ** 20 },
  });
  const [output, result] = await Promise.all([text(tree.child.stdout), tree.result()]);
  return {
    output,
    status: result.exitCode ?? result.signal,
    endedBy: result.limit ?? result.reason,
    killed: result.report?.processes.map(({ name, pid }) => `${name} (${pid})`) ?? [],
    cpuTimeMs: result.cpuTimeMs,
  };
}

const [script = 'sleep 100 & echo hello', timeout = 60_000, memoryMb = 1024] =
  process.argv.slice(2);
console.log(JSON.stringify(await bash(script, Number(timeout), Number(memoryMb)), null, 2));
