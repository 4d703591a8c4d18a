/** The parts from which accumulators are put together. Each holds one thing for every slot. */

import type { ByteReader, ByteWriter } from '../../types/bytes.ts';
import type { Accumulator, AggregateFunction, Call, Signature, TypePattern } from '../definition.ts';

/** `write` must give the same bytes for the same rows, whatever their history. */
export type SlotState = Omit<Accumulator, 'update' | 'result'>;

/** Roughly, what an entry of a `Map` costs, with a small object as its value. */
export const MAP_ENTRY_BYTES = 80;

export function accumulator(parts: readonly SlotState[], methods: Pick<Accumulator, 'update' | 'result'>): Accumulator {
  return {
    ...methods,
    reserve(count) {
      for (const part of parts) part.reserve(count);
    },
    write(slot, out) {
      for (const part of parts) part.write(slot, out);
    },
    read(slot, input) {
      for (const part of parts) part.read(slot, input);
    },
    absorb(slot, input) {
      for (const part of parts) part.absorb(slot, input);
    },
    get bytes() {
      return parts.reduce((sum, part) => sum + part.bytes, 0);
    },
  };
}

export function accumulating(
  name: string,
  params: readonly TypePattern[],
  returns: Signature['returns'],
  create: (call: Call) => Accumulator,
): AggregateFunction {
  return { kind: 'aggregate', name, params, returns, method: { kind: 'accumulate', create } };
}

/** `array` if it is long enough, and otherwise a copy that is, filled up with zeros. */
export function withLength(array: Float64Array, length: number): Float64Array {
  if (length <= array.length) return array;
  const longer = new Float64Array(Math.max(length, array.length * 2));
  longer.set(array);
  return longer;
}

/** `width` counts of rows for each slot, starting at `counts[slot * width]`. */
export class Counters implements SlotState {
  /** Replaced by `reserve`. */
  counts: Float64Array = new Float64Array(0);
  readonly #width: number;

  constructor(width = 1) {
    this.#width = width;
  }

  reserve(count: number): void {
    this.counts = withLength(this.counts, count * this.#width);
  }

  write(slot: number, out: ByteWriter): void {
    for (let i = 0; i < this.#width; i++) out.signedVarint(this.counts[slot * this.#width + i]);
  }

  read(slot: number, input: ByteReader): void {
    for (let i = 0; i < this.#width; i++) this.counts[slot * this.#width + i] = input.signedVarint();
  }

  absorb(slot: number, input: ByteReader): void {
    for (let i = 0; i < this.#width; i++) this.counts[slot * this.#width + i] += input.signedVarint();
  }

  get bytes(): number {
    return this.counts.byteLength;
  }
}

/** For each slot, how many rows have each of a few integer keys. A slot without such rows takes no memory. */
export class Tallies implements SlotState {
  readonly #bySlot = new Map<number, Map<number, number>>();
  #entryCount = 0;

  /** `key` is not negative. */
  add(slot: number, key: number, weight: number): void {
    let tally = this.#bySlot.get(slot);
    if (!tally) {
      tally = new Map();
      this.#bySlot.set(slot, tally);
    }
    const count = (tally.get(key) ?? 0) + weight;
    this.#entryCount -= tally.size;
    if (count === 0) tally.delete(key);
    else tally.set(key, count);
    this.#entryCount += tally.size;
    if (tally.size === 0) this.#bySlot.delete(slot);
  }

  /** The counts that are not zero, if there are any. */
  of(slot: number): ReadonlyMap<number, number> | undefined {
    return this.#bySlot.get(slot);
  }

  reserve(): void {}

  write(slot: number, out: ByteWriter): void {
    const tally = this.#bySlot.get(slot);
    out.varint(tally?.size ?? 0);
    if (!tally) return;
    let previous = 0;
    for (const key of Int32Array.from(tally.keys()).sort()) {
      out.varint(key - previous);
      out.signedVarint(tally.get(key) ?? 0);
      previous = key;
    }
  }

  read(slot: number, input: ByteReader): void {
    this.#entryCount -= this.#bySlot.get(slot)?.size ?? 0;
    this.#bySlot.delete(slot);
    this.absorb(slot, input);
  }

  absorb(slot: number, input: ByteReader): void {
    let key = 0;
    for (let left = input.varint(); left > 0; left--) {
      key += input.varint();
      this.add(slot, key, input.signedVarint());
    }
  }

  get bytes(): number {
    return (3 * this.#bySlot.size + this.#entryCount / 2) * MAP_ENTRY_BYTES;
  }
}

const NAN = 0;
const POSITIVE_INFINITY = 1;
const NEGATIVE_INFINITY = 2;

/** NaN and the infinities cannot be taken back out of a sum, so they are counted beside it. */
export class NonFinites extends Tallies {
  addValue(slot: number, value: number, weight: number): void {
    this.add(slot, Number.isNaN(value) ? NAN : value > 0 ? POSITIVE_INFINITY : NEGATIVE_INFINITY, weight);
  }

  /** Their sum, which is also the sum of the whole group, or 0 if there are none. */
  sum(slot: number): number {
    const tally = this.of(slot);
    if (!tally) return 0;
    if (tally.size > 1 || tally.has(NAN)) return Number.NaN;
    return tally.has(POSITIVE_INFINITY) ? Infinity : -Infinity;
  }
}
