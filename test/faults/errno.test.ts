// Whichever native call fails, the result is right or the error is clear, and nothing is left
// stopped or open.
import { expect } from 'vitest';
import { drive, seed, sized, timeout } from '../stress/scale.js';
import { namespaceTest } from '../support/needs.js';
import { withInjector } from './preload.js';

const cases = {
  'one call fails with EMFILE': { code: 'EMFILE' },
  'one call fails with ENOMEM': { code: 'ENOMEM' },
  'the machine runs out of descriptors for good': { code: 'ENFILE', lasting: true },
  'the machine runs out of memory for good': { code: 'ENOMEM', lasting: true },
  'every other call is interrupted': { code: 'EINTR', period: 2 },
  'no thread can be started': { code: 'EAGAIN', period: 1 },
};

for (const [name, input] of Object.entries(cases)) {
  namespaceTest(
    name,
    async () => {
      // How many of each call's native calls to fail at. A kill takes a while to give up.
      const points = input.lasting ? sized(2, 60) : sized(5, 10_000);
      const result = await drive('faults/sweep.cjs', { ...input, seed, points }, withInjector());
      expect(result.faults).toEqual([]);
      expect(result.injected).toBeGreaterThan(0);
    },
    timeout,
  );
}
