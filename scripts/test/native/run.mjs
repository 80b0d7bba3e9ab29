import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { root } from '../../stage.mjs';

/** Returns all that a command printed, or throws it. So several can run side by side. */
export async function run([program, ...args], { cwd = root, env } = {}) {
  const child = spawn(program, args, {
    cwd,
    env: { ...process.env, ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  let output = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding('utf8').on('data', (text) => (output += text));
  }
  const [code, signal] = await once(child, 'close');
  if (code === 0) return output;
  throw new Error(`${output}\n${program} ${args.join(' ')} ended with ${signal ?? code}`);
}

/** The runtimes of clang 14 cannot cope with the address randomisation of recent kernels. */
export const FIXED_ADDRESSES = ['setarch', '-R'];
