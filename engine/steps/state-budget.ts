/** Keeps the operator state of all views within what others leave of their common pool. */

import type { StateCache } from '../../executor/state/state.ts';
import type { Tuning } from '../tuning.ts';

/** Evicting down to less than the budget buys time before the next eviction. */
const LOW_WATER = 0.7;
/** The end of a step can choose among all caches, so a step may go this far over before it evicts on the way. */
const HIGH_WATER = 1.15;

export class StateBudget {
  readonly #tuning: Tuning;
  readonly #othersBytes: () => number;
  /** Each cache in use, with its size when it was last looked at. */
  readonly #sizes = new Map<StateCache, number>();
  #bytes = 0;

  /** The others are the LSM's cache, and the state of other threads. */
  constructor(tuning: Tuning, othersBytes: () => number) {
    this.#tuning = tuning;
    this.#othersBytes = othersBytes;
  }

  get bytes(): number {
    return this.#bytes;
  }

  get #maxBytes(): number {
    return Math.max(0, this.#tuning.poolBytes - this.#othersBytes());
  }

  /** Call it between steps. `used` are the caches that the step may have touched. */
  review(used: readonly StateCache[]): void {
    this.#writeBackLarge(used);
    this.#measure(used);
    if (this.#bytes <= this.#maxBytes) return;
    for (const [cache] of [...this.#sizes].sort(([, a], [, b]) => b - a)) {
      if (this.#bytes <= this.#maxBytes * LOW_WATER) return;
      this.#evict(cache);
    }
  }

  /** Within a step: whether the caches of one operator should go. They should not if they are small beside the others. */
  isCrowdedBy(caches: readonly StateCache[]): boolean {
    const bytes = this.#measure(caches);
    return this.#bytes > this.#maxBytes * HIGH_WATER && bytes * this.#sizes.size > this.#maxBytes;
  }

  /** As `review`, within a step, for the caches of one operator. */
  relieve(caches: readonly StateCache[]): void {
    this.#writeBackLarge(caches);
    if (this.isCrowdedBy(caches)) for (const cache of caches) this.#evict(cache);
  }

  writeBackAll(): void {
    for (const cache of this.#sizes.keys()) cache.writeBack();
  }

  forget(cache: StateCache): void {
    this.#bytes -= this.#sizes.get(cache) ?? 0;
    this.#sizes.delete(cache);
  }

  #writeBackLarge(caches: readonly StateCache[]): void {
    for (const cache of caches) if (cache.dirtyBytes >= this.#tuning.writeBackBytes) cache.writeBack();
  }

  #measure(caches: readonly StateCache[]): number {
    let total = 0;
    for (const cache of caches) {
      const { bytes } = cache;
      this.#bytes += bytes - (this.#sizes.get(cache) ?? 0);
      this.#sizes.set(cache, bytes);
      total += bytes;
    }
    return total;
  }

  #evict(cache: StateCache): void {
    cache.writeBack();
    cache.evict();
    this.forget(cache);
  }
}
