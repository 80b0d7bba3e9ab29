// Shows that the random histories can fail. Each safeguard in turn is cut out of a temporary copy of
// the source, and the histories must then report the promise that it keeps as broken.
import { cpSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { root } from '../stage.mjs';
import { runSandboxed } from './sandbox.mjs';

const MUTATIONS = [
  {
    name: 'the identity check',
    file: 'src/identity/look-up.ts',
    from: 'claim.token !== undefined && claim.token !== row.startToken',
    to: 'false',
    call: 'killTree',
    breaks: /SIG\w+ to a stranger/,
  },
  {
    name: 'the freeze',
    file: 'src/kill/freeze.ts',
    from: 'freeze.#stopAll();',
    // It still looks once more, so that only the stopping is missed.
    to: 'roster.lookAgain(false);',
    call: 'killTree',
    breaks: /SIG\w+ without a freeze/,
  },
  {
    name: 'the last pass',
    file: 'src/kill/roster.ts',
    from: 'const isThorough = isLastChance',
    to: 'if (this.live().length === 0) return true; const isThorough = isLastChance',
    call: 'killTree',
    breaks: /Success without a last pass/,
  },
  {
    name: 'the EPERM confirmation',
    file: 'src/signal/groups.ts',
    from: "orUnknown(() => readGroup(membership.system, group.id)) === 'gone'",
    to: 'false',
    call: 'signalGroup',
    breaks: /EPERM for no reason/,
  },
  {
    name: 'the thorough search',
    file: 'src/members/membership.ts',
    from: 'this.#look.isPartlySearched(id) &&',
    to: 'false &&',
    call: 'killTree',
    breaks: /Success without a last pass/,
  },
  {
    name: 'the care for outside parents',
    file: 'src/kill/exposure.ts',
    from: 'return this.#running.has(member);',
    to: 'return false;',
    call: 'killTree',
    breaks: /A stop that a process outside the tree can see/,
  },
  {
    name: 'the mark',
    file: 'src/kill/roster.ts',
    from: "if (role === 'doomed') traces?.mark(member);",
    to: "if (role === 'doomed') continue;",
    call: 'killTree',
    breaks: /Success while a child born after the kill began lives/,
  },
  {
    name: 'the mark of a tracked tree',
    file: 'src/owned/sparing.ts',
    from: 'else if (!container) traces?.mark(member, member.parent);',
    to: '',
    call: 'toJSON',
    breaks: /Success while a child born after the kill began lives/,
  },
  {
    name: 'the stream',
    file: 'src/members/traces.ts',
    from: 'claim.child?.streams() ?? []',
    to: '[]',
    call: 'killTree',
    breaks: /Success while an orphan holds the stream/,
  },
  {
    name: 'the grace after Ctrl-C',
    file: 'src/kill/kill.ts',
    from: 'if (!requests.send()) return true;',
    to: 'requests.send(); return true;',
    call: 'killTree',
    breaks: /Force within the grace/,
  },
  {
    name: "the keeper's word on whom it has asked",
    file: 'src/owned/life.ts',
    from: 'this.asked.elsewhere.push(container.claim(plan.killSignal))',
    to: 'container.claim(plan.killSignal)',
    call: 'a life of spawnTree',
    breaks: /A second polite signal/,
  },
  {
    name: "the owner's word on who is spared",
    file: 'src/owned/following.ts',
    from: "standings.set(startToken, 'spared');",
    to: 'continue;',
    call: 'a life of contain',
    breaks: /SIG\w+ (to one that is spared|that nothing has called for)/,
  },
  {
    name: 'the leftovers of a partial kill',
    file: 'src/owned/command.ts',
    from: 'this.life.onKillsEnded = () => this.#considerLeftovers();',
    to: '',
    call: 'a life of spawnTree',
    breaks: /A leftover lives on/,
  },
];

/** Returns what the histories of `call` had to say against the mutant. */
function playAgainst({ name, file, from, to, call }, copy) {
  for (const part of ['src', 'test/model', 'package.json']) {
    cpSync(join(root, part), join(copy, part), { recursive: true });
  }
  symlinkSync(join(root, 'node_modules'), join(copy, 'node_modules'), 'junction');
  const parts = readFileSync(join(copy, file), 'utf8').split(from);
  if (parts.length !== 2) throw new Error(`Cannot remove ${name}: ${file} must have one "${from}"`);
  writeFileSync(join(copy, file), parts.join(to));

  const results = join(copy, 'results.json');
  const vitest = [
    process.execPath,
    join(root, 'node_modules/vitest/vitest.mjs'),
    ...['run', 'histories', 'lives', '--root', copy, '--testNamePattern', `^${call} `],
    ...['--reporter', 'json', '--outputFile', results],
  ];
  // More than a quick run, so that no one seed is relied on. It ends at the first failure.
  runSandboxed(vitest, { env: { PROCTABLE_HISTORIES: '30000' } });
  const { testResults } = JSON.parse(readFileSync(results, 'utf8'));
  const tests = testResults.flatMap(({ assertionResults }) => assertionResults);
  return tests.flatMap(({ failureMessages }) => failureMessages).join('\n');
}

for (const mutation of MUTATIONS) {
  const copy = mkdtempSync(join(tmpdir(), 'proctable-mutant-'));
  try {
    const complaints = playAgainst(mutation, copy);
    const [broken] = mutation.breaks.exec(complaints) ?? [];
    const [after] = /after \d+ tests/.exec(complaints) ?? [];
    if (broken) {
      console.log(`ok: without ${mutation.name}, "${broken}" ${after}`);
    } else {
      console.error(`not ok: without ${mutation.name}, no ${mutation.breaks}\n${complaints}`);
      process.exitCode = 1;
    }
  } finally {
    rmSync(copy, { recursive: true, force: true });
  }
}
