/** Which worker has each key group of a chain. The LSM knows nothing of that, so a change rewrites no file. */

import { KEY_GROUPS } from '../../types/hash.ts';

/** A move empties caches, so it must take this much off the busiest worker. */
const MIN_GAIN = 0.2;

/** By key group. */
export type Owners = Uint8Array;
export type Loads = Float64Array;

/** The heaviest first, each to the worker with the least so far. So a hot key gets a worker to itself. */
export function balanced(workers: number, loads: Loads = new Float64Array(KEY_GROUPS)): Owners {
  const [owners, totals] = [new Uint8Array(KEY_GROUPS), new Array<number>(workers).fill(0)];
  for (const group of [...loads.keys()].sort((a, b) => loads[b] - loads[a])) {
    owners[group] = totals.indexOf(Math.min(...totals));
    // Groups that have had no rows yet are spread too.
    totals[owners[group]] += loads[group] + 1;
  }
  return owners;
}

export function isUneven(owners: Owners, workers: number, loads: Loads): boolean {
  function busiest(of: Owners): number {
    const totals = new Float64Array(workers);
    for (const [group, load] of loads.entries()) totals[of[group]] += load;
    return Math.max(...totals);
  }
  return busiest(balanced(workers, loads)) < busiest(owners) * (1 - MIN_GAIN);
}
