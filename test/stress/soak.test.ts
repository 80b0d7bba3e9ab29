// The quick form of the soak. scripts/test/soak.mjs runs the long one.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { expect } from 'vitest';
import { namespaceTest } from '../support/needs.js';
import { NEW_NAMESPACE } from '../support/scenario.js';
import { seed, timeout } from './scale.js';

const pathOf = (file: string) => fileURLToPath(new URL(`soak/${file}`, import.meta.url));

async function soak(options: object, initFlags: string[] = []) {
  const run = [process.execPath, pathOf('run.mjs'), JSON.stringify({ seed, ...options })];
  const [program, ...args] = [...NEW_NAMESPACE, ...initFlags, ...run];
  const child = spawn(program, args, {
    stdio: ['ignore', 'pipe', 'inherit'],
    timeout: timeout - 5000,
    killSignal: 'SIGKILL',
  });
  const [output, [status]] = await Promise.all([text(child.stdout), once(child, 'exit')]);
  const cells = (row: RegExp) => row.exec(output)?.[1].split(/ +/) ?? [];
  const counts = cells(/^total +(.+)/m).map(Number);
  const total = Object.fromEntries(cells(/^ +(kills .+)/m).map((name, i) => [name, counts[i]]));
  return { output, status, total };
}

namespaceTest(
  'kills of ordinary, busy programs leave nobody, and disturb nobody',
  async () => {
    const kills = 300;
    const { output, status, total } = await soak({ kills });
    expect({ status, kills: total.kills }, output).toEqual({ status: 0, kills });
  },
  timeout,
);

const careless = { kills: 6, only: 'idle/interactive', package: pathOf('careless.cjs') };

namespaceTest('the soak sees every fault of a careless killer', async () => {
  const { output, status, total } = await soak(careless);
  expect(status).toBe(1);
  expect(total).toMatchObject({ survivor: 6, rejected: 6, neighbour: 6, shell: 6, marked: 6 });
  expect(total.needless).toBeGreaterThan(0);
  for (const word of ['hit', 'lost', 'continued', 'Stopped'])
    expect(output).toContain(`: "${word}`);
});

namespaceTest('with marking refused, even a careless killer marks nobody', async () => {
  const { total } = await soak(careless, ['--no-mark']);
  expect(total).toMatchObject({ neighbour: 6, marked: 0 });
});
