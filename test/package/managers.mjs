// The package managers, each as it comes, and a registry on loopback to which proctable is published.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { ensureBun, ensureUnpacked } from '../../scripts/toolchain.mjs';
import { attempt, checkout, emptyProject, newFolder, run, unpackTarball } from './support.mjs';

const unpacked = async (name, spec, file) => join(await ensureUnpacked(name, spec), file);

// The npm that comes with Node may be too old to be strict.
const npm = async () => ['node', await unpacked('npm', 'npm@11.19.1', 'bin/npm-cli.js')];

/**
 * `command` starts it, and `flags` follow `install`. `overridesAs` is the manager whose form of
 * overrides it reads. `runtime` starts a program of the project, if plain `node` does not.
 * `envFor` points it at a registry, if .npmrc does not.
 */
export const MANAGERS = {
  'strict npm': { command: npm, flags: ['--strict-allow-scripts'], overridesAs: 'npm' },
  'pnpm 10': {
    command: async () => ['node', await unpacked('pnpm', 'pnpm@10.18.0', 'bin/pnpm.cjs')],
    flags: ['--config.strict-dep-builds=true'],
    overridesAs: 'pnpm',
  },
  'pnpm 12': {
    command: async () => [await unpacked('pnpm', '@pnpm/exe.linux-x64@12.31.0', 'pnpm')],
    overridesAs: 'pnpm',
  },
  'Yarn 1': {
    command: async () => ['node', await unpacked('yarn', 'yarn@1.22.22', 'bin/yarn.js')],
    overridesAs: 'Yarn',
    envFor: (address) => ({ YARN_REGISTRY: address }),
  },
  'Yarn 4': {
    command: async () => [
      'node',
      await unpacked('yarn', '@yarnpkg/cli-dist@4.19.0', 'bin/yarn.js'),
    ],
    overridesAs: 'Yarn',
    envFor: (address) => ({
      YARN_NPM_REGISTRY_SERVER: address,
      YARN_UNSAFE_HTTP_WHITELIST: '127.0.0.1',
      YARN_ENABLE_TELEMETRY: '0',
      YARN_ENABLE_IMMUTABLE_INSTALLS: '0',
    }),
    runtime: ['node', '--require', './.pnp.cjs', '--no-warnings'],
  },
  Bun: { command: async () => [await ensureBun()], overridesAs: 'npm' },
};

/** Serves the tarballs, and proctable by the manifest that `npm publish` makes in a checkout. */
export async function startRegistry(tarballs = []) {
  const upstream = run(checkout, 'npm', ['config', 'get', 'registry']).trim();
  const script = fileURLToPath(new URL('scope-registry.mjs', import.meta.url));
  const server = spawn(process.execPath, [script, '--upstream', upstream, ...tarballs], {
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  const address = String(await once(server.stdout, 'data')).trim();
  const stop = () => server.stdin.end();
  try {
    const folder = unpackTarball();
    copyFileSync(join(checkout, 'binding.gyp'), join(folder, 'binding.gyp'));
    const [node, cli] = await npm();
    const token = `--${address.replace('http:', '')}/:_authToken=none`;
    run(folder, node, [cli, 'publish', '--ignore-scripts', `--registry=${address}`, token]);
  } catch (error) {
    stop();
    throw error;
  }
  return { address, stop };
}

/** Installs a new project, which has `manifest` and `files`, whatever comes of it. */
export async function installWith(manager, { registry, manifest, files = {}, env }) {
  const project = emptyProject(manifest);
  writeFileSync(join(project, '.npmrc'), `registry=${registry.address}\n`);
  for (const [file, text] of Object.entries(files)) writeFileSync(join(project, file), text);

  // A cache that outlived the run would serve an older proctable of the same version.
  const cache = newFolder('cache');
  const [program, ...args] = await manager.command();
  const install = () =>
    attempt(project, program, [...args, 'install', ...(manager.flags ?? [])], {
      npm_config_cache: cache,
      npm_config_registry: registry.address,
      XDG_CACHE_HOME: cache,
      XDG_DATA_HOME: cache,
      XDG_STATE_HOME: cache,
      BUN_INSTALL_CACHE_DIR: cache,
      ...manager.envFor?.(registry.address),
      ...env,
    });
  return { project, ...install(), installAgain: install };
}
