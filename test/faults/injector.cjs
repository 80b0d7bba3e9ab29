// Steers test/fixtures/faults.c, which must have been preloaded.
const { openSync, readSync, writeSync } = require('node:fs');
const { constants } = require('node:os');

const file = openSync(process.env.FAULT_PLAN, 'r+');

/** Runs `action` under a plan. Returns its value or its error, and the calls seen and failed. */
module.exports = async function withFaults(
  { code, skip = 0, period = 1, count = 2 ** 30 },
  action,
) {
  // The code is what arms the plan, so it is written last and cleared first.
  writeSync(file, Int32Array.of(0, skip, period, count, 0, 0), 0, 24, 0);
  writeSync(file, Int32Array.of(constants.errno[code]), 0, 4, 0);
  const result = {};
  try {
    result.value = await action();
  } catch (error) {
    result.error = error;
  }
  writeSync(file, Int32Array.of(0), 0, 4, 0);
  const counts = new Int32Array(2);
  readSync(file, counts, 0, 8, 16);
  return { ...result, seen: counts[0], failed: counts[1] };
};
