// Inspects every prebuild in the tarball, which is all that can be done for most of them here.
import assert from 'node:assert/strict';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, it } from 'node:test';
import { filesOf } from '../../scripts/prebuild/stamp.mjs';
import { SIZE_LIMIT_BYTES, targets } from '../../scripts/targets.mjs';
import { newFolder, run, tarball } from './support.mjs';

const formats = {
  linux: {
    magic: '7f454c46',
    // The width, the byte order, and the machine in that order.
    cpuOf: (bytes) => `${bytes.toString('hex', 4, 6)} ${bytes.toString('hex', 18, 20)}`,
    cpus: {
      x64: '0201 3e00',
      arm64: '0201 b700',
      arm: '0101 2800',
      ppc64: '0201 1500',
      s390x: '0202 0016',
    },
  },
  darwin: {
    magic: 'cffaedfe',
    cpuOf: (bytes) => bytes.readUInt32LE(4),
    cpus: { x64: 0x1000007, arm64: 0x100000c },
  },
  win32: {
    magic: '4d5a',
    cpuOf: (bytes) => bytes.readUInt16LE(bytes.readUInt32LE(0x3c) + 4),
    cpus: { x64: 0x8664, arm64: 0xaa64 },
  },
};

const folder = newFolder('unpacked');
run(folder, 'tar', ['-xzf', tarball, '--strip-components=1']);

const readElf = (file, flag, pattern) =>
  [...run(folder, 'readelf', ['--wide', flag, file]).matchAll(pattern)].map((match) => match[1]);

function inspectElf(target, file) {
  it('needs no library but libc', () => {
    const libc = /^(libc\.so|(libc|libm|libdl|libpthread|librt|ld-linux-[\w-]+|ld64)\.so\.\d)$/;
    const others = readElf(file, '--dynamic', /NEEDED.*\[(.+)\]/g).filter(
      (name) => !libc.test(name),
    );
    assert.deepEqual(others, []);
  });

  const [, oldest] = target.triple.split('.2.');
  it(target.libc === 'glibc' ? `needs no glibc newer than 2.${oldest}` : 'needs no glibc', () => {
    const minors = readElf(file, '--version-info', /Name: GLIBC_2\.(\d+)/g).map(Number);
    if (target.libc === 'glibc')
      assert(minors.length > 0 && Math.max(...minors) <= oldest, `${minors}`);
    else assert.deepEqual(minors, []);
  });

  if (file !== target.addon) return;
  it('exports only its entry points', () => {
    const defined = readElf(file, '--dyn-syms', /(?:GLOBAL|WEAK) +\w+ +(?:\[.*\] +)?\d+ (\S+)/g);
    assert.deepEqual(defined.sort(), [
      'napi_register_module_v1',
      'node_api_module_get_api_version_v1',
    ]);
  });
}

const packed = targets.filter(({ addon }) => existsSync(join(folder, addon)));

const skip = packed.length < targets.length && 'not every prebuild is packed';
it('packs into less than 3 MB', { skip }, () => {
  const { size } = statSync(tarball);
  assert(size < 3_000_000, `${size} bytes`);
});

for (const target of packed) {
  for (const file of filesOf(target)) {
    describe(file, () => {
      const bytes = readFileSync(join(folder, file));

      it('is small', () => assert(bytes.length < SIZE_LIMIT_BYTES, `${bytes.length} bytes`));

      it(`is for ${target.platform} on ${target.arch}`, () => {
        const { magic, cpuOf, cpus } = formats[target.platform];
        assert.equal(bytes.toString('hex', 0, magic.length / 2), magic);
        assert.equal(cpuOf(bytes), cpus[target.arch]);
      });

      if (target.platform === 'linux') inspectElf(target, file);
      if (target.platform === 'win32') {
        it('does not name its host', () => assert(!/node\.exe/i.test(bytes.toString('latin1'))));
      }
    });
  }
}
