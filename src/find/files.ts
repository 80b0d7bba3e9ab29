// Who uses a file, or anything under a folder.
import { isAbsolute, resolve, sep } from 'node:path';
import { isHolder } from '../system/listeners.js';
import { type Reads, readFileUsers, readRows } from '../system/reads.js';
import type { Candidates } from './candidates.js';

/**
 * Makes the path absolute. `resolve` shortens `link/..` to `.`, which is right only on Windows. So
 * elsewhere the path is kept as it is up to its last `..`.
 */
function toAbsolute(path: string): string {
  const whole = isAbsolute(path) ? path : `${process.cwd()}/${path}`;
  const [, head, tail = ''] = (sep === '/' && /^(.*\/\.\.)(\/.*)?$/s.exec(whole)) || [];
  return head ? head + resolve('/', `.${tail}`).replace(/\/$/, '') : resolve(path);
}

/** Narrows the candidates to those who use `path`, as `find`'s condition `file` or `cwd` means it. */
export function* keepUsers(
  candidates: Candidates,
  condition: 'file' | 'cwd',
  path: string,
): Reads<void> {
  const { users, withheld, hidden } = yield* readFileUsers({
    path: toAbsolute(path),
    onlyAsCwd: condition === 'cwd',
    among: candidates.pids,
  });
  const byPid = new Map(users.map((user) => [user.pid, user]));
  const reading = yield* readRows({ scope: 'pids', pids: [...byPid.keys()] });
  const rows = reading.rows.filter((row) => {
    const user = byPid.get(row.pid);
    return user && isHolder(row, user);
  });
  const unreadable = reading.unreadable.map(({ pid }) => pid);
  candidates.exits += byPid.size - rows.length - unreadable.length;
  candidates.keepOnly(rows, [...withheld, ...unreadable], !hidden);
}
