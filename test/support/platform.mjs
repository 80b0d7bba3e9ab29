// Which system the tests are written for. Plain JavaScript, so that scenarios can use it too.

/** Under `suite.mjs --like-a-mac` the kernel is Linux, and the tests take a Mac's branches. */
export const isLikeAMac = Boolean(process.env.PROCTABLE_LIKE_A_MAC);
export const isLinux = process.platform === 'linux' && !isLikeAMac;
export const isWindows = process.platform === 'win32';
