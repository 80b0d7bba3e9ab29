// What the package tests share: projects outside the checkout that install the packed tarball.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, existsSync, mkdtempSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { buildFixtures, unshareArguments } from '../../scripts/test/sandbox.mjs';

export const checkout = fileURLToPath(new URL('../..', import.meta.url));
export const { PROCTABLE_TARBALL: tarball, PROCTABLE_SCRATCH: scratch } = process.env;
assert(tarball && scratch, 'Run these tests with `npm run test:package`.');

// A user's shell has neither the checkout's tools nor what `npm run` says about the checkout.
const inherited = /^(npm_(package|lifecycle)_|npm_config_local_prefix$|NODE_TEST_)/;
const userEnv = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !inherited.test(name))),
  PATH: process.env.PATH.split(delimiter)
    .filter((folder) => !folder.startsWith(checkout))
    .join(delimiter),
  FIXTURE_NODE: process.execPath,
};

export const newFolder = (name) => mkdtempSync(join(scratch, `${name}-`));
export const devTool = (name) => join(checkout, 'node_modules', '.bin', name);
export const installedIn = (project, ...path) =>
  join(project, 'node_modules', 'proctable', ...path);

/** Runs a command as a user would, whatever comes of it. */
export function attempt(cwd, command, args, env = {}) {
  const { status, error, stdout, stderr } = spawnSync(command, args, {
    cwd,
    env: { ...userEnv, ...env },
    encoding: 'utf8',
    timeout: 600_000,
  });
  if (error) throw error;
  return { status, stdout, output: stdout + stderr };
}

/** What a command that must succeed prints. */
export function run(cwd, command, args, env) {
  const { status, stdout, output } = attempt(cwd, command, args, env);
  assert.equal(status, 0, `${command} ${args.join(' ')} ended with ${status}:\n${output}`);
  return stdout;
}

/** A project that holds the programs in consumer/, and has installed nothing. */
export function emptyProject(manifest = {}) {
  // With a space, as in many a home folder.
  const project = newFolder('my project');
  cpSync(fileURLToPath(new URL('consumer', import.meta.url)), project, { recursive: true });
  writeFileSync(join(project, 'package.json'), JSON.stringify({ private: true, ...manifest }));
  return project;
}

/** A project that has run `npm install ...args`. */
export function installProject(args, env = {}) {
  const project = emptyProject();
  run(project, 'npm', ['install', '--prefer-offline', '--no-audit', '--no-fund', ...args], env);
  return project;
}

/** A folder with the files of the tarball. */
export function unpackTarball() {
  const folder = newFolder('unpacked');
  run(folder, 'tar', ['-xzf', tarball, '--strip-components=1']);
  return folder;
}

/** An environment in which `process` has these properties, in each Node whose script matches. */
export function pretending(properties, scripts = /(?:)/) {
  const pretence = join(newFolder('pretence'), 'pretend.cjs');
  const entries = JSON.stringify(Object.entries(properties));
  const define = `for (const [key, value] of ${entries}) Object.defineProperty(process, key, { value });`;
  writeFileSync(pretence, `if (${scripts}.test(process.argv[1])) ${define}\n`);
  return { NODE_OPTIONS: `--require "${pretence}"` };
}

let template;

/** A project with the tarball installed. npm installs the first, and the others are its copies. */
export function newProject() {
  template ??= installProject([tarball]);
  const project = newFolder('my project');
  cpSync(template, project, { recursive: true, verbatimSymlinks: true });
  return project;
}

/** The path of a program on this machine's PATH. */
export const which = (name) => run('.', 'sh', ['-c', `command -v ${name}`]).trim();

/** Like `run`, for a program that kills: it gets a PID namespace where one can be had. */
export function sandboxed(project, command, args, env) {
  const unshare = unshareArguments();
  const sandbox = unshare ? [which('unshare'), ...unshare, join(buildFixtures(), 'init')] : [];
  const [program, ...rest] = [...sandbox, command, ...args];
  return run(project, program, rest, env);
}

/** Runs a program of consumer/, and returns the object that it prints at its end. */
export function exercise(project, command, args, env) {
  // Only a program that got to its end prints this, whatever its exit code says.
  return JSON.parse(sandboxed(project, command, args, env));
}

/** A copy of the checkout as git sees it, with the changes that are not yet committed. */
export function copyCheckout() {
  const copy = newFolder('checkout');
  const args = ['ls-files', '-z', '--cached', '--others', '--exclude-standard'];
  const files = execFileSync('git', args, { cwd: checkout, encoding: 'utf8' }).split('\0');
  for (const file of files.filter((path) => path && existsSync(join(checkout, path)))) {
    cpSync(join(checkout, file), join(copy, file));
  }
  return copy;
}
