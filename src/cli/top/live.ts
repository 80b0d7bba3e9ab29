// Runs `top` on a terminal. However it ends, it gives the terminal back and finishes its kill.
import { once } from 'node:events';
import { Exit } from '../failure.js';
import { complain } from '../output/streams.js';
import type { Frame } from './frames.js';
import { Killer } from './killer.js';
import type { Order } from './outline.js';
import { Screen } from './screen.js';
import { View } from './view.js';

/** Runs until `source` ends or `quit` is aborted, and returns the exit status. */
export async function showLive(
  source: AsyncGenerator<Frame>,
  { order, graceMs }: { order: Order; graceMs: number },
  quit: AbortController,
): Promise<number> {
  // A failure to start is told without a flash of the second screen.
  const first = await source.next();
  if (first.done) return Exit.ok;
  const killer = new Killer(graceMs);
  let fatalSignal: NodeJS.Signals | undefined;
  const screen: Screen = new Screen({
    redraw: () => view.draw(),
    press: (key) => view.press(key),
    end(signal) {
      if (signal === 'SIGINT' && quit.signal.aborted) killer.skipGrace();
      else fatalSignal ??= signal;
      quit.abort();
    },
    // A kill stops its members for a moment, and they would stay stopped for as long as we did.
    maySuspend: () => !killer.running,
  });
  const view = new View(screen, killer, first.value, order, () => quit.abort());
  // At once, so that the keys which came in the same read as `q` do nothing.
  quit.signal.addEventListener('abort', () => screen.close());

  const showAll = async (): Promise<void> => {
    view.show(first.value);
    for await (const frame of source) view.show(frame);
  };
  try {
    // A search may be slow, and quitting does not wait for it.
    await Promise.race([once(quit.signal, 'abort'), showAll()]);
  } finally {
    quit.abort();
    if (killer.running) complain('waiting for the kill to end; Ctrl-C skips the rest of the grace');
    await killer.running;
    // The screen is gone, perhaps because the kill has just emptied the tree that it showed.
    if (killer.notice) complain(killer.notice.text);
    screen.releaseSignals();
  }
  // Windows cannot raise every signal that it reports.
  if (fatalSignal)
    process.kill(process.pid, process.platform === 'win32' ? 'SIGTERM' : fatalSignal);
  return killer.notice?.isFailure ? Exit.no : Exit.ok;
}
