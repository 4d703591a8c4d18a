/**
 * The Bloom filters of one layer that are in memory. A key that is looked up meets every layer of its table and is in
 * few, so passing one over must cost little.
 */

import { buildBloom } from './bloom.ts';
import { firstSegment, type Layer, type SegmentIndex } from './segment.ts';
import type { Item, Shelf } from './shelf.ts';

const OF_NOTHING = buildBloom([]);
/** Stands in for a filter that is not in memory, and for several. Whoever reads their segments consults those. */
const OF_ANYTHING = buildBloom([]).fill(0xff);

export class LayerFilter {
  readonly #layer: Layer;
  readonly #indexes: Shelf<SegmentIndex>;
  /** By segment. */
  readonly #items: (Item<SegmentIndex> | undefined)[];

  constructor(layer: Layer, indexes: Shelf<SegmentIndex>) {
    this.#layer = layer;
    this.#indexes = indexes;
    this.#items = layer.map(() => undefined);
  }

  /** The filter of all entries from `lower` up to `upper`, which have one character to a byte. */
  over(lower: string | undefined, upper: string | undefined): Buffer {
    const first = firstSegment(this.#layer, lower);
    if (!this.#startsBelow(first, upper)) return OF_NOTHING;
    return (!this.#startsBelow(first + 1, upper) && this.#bloomOf(first)) || OF_ANYTHING;
  }

  #startsBelow(at: number, upper: string | undefined): boolean {
    return at < this.#layer.length && (upper === undefined || this.#layer[at].lower < upper);
  }

  #bloomOf(at: number): Buffer | undefined {
    if (!this.#items[at]?.value) this.#items[at] = this.#indexes.item(this.#layer[at], 0);
    const item = this.#items[at];
    if (!item?.value || item.value instanceof Promise) return undefined;
    item.used = true;
    return item.value.bloom;
  }
}
