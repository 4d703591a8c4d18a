/**
 * The keys of a table or an index that one transaction has locked in bulk, at some tens of bytes each. When they
 * outgrow their bound, it keeps only the least and the greatest, and stands for every key between.
 */

import { KeyIndex } from '../../executor/state/key-index.ts';
import type { Keys } from '../../executor/state/packed.ts';
import { hashBytes } from '../../types/hash.ts';
import { KeySpan } from './duplicates.ts';

/** The name of a lock on one of many keys. `space` says whose they are, and `key` has one character to a byte. */
export function keyLock(space: string, key: string): string {
  return `${space}\0${key}`;
}

export function rowLock({ id }: { readonly id: number }, key: Buffer): string {
  return keyLock(String(id), key.toString('latin1'));
}

/** The reverse of `keyLock`, for a name that it gave. */
export function parseKeyLock(name: string): { space: string; keys: Keys } | undefined {
  const end = name.indexOf('\0');
  if (end < 0) return undefined;
  const bytes = Buffer.from(name.slice(end + 1), 'latin1');
  const [offsets, hashes] = [Int32Array.of(0, bytes.length), Int32Array.of(hashBytes(bytes, 0, bytes.length))];
  return { space: name.slice(0, end), keys: { bytes, offsets, hashes, length: 1 } };
}

export class KeySet {
  readonly space: string;
  readonly #prefix: string;
  readonly #maxBytes: number;
  readonly #span = new KeySpan();
  #keys: KeyIndex | undefined = new KeyIndex();
  #count = 0;
  /** Only the keys that came before this many are still locked. */
  #limit = Infinity;

  constructor(space: string, maxBytes: number) {
    this.space = space;
    this.#prefix = keyLock(space, '');
    this.#maxBytes = maxBytes;
  }

  get size(): number {
    return Math.min(this.#count, this.#limit);
  }

  /** Once it has given some keys up, it takes no more. */
  get isOpen(): boolean {
    return this.#limit === Infinity;
  }

  add(keys: Keys): void {
    this.#span.add(keys);
    this.#keys?.slots(keys);
    this.#count = this.#keys?.count ?? this.#count + keys.length;
    if (this.#keys && this.#keys.bytes > this.#maxBytes) this.#keys = undefined;
  }

  truncate(size: number): void {
    this.#limit = Math.min(this.#limit, size);
  }

  /** Whether it stands for the lock of that name. */
  covers(name: string): boolean {
    if (!name.startsWith(this.#prefix)) return false;
    const key = Buffer.from(name.slice(this.#prefix.length), 'latin1');
    if (!this.#keys) return key.compare(this.#span.least) >= 0 && key.compare(this.#span.greatest) <= 0;
    const slot = this.#keys.find(key);
    return slot >= 0 && slot < this.#limit;
  }
}
