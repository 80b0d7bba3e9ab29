// The release workflow runs these programs on each real system. Here they run on this one.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { before, it } from 'node:test';
import { checkout, exercise, newProject } from './support.mjs';

const workflow = readFileSync(join(checkout, '.github/workflows/release.yml'), 'utf8');

let project;
before(() => {
  project = newProject();
});

for (const [program, result] of [
  ['zombie-group.cjs', { groups: true }],
  ['addon-exception.cjs', { caught: true }],
]) {
  it(`passes ${program}, which the release workflow runs`, () => {
    assert(workflow.includes(`node ${program}`));
    assert.deepEqual(exercise(project, 'node', [program]), result);
  });
}
