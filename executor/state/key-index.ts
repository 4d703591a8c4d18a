/** A hash table that numbers keys in the order in which it first sees them. That number is the key's slot. */

import { ByteWriter, prefetched, viewOf } from '../../types/bytes.ts';
import { hashBytes, KEY_GROUPS, keyGroupOf } from '../../types/hash.ts';
import { withRoom } from './arrays.ts';
import type { Keys } from './packed.ts';

const PREFETCH_KEYS = 128;
/** A table with fewer stays in the processor's cache. */
const MIN_PREFETCHING_KEYS = 8192;

export class KeyIndex {
  count = 0;
  /** Open addressing. Each cell is a hash, then a slot plus one. */
  #cells = new Int32Array(16);
  readonly #keys = new ByteWriter();
  #offsets = new Int32Array(2);
  #hashes = new Int32Array(1);

  get bytes(): number {
    return this.#cells.byteLength + this.#keys.bytes.length + this.#offsets.byteLength + this.#hashes.byteLength;
  }

  /** The size of all its keys. */
  get keyBytes(): number {
    return this.#keys.length;
  }

  slots({ bytes, offsets, length, hashes }: Keys): Int32Array {
    const slots = new Int32Array(length);
    const view = viewOf(bytes);
    for (let i = 0; i < length; i++) {
      if (i % PREFETCH_KEYS === 0) this.#prefetch(hashes, i, length);
      slots[i] = this.#slot(hashes[i], bytes, view, offsets[i], offsets[i + 1]);
    }
    return slots;
  }

  slot({ bytes, offsets, hashes }: Keys, i: number): number {
    return this.#slot(hashes[i], bytes, viewOf(bytes), offsets[i], offsets[i + 1]);
  }

  add(key: Buffer): number {
    return this.#slot(hashBytes(key, 0, key.length), key, viewOf(key), 0, key.length);
  }

  /** As `slots`, but a key that has none gets -1. */
  probe({ bytes, offsets, length, hashes }: Keys): Int32Array {
    const slots = new Int32Array(length);
    const view = viewOf(bytes);
    for (let i = 0; i < length; i++) {
      if (i % PREFETCH_KEYS === 0) this.#prefetch(hashes, i, length);
      slots[i] = this.#cells[this.#cell(hashes[i], view, offsets[i], offsets[i + 1]) + 1] - 1;
    }
    return slots;
  }

  /** The key's slot, or -1 if it has none. */
  find(key: Buffer): number {
    return this.#cells[this.#cell(hashBytes(key, 0, key.length), viewOf(key), 0, key.length) + 1] - 1;
  }

  hash(slot: number): number {
    return this.#hashes[slot];
  }

  /** How the slot's entries start in the LSM: its key group, then its key. */
  writePrefix(slot: number, out: ByteWriter): void {
    out.byte(keyGroupOf(this.#hashes[slot]));
    this.writeKey(slot, out);
  }

  writeKey(slot: number, out: ByteWriter, skippedBytes = 0): void {
    out.range(this.#keys.bytes, this.#offsets[slot] + skippedBytes, this.#offsets[slot + 1]);
  }

  /** What the slot's key starts with. */
  int32At(slot: number): number {
    return this.#keys.view.getInt32(this.#offsets[slot]);
  }

  prefixLength(slot: number): number {
    return 1 + this.#offsets[slot + 1] - this.#offsets[slot];
  }

  prefix(slot: number): Buffer {
    const out = new ByteWriter(this.prefixLength(slot));
    this.writePrefix(slot, out);
    return out.bytes;
  }

  /** The same slots by key group, as the LSM has them. Keys that are read in this order share what leads to them. */
  inStoredOrder(slots: Int32Array): Int32Array {
    if (slots.length < KEY_GROUPS) return slots;
    const starts = new Int32Array(KEY_GROUPS + 1);
    for (const slot of slots) starts[keyGroupOf(this.#hashes[slot]) + 1]++;
    for (let group = 1; group < KEY_GROUPS; group++) starts[group] += starts[group - 1];
    const ordered = new Int32Array(slots.length);
    for (const slot of slots) ordered[starts[keyGroupOf(this.#hashes[slot])]++] = slot;
    return ordered;
  }

  /** Fetches the cells of the next keys, and then the keys that those point to. */
  #prefetch(hashes: Int32Array, from: number, length: number): void {
    if (this.count < MIN_PREFETCHING_KEYS) return;
    const [cells, offsets, keys] = [this.#cells, this.#offsets, this.#keys.bytes];
    const mask = cells.length - 1;
    const to = Math.min(from + PREFETCH_KEYS, length);
    let sum = 0;
    for (let i = from; i < to; i++) sum ^= cells[(hashes[i] << 1) & mask];
    for (let i = from; i < to; i++) {
      const cell = (hashes[i] << 1) & mask;
      if (cells[cell] === hashes[i] && cells[cell + 1] > 0) sum ^= keys[offsets[cells[cell + 1] - 1]];
    }
    prefetched(sum);
  }

  #slot(hash: number, bytes: Buffer, view: DataView, start: number, end: number): number {
    const cell = this.#cell(hash, view, start, end);
    const slot = this.#cells[cell + 1] - 1;
    return slot >= 0 ? slot : this.#insert(cell, hash, bytes, start, end);
  }

  /** The cell that holds the key, or the empty one where it would go. */
  #cell(hash: number, view: DataView, start: number, end: number): number {
    const cells = this.#cells;
    const mask = cells.length - 1;
    let cell = (hash << 1) & mask;
    for (; cells[cell + 1] !== 0; cell = (cell + 2) & mask) {
      if (cells[cell] !== hash) continue;
      const slot = cells[cell + 1] - 1;
      const at = this.#offsets[slot];
      if (this.#offsets[slot + 1] - at === end - start && areSame(view, start, this.#keys.view, at, end - start)) break;
    }
    return cell;
  }

  #insert(cell: number, hash: number, bytes: Buffer, start: number, end: number): number {
    const slot = this.count++;
    this.#keys.range(bytes, start, end);
    if (slot + 2 > this.#offsets.length) {
      this.#offsets = withRoom(this.#offsets, slot + 2);
      this.#hashes = withRoom(this.#hashes, this.#offsets.length);
    }
    this.#offsets[slot + 1] = this.#keys.length;
    this.#hashes[slot] = hash;
    this.#cells[cell] = hash;
    this.#cells[cell + 1] = slot + 1;
    if (this.count * 4 > this.#cells.length) this.#rehash();
    return slot;
  }

  #rehash(): void {
    const old = this.#cells;
    const cells = new Int32Array(old.length * 2);
    const mask = cells.length - 1;
    for (let from = 0; from < old.length; from += 2) {
      if (old[from + 1] === 0) continue;
      let cell = (old[from] << 1) & mask;
      while (cells[cell + 1] !== 0) cell = (cell + 2) & mask;
      cells[cell] = old[from];
      cells[cell + 1] = old[from + 1];
    }
    this.#cells = cells;
  }
}

function areSame(a: DataView, aStart: number, b: DataView, bStart: number, length: number): boolean {
  let i = 0;
  for (; i + 4 <= length; i += 4) if (a.getInt32(aStart + i, true) !== b.getInt32(bStart + i, true)) return false;
  for (; i < length; i++) if (a.getUint8(aStart + i) !== b.getUint8(bStart + i)) return false;
  return true;
}
