// An orphan that a subreaper adopts has a parent in its own session, just as a pipeline sibling has.
import { describe, expect } from 'vitest';
import { ACTOR } from '../support/fixtures.mjs';
import { namespaceTest } from '../support/needs.js';
import { orphan } from '../support/orphans.mjs';
import { scenario } from '../support/scenario.js';

const pipeline = `set -m; "$0" ${orphan()} say job >&3 | "$0" record say sibling & wait`;
const SHELL = ['exec', 'bash', '-c', `exec 3>&1 2>&-; ${pipeline}`, ACTOR];

const SETTINGS = {
  'the caller, above a shell': { adopts: true, words: SHELL },
  'a subreaper above the shell': { words: ['subreaper', '[', ...SHELL, ']'] },
  "the caller, which is the job's parent": { adopts: true, words: `setpgid ${orphan()} say job` },
};

describe.for(['SIGTERM', 'SIGKILL'])("with %s, an orphan in a job's group dies", (killSignal) => {
  for (const [name, setting] of Object.entries(SETTINGS)) {
    namespaceTest(`if adopted by ${name}, and siblings live`, async () => {
      const seen = await scenario(
        async ({ actor, killTree, living, orphanOf, reapOrphans, statOf, input }) => {
          if (input.adopts) reapOrphans({ adopt: true });
          const top = actor(input.words);
          const [job, orphan] = [await top.one('job'), await orphanOf(top)];
          const beside = top.pid === job ? actor(`[ record join ${job} say sibling ]`) : top;
          const sibling = await beside.one('sibling');
          const before = {
            isAdopted: statOf(orphan).ppid === (input.adopts ? process.pid : top.pid),
            isOneGroup: [orphan, sibling].every((pid) => statOf(pid).pgid === job),
          };
          await killTree(job, { killSignal: input.killSignal });
          const left = living([job, orphan, sibling]);
          return { ...before, left, sibling, signals: beside.signalsOf(sibling) };
        },
        { input: { ...setting, killSignal } },
      );
      const { sibling } = seen;
      expect(seen).toEqual({
        isAdopted: true,
        isOneGroup: true,
        left: [sibling],
        sibling,
        signals: [],
      });
    });
  }
});
