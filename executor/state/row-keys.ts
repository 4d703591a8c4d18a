/** The key of each row of a batch. One that many rows have is encoded, hashed and looked up only once. */

import type { Batch } from '../../types/batch.ts';
import { ascending, type KeyWriter, keyWriter } from '../../types/key.ts';
import type { SqlType } from '../../types/type.ts';
import { gatherIntegers, withRoom } from './arrays.ts';
import { Packed } from './packed.ts';
import { findRepeats } from './repeats.ts';

const MIN_SEARCHED_ROWS = 16;
/** With fewer repeats, the search costs more than it saves. */
const MIN_REPEATED_SHARE = 0.2;
/** How long it is then left out. */
const UNSEARCHED_BATCHES = 15;

/** `types` are those of all the columns. */
export function rowKeys(types: readonly SqlType[], positions: readonly number[]): RowKeys {
  return new RowKeys(positions, keyWriter(types, ascending(positions)));
}

export class RowKeys {
  /** The number of rows. */
  length = 0;
  /** Every key at least once, in the order in which they first come. */
  readonly packed: Packed;
  readonly #positions: readonly number[];
  /** By row, where its key is in `packed`, if some rows share theirs. */
  #places = new Int32Array(0);
  /** For each of `packed`, the row that it was made from. */
  #firsts = new Int32Array(0);
  #unsearchedBatches = 0;

  /** `write` looks only at the columns at `positions`. */
  constructor(positions: readonly number[], write: KeyWriter) {
    this.#positions = positions;
    this.packed = new Packed(write);
  }

  fill(batch: Batch): this {
    const { length, columns } = batch;
    this.length = length;
    if (length < MIN_SEARCHED_ROWS || this.#unsearchedBatches-- > 0) {
      this.packed.fill(batch);
      return this;
    }
    this.#places = withRoom(this.#places, length);
    this.#firsts = withRoom(this.#firsts, length);
    findRepeats(
      this.#positions.map((position) => columns[position]),
      length,
      this.#places,
    );
    const count = numberOrigins(this.#places, length, this.#firsts);
    this.#unsearchedBatches = length - count < length * MIN_REPEATED_SHARE ? UNSEARCHED_BATCHES : 0;
    this.packed.fill({ columns, length: count }, this.#firsts);
    return this;
  }

  placeOf(row: number): number {
    return this.packed.length === this.length ? row : this.#places[row];
  }

  /** Given a number for each of `packed`, returns that of each row. */
  byRow(numbers: Int32Array): Int32Array {
    return this.packed.length === this.length ? numbers : gatherIntegers(numbers, this.#places, this.length);
  }
}

/** Lists the origins in `firsts`, and replaces each row's by its place there. Returns how many there are. */
function numberOrigins(origins: Int32Array, length: number, firsts: Int32Array): number {
  let count = 0;
  for (let row = 0; row < length; row++) {
    const origin = origins[row];
    if (origin === row) firsts[count] = row;
    origins[row] = origin === row ? count++ : origins[origin];
  }
  return count;
}
