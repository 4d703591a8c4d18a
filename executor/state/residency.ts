/**
 * The keys of a table that holds many entries for each, and which of them memory holds in full. A key that has been
 * asked for is resident, unless it has too many entries. Then it is paged: each walk reads the LSM.
 */

import type { Cursor } from '../../storage/lsm/cursor.ts';
import { prefixEnd } from '../../types/bytes.ts';
import { forEach, overlapped, type Soon } from '../../types/deferred.ts';
import { withRoom } from './arrays.ts';
import { KeyIndex } from './key-index.ts';
import type { RowKeys } from './row-keys.ts';
import type { Backing } from './state.ts';

const UNREAD = 0;
const RESIDENT = 1;
const PAGED = 2;

const MAX_LOAD_BYTES = 16 * 1024 * 1024;

export type StoredEntry = Pick<Cursor, 'bytes' | 'entry' | 'keyStart' | 'keyEnd' | 'weight'>;

export class Residency {
  index = new KeyIndex();
  readonly #backing: Backing | undefined;
  readonly #maxEntries: number;
  /** By slot. */
  #status = new Uint8Array(0);
  /** Nothing was stored when memory was last empty, so every key is resident. */
  isComplete = true;

  constructor(backing: Backing | undefined, maxEntries: number) {
    this.#backing = backing;
    this.#maxEntries = maxEntries;
    this.clear();
  }

  clear(): void {
    this.index = new KeyIndex();
    this.#status = new Uint8Array(0);
    this.isComplete = this.#backing?.tree().isEmpty ?? true;
  }

  slots(keys: RowKeys): Int32Array {
    const slots = keys.byRow(this.index.slots(keys.packed));
    if (!this.isComplete) this.#status = withRoom(this.#status, this.index.count);
    return slots;
  }

  slot(keys: RowKeys, row: number): number {
    const slot = this.index.slot(keys.packed, keys.placeOf(row));
    if (!this.isComplete) this.#status = withRoom(this.#status, this.index.count);
    return slot;
  }

  isResident(slot: number): boolean {
    return this.isComplete || this.#status[slot] === RESIDENT;
  }

  /**
   * Reads the keys that have not been read, all at once, and hands the entries of those that are small enough to `admit`.
   * Past a bound on their total, the rest stay unread.
   */
  load(slots: Int32Array, admit: (slot: number, entries: readonly StoredEntry[]) => void): Soon<void> {
    if (this.isComplete) return undefined;
    let roomBytes = MAX_LOAD_BYTES;
    const unread = this.index.inStoredOrder(slots.filter((slot) => this.#status[slot] === UNREAD));
    return overlapped(unread.length, (i) => {
      const slot = unread[i];
      if (this.#status[slot] !== UNREAD || roomBytes < 0) return undefined;
      this.#status[slot] = PAGED;
      const entries: StoredEntry[] = [];
      const settle = (): void => {
        if (entries.length > this.#maxEntries) return;
        if (roomBytes >= 0) admit(slot, entries);
        this.#status[slot] = roomBytes >= 0 ? RESIDENT : UNREAD;
      };
      const reading = forEach(this.stored(slot) as Cursor, ({ bytes, entry, keyStart, keyEnd, weight }) => {
        roomBytes -= keyEnd - entry;
        return entries.push({ bytes, entry, keyStart, keyEnd, weight }) <= this.#maxEntries && roomBytes >= 0;
      });
      return reading ? reading.then(settle) : settle();
    });
  }

  /** The entries of a key that is not resident: from `bound` on, or in reverse from just below it. */
  stored(slot: number, reverse = false, bound?: Buffer): Cursor | undefined {
    if (!this.#backing || this.isResident(slot)) return undefined;
    const prefix = this.index.prefix(slot);
    const from = bound && Buffer.concat([prefix, bound]);
    const [lower, upper] = reverse ? [prefix, from ?? prefixEnd(prefix)] : [from ?? prefix, prefixEnd(prefix)];
    return this.#backing.tree().scan({ lower, upper, reverse, hash: this.index.hash(slot) });
  }
}
