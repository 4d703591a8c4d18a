/**
 * A run is some entries of one table in memory: a piece of the memtable, or a block read from a file.
 * What it holds never changes. It is sorted only when first read, so that state which is written and
 * not read back is sorted by the background thread alone.
 */

import { compareBytes } from '../../types/bytes.ts';
import { buildBloom, mayContain } from './bloom.ts';
import {
  ADD,
  compareEntries,
  ENTRY_HEADER_BYTES,
  EntryWriter,
  endAt,
  hashAt,
  keyEndAt,
  kindAt,
  PREFETCH_ENTRIES,
  prefetchEntries,
  weightAt,
} from './entry.ts';
import { sortEntries } from './sort.ts';

const MIN_BLOOM_BYTES = 2048;
const MAX_KEPT_OFFSETS = 64 * 1024;

/** Where offsets are gathered, so that finding them takes one pass over bytes that may be far from the cache. */
let found: Int32Array = new Int32Array(1024);

/** Entries in key order, no key twice. */
export interface Sorted {
  readonly bytes: Buffer;
  /** Offsets into `bytes`. */
  readonly entries: Int32Array;
}

export class Run {
  #bytes: Buffer;
  #sorted: Sorted | undefined;
  #bloom: Buffer | undefined;

  /** `bytes` are entries end to end: oldest first, or else sorted, with no key twice. */
  constructor(bytes: Buffer, isSorted = false) {
    this.#bytes = bytes;
    if (isSorted) this.#sorted = inOrder(bytes);
  }

  get bytes(): Buffer {
    return this.#bytes;
  }

  get entryCount(): number {
    let count = 0;
    for (let entry = 0; entry < this.#bytes.length; entry = endAt(this.#bytes, entry)) count++;
    return count;
  }

  get sorted(): Sorted {
    if (!this.#sorted) {
      const entries = offsetsOf(this.#bytes);
      const sorted = { bytes: this.#bytes, entries };
      this.#sorted = sortEntries(this.#bytes, entries) ? consolidate(sorted) : sorted;
      this.#bytes = this.#sorted.bytes;
    }
    return this.#sorted;
  }

  mayContain(hash: number): boolean {
    if (this.#bytes.length < MIN_BLOOM_BYTES) return true;
    this.#bloom ??= buildBloom(offsetsOf(this.#bytes).map((entry) => hashAt(this.#bytes, entry)));
    return mayContain(this.#bloom, hash);
  }
}

/** For bytes whose entries are already in order. */
export function inOrder(bytes: Buffer): Sorted {
  return { bytes, entries: offsetsOf(bytes) };
}

/** The index of the first entry whose key is at or above `key`. */
export function lowerBound({ bytes, entries }: Sorted, key: Buffer): number {
  let low = 0;
  let high = entries.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    const entry = entries[middle];
    if (compareBytes(bytes, entry + ENTRY_HEADER_BYTES, keyEndAt(bytes, entry), key, 0, key.length) < 0)
      low = middle + 1;
    else high = middle;
  }
  return low;
}

function offsetsOf(bytes: Buffer): Int32Array {
  let count = 0;
  for (let entry = 0; entry < bytes.length; entry = endAt(bytes, entry)) {
    if (count === found.length) found = doubled(found);
    found[count++] = entry;
  }
  const entries = found.slice(0, count);
  if (found.length > MAX_KEPT_OFFSETS) found = new Int32Array(MAX_KEPT_OFFSETS);
  return entries;
}

function doubled(offsets: Int32Array): Int32Array {
  const longer = new Int32Array(offsets.length * 2);
  longer.set(offsets);
  return longer;
}

function consolidate({ bytes, entries }: Sorted): Sorted {
  const repeats = (i: number): boolean =>
    i + 1 < entries.length &&
    hashAt(bytes, entries[i]) === hashAt(bytes, entries[i + 1]) &&
    compareEntries(bytes, entries[i], bytes, entries[i + 1]) === 0;
  const writer = new EntryWriter(bytes.length >> 1);
  let weight = 0;
  for (let i = 0; i < entries.length; i++) {
    if (i % PREFETCH_ENTRIES === 0) prefetchEntries(bytes, entries, i, Math.min(i + PREFETCH_ENTRIES, entries.length));
    const adds = kindAt(bytes, entries[i]) === ADD;
    if (adds) weight += weightAt(bytes, entries[i]);
    if (repeats(i)) continue;
    if (!adds || weight !== 0) writer.copy(bytes, entries[i], weight);
    weight = 0;
  }
  return inOrder(writer.out.written());
}
