// A pager has the terminal raw as proctable starts, and puts it back before proctable ends.
import { expect } from 'vitest';
import { posixTest } from '../support/needs.js';
import { inShell, onTerminal } from './support/cli.js';

const ECHO = `stty -a | tr ' ' '\\n' | grep -xE -- '-?echo'`;
const READY =
  'sh -c \'echo $$; exec "$@" 2>&1\' sh "$@" | { read pid; read line; stty echo </dev/tty';

for (const [end, script] of [
  ['its reader leaves', `${READY}; exec <&-; while kill -0 $pid 2>&-; do sleep 0.02; done; }`],
  ['SIGINT ends it', `${READY}; kill -INT $pid; cat >/dev/null; }`],
  ['SIGTERM ends it', `${READY}; kill -TERM $pid; cat >/dev/null; }`],
]) {
  posixTest(`watch leaves the terminal's mode alone when ${end}`, async () => {
    const run = onTerminal(['watch', '--json'], {
      under: inShell(`stty -echo; ${script}; ${ECHO}`),
    });
    expect((await run.ended).stdout).toMatch(/^echo\r\n$/m);
  });
}
