// Runs the prebuilds for Linux's other CPUs under qemu-user, each in Debian's Node for that CPU.
// The kernel is still this machine's, and so are the programs that they read, start and kill.
import assert from 'node:assert/strict';
import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { before, describe, it } from 'node:test';
import { ensureDebianRoot } from '../../scripts/debian-root.mjs';
import { cpuFlags, runtimeFlags, writeLinker } from '../../scripts/prebuild/cross.mjs';
import { targetNamed } from '../../scripts/targets.mjs';
import { ensureZig } from '../../scripts/toolchain.mjs';
import { checkout, exercise, installedIn, newProject, run } from './support.mjs';

// The models of ARM and POWER have the least that their prebuilds ask for.
const CPUS = {
  arm64: { debian: ['trixie', 'arm64'], qemu: 'aarch64', model: 'cortex-a53' },
  arm: { debian: ['trixie', 'armhf'], qemu: 'arm', model: 'cortex-a9,neon=off,vfp-d32=off' },
  ppc64: { debian: ['bookworm', 'ppc64el'], qemu: 'ppc64le', model: 'power8' },
  s390x: { debian: ['bookworm', 's390x'], qemu: 's390x', model: 'qemu' },
};

// Debian 12's qemu lets no program become a subreaper. This one is static, so it runs anywhere.
const emulators = await ensureDebianRoot('trixie', 'amd64', ['qemu-user']);

for (const [arch, { debian, qemu, model }] of Object.entries(CPUS)) {
  describe(arch, () => {
    const target = targetNamed(`linux-${arch}`);
    const emulator = join(emulators, `usr/bin/qemu-${qemu}`);
    let root;
    let options;
    let project;
    const inNode = (program) =>
      exercise(project, emulator, [
        ...options,
        join(root, 'usr/bin/node'),
        '--require=./as-node-20.cjs',
        program,
      ]);

    before(async () => {
      root = await ensureDebianRoot(...debian, ['nodejs']);
      options = ['-cpu', model, '-L', root];
      project = newProject();
      // The kernel cannot start a program for another CPU, so a script takes the keeper's place.
      const keeper = installedIn(project, target.keeper);
      renameSync(keeper, `${keeper}.elf`);
      const script = `#!/bin/sh\nexec '${[emulator, ...options].join("' '")}' "$0.elf" "$@"\n`;
      writeFileSync(keeper, script, { mode: 0o755 });
    });

    it('reads and kills', () => assert.equal(inNode('require.cjs').arch, arch));

    it('turns a C++ exception into an error', () => {
      assert.deepEqual(inNode('addon-exception.cjs'), { caught: true });
    });

    it("agrees with this machine's prebuild on rows, tokens, marks and sockets", () => {
      assert.deepEqual(inNode('same-values.cjs'), { agrees: true });
    });

    it('runs spawnTree under its own keeper', () => {
      assert.deepEqual(inNode('keeper.cjs'), { keeper: emulator, containment: 'kernel' });
    });

    it('runs contain under its own keeper', () => {
      assert.deepEqual(inNode('contain.cjs'), { containment: 'kernel' });
    });

    it("knows the calls in which this CPU's programs wait", async () => {
      const zig = await ensureZig();
      const args = [
        ...['c++', ...cpuFlags(target), ...runtimeFlags(target), '-s', '-std=c++17'],
        `-I${installedIn(project, 'native')}`,
        ...[join(checkout, 'test/native/linux/blocking_call_test.cc'), '-o', 'calls'],
      ];
      run(project, zig, args, { CC: writeLinker(project, zig) });
      assert.match(run(project, emulator, [...options, 'calls']), /^# fail 0$/m);
    });
  });
}
