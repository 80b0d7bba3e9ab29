const lineFor = ({ project, module, fullName }) =>
  `  |${project.name}| ${module.relativeModuleId} > ${fullName}`;

/**
 * Lists the skipped tests under their reasons, which vitest's default reporter only counts. The
 * failed tests come last, so that the tail of a log names them.
 */
export class SummaryReporter {
  onTestRunEnd(modules) {
    const testsThat = (state) => modules.flatMap((module) => [...module.children.allTests(state)]);
    const byReason = new Map();
    for (const test of testsThat('skipped')) {
      // A test that a name filter left out has no reason.
      const { note } = test.result();
      if (note) byReason.set(note, [...(byReason.get(note) ?? []), lineFor(test)]);
    }
    for (const [reason, lines] of byReason) console.log(`Skipped, ${reason}:\n${lines.join('\n')}`);

    for (const test of testsThat('failed')) {
      const [{ message }] = test.result().errors;
      console.log(`Failed:\n${lineFor(test)}\n    ${message.split('\n')[0]}`);
    }
  }
}
