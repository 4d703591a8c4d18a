/**
 * An entry, the same in memory and in files:
 *
 *   int32 (key length << 2 | kind) | int32 hash | int32 value length | key | value
 *
 * The hash is chosen by the writer: entries that are looked up together share it, and Bloom filters hold it.
 * A table uses either PUT and DELETE, where the newest entry of a key wins, or ADD, whose value is a weight:
 * all the entries of a key are summed, and a sum of zero is no entry. ADD lets a change be written blind.
 */

import { ByteReader, ByteWriter, compareBytes, prefetched, viewOf } from '../../types/bytes.ts';

export const PUT = 0;
export const DELETE = 1;
export const ADD = 2;
export type EntryKind = typeof PUT | typeof DELETE | typeof ADD;

export const ENTRY_HEADER_BYTES = 12;

function int32At(bytes: Buffer, at: number): number {
  return viewOf(bytes).getInt32(at);
}

export function kindAt(bytes: Buffer, entry: number): EntryKind {
  return (bytes[entry + 3] & 3) as EntryKind;
}

export function hashAt(bytes: Buffer, entry: number): number {
  return int32At(bytes, entry + 4);
}

export function keyEndAt(bytes: Buffer, entry: number): number {
  return entry + ENTRY_HEADER_BYTES + (int32At(bytes, entry) >>> 2);
}

export function endAt(bytes: Buffer, entry: number): number {
  return keyEndAt(bytes, entry) + int32At(bytes, entry + 8);
}

const weightReader = new ByteReader();

export function weightAt(bytes: Buffer, entry: number): number {
  const at = keyEndAt(bytes, entry);
  const first = bytes[at];
  if (first < 0x80) return (first >> 1) ^ -(first & 1);
  return weightReader.reset(bytes, at, bytes.length).signedVarint();
}

/** Has the processor fetch the entries at `entries[from]` up to `entries[to]`, which may lie anywhere. */
export function prefetchEntries(bytes: Buffer, entries: Int32Array, from: number, to: number): void {
  const view = viewOf(bytes);
  let sum = 0;
  for (let i = from; i < to; i++) {
    const keyBytes = view.getInt32(entries[i]) >>> 2;
    sum += bytes[entries[i] + (keyBytes >>> 1)] + bytes[entries[i] + keyBytes];
  }
  prefetched(sum);
}

/** How many to fetch at a time. It is a power of two. */
export const PREFETCH_ENTRIES = 32;

export function compareEntries(a: Buffer, aEntry: number, b: Buffer, bEntry: number): number {
  const aStart = aEntry + ENTRY_HEADER_BYTES;
  const bStart = bEntry + ENTRY_HEADER_BYTES;
  return compareBytes(a, aStart, keyEndAt(a, aEntry), b, bStart, keyEndAt(b, bEntry));
}

/** Writes entries end to end. For each: `begin`, write the key to `out`, then `add`, `delete`, or `put`. */
export class EntryWriter {
  readonly out: ByteWriter;
  #entry = 0;
  #keyEnd = 0;

  constructor(capacity?: number) {
    this.out = new ByteWriter(capacity);
  }

  /** Returns where the key starts. */
  begin(): number {
    this.#entry = this.out.claim(ENTRY_HEADER_BYTES);
    return this.out.length;
  }

  add(hash: number, weight: number): void {
    this.#endKey(ADD, hash);
    this.out.signedVarint(weight);
    this.endValue();
  }

  delete(hash: number): void {
    this.#endKey(DELETE, hash);
    this.endValue();
  }

  /** The caller then writes the value to `out`, and calls `endValue`. */
  put(hash: number): void {
    this.#endKey(PUT, hash);
  }

  endValue(): void {
    const { out } = this;
    out.view.setInt32(this.#entry + 8, out.length - this.#keyEnd);
  }

  /** Copies an entry. An ADD gets `weight` in place of its own. */
  copy(bytes: Buffer, entry: number, weight: number): void {
    if (kindAt(bytes, entry) === ADD && weight !== weightAt(bytes, entry)) {
      this.begin();
      this.out.range(bytes, entry + ENTRY_HEADER_BYTES, keyEndAt(bytes, entry));
      this.add(hashAt(bytes, entry), weight);
    } else {
      this.out.range(bytes, entry, endAt(bytes, entry));
    }
  }

  #endKey(kind: EntryKind, hash: number): void {
    const { view, length } = this.out;
    view.setInt32(this.#entry, ((length - this.#entry - ENTRY_HEADER_BYTES) << 2) | kind);
    view.setInt32(this.#entry + 4, hash);
    this.#keyEnd = length;
  }
}
