/** Sorts the rows of a batch by the worker that has their key group, and counts each group's load. */

import type { RowKeys } from '../../executor/state/row-keys.ts';
import { KEY_GROUPS, keyGroupOf } from '../../types/hash.ts';
import type { Loads, Owners } from './owners.ts';

/** A key group is hot in a batch that gives it more than so many fair shares, and more than so many rows. */
const HOT_SHARES = 8;
const HOT_ROWS = 4;

export interface Pile {
  readonly rows: Int32Array;
  readonly count: number;
}

export class Dealer {
  readonly loads: Loads = new Float64Array(KEY_GROUPS);
  readonly owners: Owners;
  readonly #workers: number;
  readonly #setsHotApart: boolean;
  readonly #inBatch = new Int32Array(KEY_GROUPS);
  readonly #pileOf = new Uint8Array(KEY_GROUPS);
  #rows: Int32Array[] = [];

  constructor(owners: Owners, workers: number, setsHotApart: boolean) {
    this.owners = owners;
    this.#workers = workers;
    this.#setsHotApart = setsHotApart;
  }

  /** By worker: its rows, and those that are set apart as hot. The main thread has none of the latter. They last until the next call. */
  deal(keys: RowKeys): { plain: Pile[]; hot: Pile[] } {
    const [hashes, { length }] = [keys.byRow(keys.packed.hashes), keys];
    const [workers, inBatch, pileOf] = [this.#workers, this.#inBatch.fill(0), this.#pileOf];
    for (let row = 0; row < length; row++) inBatch[keyGroupOf(hashes[row])]++;
    const limit = this.#setsHotApart ? Math.max(HOT_ROWS, (length * HOT_SHARES) / KEY_GROUPS) : Infinity;
    for (let group = 0; group < KEY_GROUPS; group++) {
      const owner = this.owners[group];
      pileOf[group] = owner > 0 && inBatch[group] > limit ? workers + owner : owner;
      this.loads[group] += Math.min(inBatch[group], limit);
    }
    if ((this.#rows[0]?.length ?? 0) < length)
      this.#rows = Array.from({ length: 2 * workers }, () => new Int32Array(length));
    const [rows, counts] = [this.#rows, new Int32Array(2 * workers)];
    for (let row = 0; row < length; row++) {
      const pile = pileOf[keyGroupOf(hashes[row])];
      rows[pile][counts[pile]++] = row;
    }
    const piles = Array.from(counts, (count, pile) => ({ rows: rows[pile], count }));
    return { plain: piles.slice(0, workers), hot: piles.slice(workers) };
  }
}
