/**
 * For each key, a sorted set of byte strings with weights: the rows of one side of a join, or the values under
 * a min. In the LSM each member is an ADD, so adding to a key never needs to read it.
 *
 * Memory holds all the members of a resident key, and of any other just the changes since the last write-back.
 */

import { EntryWriter } from '../../storage/lsm/entry.ts';
import { Run } from '../../storage/lsm/run.ts';
import { forEach, overlapped, type Soon } from '../../types/deferred.ts';
import { NumberSet, withRoom } from './arrays.ts';
import { AFTER, BEFORE, Forest, type Side } from './forest.ts';
import { type Member, Members } from './members.ts';
import type { Packed } from './packed.ts';
import { Residency } from './residency.ts';
import type { RowKeys } from './row-keys.ts';
import type { Backing, SlotLife, StateCache, StateSpace } from './state.ts';

/** An entry's header and a short key. */
const ENTRY_OVERHEAD_BYTES = 24;

export function openMultiset(space: StateSpace, part: number, slotLife?: SlotLife): Multiset {
  return space.open(part, (backing) => new Multiset(backing, space.residentEntries), slotLife);
}

export class Multiset implements StateCache {
  dirtyBytes = 0;
  readonly #backing: Backing | undefined;
  readonly #keys: Residency;
  #forest = new Forest();
  #dirty = new NumberSet();
  /** By node. A node whose weight is zero is out of its set, and lives on only while it is dirty. */
  #weights = new Float64Array(0);
  #changes = new Float64Array(0);

  constructor(backing: Backing | undefined, residentEntries: number) {
    this.#backing = backing;
    this.#keys = new Residency(backing, residentEntries);
  }

  get isComplete(): boolean {
    return this.#keys.isComplete;
  }

  get bytes(): number {
    return this.#keys.index.bytes + this.#forest.bytes + this.#weights.byteLength * 2;
  }

  slots(keys: RowKeys): Int32Array {
    const slots = this.#keys.slots(keys);
    this.#forest.reserve(this.#keys.index.count);
    return slots;
  }

  /** As `slots`, but a key that is known to have no members may get -1, and so take no memory. */
  probe(keys: RowKeys): Int32Array {
    return this.#keys.isComplete ? keys.byRow(this.#keys.index.probe(keys.packed)) : this.slots(keys);
  }

  /** Walks are cheaper afterwards. */
  load(slots: Int32Array): Soon<void> {
    return this.#keys.load(slots, (slot, entries) => {
      const prefixLength = this.#keys.index.prefixLength(slot);
      for (const { bytes, keyStart, keyEnd, weight } of entries)
        this.#reweigh(this.#node(slot, bytes, keyStart + prefixLength, keyEnd), weight);
    });
  }

  add(slot: number, bytes: Buffer, start: number, end: number, weight: number): void {
    this.#change(this.#node(slot, bytes, start, end), weight);
  }

  /** `members` came from a walk that has ended. */
  remove(slot: number, members: readonly Member[]): void {
    for (const { bytes, start, end, weight } of members) this.add(slot, bytes, start, end, -weight);
  }

  /** Adds member `i` to `slots[i]`, unless its weight is zero. */
  addAll(slots: Int32Array, { bytes, offsets, length }: Packed, weights: Float64Array): void {
    for (let i = 0; i < length; i++)
      if (weights[i] !== 0) this.add(slots[i], bytes, offsets[i], offsets[i + 1], weights[i]);
  }

  /** As `addAll`, but it reads: it returns the weight that each member had just before its turn. */
  async addCounting(
    slots: Int32Array,
    { bytes, offsets, length }: Packed,
    weights: Float64Array,
  ): Promise<Float64Array> {
    const before = new Float64Array(length);
    await this.load(slots);
    await overlapped(length, (i) => {
      if (weights[i] === 0 || this.#keys.isResident(slots[i])) return undefined;
      const member = bytes.subarray(offsets[i], offsets[i + 1]);
      const cursor = this.#keys.stored(slots[i], false, member);
      return (
        cursor &&
        forEach(cursor, ({ weight }) => {
          if (cursor.key().subarray(this.#keys.index.prefixLength(slots[i])).equals(member)) before[i] = weight;
          return false;
        })
      );
    });
    for (let i = 0; i < length; i++) {
      if (weights[i] === 0) continue;
      const node = this.#node(slots[i], bytes, offsets[i], offsets[i + 1]);
      before[i] += this.#weights[node];
      this.#change(node, weights[i]);
    }
    return before;
  }

  /** In order, from `bound` on. */
  ascending(slot: number, bound?: Buffer): Members {
    return this.#walk(slot, AFTER, bound);
  }

  /** In reverse order, from just below `bound`. */
  descending(slot: number, bound?: Buffer): Members {
    return this.#walk(slot, BEFORE, bound);
  }

  /** The least member of each of `slots`, if it has any. */
  async firsts(slots: Int32Array): Promise<(Member | undefined)[]> {
    const found = new Array<Member | undefined>(slots.length);
    await this.load(slots);
    await overlapped(slots.length, (i) =>
      forEach(this.ascending(slots[i]), (members) => {
        found[i] = members.current();
        return false;
      }),
    );
    return found;
  }

  writeBack(): void {
    if (!this.#backing || this.#dirty.size === 0) return;
    const forest = this.#forest;
    const { index } = this.#keys;
    const writer = new EntryWriter(this.dirtyBytes);
    const nodes = this.#dirty.drain();
    for (let i = 0; i < nodes.length; i++) {
      const node = nodes[i];
      const slot = forest.slot(node);
      if (this.#changes[node] !== 0) {
        writer.begin();
        index.writePrefix(slot, writer.out);
        writer.out.range(forest.chunk(node), forest.start(node), forest.end(node));
        writer.add(index.hash(slot), this.#changes[node]);
        this.#changes[node] = 0;
      }
      if (this.#weights[node] === 0) forest.release(node);
      else if (!this.#keys.isResident(slot)) this.#reweigh(node, -this.#weights[node]);
    }
    this.dirtyBytes = 0;
    this.#backing.write(new Run(writer.out.written()));
  }

  evict(): void {
    this.#keys.clear();
    this.#forest = new Forest();
    this.#dirty = new NumberSet();
    this.#weights = new Float64Array(0);
    this.#changes = new Float64Array(0);
  }

  #walk(slot: number, direction: Side, bound: Buffer | undefined): Members {
    const cursor = this.#keys.stored(slot, direction === BEFORE, bound);
    const stored = cursor && { cursor, prefixLength: this.#keys.index.prefixLength(slot) };
    return new Members(this.#forest, this.#weights, this.#forest.first(slot, direction, bound), direction, stored);
  }

  #node(slot: number, bytes: Buffer, start: number, end: number): number {
    const node = this.#forest.insert(slot, bytes, start, end);
    if (node >= this.#weights.length) {
      this.#weights = withRoom(this.#weights, node + 1);
      this.#changes = withRoom(this.#changes, node + 1);
    }
    return node;
  }

  #change(node: number, weight: number): void {
    if (this.#backing) {
      this.#changes[node] += weight;
      if (this.#dirty.add(node))
        this.dirtyBytes += this.#forest.end(node) - this.#forest.start(node) + ENTRY_OVERHEAD_BYTES;
    }
    this.#reweigh(node, weight);
  }

  #reweigh(node: number, by: number): void {
    this.#weights[node] += by;
    if (this.#weights[node] !== 0) return;
    this.#forest.unlink(node);
    if (!this.#dirty.has(node)) this.#forest.release(node);
  }
}
