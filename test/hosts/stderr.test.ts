// O_NONBLOCK belongs to all who share a pipe, and an ordinary program that meets it loses output.
import { execFileSync } from 'node:child_process';
import { expect } from 'vitest';
import { linuxTest } from '../support/needs.js';

linuxTest("owning a tree leaves the program's piped stderr blocking", () => {
  // Not `inHost`, which loads node:assert, and that alone makes stderr non-blocking.
  const program = async (require) => {
    const { spawn } = require('node:child_process');
    const { once } = require('node:events');
    const { constants, readFileSync } = require('node:fs');
    const { contain, spawnTree } = require('proctable');
    const isBlocking = () => {
      const [, flags] = /flags:\s+(\d+)/.exec(readFileSync('/proc/self/fdinfo/2', 'utf8'));
      return (Number.parseInt(flags, 8) & constants.O_NONBLOCK) === 0;
    };
    const states = [isBlocking()];
    for (const stdio of ['ignore', 'inherit']) {
      const spawned = spawnTree('true', { stdio });
      states.push(isBlocking());
      await spawned.result();
      const contained = contain('true', []);
      const exited = once(spawn(contained.command, contained.args, { stdio }), 'exit');
      await Promise.all([exited, contained.result()]);
      states.push(isBlocking());
    }
    console.log(JSON.stringify(states));
  };
  const options = { cwd: new URL('../..', import.meta.url), stdio: 'pipe' };
  const seen = JSON.parse(execFileSync(process.execPath, ['-e', `(${program})(require)`], options));
  expect(seen).toEqual(Array(5).fill(true));
});
