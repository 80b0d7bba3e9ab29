// The twin of native/keeper/protocol.h.
import { type Signal, signalNumber } from '../core/signals.js';

/** What the keeper is to run, and how it is to kill when we have died. */
export interface KeeperRequest {
  file: string;
  argv: string[];
  /** As `NAME=value`. Undefined for our own environment. */
  variables: string[] | undefined;
  cwd: string | undefined;
  uid: number | undefined;
  gid: number | undefined;
  detached: boolean;
  plan: { killSignal: Signal; graceMs: number; confirmMs: number; escalate: boolean };
}

export const ORDERS = { begin: 'b', killAll: 'k', release: 'r' } as const;

const KINDS = ['contained', 'started', 'failed', 'exited', 'signalled', 'empty'] as const;

export const REPORT_BYTES = 8;

export interface KeeperReport {
  kind: (typeof KINDS)[number] | undefined;
  value: number;
}

/** No string in the request may hold a NUL. */
export function encodeRequest(request: KeeperRequest): string {
  const { file, argv, variables, cwd, uid, gid, detached, plan } = request;
  const fields = [
    `f${file}`,
    ...argv.map((argument) => `a${argument}`),
    ...(variables ? ['E', ...variables.map((variable) => `e${variable}`)] : []),
    cwd !== undefined && `c${cwd}`,
    uid !== undefined && `u${uid}`,
    gid !== undefined && `g${gid}`,
    detached && 'd',
    `s${signalNumber(plan.killSignal)}`,
    `w${plan.graceMs}`,
    `W${plan.confirmMs}`,
    !plan.escalate && 'n',
  ];
  return `${fields.filter(Boolean).join('\0')}\0\0`;
}

export function decodeReport(bytes: Buffer): KeeperReport {
  const [kind = -1, value = 0] = new Int32Array(new Uint8Array(bytes).buffer);
  return { kind: KINDS[kind], value };
}
