// `killOnSignal`. One listener for each signal serves all trees, and is there only while needed.
import { Echoes } from '../core/interrupts.js';
import { bare } from '../core/own.js';
import type { ProcessRow } from '../core/rows.js';
import { Asked } from '../kill/asked.js';
import type { KillOptions } from '../kill/options.js';
import { currentSystem } from '../system/current.js';
import type { Life } from './life.js';
import { groupReachedBy, hasTerminal, OUR_LISTENER, programListensTo } from './terminal.js';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
// A signal that is raised for signal-exit needs a turn of the event loop to be heard.
const RAISE_MS = 100;

/** The trees that no signal has reached yet. */
const waiting = new Set<Life>();
/** The kills under way, and the way to force each. */
const ending = new Set<AbortController>();
let echoes = new Echoes();
let isListening = false;
let hadTerminal = false;
/** What we are to die of once the kills have ended. */
let fatalSignal: NodeJS.Signals | undefined;

const onSignal = Object.assign(hear, { [OUR_LISTENER]: true });

function hear(signal: NodeJS.Signals): void {
  const system = currentSystem();
  const kind = echoes.classify(signal, system.now());
  if (kind === 'echo') return;
  if (!programListensTo(signal)) fatalSignal ??= signal;
  if (kind === 'again' && signal === 'SIGINT') for (const force of ending) force.abort();
  const group = groupReachedBy(system, signal, hadTerminal);
  // A shell's background jobs ignore SIGINT, so to them the terminal has said nothing.
  const wasAsked = ({ pid, pgid }: ProcessRow): boolean =>
    group !== null && pgid === group && !system.ignoresSignal(pid, signal);
  for (const tree of [...waiting]) end(tree, signal, wasAsked);
  echoes.note(signal, system.now());
}

function end(tree: Life, signal: NodeJS.Signals, wasAsked: (row: ProcessRow) => boolean): void {
  const force = new AbortController();
  ending.add(force);
  waiting.delete(tree);
  const { ask = () => {}, graceMs, force: callersForce } = tree.defaults;
  if (callersForce) tree.whenAborted(callersForce, () => force.abort());
  const options: KillOptions = bare({ force: force.signal });
  // On Windows Ctrl-C has gone to all on the console, and only the wait after `ask` gives them time.
  if (signal === 'SIGINT' && !tree.system.rules.hasPoliteSignal) {
    Object.assign(options, { ask, askMs: graceMs });
  }
  tree.inBackground(async () => {
    try {
      await tree.killFor({
        cause: { reason: 'kill' },
        options,
        asked: new Asked(wasAsked),
      });
    } catch (error) {
      // No caller will live to hear of it.
      if (fatalSignal) process.stderr.write(`proctable: could not kill a tree: ${String(error)}\n`);
      throw error;
    } finally {
      ending.delete(force);
      settle();
    }
  });
}

/** Once no kill is under way: stops listening if there is no more need, and dies if that is due. */
function settle(): void {
  if (ending.size > 0 || (waiting.size > 0 && !fatalSignal)) return;
  for (const signal of SIGNALS) process.off(signal, onSignal);
  const signal = fatalSignal;
  [isListening, fatalSignal, echoes] = [false, undefined, new Echoes()];
  // Another copy of the package may still be killing its trees, and will raise the signal itself.
  if (!signal || process.listeners(signal).some((it) => Object.hasOwn(it, OUR_LISTENER))) return;
  const system = currentSystem();
  process.kill(process.pid, system.rules.hasPoliteSignal ? signal : 'SIGTERM');
  system.setTimer(RAISE_MS, () => {}, true);
}

export function killOnSignal(tree: Life): void {
  if (!isListening) {
    // First, so that a listener of the program's that runs only once is still there to be counted.
    for (const signal of SIGNALS) process.prependListener(signal, onSignal);
    [isListening, hadTerminal] = [true, hasTerminal(tree.system)];
  }
  waiting.add(tree);
  tree.atEnd(() => {
    // A Ctrl-C may have ended the tree, and Node may tell us of that end before it tells us of the
    // signal, which it drops if the listener has gone. It hears signals between two turns of its loop.
    const afterTurn = (then: () => void): unknown => tree.system.setTimer(0, then, true);
    if (waiting.delete(tree)) afterTurn(() => afterTurn(settle));
  });
}
