import {
  type Check,
  type Checks,
  checkAbortSignal,
  checkBoolean,
  checkDuration,
  oneOf,
  wrongType,
  wrongValue,
} from '../core/checks.js';
import type { ProcessRow } from '../core/rows.js';
import { checkSignal, type Platform, type Signal } from '../core/signals.js';

/** Who gets the polite signal first. */
export type KillOrder = 'together' | 'root-first' | 'leaves-first';

/** How to kill. On Windows Ctrl-C and WM_CLOSE take the polite signal's place, in no `order`. */
export interface KillOptions {
  /**
   * A request to end that is no signal, such as closing stdin. It is called once, after the members
   * are pinned. If it throws, rejects or never settles, the kill goes on all the same.
   */
  ask?: (() => unknown) | undefined;
  /** How long the members get to end by themselves after `ask`. Default: 2000. */
  askMs?: number | undefined;
  /** The polite signal. `'SIGKILL'` skips the polite phase. Default: `'SIGTERM'`. */
  killSignal?: Signal | undefined;
  /** How long to wait before SIGKILL; ends once all are dead. May be Infinity. Default: 5000. */
  graceMs?: number | undefined;
  /** False never sends SIGKILL. Default: true. */
  escalate?: boolean | undefined;
  /** How long to wait after SIGKILL. Default: 5000. */
  confirmMs?: number | undefined;
  /** Default: `'together'`. */
  order?: KillOrder | undefined;
  /** False leaves the named processes alone, and out of the report. Default: true. */
  includeRoot?: boolean | undefined;
  /** Return true to leave that process and its descendants alone. */
  spare?: ((row: ProcessRow) => boolean) | undefined;
  /** Accept a group or session on its number alone when its leader is gone. Default: false. */
  trustGroup?: boolean | undefined;
  /** Aborting it skips the rest of `askMs` and of the grace, as on a second Ctrl-C. */
  force?: AbortSignal | undefined;
}

type Defaulted = Exclude<keyof KillOptions, 'ask' | 'spare' | 'force'>;

/** Options that have been checked and given their defaults. */
export type KillPlan = KillOptions & { [Key in Defaulted]: Exclude<KillOptions[Key], undefined> };

const DEFAULTS: KillPlan = {
  ask: undefined,
  spare: undefined,
  force: undefined,
  askMs: 2000,
  killSignal: 'SIGTERM',
  graceMs: 5000,
  escalate: true,
  confirmMs: 5000,
  order: 'together',
  includeRoot: true,
  trustGroup: false,
};

/** A blocking kill holds up the program's exit, so it waits less. */
export const SYNC_DEFAULTS: KillOptions = { askMs: 500, graceMs: 500, confirmMs: 1000 };

const checkFunction: Check<(...args: unknown[]) => unknown> = (value, name) => {
  if (typeof value !== 'function') throw wrongType(name, 'a function', value);
  return value as (...args: unknown[]) => unknown;
};

const checkSpare: Check<(row: ProcessRow) => boolean> = (value, name) => {
  const spare = checkFunction(value, name);
  return (row) => {
    const answer = spare({ ...row });
    // A promise is truthy, and would spare everyone in silence.
    if (typeof Object(answer).then === 'function') {
      throw wrongValue(name, 'a function that answers at once', answer);
    }
    return Boolean(answer);
  };
};

export function killChecks(platform: Platform): Checks<KillOptions> {
  return {
    ask: checkFunction,
    askMs: checkDuration,
    killSignal: (value, name) => {
      if (value === 0) throw wrongValue(name, 'a signal that is delivered', value);
      return checkSignal(value, name, platform);
    },
    graceMs: checkDuration,
    escalate: checkBoolean,
    confirmMs: checkDuration,
    order: oneOf(['together', 'root-first', 'leaves-first']),
    includeRoot: checkBoolean,
    spare: checkSpare,
    trustGroup: checkBoolean,
    force: checkAbortSignal,
  };
}

/** Each layer holds checked options, and overrides those before it. */
export function planKill(...layers: KillOptions[]): KillPlan {
  const plan: KillPlan = Object.assign({ ...DEFAULTS }, ...layers);
  if (plan.killSignal === 'SIGKILL' && !plan.escalate) {
    throw wrongValue('options.escalate', "true when killSignal is 'SIGKILL'", plan.escalate);
  }
  return plan;
}
