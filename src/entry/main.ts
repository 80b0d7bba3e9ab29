// What `require('proctable')` loads: the surface of src/index.ts, with only the classes compiled.
// Many programs import us for a kill that they never make, and the rest would slow each start.
import { orUnknown } from '../identity/or-unknown.js';
import { unavailable } from '../system/unavailable.js';
import { type Calls, calls } from './load.js';

export { ProcessTable, ProcessTableError, ProcessTreeKillError } from './eager.js';

export const createSampler: Calls['createSampler'] = (options) => calls().createSampler(options);
export const identify: Calls['identify'] = (target) => calls().identify(target);
export const killTreeSync: Calls['killTreeSync'] = (...args) => calls().killTreeSync(...args);
export const sendSignal: Calls['sendSignal'] = (...args) => calls().sendSignal(...args);
export const signalGroup: Calls['signalGroup'] = (...args) => calls().signalGroup(...args);
export const signalTree: Calls['signalTree'] = (...args) => calls().signalTree(...args);
export const snapshot: Calls['snapshot'] = (options) => calls().snapshot(options);
export const spawnTree: Calls['spawnTree'] = (...args: unknown[]) =>
  Reflect.apply(calls().spawnTree, undefined, args);
export const track: Calls['track'] = (...args) => calls().track(...args);
export const watch: Calls['watch'] = (options) => calls().watch(options);

// These reject, and never throw.
export const killGroup: Calls['killGroup'] = async (...args) => calls().killGroup(...args);
export const killTree: Calls['killTree'] = async (...args) => calls().killTree(...args);
export const snapshotAsync: Calls['snapshotAsync'] = async (options) =>
  calls().snapshotAsync(options);
export const waitForExit: Calls['waitForExit'] = async (...args) => calls().waitForExit(...args);

// These have an answer for when they cannot tell.
export const capabilities: Calls['capabilities'] = () => {
  try {
    return calls().capabilities();
  } catch (error) {
    return unavailable(error);
  }
};
export const groupStatus: Calls['groupStatus'] = (leader) =>
  orUnknown(() => calls().groupStatus(leader));
export const status: Calls['status'] = (target) => orUnknown(() => calls().status(target));
