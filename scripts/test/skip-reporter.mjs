/** Lists the skipped tests under their reasons, which vitest's default reporter only counts. */
export class SkipReporter {
  onTestRunEnd(modules) {
    const byReason = new Map();
    for (const module of modules) {
      for (const test of module.children.allTests('skipped')) {
        // A test that a name filter left out has no reason.
        const { note } = test.result();
        if (!note) continue;
        const line = `  |${module.project.name}| ${module.relativeModuleId} > ${test.fullName}`;
        byReason.set(note, [...(byReason.get(note) ?? []), line]);
      }
    }
    for (const [reason, lines] of byReason) console.log(`Skipped, ${reason}:\n${lines.join('\n')}`);
  }
}
