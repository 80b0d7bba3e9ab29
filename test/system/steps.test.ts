import { stat } from 'node:fs';
import { expect, test } from 'vitest';
import { currentSystem } from '../../src/system/current.js';
import { Alarm, runAsync } from '../../src/system/steps.js';

test('a timer that falls due during I/O runs before the steps that the I/O has woken', async () => {
  const [system, alarm, order] = [currentSystem(), new Alarm(), []];
  function* steps() {
    yield 10_000;
    order.push('steps');
  }
  const ended = runAsync(system, steps(), alarm);
  stat('.', () => {
    alarm.ring();
    setTimeout(() => order.push('timer'), 1);
    // Stands for the time that Node takes to reap many children.
    for (const until = performance.now() + 5; performance.now() < until; );
  });
  await ended;
  expect(order).toEqual(['timer', 'steps']);
});
