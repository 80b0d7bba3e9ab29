// macOS answers EPERM for a group in which nobody lives, and Linux answers success. Neither answer
// may be taken at its word.
import { describe, expect, test } from 'vitest';
import { groupStatus, killGroup, signalGroup } from '../../src/index.js';
import { failureOf } from '../support/failure.mjs';
import { LINUX, MACOS, POSIX } from './kernel/rules.js';
import { failNext, living, NEVER, on, signalled } from './support.js';

/** A leader and its child. Nobody reaps either until a test does. */
function startGroup(machine) {
  const leader = machine.spawn({ reapMs: NEVER }).setpgid();
  const child = machine.spawn({ reapMs: NEVER }).setpgid(leader);
  return { leader, child, saved: machine.rowOf(leader) };
}

const STATES = {
  'no member': ({ leader, child }) => {
    for (const process of [leader, child]) process.exit().reap();
  },
  'zombies only': ({ leader, child }) => {
    for (const process of [leader, child]) process.exit();
  },
  'exiting members': ({ leader, child }) => {
    for (const process of [leader, child]) Object.assign(process, { exitMs: 5 }).exit();
  },
  'a live member': () => {},
  'a zombie leader with a live child': ({ leader }) => leader.exit(),
  'a live member of another user': ({ leader, child }) => {
    child.denied = true;
    leader.exit();
  },
  'a stale leader': (group, machine) => {
    STATES['no member'](group);
    group.leader = machine.reuse(group.leader.pid).setsid();
    group.child = group.leader.fork();
  },
  'an unreadable table': (group, machine) => {
    STATES['zombies only'](group);
    machine.system.fails = () => true;
  },
};

/** The state, then what groupStatus, signalGroup and killGroup say of it. */
const TABLE = [
  ['no member', 'gone', 'gone', 'resolved'],
  ['zombies only', 'gone', 'gone', 'resolved'],
  ['a live member', 'alive', 'sent', 'resolved'],
  ['a zombie leader with a live child', 'alive', 'sent', 'resolved'],
  ['a live member of another user', 'alive', 'EPERM', 'EPERM'],
  ['a stale leader', 'reused', 'reused', 'resolved'],
  ['an unreadable table', 'unknown', 'EMFILE', 'EMFILE'],
];

async function answerOf(call) {
  try {
    return await call();
  } catch (error) {
    return error.code;
  }
}

function describeRow(boot, [state, status, delivery, kill]) {
  function arrange() {
    const machine = boot();
    const group = startGroup(machine);
    STATES[state](group, machine);
    return { machine, ...group };
  }

  describe(`a group with ${state}`, () => {
    test(`groupStatus: ${status}`, () => expect(groupStatus(arrange().saved)).toBe(status));

    test(`signalGroup: ${delivery}`, async () => {
      const { saved, leader, child } = arrange();
      expect(await answerOf(() => signalGroup(saved))).toBe(delivery);
      if (delivery === 'sent') expect(child.received).toEqual(['SIGTERM']);
      else expect(signalled(child, ...(delivery === 'EPERM' ? [] : [leader]))).toEqual([]);
    });

    test(`killGroup: ${kill}`, async () => {
      const { machine, saved, leader, child } = arrange();
      const run = () => machine.finish(killGroup(saved, { graceMs: 50 })).then(() => 'resolved');
      expect(await answerOf(run)).toBe(kill);
      if (status === 'reused') expect(signalled(leader, child)).toEqual([]);
      if (status === 'alive' && kill === 'resolved') expect(living(leader, child)).toEqual([]);
    });
  });
}

on(POSIX, (boot) => {
  for (const row of TABLE) describeRow(boot, row);

  test('a denied member is reported though the group signal succeeds', async () => {
    const { saved, leader, child } = startGroup(boot());
    child.denied = true;
    expect(await failureOf(() => signalGroup(saved))).toMatchObject({
      code: 'EPERM',
      pid: child.pid,
    });
    expect(leader.received).toEqual(['SIGTERM']);
  });

  test('a pass that missed the only member does not make the group gone', async () => {
    const machine = boot();
    machine.forkManyLaps();
    const { saved, leader, child } = startGroup(machine);
    leader.exit().reap();
    machine.clock.pass(20);
    machine.system.unsettles = ({ scope }) => (scope === 'pids' ? undefined : (it) => it === child);
    expect(groupStatus(saved)).toBe('unknown');
    expect(await answerOf(() => signalGroup(saved))).toBe('EUNVERIFIED');
  });
});

// Linux does not show who is exiting, so there they still live.
on(LINUX, (boot) => describeRow(boot, ['exiting members', 'alive', 'sent', 'resolved']));

on(MACOS, (boot) => {
  describeRow(boot, ['exiting members', 'gone', 'gone', 'resolved']);

  describe('a group that changes between the pass and the signal', () => {
    test.for([
      ['no member', 'gone'],
      ['zombies only', 'gone'],
      ['exiting members', 'gone'],
      ['a zombie leader with a live child', 'sent'],
      ['a live member of another user', 'EPERM'],
    ])('to %s: %s', async ([state, answer]) => {
      const machine = boot();
      const group = startGroup(machine);
      machine.before('group', () => STATES[state](group, machine));
      expect(await answerOf(() => signalGroup(group.saved))).toBe(answer);
    });

    test.for(
      Object.entries({
        fails: (machine) => failNext(machine, 'read'),
        'does not come to rest': ({ system }) => {
          system.unsettles = () => () => false;
        },
      }),
    )('to zombies only keeps EPERM if the confirming read %s', async ([, spoil]) => {
      const machine = boot();
      const group = startGroup(machine);
      machine.before('group', () => {
        STATES['zombies only'](group);
        spoil(machine);
      });
      expect(await answerOf(() => signalGroup(group.saved))).toBe('EPERM');
    });
  });
});
