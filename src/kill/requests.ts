// The polite step on Windows, which has no signal for it: Ctrl-C to a console, WM_CLOSE to a window.
// Neither reaches every process, so the grace is only for those that one of them has reached.
import { attempt } from '../core/attempt.js';
import type { Member } from '../members/member.js';
import type { SentRequest } from '../system/system.js';
import type { Asked } from './asked.js';
import type { Roster } from './roster.js';

// The helper sends no Ctrl-C to a console that holds a process which we have not listed. So after
// each request we look for newborns and try again, up to this many times.
const MOST_ROUNDS = 3;
// The helper takes milliseconds, unless a virus scanner or a console's host holds it up.
const LONGEST_REQUEST_MS = 5000;
// After Ctrl-C, cmd.exe either exits with its child or waits at "Terminate batch job?". Only time
// tells which, so one that outlives its child by this long is taken to be at the prompt.
const PROMPT_MS = 100;

export class Requests {
  readonly #roster: Roster;
  readonly #asked: Asked;
  /** The members that a request was meant for, whether or not it reached them. */
  readonly #tried = new Set<Member>();
  /** The PIDs that our requests have reached, of which some may be too new for us to know. */
  readonly #reached = new Set<number>();
  readonly #sent: SentRequest[] = [];
  /** Since when each shell that may be at its prompt has had no child to wait for. */
  #idleSince = new Map<Member, number>();
  #isAnyAsked = false;

  /** `asked` is shared by kills of the same tree that overlap. */
  constructor(roster: Roster, asked: Asked) {
    this.#roster = roster;
    this.#asked = asked;
  }

  /**
   * Asks every member that can be asked, once, and returns whether anyone has been. It blocks
   * meanwhile, as a freeze does on POSIX.
   */
  send(): boolean {
    const { plan, membership } = this.#roster;
    const isHurried = plan.escalate && plan.force?.aborted;
    const limitMs = plan.escalate ? Math.min(plan.graceMs, LONGEST_REQUEST_MS) : LONGEST_REQUEST_MS;
    const deadline = membership.system.now() + (isHurried ? 0 : limitMs);
    for (let rounds = 0; rounds < MOST_ROUNDS; rounds++) {
      const due = this.#clients().filter((it) => !this.#asked.has(it));
      const leftMs = deadline - membership.system.now();
      if (leftMs <= 0 || due.every((it) => this.#tried.has(it))) break;
      this.#request(due, leftMs);
      this.#roster.lookAgain(false);
      // This notes the newcomers that were reached, or are helpers, so that no round asks them.
      for (const member of this.#clients()) this.awaits(member);
    }
    this.#isAnyAsked = this.#reached.size > 0 || this.#clients().some(this.awaits);
    return this.#isAnyAsked;
  }

  /**
   * Whether the kill waits out the grace for this member. It also records a newcomer as asked, or
   * as a helper.
   */
  readonly awaits = (member: Member): boolean => {
    // A console's host exits after the last process on its console. So it is worth waiting for only
    // if all the others are.
    if (member.isConsoleHost) return this.#isAnyAsked && this.#clients().every(this.awaits);
    if (this.#asked.has(member)) return true;
    if (this.#tried.has(member)) return false;
    // What a member has started since it was asked may be its clean-up.
    const { pid, parent } = member;
    if (this.#reached.has(pid)) this.#asked.add(member);
    else if (parent?.isConsoleHost === false && this.awaits(parent)) this.#asked.addHelper(member);
    return this.#asked.has(member);
  };

  /**
   * Terminates the shells that are stuck at "Terminate batch job?", for which their parents may be
   * waiting. Returns the time at which to call it again.
   */
  endPrompts(now: number): number {
    const roster = this.#roster;
    const idleSince = this.#idleShells().map((it) => [it, this.#idleSince.get(it) ?? now] as const);
    this.#idleSince = new Map(idleSince);
    const due = idleSince.filter(([, since]) => now >= since + PROMPT_MS).map(([shell]) => shell);
    if (due.length > 0 && roster.lookAgain(false)) {
      const [idle, running] = [this.#idleShells(), this.#runningAmong(due)];
      for (const shell of due) {
        if (idle.includes(shell) && !running.includes(shell.pid)) roster.signal(shell, 'SIGKILL');
      }
    }
    for (const shell of due) this.#idleSince.set(shell, now);
    return Math.min(...this.#idleSince.values()) + PROMPT_MS;
  }

  close(): void {
    for (const request of this.#sent) request.close();
  }

  /** The live doomed members, without the console hosts. */
  #clients(): Member[] {
    return this.#roster.live().filter(({ isConsoleHost }) => !isConsoleHost);
  }

  /** If the helper cannot run, nobody is reached. */
  #request(due: Member[], limitMs: number): void {
    const roster = this.#roster;
    const { system } = roster.membership;
    const isDue = new Set(due);
    const others = roster.membership.live().filter((it) => !isDue.has(it));
    const { value } = attempt(() =>
      system.requestEnd({
        doomed: due.map(({ row }) => row),
        others: others.map(({ row }) => row),
        takesNewborns: !roster.plan.spare,
        limitMs,
      }),
    );
    if (value) this.#sent.push(value);
    for (const pid of value?.reached ?? []) this.#reached.add(pid);
    for (const member of due) {
      this.#tried.add(member);
      if (!this.#reached.has(member.pid)) continue;
      this.#asked.add(member);
      roster.noteSent(member, roster.plan.killSignal);
    }
  }

  #idleShells(): Member[] {
    const { killed, denied, membership } = this.#roster;
    const awaited = this.#clients().filter(this.awaits);
    const parents = new Set(awaited.map(({ parent }) => parent));
    const mayPrompt = (it: Member): boolean =>
      membership.system.rules.promptsAtCtrlC(it.row) && !this.#asked.isHelper(it);
    return awaited.filter(
      (it) => mayPrompt(it) && !parents.has(it) && !killed.has(it) && !denied.has(it),
    );
  }

  /**
   * The PIDs of the shells that are runnable. Such a shell is not at a prompt, and may only be
   * waiting for a core.
   */
  #runningAmong(shells: Member[]): number[] {
    const { system } = this.#roster.membership;
    const query = {
      scope: 'pids',
      pids: shells.map(({ pid }) => pid),
      columns: ['state'],
    } as const;
    const rows = attempt(() => system.read(query)).value?.rows ?? [];
    return rows.filter((row) => Reflect.get(row, 'state') === 'running').map(({ pid }) => pid);
  }
}
