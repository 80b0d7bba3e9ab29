import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { expect } from 'vitest';
import { actor } from '../support/fixtures.mjs';
import { stateOf, until } from '../support/kernel.mjs';
import { linuxTest } from '../support/needs.js';

const EXPORTER = fileURLToPath(new URL('../../examples/exporter.mjs', import.meta.url));

linuxTest(
  "the exporter fills OpenTelemetry's process metrics, until the tree has gone",
  async () => {
    const job = actor('touch 32 threads 2 burn 200 say ready');
    const pid = await job.one('ready');
    await until(() => stateOf(pid) === 'S');
    const exporter = spawn(process.execPath, [EXPORTER, `${pid}`, '20'], {
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    const [line] = await once(createInterface({ input: exporter.stdout }), 'line');
    const [{ resource, scopeMetrics }] = JSON.parse(line).resourceMetrics;
    expect(resource.attributes.map(({ value }) => Object.values(value)[0])).toEqual([
      `${pid}`,
      'actor',
    ]);

    const values = Object.fromEntries(
      scopeMetrics[0].metrics.map(({ name, sum }) => [
        name,
        sum.dataPoints.map((it) => it.asDouble),
      ]),
    );
    const field = (file, key) =>
      Number(new RegExp(`^${key}:\\s*(\\d+)`, 'm').exec(readFileSync(`/proc/${pid}/${file}`))[1]);
    expect(values).toMatchObject({
      'process.memory.virtual': [field('status', 'VmSize') * 1024],
      'process.disk.io': [field('io', 'read_bytes'), field('io', 'write_bytes')],
      'process.thread.count': [3],
      'process.unix.file_descriptor.count': [readdirSync(`/proc/${pid}/fd`).length],
    });
    expect(values['process.memory.usage'][0] / 2 ** 20).toBeCloseTo(33, -1);
    const [user, system] = values['process.cpu.time'];
    const charged = Number.parseInt(readFileSync(`/proc/${pid}/schedstat`, 'latin1'), 10) / 1e9;
    expect(user + system).toBeCloseTo(charged, 1);

    job.stop();
    expect(await once(exporter, 'exit')).toEqual([0, null]);
  },
);
