// Where `watch` gets its tables: the whole machine, or one tree.
import type { Column, ProcessRow } from '../core/rows.js';
import type { Claim } from '../core/target.js';
import { lookUpOne } from '../identity/look-up.js';
import { isComplete, type Reading, type System } from '../system/system.js';
import { partialTable, wholeTable } from '../table/from-reading.js';
import type { ProcessTable } from '../table/table.js';

export interface Feed {
  read(): ProcessTable;
  close(): void;
}

export function machineFeed(system: System, columns: readonly Column[]): Feed {
  const source = system.openSampler({ columns: ['name', ...columns] });
  return { read: () => wholeTable(system, source.read() as Reading), close: () => source.close() };
}

/** Pins the root now. Whoever has been seen in its tree stays in it, even when reparented. */
export function treeFeed(system: System, columns: readonly Column[], root: Claim): Feed {
  const finding = lookUpOne(system, root);
  if ('error' in finding) throw finding.error;
  let known: ProcessRow[] = 'row' in finding ? [finding.row] : [];

  const read = (): ProcessTable => {
    const pids = known.map(({ pid }) => pid);
    const reading = system.read({ scope: pids.length > 0 ? 'trees' : 'pids', pids, columns });
    const all = wholeTable(system, reading);
    const members = new Set(known.flatMap((row) => all.get(row) ?? []));
    for (const member of members) for (const child of all.children(member)) members.add(child);

    const withheld = new Set(reading.unreadable.map(({ pid }) => pid));
    known = [...members, ...known.filter(({ pid }) => withheld.has(pid))];
    return partialTable(system, [...members], isComplete(reading));
  };
  return { read, close: () => undefined };
}
