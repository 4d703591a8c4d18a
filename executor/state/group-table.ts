/** For each key, a count of rows and the state of some accumulators. In the LSM that is one PUT, until no rows are left. */

import type { Accumulator } from '../../functions/definition.ts';
import { EntryWriter } from '../../storage/lsm/entry.ts';
import type { Lane } from '../../storage/lsm/lane.ts';
import { Run } from '../../storage/lsm/run.ts';
import { ByteReader, prefixEnd } from '../../types/bytes.ts';
import { overlapped, type Soon } from '../../types/deferred.ts';
import { NumberSet, withRoom } from './arrays.ts';
import { KeyIndex } from './key-index.ts';
import type { RowKeys } from './row-keys.ts';
import type { Backing, StateCache } from './state.ts';

/** Something that is kept by slot. */
export type SlotState = Pick<Accumulator, 'reserve' | 'write' | 'read' | 'bytes'>;

/** Eviction replaces the state, so its owner looks it up each time. */
export interface Kept<T extends SlotState> {
  readonly current: T;
}

export class GroupTable implements StateCache {
  /** By slot. */
  rows = new Float64Array(0);
  /** Slots stay the same for as long as this does. */
  generation = 0;
  readonly #backing: Backing | undefined;
  readonly #states: { current: SlotState; readonly create: () => SlotState }[] = [];
  #keys = new KeyIndex();
  #dirty = new NumberSet();
  /** The slots that have an entry in the LSM. */
  #isStored = new Uint8Array(0);
  isComplete: boolean;

  constructor(backing: Backing | undefined) {
    this.#backing = backing;
    this.isComplete = backing?.tree().isEmpty ?? true;
  }

  get bytes(): number {
    return this.#states.reduce((sum, { current }) => sum + current.bytes, this.#keys.bytes + this.rows.byteLength);
  }

  get dirtyBytes(): number {
    // Arrays that grow by doubling are at least half full.
    return this.#dirty.size && Math.ceil((this.#dirty.size * this.bytes) / this.#keys.count / 2);
  }

  /** States are stored in the order of these calls. */
  keep<T extends SlotState>(create: () => T): Kept<T> {
    const state = { current: create(), create };
    this.#states.push(state);
    return state;
  }

  /** Reads the keys that are not in memory. */
  async slots(keys: RowKeys): Promise<Int32Array> {
    const known = this.#keys.count;
    const slots = keys.byRow(this.#keys.slots(keys.packed));
    const { count } = this.#keys;
    if (count === known) return slots;
    this.rows = withRoom(this.rows, count);
    this.#isStored = withRoom(this.#isStored, count);
    for (const { current } of this.#states) current.reserve(count);
    if (this.isComplete) return slots;
    const unread = this.#keys.inStoredOrder(new Int32Array(count - known).map((_, i) => known + i));
    await overlapped(unread.length, (i) => this.#load(unread[i]));
    return slots;
  }

  markDirty(slot: number): void {
    if (this.#backing) this.#dirty.add(slot);
  }

  writeBack(): void {
    if (!this.#backing || this.#dirty.size === 0) return;
    const writer = new EntryWriter(this.dirtyBytes);
    for (const slot of this.#dirty.drain()) {
      const hasRows = this.rows[slot] !== 0;
      if (!hasRows && this.#isStored[slot] === 0) continue;
      this.#isStored[slot] = hasRows ? 1 : 0;
      writer.begin();
      this.#keys.writePrefix(slot, writer.out);
      if (!hasRows) {
        writer.delete(this.#keys.hash(slot));
        continue;
      }
      writer.put(this.#keys.hash(slot));
      writer.out.signedVarint(this.rows[slot]);
      for (const { current } of this.#states) current.write(slot, writer.out);
      writer.endValue();
    }
    this.#backing.write(new Run(writer.out.written()));
  }

  evict(): void {
    this.generation++;
    this.rows = new Float64Array(0);
    this.#keys = new KeyIndex();
    this.#dirty = new NumberSet();
    this.#isStored = new Uint8Array(0);
    for (const state of this.#states) state.current = state.create();
    this.isComplete = this.#backing?.tree().isEmpty ?? true;
  }

  #load(slot: number): Soon<void> {
    const lower = this.#keys.prefix(slot);
    const range = { lower, upper: prefixEnd(lower), hash: this.#keys.hash(slot) };
    const stored = (this.#backing as Backing).tree().get(range);
    return stored instanceof Promise ? stored.then((found) => this.#admit(slot, found)) : this.#admit(slot, stored);
  }

  #admit(slot: number, stored: Lane | undefined): void {
    if (!stored) return;
    const input = new ByteReader(stored.bytes, stored.keyEnd);
    this.rows[slot] = input.signedVarint();
    this.#isStored[slot] = 1;
    for (const { current } of this.#states) current.read(slot, input);
  }
}
