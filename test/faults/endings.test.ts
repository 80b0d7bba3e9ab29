// The program or its Worker may end in the middle of any call.
import { expect } from 'vitest';
import { drive, seed, sized, timeout } from '../stress/scale.js';
import { namespaceTest } from '../support/needs.js';
import { NEW_NAMESPACE } from '../support/scenario.js';

const rounds = sized(1, 40);

for (const ending of ['terminate', 'exit', 'exit over a Worker']) {
  namespaceTest(
    `${ending}: no crash, no hang, and nothing left stopped or open`,
    async () => {
      const input = { ending, rounds, seed };
      const result = await drive('faults/endings.cjs', input, { under: NEW_NAMESPACE });
      expect(result.stopped).toEqual([]);
      expect(result.after).toEqual(result.before);
    },
    timeout,
  );
}
