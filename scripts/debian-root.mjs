// Unpacks Debian packages of another architecture into a folder, for qemu-user to run from.
// Nothing is installed and apt's own state is left alone, so this needs no root.
import { execFileSync } from 'node:child_process';
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readlinkSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { ensureApt, ensureCached } from './toolchain.mjs';

const KEYRING = '/usr/share/keyrings/debian-archive-keyring.gpg';

const run = (command, args) => execFileSync(command, args, { encoding: 'utf8', stdio: 'pipe' });

/** The Debian mirror that this machine's apt uses. */
function mirror() {
  const args = ['indextargets', '--format', '$(REPO_URI)', 'Origin: Debian', 'Label: Debian'];
  const [address] = run('apt-get', args).split('\n');
  if (address) return address;
  throw new Error('apt knows no Debian mirror. On Debian, run `apt-get update` first.');
}

/** An absolute link, such as the one to ppc64's loader, would lead to this machine's own files. */
function keepLinksInside(folder) {
  for (const link of run('find', [folder, '-lname', '/*']).split('\n').filter(Boolean)) {
    const target = join(folder, readlinkSync(link));
    rmSync(link);
    symlinkSync(target, link);
  }
}

/** A folder that holds `packages` and all that they depend on. */
export async function ensureDebianRoot(suite, arch, packages) {
  await ensureApt(['debian-archive-keyring']);
  return ensureCached(`debian-${arch}`, [suite, packages], (folder) => {
    console.error(
      `Fetching ${packages.join(', ')} for ${arch} from Debian ${suite} into ${folder}`,
    );
    const state = join(folder, 'apt');
    for (const name of ['lists', 'archives']) {
      mkdirSync(join(state, name, 'partial'), { recursive: true });
    }
    writeFileSync(join(state, 'status'), '');
    writeFileSync(
      join(state, 'sources.list'),
      `deb [signed-by=${KEYRING}] ${mirror()} ${suite} main\n`,
    );
    const options = Object.entries({
      'APT::Architecture': arch,
      'APT::Architectures': arch,
      'Acquire::Languages': 'none',
      'Dir::Cache': state,
      'Dir::Etc::SourceList': join(state, 'sources.list'),
      'Dir::Etc::SourceParts': '-',
      'Dir::State': state,
      'Dir::State::status': join(state, 'status'),
    }).flatMap(([name, value]) => ['-o', `${name}=${value}`]);
    const download = ['install', '--download-only', '--yes', '--no-install-recommends'];
    run('apt-get', [...options, 'update']);
    run('apt-get', [...options, ...download, ...packages]);

    const archives = join(state, 'archives');
    for (const file of readdirSync(archives).filter((name) => name.endsWith('.deb'))) {
      run('dpkg-deb', ['--extract', join(archives, file), folder]);
    }
    rmSync(state, { recursive: true });
    // Programs look for their loader in /lib, which from Debian 13 is a link that base-files makes.
    if (!existsSync(join(folder, 'lib'))) symlinkSync('usr/lib', join(folder, 'lib'));
    keepLinksInside(folder);
  });
}
