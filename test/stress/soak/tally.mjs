// Counts the soak's faults, and prints them.
const KINDS = ['survivor', 'rejected', 'needless', 'neighbour', 'shell', 'marked'];
const COLUMNS = ['kills', ...KINDS];
const SHOWN_OF_A_KIND = 3;

const LEGEND = `Kills that: left a survivor; rejected; took a needless SIGKILL or the whole grace;
signalled the neighbour; stopped an outside shell, or let it see a stop; marked an outsider.`;

const newRow = () => Object.fromEntries(COLUMNS.map((column) => [column, 0]));

function printFailure(plan, { root, faults, report }) {
  console.log(`\n${JSON.stringify({ ...plan, root })}`);
  for (const kind of KINDS) {
    for (const evidence of faults[kind].slice(0, 5)) {
      console.log(`  ${kind}: ${JSON.stringify(evidence)}`);
    }
  }
  if (!report) return;
  const { processes, ...rest } = report;
  const byOutcome = {};
  for (const { pid, ppid, name, outcome } of processes) {
    byOutcome[outcome] = `${byOutcome[outcome] ?? ''} ${name}:${pid}<${ppid}`;
  }
  console.log(`  report: ${JSON.stringify(rest)}`);
  for (const [outcome, rows] of Object.entries(byOutcome)) console.log(`    ${outcome}:${rows}`);
}

export class Tally {
  total = newRow();
  #rows = {};

  /** The first failures of each kind are printed at once, so that a long run can be cut short. */
  add(plan, result) {
    const kinds = KINDS.filter((kind) => result.faults[kind].length > 0);
    if (kinds.some((kind) => this.total[kind] < SHOWN_OF_A_KIND)) printFailure(plan, result);
    const name = `${plan.program}/${plan.setting}`;
    this.#rows[name] ??= newRow();
    for (const column of ['kills', ...kinds]) {
      this.#rows[name][column]++;
      this.total[column]++;
    }
  }

  print() {
    const line = (name, cells) => name.padEnd(22) + cells.map((c) => `${c}`.padStart(10)).join('');
    console.log(`\n${LEGEND}\n\n${line('', COLUMNS)}`);
    for (const [name, row] of [...Object.entries(this.#rows).sort(), ['total', this.total]]) {
      console.log(line(name, Object.values(row)));
    }
  }
}
