import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { atMost } from '../support/time.mjs';

const cwd = fileURLToPath(new URL('../..', import.meta.url));

/**
 * Like `scenario`, but the new Node has loaded nothing: not proctable, and not the ES module loader,
 * which starts libuv's pool. So the body can make the host hostile first. It is given `require`,
 * `input`, and the exports of consumer/everything.cjs.
 */
export async function inHost(body, { under = [], flags = [], input = null } = {}) {
  const program = `
    const shared = require('./test/package/consumer/everything.cjs');
    const { writeSync } = require('node:fs');
    (${body})({ ...shared, require, input: ${JSON.stringify(input)} })
      .then((result) => writeSync(1, JSON.stringify(result ?? null)));`;
  const [file, ...args] = [...under, process.execPath, ...flags, '--eval', program];
  const options = { cwd, timeout: atMost(12_000), killSignal: 'SIGKILL' };
  return JSON.parse((await promisify(execFile)(file, args, options)).stdout);
}
