import { expect } from 'vitest';
import { namespaceTest } from '../support/needs.js';
import { NEW_NAMESPACE } from '../support/scenario.js';
import { drive, sized, timeout } from './scale.js';

const amounts = { snapshots: sized(5600, 1_000_000), kills: sized(60, 10_000) };

for (const [work, times] of Object.entries(amounts)) {
  namespaceTest(
    `${times} ${work} leave memory and descriptors flat`,
    async () => {
      const input = { work, times };
      const { before, after } = await drive('stress/repeat.cjs', input, { under: NEW_NAMESPACE });
      expect(after).toMatchObject({ descriptors: before.descriptors, threads: before.threads });
      expect(after.heapKb - before.heapKb).toBeLessThan(1024);
      expect(after.nativeKb - before.nativeKb).toBeLessThan(8192);
    },
    timeout,
  );
}
