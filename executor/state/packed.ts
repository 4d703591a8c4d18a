/** One byte string for each row of a batch, end to end in a buffer that is used again for the next batch. */

import type { Batch } from '../../types/batch.ts';
import { ByteWriter } from '../../types/bytes.ts';
import { hashView } from '../../types/hash.ts';
import type { RowWriter } from '../../types/row.ts';
import { withRoom } from './arrays.ts';

export type Keys = Pick<Packed, 'bytes' | 'offsets' | 'length' | 'hashes'>;

export class Packed {
  length = 0;
  /** String `i` lies between `offsets[i]` and `offsets[i + 1]`. */
  offsets = new Int32Array(2);
  readonly #out = new ByteWriter();
  readonly #write: RowWriter;
  #hashes = new Int32Array(0);
  #isHashed = false;

  constructor(write: RowWriter) {
    this.#write = write;
  }

  get bytes(): Buffer {
    return this.#out.bytes;
  }

  /** Worked out when first asked for, as the same keys are often looked up in several tables. */
  get hashes(): Int32Array {
    if (this.#isHashed) return this.#hashes;
    const { offsets, length } = this;
    const { view } = this.#out;
    const hashes = withRoom(this.#hashes, length);
    for (let i = 0; i < length; i++) hashes[i] = hashView(view, offsets[i], offsets[i + 1]);
    this.#hashes = hashes;
    this.#isHashed = true;
    return hashes;
  }

  /** With `rows`, it takes the first `length` of those. */
  fill({ columns, length }: Pick<Batch, 'columns' | 'length'>, rows?: Int32Array): this {
    const out = this.#out;
    const write = this.#write;
    const offsets = withRoom(this.offsets, length + 1);
    out.length = 0;
    for (let i = 0; i < length; i++) {
      write(columns, rows ? rows[i] : i, out);
      offsets[i + 1] = out.length;
    }
    this.offsets = offsets;
    this.length = length;
    this.#isHashed = false;
    return this;
  }
}
