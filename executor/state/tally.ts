/**
 * For each key, how often each value has been seen. In the LSM it is a multiset. In memory it is a hash table, as
 * nobody asks for its order, and every value that it holds has its whole count.
 */

import type { Cursor } from '../../storage/lsm/cursor.ts';
import { EntryWriter } from '../../storage/lsm/entry.ts';
import { Run } from '../../storage/lsm/run.ts';
import type { Batch } from '../../types/batch.ts';
import { ByteWriter } from '../../types/bytes.ts';
import { ValueColumn } from '../../types/column.ts';
import { forEach, overlapped, type Soon } from '../../types/deferred.ts';
import { ascending, keyWriter } from '../../types/key.ts';
import type { SqlType } from '../../types/type.ts';
import { NumberSet, withRoom } from './arrays.ts';
import { KeyIndex } from './key-index.ts';
import { Residency, type StoredEntry } from './residency.ts';
import { RowKeys } from './row-keys.ts';
import type { Backing, StateCache } from './state.ts';

/** A member is the slot of its key, and then its value. */
const SLOT_BYTES = 4;
/** An entry's header and a short key. */
const ENTRY_OVERHEAD_BYTES = 24;

/** The slots that another table has for the same keys. They spare this one a lookup for each row. */
interface Groups {
  readonly slots: Int32Array;
  readonly generation: number;
}

export class Tally implements StateCache {
  readonly #backing: Backing | undefined;
  readonly #keys: Residency;
  readonly #memberKeys: RowKeys;
  #members = new KeyIndex();
  #dirty = new NumberSet();
  /** By member. */
  #counts = new Float64Array(0);
  #changes = new Float64Array(0);
  /** Each holds a slot plus one, or zero. */
  #slotsOfGroups = new Int32Array(0);
  #generation = 0;
  /** The rows of the batch at hand that have a weight, and the slots of their keys. */
  #rows = new Int32Array(0);
  #slots = new Int32Array(0);

