import { expect } from 'vitest';
import { namespaceTest } from '../support/needs.js';
import { hasOwnPidMax, withPids } from './limits.js';
import { drive, seed, sized, timeout } from './scale.js';

const PIDS = 300;
const REUSES = 10;

namespaceTest(
  'kills random trees while PIDs recycle, and hits no bystander',
  async (context) => {
    context.skip(!hasOwnPidMax, 'needs Linux 6.14, where each namespace has its own pid_max');
    const kills = sized(60, 10_000);
    const under = withPids(PIDS);
    const result = await drive(
      'stress/random-kills.cjs',
      { kills, seed, reuses: REUSES },
      { under },
    );
    expect(result.faults).toEqual([]);
    expect(result.hits).toEqual([]);
    // A run in which nothing recycled, or every kill gave up, would prove nothing.
    expect(result.reused).toBeGreaterThanOrEqual(REUSES);
    expect(result.escalated).toBeGreaterThan(0);
    expect(result.succeeded).toBeGreaterThan(kills * 0.9);
  },
  timeout,
);
