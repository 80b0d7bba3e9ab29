// Taken at import, so that what a program's tests fake later cannot upset the kill in their teardown.
import * as timers from 'node:timers';

export const { clearTimeout, setImmediate, setTimeout } = timers;
export const { platform } = process;
