// Well-formed inputs for each target, so that the fuzzer starts beyond the first checks.

/** A SystemProcessInformation reply at address 0x100. Each thread is [state, wait reason]. */
function processList(...processes) {
  const [ADDRESS, HEAD, THREAD] = [0x100, 0x100, 0x50];
  const name = Buffer.from('nöde\u{1f600}.exe', 'utf16le');
  let at = 0;
  const entries = processes.map((threads, index) => {
    const nameAt = HEAD + threads.length * THREAD;
    const entry = Buffer.concat([Buffer.alloc(nameAt), name]);
    entry.writeUInt32LE(index + 1 < processes.length ? entry.length : 0, 0);
    entry.writeUInt32LE(threads.length, 4);
    entry.writeUInt16LE(name.length, 0x38);
    entry.writeUInt32LE(ADDRESS + at + nameAt, 0x40);
    entry.writeUInt32LE(4 * (index + 1), 0x50);
    entry.writeUInt32LE(4 * index, 0x58);
    threads.forEach(([state, reason], thread) => {
      entry.writeUInt32LE(state, HEAD + thread * THREAD + 0x44);
      entry.writeUInt32LE(reason, HEAD + thread * THREAD + 0x48);
    });
    at += entry.length;
    return entry;
  });
  return Buffer.concat(entries);
}

const blocked = (...reasons) => reasons.map((reason) => [5, reason]);
const [PAGE_IN, SUSPENDED, USER_REQUEST, WR_PAGE_IN, WR_SUSPENDED] = [2, 5, 6, 9, 12];

const stat = (name, start) =>
  `812 (${name}) S 1 812 812 0 -1 4194560 93 0 0 0 7 3 0 0 20 0 11 0 ${start} 1146880 270 ` +
  '18446744073709551615 1 1 0 0 0 0 0 4096 17922 0 0 0 17 1 0 0 0 0 0 0 0 0 0 0 0 0 0\n';

/** A record of `size` bytes that starts with its size, and has 32-bit `fields` by their offsets. */
function record(size, fields = {}) {
  const bytes = Buffer.alloc(size);
  for (const [offset, value] of Object.entries({ 0: size, ...fields })) {
    bytes.writeUInt32LE(value, Number(offset));
  }
  return bytes;
}

const socketTable = (address, state) =>
  '  sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout inode\n' +
  `   0: ${address}:1F90 ${address}:0000 ${state} 0:0 00:0 0  1000        0 4242 1 0 100 0\n`;

export const SEEDS = {
  sockets: [
    socketTable('0100007F', '0A'),
    socketTable('00000000000000000000000001000000', '07'),
    // A listener of each family from sock_diag, and the end of the dump.
    Buffer.concat([
      record(88, { 4: 20, 16: 0x0a02, 20: 0x901f, 24: 0x0100007f, 84: 4242 }),
      record(88, { 4: 20, 16: 0x070a, 20: 0x901f, 84: 4243 }),
      record(20, { 4: 3 }),
    ]),
    'socket:[4242]',
  ],
  files: [
    '20 1 8:1 /a\\040b /c\\134 rw shared:1 - ext4 /dev/sda1 rw\n21 20 0:5 / / rw - overlay o rw\n',
    '1000-2000 r-xp 00000000 fe:01 42     /a\\012b (deleted)\n3000-4000 rw-p 00000000 00:00 0 \n',
    'Num RefCount Protocol Flags Type St Inode Path\n00: 02 00 00010000 0001 01  4242 /run/a b\n',
    // A socket with a name and a file from unix_diag, and the end of the dump.
    Buffer.concat([
      record(52, { 4: 20, 20: 4242, 32: 7, 36: 0x612f, 40: 0x1000c, 44: 42, 48: 0x800001 }),
      record(20, { 4: 3 }),
    ]),
  ],
  pcb_list: [
    Buffer.concat([
      record(24),
      record(104, { 4: 0x10, 16: 0x901f0000, 44: 1, 76: 0x0100007f }),
      record(72, { 4: 0x01, 64: 501 }),
      record(40, { 4: 0x20, 36: 1 }),
      record(24),
    ]),
  ],
  wait_status: [stat('node', 5120)],
  stat: [stat('node', 5120), stat(') Z 1 (\n', 1844674407300)],
  accounting: [
    '1000-9000 ---p 00000000 00:00 0 [rollup]\nRss:  884 kB\nPss:  385 kB\nPss_Dirty:  68 kB\n',
    'Pss:  9 kB\nPss_Anon:  4 kB\nPss_Shmem:  2 kB\nShared_Dirty:  6 kB\nLazyFree:  1 kB\nSwapPss:  3 kB\n',
    'Name:\tnode\nVmRSS:\t  884 kB\nRssFile:\t  800 kB\nVmSwap:\t  12 kB\n',
    'rchar: 1\nsyscw: 0\nread_bytes: 4096\nwrite_bytes: 0\ncancelled_write_bytes: 0\n',
  ],
  environment: ['RUN_ID=12\0RUN=\0A=a=b\0A=2\0=C:=C:\0RUN\0', 'A=1\0RUN=cut'],
  children: ['7 4194303 2147483647 '],
  numbers: [
    '18446744073709551615\n',
    '2147483647',
    '0.08 0.03 0.01 2/117 9021\n',
    'Name:\tNSpid:\t1\nNSpid:\t9021\t2\n',
  ],
  mountinfo: [
    '20 1 8:1 / / rw - ext4 /dev/sda1 rw\n22 20 0:5 / /proc rw - proc proc rw,gid=7,hidepid=2\n',
    '22 20 0:5 / /proc rw shared:12 - proc proc rw,hidepid=ptraceable,subset=pid\n',
  ],
  procargs: [
    '\x03\0\0\0/bin/sh\0title\0\0HOME=/\0A=1\0',
    '\x02\0\0\0/bin/sh\0sh\0-i\0HOME=/\0\0',
    '\x02\0\0\0/bin/cat\0\0\0\0\0\0\0\0\0-\0',
  ],
  request: ['fsh\0ash\0a\0E\0eA=1\0c/\0u1\0g1\0d\0s15\0wInfinity\0W0.5\0l1\0n\0\0'],
  process_list: [
    processList([], [[2, 0]], blocked(USER_REQUEST)),
    processList(blocked(SUSPENDED, WR_SUSPENDED), blocked(USER_REQUEST, SUSPENDED)),
    processList(blocked(PAGE_IN, USER_REQUEST), blocked(SUSPENDED, WR_PAGE_IN)),
    Buffer.from('=C:=C:\\\0Path=\u{1f600}\0EMPTY=\0\0', 'utf16le'),
    Buffer.from('"C:\\Program Files\\node.exe" a\\\\"b c" "" \\"d""', 'utf16le'),
  ],
};
