// A /proc that is missing, another namespace's, or hides processes.
import { describe, expect } from 'vitest';
import { after } from '../stress/limits.js';
import { namespaceTest, rootTest } from '../support/needs.js';
import { outcomes } from '../support/report.js';
import { NEW_NAMESPACE, NOBODY, scenario, withHidepid } from '../support/scenario.js';

/** Runs `input.spoil`, a line of shell, and then tries every call on a live child. */
async function tryEverything(api) {
  const { execSync, spawn } = api.require('node:child_process');
  const { once } = api.require('node:events');
  const child = spawn(api.ACTOR, ['record', 'say', 'ready', 'await', 'exit'], { detached: true });
  await once(child.stdout, 'data');
  execSync(api.input.spoil);

  const codeOf = async (call) => (await api.failureOf(call)).code;
  const codes = [
    await codeOf(() => api.snapshot()),
    await codeOf(() => api.snapshotAsync()),
    await codeOf(() => api.createSampler().snapshot()),
    await codeOf(() => api.watch().next()),
    await codeOf(() => api.spawnTree('true')),
  ];
  const names = ['identify', 'status', 'groupStatus', 'waitForExit', 'track', 'sendSignal'];
  for (const name of [
    ...names,
    'signalTree',
    'signalGroup',
    'killTree',
    'killTreeSync',
    'killGroup',
  ]) {
    codes.push(await codeOf(() => api[name](child.pid)));
  }

  let heard = '';
  child.stdout.on('data', (text) => (heard += text));
  child.kill('SIGUSR1');
  const [exitCode] = await once(child, 'close');
  return { codes: [...new Set(codes)], capabilities: api.capabilities(), heard, exitCode };
}

describe('every call refuses, says why, and signals nobody', () => {
  const cover = 'mount -t tmpfs none /proc';
  const unmounted = ['ENOENT', /not mounted/];
  const foreign = ['EXDEV', /another PID namespace/];
  const inner = NEW_NAMESPACE.filter((word) => word !== '--mount-proc');
  const cases = {
    'when /proc is empty': [after(cover), 'true', ...unmounted],
    'when /proc goes away later': [NEW_NAMESPACE, cover, ...unmounted],
    "when /proc is the outer namespace's": [[...NEW_NAMESPACE, ...inner], 'true', ...foreign],
    // PID 2 in both namespaces would be the same number by chance.
    'when the outer namespace gives us the same number': [
      [...NEW_NAMESPACE, ...inner, ...sameNumber()],
      'true',
      ...foreign,
    ],
    "when an inner namespace's is mounted later": [
      NEW_NAMESPACE,
      'unshare -pf mount -t proc proc /proc',
      ...foreign,
    ],
  };
  for (const [name, [under, spoil, code, reason]] of Object.entries(cases)) {
    namespaceTest(name, async () => {
      expect(await scenario(tryEverything, { under, input: { spoil } })).toEqual({
        codes: [code],
        capabilities: {
          available: false,
          reason: expect.stringMatching(reason),
          raceFreeSignals: false,
        },
        heard: '',
        exitCode: 0,
      });
    });
  }
});

/** Sets the inner counter to the outer one, so that the next child has one number in both. */
function sameNumber() {
  const align = 'read pid _ < /proc/self/stat && echo $pid > /proc/sys/kernel/ns_last_pid';
  return ['sh', '-c', `${align} && "$@"; exit $?`, 'sh'];
}

describe.for([1, 2])('under hidepid=%i', (level) => {
  const options = { under: withHidepid(level), input: NOBODY };

  rootTest('a hidden process is never called gone', async () => {
    const result = await scenario(async (api) => {
      const stranger = api.identify(await api.actor('setsid say ready').one('ready'));
      process.setgroups([]);
      process.setegid(api.input);
      process.seteuid(api.input);
      const codeOf = async (call) => (await api.failureOf(call)).code;
      const signal = AbortSignal.timeout(5000);
      const answers = {
        statuses: [api.status(stranger), api.groupStatus(stranger)],
        complete: [{}, { pids: [stranger.pid] }, { root: stranger }].map(
          (query) => api.snapshot(query).complete,
        ),
        reads: [
          await codeOf(() => api.identify(stranger)),
          await codeOf(() => api.waitForExit(stranger, { signal })),
        ],
        kills: [
          await codeOf(() => api.sendSignal(stranger)),
          await codeOf(() => api.signalGroup(stranger)),
          await codeOf(() => api.killTree(stranger, { graceMs: 10, confirmMs: 10 })),
        ],
      };
      process.seteuid(0);
      return { ...answers, isAlive: api.isAlive(stranger.pid) };
    }, options);
    expect(result).toEqual({
      statuses: ['unknown', 'unknown'],
      isAlive: true,
      complete: [false, false, false],
      reads: ['EACCES', 'EACCES'],
      kills: ['EUNVERIFIED', 'EUNVERIFIED', 'EUNVERIFIED'],
    });
  });

  rootTest('a kill succeeds among hidden strangers, and names a hidden member', async () => {
    const { report, error, mine, hidden, left } = await scenario(async (api) => {
      const become = (id) => [
        'exec',
        'setpriv',
        `--reuid=${id}`,
        `--regid=${id}`,
        '--clear-groups',
      ];
      const as = (id, script) => [...become(id), api.ACTOR, script].join(' ');
      const plain = api.actor(`setsid ${as(api.input, 'ignore-term [ say mine ] say mine')}`);
      const mixed = api.actor(`setsid [ uid 12345 say hidden ] ${as(api.input, 'say mine')}`);
      const mine = [...(await plain.all('mine', 2)), await mixed.one('mine')];
      const hidden = await mixed.one('hidden');
      process.setgroups([]);
      process.setegid(api.input);
      process.seteuid(api.input);
      const report = await api.killTree(plain.pid, { graceMs: 10 });
      const kill = () => api.killTree(mixed.pid, { graceMs: 200, confirmMs: 200 });
      const error = await api.failureOf(kill);
      process.seteuid(0);
      await mixed.exited;
      return { report, error, mine, hidden, left: api.living([...mine, hidden]) };
    }, options);
    expect(outcomes(report)).toEqual({ [mine[0]]: 'killed', [mine[1]]: 'killed' });
    expect(left).toEqual([hidden]);
    expect(error).toMatchObject({ code: 'EUNVERIFIED', pid: hidden });
  });
});
