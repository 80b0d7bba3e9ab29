// What one would write without proctable.
import { execFileSync } from 'node:child_process';
import { closeSync, existsSync, openSync, readdirSync, readSync } from 'node:fs';
import { uptime } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const bootedAt = Date.now() - uptime() * 1000;
const buffer = Buffer.allocUnsafe(2048);

/** Synchronous, with one reused buffer, and building the same fields as a base row. */
export function tightLoop() {
  const rows = [];
  for (const entry of readdirSync('/proc')) {
    if (entry.charCodeAt(0) > 57) continue;
    let size;
    try {
      const file = openSync(`/proc/${entry}/stat`, 'r');
      size = readSync(file, buffer, 0, buffer.length, 0);
      closeSync(file);
    } catch {
      continue;
    }
    const text = buffer.toString('utf8', 0, size);
    const close = text.lastIndexOf(')');
    const fields = text.slice(close + 2).split(' ', 20);
    rows.push({
      pid: Number(entry),
      ppid: Number(fields[1]),
      pgid: Number(fields[2]),
      sid: Number(fields[3]),
      startToken: `${entry}:${fields[19]}`,
      startTime: bootedAt + Number(fields[19]) * 10,
      zombie: fields[0] === 'Z',
      name: text.slice(text.indexOf('(') + 1, close),
    });
  }
  return rows;
}

export function timeBareLoop() {
  const program = join(process.env.PROCTABLE_FIXTURES, 'bare-loop');
  const source = fileURLToPath(new URL('bare-loop.c', import.meta.url));
  if (!existsSync(program)) execFileSync(process.env.CC ?? 'cc', ['-O2', source, '-o', program]);
  const [ms, cpuMs] = execFileSync(program, { encoding: 'utf8' }).split(' ').map(Number);
  return { ms, cpuMs };
}
