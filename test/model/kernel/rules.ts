// What the simulated systems differ in. The rules come from the kernels' sources and manuals, so a
// pass here says that the policy is right if they are. It says nothing of a real Mac or PC.

const linux = {
  platform: 'linux',
  /** PIDs count up to `lastPid`, and start again at `firstPid`. */
  firstPid: 300,
  lastPid: 32_767,
  pidStep: 1,
  /** The unit of start times. */
  tickMs: 10,
  tellsPidClock: true,
  /** Whether an open process is held by a kernel handle. */
  holds: true,
  /** If not, a signal follows a check of the PID, and the PID can change hands in between. */
  raceFreeSignals: true,
  exitEvents: true,
  /** Whether a tree can be read without the rest of the table. */
  readsKin: true,
  groupSignalByHandle: true,
  /** 'limit': the caller can set a mark. 'version': each child bears its parent's version. */
  marks: 'limit',
};

const darwin = {
  ...linux,
  platform: 'darwin',
  firstPid: 100,
  lastPid: 99_999,
  tickMs: 0.001,
  tellsPidClock: false,
  readsKin: false,
  holds: false,
  groupSignalByHandle: false,
  marks: undefined,
};

export const RULES = {
  'Linux 6.9': linux,
  'Linux 5.3': { ...linux, groupSignalByHandle: false },
  'Linux without lists of children': { ...linux, readsKin: false },
  'Linux without pidfds': {
    ...linux,
    holds: false,
    raceFreeSignals: false,
    exitEvents: false,
    groupSignalByHandle: false,
  },
  'Linux that refuses marks': { ...linux, marks: undefined },
  'macOS 15.4': { ...darwin, marks: 'version' },
  'macOS 14.2': darwin,
  'macOS without audit tokens': { ...darwin, raceFreeSignals: false },
  Windows: { ...darwin, platform: 'win32', firstPid: 8, lastPid: 65_532, pidStep: 4, holds: true },
};

export const EVERY_SYSTEM = Object.keys(RULES);
const named = (platform) => EVERY_SYSTEM.filter((name) => RULES[name].platform === platform);
export const LINUX = named('linux');
export const MARKING = LINUX.filter((name) => RULES[name].marks);
export const MACOS = named('darwin');
export const POSIX = [...LINUX, ...MACOS];
