/**
 * An exact sum of finite numerics for each slot. A sum shows as many digits as the widest of its terms, and that
 * term may be retracted, so the coefficients are summed and counted scale by scale, and aligned only when read.
 */

import type { ByteReader, ByteWriter } from '../../types/bytes.ts';
import { narrow } from '../../types/datum.ts';
import { powerOfTen } from '../../types/numeric/decimal.ts';
import { type Integer, IntegerSums, readInteger, writeInteger } from './integer-sums.ts';
import { MAP_ENTRY_BYTES, type SlotState } from './slots.ts';

/** A scale below this gets room in every slot once any row has it. The others get room only where they occur. */
const DENSE_SCALES = 32;

/** The terms of one scale. */
interface Part {
  readonly scale: number;
  readonly count: number;
  readonly sum: Integer;
}

export class DecimalSums implements SlotState {
  /** By scale, with holes. */
  readonly #dense: IntegerSums[] = [];
  /** By slot, each in order of scale. */
  readonly #sparse = new Map<number, readonly Part[]>();
  #slotCount = 0;

  reserve(count: number): void {
    if (count <= this.#slotCount) return;
    this.#slotCount = count;
    for (const sums of this.#dense) sums?.reserve(count);
  }

  /** The sums of the coefficients that have `scale`, which is that of a packed numeric. */
  atScale(scale: number): IntegerSums {
    if (!this.#dense[scale]) {
      this.#dense[scale] = new IntegerSums();
      this.#dense[scale].reserve(this.#slotCount);
    }
    return this.#dense[scale];
  }

  add(slot: number, coefficient: Integer, scale: number, weight: number): void {
    if (scale < DENSE_SCALES) this.atScale(scale).add(slot, coefficient, weight);
    else this.#addSparse(slot, { scale, count: weight, sum: narrow(BigInt(coefficient) * BigInt(weight)) });
  }

  #addSparse(slot: number, { scale, count, sum }: Part): void {
    const before = this.#sparse.get(slot) ?? [];
    const old = before.find((part) => part.scale === scale) ?? { count: 0, sum: 0 };
    const merged = { scale, count: old.count + count, sum: narrow(BigInt(old.sum) + BigInt(sum)) };
    const after = [...before.filter((part) => part !== old), merged].filter(holdsAnything);
    if (after.length === 0) this.#sparse.delete(slot);
    else this.#sparse.set(slot, after.toSorted(byScale));
  }

  /** In order of scale. */
  #parts(slot: number): Part[] {
    const parts: Part[] = [];
    for (let scale = 0; scale < this.#dense.length; scale++) {
      const sums = this.#dense[scale];
      if (!sums) continue;
      const part = { scale, count: sums.count(slot), sum: sums.sum(slot) };
      if (holdsAnything(part)) parts.push(part);
    }
    return this.#sparse.size > 0 ? parts.concat(this.#sparse.get(slot) ?? []) : parts;
  }

  total(slot: number): { readonly count: number; readonly coefficient: Integer; readonly scale: number } {
    let count = 0;
    let coefficient: Integer = 0;
    let scale = 0;
    for (const part of this.#parts(slot)) {
      if (coefficient === 0) coefficient = part.sum;
      else coefficient = narrow(BigInt(coefficient) * powerOfTen(part.scale - scale) + BigInt(part.sum));
      count += part.count;
      scale = part.scale;
    }
    return { count, coefficient, scale };
  }

  write(slot: number, out: ByteWriter): void {
    const parts = this.#parts(slot);
    out.varint(parts.length);
    for (const { scale, count, sum } of parts) {
      out.varint(scale);
      out.signedVarint(count);
      writeInteger(sum, out);
    }
  }

  read(slot: number, input: ByteReader): void {
    for (const sums of this.#dense) sums?.set(slot, 0, 0);
    this.#sparse.delete(slot);
    this.absorb(slot, input);
  }

  absorb(slot: number, input: ByteReader): void {
    for (let left = input.varint(); left > 0; left--) {
      const scale = input.varint();
      if (scale < DENSE_SCALES) this.atScale(scale).absorb(slot, input);
      else this.#addSparse(slot, { scale, count: input.signedVarint(), sum: readInteger(input) });
    }
  }

  get bytes(): number {
    return this.#dense.reduce((bytes, sums) => bytes + sums.bytes, 3 * this.#sparse.size * MAP_ENTRY_BYTES);
  }
}

/** A retraction may come before its row, so a count of zero does not yet mean a sum of zero. */
function holdsAnything(part: Part): boolean {
  return part.count !== 0 || part.sum !== 0;
}

function byScale(a: Part, b: Part): number {
  return a.scale - b.scale;
}
