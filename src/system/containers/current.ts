import type { Backstop, Launch, Offer, Started } from '../container.js';
import type { System } from '../system.js';
import { startInJob } from './job-container.js';
import { JobOffer } from './job-offer.js';
import { KeeperOffer } from './keeper-offer.js';
import { startUnderKeeper } from './start-under-keeper.js';

/** How commands get their containers. It is no part of `System`, which every call loads. */
export interface Containers {
  /** Starts a command in a container of its own. Throws what `spawn` throws. */
  start(system: System, launch: Launch, plan: Backstop): Started;
  /** The same, for a command that another library is to spawn. */
  offer(system: System, launch: Launch, plan: Backstop): Offer;
}

const native: Containers = {
  start: (system, launch, plan) =>
    (system.platform === 'win32' ? startInJob : startUnderKeeper)(system, launch, plan),
  offer: (system, launch, plan) =>
    new (system.platform === 'win32' ? JobOffer : KeeperOffer)(system, launch, plan),
};

let current = native;

export function currentContainers(): Containers {
  return current;
}

/** For tests: puts those of a model kernel under the public API, or the real ones back. */
export function useContainers(containers: Containers = native): void {
  current = containers;
}
