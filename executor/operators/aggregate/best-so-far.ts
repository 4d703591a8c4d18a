/** min or max over rows that are never retracted, for which the best value so far is all that must be kept. */

import type { Accumulator } from '../../../functions/definition.ts';
import { type ByteReader, ByteWriter } from '../../../types/bytes.ts';
import type { Codec } from '../../../types/codec.ts';
import { codecOf } from '../../../types/codecs.ts';
import { type Column, NULL, PLAIN, ValueColumn } from '../../../types/column.ts';
import type { Datum, Value } from '../../../types/datum.ts';
import { hasIntegerKey } from '../../../types/key.ts';
import { layoutOf, type SqlType } from '../../../types/type.ts';

const GUESSED_BOX_BYTES = 64;

export class BestSoFar implements Accumulator {
  readonly #codec: Codec;
  readonly #sign: number;
  readonly #isInteger: boolean;
  /** By slot. Text is boxed here. */
  #best: ValueColumn;
  /** The lengths of its strings and byte strings. */
  #extraBytes = 0;

  constructor(type: SqlType, descending: boolean) {
    this.#codec = codecOf(type);
    this.#sign = descending ? -1 : 1;
    this.#isInteger = hasIntegerKey(type);
    this.#best = new ValueColumn(0, layoutOf(type) === 'boolean');
  }

  get bytes(): number {
    return this.#best.numbers.byteLength + this.#best.boxes.length * GUESSED_BOX_BYTES + this.#extraBytes;
  }

  reserve(count: number): void {
    const { length } = this.#best.tags;
    if (count <= length) return;
    this.#best = this.#best.grown(Math.max(count, length * 2));
    this.#best.tags.fill(NULL, length);
  }

  update(slots: Int32Array, [column]: readonly Column[], weights: Float64Array, length: number): void {
    const { tags, numbers } = this.#best;
    const values = this.#isInteger ? (column as ValueColumn).numbers : undefined;
    const sign = this.#sign;
    for (let row = 0; row < length; row++) {
      if (weights[row] === 0 || column.tags[row] === NULL) continue;
      const slot = slots[row];
      if (!values || column.tags[row] !== PLAIN || tags[slot] !== PLAIN) this.#offer(slot, column.get(row) as Value);
      else if (values[row] * sign < numbers[slot] * sign) numbers[slot] = values[row];
    }
  }

  result(slot: number): Datum {
    return this.#best.get(slot);
  }

  write(slot: number, out: ByteWriter): void {
    const value = this.#best.get(slot);
    out.byte(value === null ? 0 : 1);
    if (value !== null) this.#codec.write(value, out);
  }

  read(slot: number, input: ByteReader): void {
    this.#replace(slot, null, input.byte() === 0 ? null : this.#codec.read(input));
  }

  absorb(slot: number, input: ByteReader): void {
    if (input.byte() !== 0) this.#offer(slot, this.#codec.read(input));
  }

  #offer(slot: number, value: Value): void {
    const best = this.#best.get(slot);
    const order = best === null ? -1 : this.#codec.compare(value, best) * this.#sign;
    // Between 1.0 and 1.00 the stored bytes decide, so that the order of arrival does not.
    const isTieWon =
      order === 0 &&
      this.#codec.loose &&
      value !== best &&
      this.#stored(value).compare(this.#stored(best as Value)) < 0;
    if (order < 0 || isTieWon) this.#replace(slot, best, value);
  }

  #replace(slot: number, old: Datum, value: Datum): void {
    this.#extraBytes += lengthOf(value) - lengthOf(old);
    this.#best.set(slot, value);
  }

  #stored(value: Value): Buffer {
    const out = new ByteWriter();
    this.#codec.write(value, out);
    return out.written();
  }
}

function lengthOf(value: Datum): number {
  return typeof value === 'string' || value instanceof Uint8Array ? value.length : 0;
}
