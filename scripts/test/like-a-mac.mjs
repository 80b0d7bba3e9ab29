// Linux, made as nearly like a Mac as it can be. The back end is still Linux's, so this tries the
// policy, the keeper, the fixtures and the tests themselves. test/hosts/like-a-mac.test.ts shows
// that each thing is really taken away.
import { chmodSync, linkSync, mkdirSync, mkdtempSync, symlinkSync } from 'node:fs';
import { constants } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { buildFixtures, PORTABLE_FIXTURES } from './sandbox.mjs';

const SCRIPT = fileURLToPath(new URL('../../test/fixtures/like-a-mac.sh', import.meta.url));

/** As /var/folders/.../T: reached through a link, and with only the fixtures that a Mac builds. */
function makeTemporaryFolder(fixtures) {
  const base = mkdtempSync(join(fixtures, 'mac-'));
  chmodSync(base, 0o755);
  mkdirSync(join(base, 'private'));
  const folder = join(base, 'T');
  symlinkSync('private', folder);
  for (const name of PORTABLE_FIXTURES) linkSync(join(fixtures, name), join(folder, name));
  return folder;
}

/** The command line that a test file runs under, and the variables that it gets. */
export function likeAMac() {
  const fixtures = buildFixtures();
  const folder = makeTemporaryFolder(fixtures);
  return {
    refusals: ['--no-subreaper', '--no-mark', `--no-pidfd=${constants.errno.ENOSYS}`],
    inside: ['sh', SCRIPT, join(fixtures, 'like-a-mac')],
    env: {
      PROCTABLE_LIKE_A_MAC: '1',
      // The file has a namespace all the same, but may not count on it.
      PROCTABLE_IN_NAMESPACE: '',
      PROCTABLE_FIXTURES: folder,
      TMPDIR: folder,
    },
  };
}
