// The twin of native/keeper/protocol.h.
import { ownValue } from '../../core/own.js';
import { signalNumber } from '../../core/signals.js';
import type { Backstop, Launch } from '../container.js';

const ORDERS = {
  begin: 'b',
  claim: 'c',
  owed: 'o',
  asked: 'a',
  spared: 's',
  gone: 'g',
  unclaim: 'u',
  due: 'd',
  exiting: 'x',
  killAll: 'k',
  release: 'r',
} as const;

export type Order = [name: keyof typeof ORDERS, ...numbers: (number | bigint)[]];

const KINDS = [
  'keeper',
  'contained',
  'started',
  'failed',
  'exited',
  'signalled',
  'listed',
  'busy',
  'empty',
  'granted',
  'overdue',
  'ended',
  'born',
  'strays',
] as const;

export const REPORT_BYTES = 16;

export interface KeeperReport {
  kind: (typeof KINDS)[number] | undefined;
  value: number;
}

/** The variables that `spawn` would pass for `env`. Without it the command gets the keeper's. */
function variablesOf({ options: { env, serialization = 'json' }, stdio }: Launch): string[] {
  if (!env) return [];
  const ipcFd = stdio.indexOf('ipc');
  const coverage = ownValue(process.env, 'NODE_V8_COVERAGE');
  const variables = Object.entries({
    ...(coverage && { NODE_V8_COVERAGE: coverage }),
    ...env,
    ...(ipcFd >= 0 && { NODE_CHANNEL_FD: ipcFd, NODE_CHANNEL_SERIALIZATION_MODE: serialization }),
  });
  return ['E', ...variables.map(([name, value]) => `e${name}=${value}`)];
}

function commandFields(launch: Launch): string[] {
  const { file, argv, verbatim } = launch;
  if (!verbatim) return [`f${file}`, ...argv.map((it) => `a${it}`), ...variablesOf(launch)];
  return [
    `f${verbatim.argv[0]}`,
    ...verbatim.argv.map((it) => `a${it}`),
    'E',
    ...verbatim.variables.map((it) => `e${it}`),
    ...verbatim.nonBlocking.map((fd) => `N${fd}`),
  ];
}

/** What the keeper is to run, and how it is to kill if we do not. No string may hold a NUL. */
export function encodeRequest(launch: Launch, plan: Backstop): Buffer {
  const { cwd, uid, gid, detached } = launch.options;
  const fields = [
    ...commandFields(launch),
    cwd !== undefined && `c${cwd}`,
    uid !== undefined && `u${uid}`,
    gid !== undefined && `g${gid}`,
    detached && 'd',
    ...[1, 2].map((fd) => launch.stdio[fd] === 'pipe' && `O${fd}`),
    `s${signalNumber(plan.killSignal)}`,
    `w${plan.graceMs}`,
    `W${plan.confirmMs}`,
    `A${plan.askMs}`,
    plan.timeoutMs !== undefined && `t${plan.timeoutMs}`,
    plan.lingerMs !== undefined && `l${plan.lingerMs}`,
    plan.maySpare && 'S',
    !plan.escalate && 'n',
  ];
  return Buffer.from(
    `${fields.filter(Boolean).join('\0')}\0\0`,
    launch.verbatim ? 'latin1' : 'utf8',
  );
}

export function encodeOrder([name, ...numbers]: Order): string {
  return `${numbers.join()}${ORDERS[name]}`;
}

export function decodeReport(bytes: Buffer): KeeperReport {
  const [kind = -1, value = 0] = new BigInt64Array(new Uint8Array(bytes).buffer);
  return { kind: KINDS[Number(kind)], value: Number(value) };
}
