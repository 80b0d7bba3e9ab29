import assert from 'node:assert/strict';
import {
  cpSync,
  existsSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { describe, it } from 'node:test';
import { hostTarget } from '../../scripts/targets.mjs';
import {
  checkout,
  devTool,
  exercise,
  installedIn,
  newFolder,
  newProject,
  pretending,
  run,
  sandboxed,
} from './support.mjs';

const host = hostTarget();

/** Why the addon did not load, once it is known that every call gives the same answer. */
function reasonIn(project, args = ['failure.cjs'], env = {}) {
  const { available, reason, errors } = JSON.parse(run(project, 'node', args, env));
  assert.equal(available, false);
  const error = { name: 'ProcessTableError', code: 'ERR_DLOPEN_FAILED', message: reason };
  assert.deepEqual(errors, [error, error]);
  return reason;
}

function assertMentions(text, ...parts) {
  for (const part of parts) assert(text.includes(part), `"${part}" is not in:\n${text}`);
}

function bundle(project, entry, outfile) {
  run(project, devTool('esbuild'), [entry, '--bundle', '--platform=node', `--outfile=${outfile}`]);
}

describe('a failed load', () => {
  it('names the platform, the files tried and the fix', () => {
    const project = newProject();
    rmSync(installedIn(project, 'prebuilds'), { recursive: true });
    assertMentions(
      reasonIn(project),
      `on ${host.name}.`,
      `${installedIn(project, 'build/Release/proctable.node')}: not found`,
      `${installedIn(project, host.addon)}: not found`,
      `npm run compile --prefix "${installedIn(project)}"`,
    );
  });

  it("passes on the system's complaint, and hides no broken build behind a prebuild", () => {
    const project = newProject();
    mkdirSync(installedIn(project, 'build/Release'), { recursive: true });
    writeFileSync(installedIn(project, 'build/Release/proctable.node'), 'x'.repeat(4096));
    assertMentions(reasonIn(project), 'invalid ELF header', 'npm run compile');
  });

  it('tells a bundle how to take the binaries along', () => {
    const project = newProject();
    bundle(project, 'failure.cjs', 'out/app.js');
    assertMentions(
      reasonIn(project, ['out/app.js']),
      join(project, 'out', host.addon),
      'proctable embed',
    );
  });

  it('blames the flag that forbids addons', () => {
    assertMentions(reasonIn(newProject(), ['--no-addons', 'failure.cjs']), 'without --no-addons');
  });

  it('blames a noexec mount, and advises what helps', () => {
    const project = newProject();
    const remount = 'mount --bind "$0" "$0" && mount -o remount,bind,noexec "$0" && exec "$@"';
    const onNoexec = (file, env) =>
      JSON.parse(
        sandboxed(project, 'sh', ['-c', remount, installedIn(project), 'node', file], env),
      );
    const { reason } = onNoexec('failure.cjs');
    assertMentions(reason, installedIn(project, host.folder), 'noexec', 'PROCTABLE_PREBUILD');
    assert.doesNotMatch(reason, /reinstall/i);

    const env = { PROCTABLE_PREBUILD: newFolder('elsewhere') };
    const copy = join(env.PROCTABLE_PREBUILD, 'prebuilds');
    cpSync(installedIn(project, 'prebuilds'), copy, { recursive: true });
    assert.equal(onNoexec('spawn-tree.cjs', env).containment, 'kernel');
  });

  it('offers a build on another CPU, but not on another system', () => {
    const project = newProject();
    const reasonOn = (facts) => reasonIn(project, undefined, pretending(facts));
    assertMentions(reasonOn({ arch: 'riscv64' }), 'linux-riscv64', 'npm run compile');
    const armv6 = { arch: 'arm', config: { variables: { arm_version: '6' } } };
    assertMentions(reasonOn(armv6), 'linux-armv6', 'npm run compile');
    assertMentions(reasonOn({ platform: 'freebsd' }), 'freebsd', 'Only Linux, macOS and Windows');
  });
});

describe('PROCTABLE_PREBUILD', () => {
  const keeperWith = (project, env) => exercise(project, 'node', ['keeper.cjs'], env).keeper;

  it('is tried only when the installed addon is refused or missing', () => {
    const project = newProject();
    const elsewhere = newFolder('elsewhere');
    const env = { PROCTABLE_PREBUILD: elsewhere };
    cpSync(installedIn(project, 'prebuilds'), join(elsewhere, 'prebuilds'), { recursive: true });
    assert.equal(keeperWith(project, env), installedIn(project, host.keeper));
    writeFileSync(installedIn(project, host.addon), 'damaged');
    assert.equal(keeperWith(project, env), join(elsewhere, host.keeper));
    rmSync(installedIn(project, host.addon));
    assert.equal(keeperWith(project, env), join(elsewhere, host.keeper));
    rmSync(join(elsewhere, host.addon));
    assertMentions(reasonIn(project, undefined, env), `${join(elsewhere, host.addon)}: not found`);
  });

  it('is ignored unless it is absolute', () => {
    const project = newProject();
    renameSync(installedIn(project, 'prebuilds'), join(project, 'prebuilds'));
    const reason = reasonIn(project, undefined, { PROCTABLE_PREBUILD: '.' });
    assertMentions(reason, 'PROCTABLE_PREBUILD', '"." is not an absolute path');
  });
});

it('refuses an addon of another version, and names both', () => {
  const project = newProject();
  const { version } = JSON.parse(readFileSync(installedIn(project, 'package.json'), 'utf8'));
  const other = version.replace(/\d/g, '9');
  const addon = installedIn(project, host.addon);
  const binary = readFileSync(addon, 'latin1');
  writeFileSync(addon, binary.replace(`${version}\0`, `${other}\0`), 'latin1');
  assertMentions(
    reasonIn(project),
    `${addon}: it was built for proctable ${other}, and this is ${version}`,
  );
});

// A folder stands in for the archive. Electron would show its files to Node, and run none of them.
it('runs the keeper from app.asar.unpacked in a packaged Electron app', () => {
  const resources = newFolder('resources');
  const [archive, unpacked] = ['app.asar', 'app.asar.unpacked'].map((name) =>
    join(resources, name),
  );
  renameSync(newProject(), archive);
  writeFileSync(join(archive, 'electron.cjs'), "process.versions.electron = '38.0.0';");
  mkdirSync(installedIn(unpacked, host.folder), { recursive: true });
  renameSync(installedIn(archive, host.keeper), installedIn(unpacked, host.keeper));
  const { keeper } = exercise(archive, 'node', ['--require=./electron.cjs', 'keeper.cjs']);
  assert.equal(keeper, installedIn(unpacked, host.keeper));
});

describe('keeperPath()', () => {
  /** What it returns in the installed package. It is not exported, so it is bundled afresh. */
  function keeperPathIn(project, ...flags) {
    const loader = installedIn(project, 'dist/load.js');
    if (!existsSync(loader)) bundle(project, join(checkout, 'src/system/load.ts'), loader);
    const script = `require(${JSON.stringify(loader)}).keeperPath()`;
    return run(project, 'node', [...flags, '--print', script]).trim();
  }

  it('follows the addon from the prebuild to a local build', () => {
    const project = newProject();
    assert.equal(keeperPathIn(project), installedIn(project, host.keeper));
    cpSync(installedIn(project, host.addon), installedIn(project, 'build/Release/proctable.node'));
    assert.equal(keeperPathIn(project), installedIn(project, 'build/Release/proctable-keeper'));
  });

  it("is musl's where musl runs the process, on Alpine or not", () => {
    const project = newProject();
    const musl = (name) => installedIn(project, host.folder, name);
    cpSync(installedIn(project, host.addon), musl('proctable.musl.node'));
    const flags = ['--require', './as-if-musl.cjs'];
    assert.equal(keeperPathIn(project, ...flags), musl('proctable-keeper.musl'));
  });
});
