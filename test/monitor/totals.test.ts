// The examples that total a tree, on the jobs for which a plain sum of rows is far out.
import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished } from 'vitest';
import { actor, listenTo } from '../support/fixtures.mjs';
import { living } from '../support/kernel.mjs';
import { linuxTest } from '../support/needs.js';

function start(name, ...args) {
  const path = fileURLToPath(new URL(`../../examples/${name}.mjs`, import.meta.url));
  const child = spawn(process.execPath, [path, ...args.map(String)], {
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  onTestFinished(() => child.kill('SIGKILL'));
  return child;
}

linuxTest('the reaper spares a job whose forks share their memory', async () => {
  const jobs = actor(`
    [ touch 64 8*[ say shared ] say shared ]
    await [ say job 2*[ touch 70 say own ] ]`);
  // By resident memory these nine have over 570 MB.
  const sharing = await jobs.all('shared', 9);
  const reaper = listenTo(start('reaper', jobs.pid, 128));
  process.kill(jobs.pid, 'SIGUSR1');
  expect(await reaper.one('reaped')).toBe(await jobs.one('job'));
  expect(living(sharing)).toEqual(sharing);
  expect(living([...jobs.heard('job'), ...jobs.heard('own')])).toEqual([]);
});

linuxTest('the monitor shows the CPU of a shell that runs ls in a loop', async () => {
  const loop = 'echo ready $$; i=0; while [ $((i+=1)) -lt 50000 ]; do ls / >/dev/null; done';
  const shell = await actor(['exec', 'sh', '-c', loop]).one('ready');
  const charged = () => {
    const fields = readFileSync(`/proc/${shell}/stat`, 'latin1').split(') ').at(-1).split(' ');
    const ms = 10 * fields.slice(11, 15).reduce((sum, ticks) => sum + Number(ticks), 0);
    return { ms, at: performance.now() };
  };

  // The shell's share of a core depends on the load, so go on until it has had enough to compare.
  let [first, last, shownMs] = [undefined, undefined, 0];
  for await (const line of createInterface({ input: start('monitor', shell, 250).stdout })) {
    const now = charged();
    if (last) shownMs += (Number(/cpu (\d+)%/.exec(line)[1]) / 100) * (now.at - last.at);
    [first, last] = [first ?? now, now];
    if (last.ms - first.ms >= 800) break;
  }
  expect(shownMs / (last.ms - first.ms)).toBeGreaterThan(0.8);
  expect(shownMs / (last.ms - first.ms)).toBeLessThan(1.2);
});
