import { expect, test } from 'vitest';
import { CpuHistory } from '../../src/compat/cpu-history.js';

test('a call within a tick of the last repeats its figure, and keeps its starting point', () => {
  const history = new CpuHistory();
  const measure = (cpuTimeMs, now) => history.measure('token', cpuTimeMs, now, 1000, 0);
  expect([measure(0, 0), measure(50, 100), measure(60, 101), measure(250, 200)]).toEqual([
    0, 50, 50, 200,
  ]);
});
