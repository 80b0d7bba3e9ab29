import { type KillReport, killTree, type ProcessRow, snapshot } from 'proctable';

export const rows: readonly ProcessRow[] = snapshot().rows;
export const argv: readonly string[] | null | undefined = snapshot({ include: ['argv'] }).rows[0]
  ?.argv;
export const stop = (row: ProcessRow): Promise<KillReport> => killTree(row, { graceMs: 100 });

// Types that resolved to `any` would let this through.
// @ts-expect-error
export const misspelt = () => snapshot({ include: ['arvg'] });
