import * as timers from 'node:timers';

// Taken at import, so that a test's fake timers cannot stall the kill in its teardown.
export const { clearTimeout, setImmediate, setTimeout } = timers;