  /** A value has columns of `types`. */
  constructor(backing: Backing | undefined, residentEntries: number, types: readonly SqlType[]) {
    const writeValue = keyWriter(types, ascending([...types.keys()]));
    this.#backing = backing;
    this.#keys = new Residency(backing, residentEntries);
    this.#memberKeys = new RowKeys([...types.keys(), types.length], (columns, i, out) => {
      out.int32(this.#slots[i]);
      writeValue(columns, i, out);
    });
  }

  get isComplete(): boolean {
    return this.#keys.isComplete;
  }

  get bytes(): number {
    return this.#keys.index.bytes + this.#members.bytes + this.#counts.byteLength * 2;
  }

  get dirtyBytes(): number {
    const { size } = this.#dirty;
    return size && Math.ceil(size * (ENTRY_OVERHEAD_BYTES + this.#members.keyBytes / this.#members.count));
  }

  /**
   * Adds each row of `batch`, which is a value, to its key, by its weight.
   * Sets `turns` to 1 where a value has come that the key did not have, to -1 where the last has gone, and otherwise to 0.
   */
  async add(keys: RowKeys, groups: Groups, batch: Batch, turns: Float64Array): Promise<void> {
    const length = this.#choose(keys, groups, batch);
    const loading = this.#keys.load(this.#slots.subarray(0, length), (slot, entries) => this.#admit(slot, entries));
    if (loading) await loading;
    const known = this.#members.count;
    const memberKeys = this.#memberKeys.fill(this.#chosen(batch, length));
    const members = memberKeys.byRow(this.#members.slots(memberKeys.packed));
    this.#reserve();
    const reading = this.#keys.isComplete
      ? undefined
      : overlapped(this.#members.count - known, (i) => this.#read(known + i));
    if (reading) await reading;
    this.#count(members, batch.weights, turns.fill(0, 0, batch.length));
  }

  writeBack(): void {
    if (!this.#backing || this.#dirty.size === 0) return;
    const { index } = this.#keys;
    const writer = new EntryWriter(this.dirtyBytes);
    for (const member of this.#dirty.drain()) {
      if (this.#changes[member] === 0) continue;
      const slot = this.#members.int32At(member);
      writer.begin();
      index.writePrefix(slot, writer.out);
      this.#members.writeKey(member, writer.out, SLOT_BYTES);
      writer.add(index.hash(slot), this.#changes[member]);
      this.#changes[member] = 0;
    }
    this.#backing.write(new Run(writer.out.written()));
  }

  evict(): void {
    this.#keys.clear();
    this.#slotsOfGroups = new Int32Array(0);
    this.#members = new KeyIndex();
    this.#dirty = new NumberSet();
    this.#counts = new Float64Array(0);
    this.#changes = new Float64Array(0);
  }

  /** Returns how many rows have a weight. */
  #choose(keys: RowKeys, groups: Groups, { length, weights }: Batch): number {
    if (groups.generation !== this.#generation) this.#slotsOfGroups = new Int32Array(0);
    this.#generation = groups.generation;
    this.#rows = withRoom(this.#rows, length);
    this.#slots = withRoom(this.#slots, length);
    const [rows, slots] = [this.#rows, this.#slots];
    let count = 0;
    // A FILTER makes the weights hard to predict, so this loop has no branch.
    for (let row = 0; row < length; row++) {
      rows[count] = row;
      count += Number(weights[row] !== 0);
    }
    for (let i = 0; i < count; i++) {
      const row = rows[i];
      const group = groups.slots[row];
      if (group >= this.#slotsOfGroups.length) this.#slotsOfGroups = withRoom(this.#slotsOfGroups, group + 1);
      this.#slotsOfGroups[group] ||= this.#keys.slot(keys, row) + 1;
      slots[i] = this.#slotsOfGroups[group] - 1;
    }
    return count;
  }

  /** The values of the rows that have a weight, and then their slots. */
  #chosen(batch: Batch, length: number): Batch {
    const slots = new ValueColumn(length);
    slots.numbers.set(this.#slots.subarray(0, length));
    const values = batch.columns.map((column) =>
      length === batch.length ? column : column.gather(this.#rows, length),
    );
    return { length, columns: [...values, slots], weights: batch.weights };
  }

  #count(members: Int32Array, weights: Float64Array, turns: Float64Array): void {
    const [rows, counts, changes] = [this.#rows, this.#counts, this.#changes];
    const dirty = this.#backing && this.#dirty;
    for (let i = 0; i < members.length; i++) {
      const member = members[i];
      const weight = weights[rows[i]];
      const before = counts[member];
      counts[member] = before + weight;
      changes[member] += weight;
      dirty?.add(member);
      if (before === 0) turns[rows[i]] = 1;
      else if (before + weight === 0) turns[rows[i]] = -1;
    }
  }

  #reserve(): void {
    this.#counts = withRoom(this.#counts, this.#members.count);
    this.#changes = withRoom(this.#changes, this.#members.count);
  }

  #admit(slot: number, entries: readonly StoredEntry[]): void {
    const prefixLength = this.#keys.index.prefixLength(slot);
    const out = new ByteWriter();
    for (const { bytes, keyStart, keyEnd, weight } of entries) {
      const known = this.#members.count;
      out.length = 0;
      out.int32(slot);
      out.range(bytes, keyStart + prefixLength, keyEnd);
      if (this.#members.add(out.written()) < known) continue;
      this.#reserve();
      this.#counts[known] = weight;
    }
  }

  /** A key with very many values is not loaded, so each is read when it is first met. */
  #read(member: number): Soon<void> {
    const slot = this.#members.int32At(member);
    if (this.#keys.isResident(slot)) return undefined;
    const out = new ByteWriter();
    this.#members.writeKey(member, out, SLOT_BYTES);
    const value = out.written();
    return forEach(this.#keys.stored(slot, false, value) as Cursor, (cursor) => {
      if (cursor.key().subarray(this.#keys.index.prefixLength(slot)).equals(value))
        this.#counts[member] = cursor.weight;
      return false;
    });
  }
}
