/**
 * An exact sum of integers for each slot, and the number of its terms. The sum is a double holding a safe integer.
 * When that would overflow, it is moved to the slot's BigInt carry, and the double starts again from zero.
 */

import type { ByteReader, ByteWriter } from '../../types/bytes.ts';
import { NULL, PLAIN, type ValueColumn } from '../../types/column.ts';
import { type Int64, narrow } from '../../types/datum.ts';
import { MAP_ENTRY_BYTES, type SlotState, withLength } from './slots.ts';

/** An integer of any size, in the one form that `narrow` gives. */
export type Integer = Int64;

export class IntegerSums implements SlotState {
  /** Count and sum side by side, so that a row touches one cache line. */
  #cells: Float64Array = new Float64Array(0);
  readonly #carries = new Map<number, bigint>();

  reserve(count: number): void {
    this.#cells = withLength(this.#cells, 2 * count);
  }

  addColumn(slots: Int32Array, column: ValueColumn, weights: Float64Array, length: number): void {
    const { tags, numbers, boxes } = column;
    for (let i = 0; i < length; i++) {
      if (tags[i] === PLAIN) this.addSafe(slots[i], numbers[i], weights[i]);
      else if (tags[i] !== NULL) this.add(slots[i], boxes[i] as bigint, weights[i]);
    }
  }

  /** `add` for a safe integer, small enough to be inlined into a loop. */
  addSafe(slot: number, value: number, weight: number): void {
    const cells = this.#cells;
    const term = value * weight;
    const sum = cells[2 * slot + 1] + term;
    cells[2 * slot] += weight;
    if (Math.abs(term) + Math.abs(sum) <= Number.MAX_SAFE_INTEGER) cells[2 * slot + 1] = sum;
    else this.#carry(slot, BigInt(value) * BigInt(weight));
  }

  add(slot: number, value: Integer, weight: number): void {
    if (typeof value === 'number') {
      this.addSafe(slot, value, weight);
    } else {
      this.#cells[2 * slot] += weight;
      this.#carry(slot, value * BigInt(weight));
    }
  }

  #carry(slot: number, term: bigint): void {
    this.#setSum(slot, narrow(BigInt(this.sum(slot)) + term));
  }

  #setSum(slot: number, sum: Integer): void {
    this.#cells[2 * slot + 1] = typeof sum === 'number' ? sum : 0;
    if (typeof sum === 'bigint') this.#carries.set(slot, sum);
    else if (this.#carries.size > 0) this.#carries.delete(slot);
  }

  count(slot: number): number {
    return this.#cells[2 * slot];
  }

  sum(slot: number): Integer {
    const sum = this.#cells[2 * slot + 1];
    const carry = this.#carries.size > 0 ? this.#carries.get(slot) : undefined;
    return carry === undefined ? sum : narrow(carry + BigInt(sum));
  }

  set(slot: number, count: number, sum: Integer): void {
    this.#cells[2 * slot] = count;
    this.#setSum(slot, sum);
  }

  write(slot: number, out: ByteWriter): void {
    out.signedVarint(this.count(slot));
    writeInteger(this.sum(slot), out);
  }

  read(slot: number, input: ByteReader): void {
    this.set(slot, input.signedVarint(), readInteger(input));
  }

  absorb(slot: number, input: ByteReader): void {
    const count = this.count(slot) + input.signedVarint();
    this.add(slot, readInteger(input), 1);
    this.#cells[2 * slot] = count;
  }

  get bytes(): number {
    return this.#cells.byteLength + this.#carries.size * MAP_ENTRY_BYTES;
  }
}

const SHORT_INTEGER_LIMIT = 2 ** 50;

/** A signed varint: twice the integer, or else ±1 followed by its magnitude as a big-endian blob. */
export function writeInteger(value: Integer, out: ByteWriter): void {
  if (typeof value === 'number' && Math.abs(value) < SHORT_INTEGER_LIMIT) {
    out.signedVarint(2 * value);
    return;
  }
  const digits = (value < 0 ? -value : value).toString(16);
  out.signedVarint(value < 0 ? -1 : 1);
  out.blob(Buffer.from(digits.length % 2 === 0 ? digits : `0${digits}`, 'hex'));
}

export function readInteger(input: ByteReader): Integer {
  const head = input.signedVarint();
  if (Math.abs(head) !== 1) return head / 2;
  return narrow(BigInt(head) * BigInt(`0x${input.blob().toString('hex')}`));
}
