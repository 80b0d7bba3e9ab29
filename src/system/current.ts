import { NativeSystem } from './native.js';
import type { System } from './system.js';

const native = new NativeSystem();
let current: System = native;

export function currentSystem(): System {
  return current;
}

/** For tests: puts a model kernel under the public API, or the real one back. */
export function useSystem(system: System = native): void {
  current = system;
}
