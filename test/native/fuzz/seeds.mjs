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

export const SEEDS = {
  stat: [stat('node', 5120), stat(') Z 1 (\n', 1844674407300)],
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
  procargs: ['\x02\0\0\0/bin/sh\0sh\0-i\0HOME=/\0\0', '\x02\0\0\0/bin/cat\0\0\0\0\0\0\0\0\0-\0'],
  request: ['fsh\0ash\0a\0E\0eA=1\0c/\0u1\0g1\0d\0s15\0wInfinity\0W0.5\0n\0\0'],
  process_list: [
    processList([], [[2, 0]], blocked(USER_REQUEST)),
    processList(blocked(SUSPENDED, WR_SUSPENDED), blocked(USER_REQUEST, SUSPENDED)),
    processList(blocked(PAGE_IN, USER_REQUEST), blocked(SUSPENDED, WR_PAGE_IN)),
    Buffer.from('"C:\\Program Files\\node.exe" a\\\\"b c" "" \\"d""', 'utf16le'),
  ],
};
