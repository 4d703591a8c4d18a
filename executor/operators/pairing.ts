/** Pairs each row of a batch with the stored rows under its key, a bounded number of pairs at a time. */

import { type Batch, gather } from '../../types/batch.ts';
import { forEach, overlapped, type Soon } from '../../types/deferred.ts';
import { RowCollector } from '../../types/row.ts';
import type { SqlType } from '../../types/type.ts';
import { withRoom } from '../state/arrays.ts';
import { NONE } from '../state/forest.ts';
import type { RowSet, RowWalk } from '../state/row-set.ts';

const MEMO_SIZE = 1024;

export interface Pairs {
  readonly length: number;
  /** For each pair, its row in the batch. */
  readonly rows: Int32Array;
  /** For each pair, its stored row, with that row's own weight. */
  readonly stored: Batch;
}

export class Pairing {
  readonly #set: RowSet;
  readonly #decoded: RowCollector;
  readonly #maxPairs: number;
  /** A stored row that many pairs share is decoded once. This says where a node may be in `#decoded`. */
  readonly #memo = new Int32Array(MEMO_SIZE);
  #nodes = new Int32Array(0);
  #rows = new Int32Array(0);
  #picks = new Int32Array(0);
  #count = 0;
  #slots: Int32Array = new Int32Array(0);
  #row = 0;
  #walk: RowWalk | undefined;

  constructor(set: RowSet, types: readonly SqlType[], maxPairs: number) {
    this.#set = set;
    this.#decoded = new RowCollector(types);
    this.#maxPairs = maxPairs;
  }

  /** `slots` has the key of each row, as `probe` gives it. */
  async *pairs(slots: Int32Array): AsyncGenerator<Pairs> {
    await this.#set.load(slots);
    this.#slots = slots;
    this.#row = -1;
    this.#walk = undefined;
    for (let more = true; more; ) {
      more = await this.#fill();
      const length = this.#count;
      if (length === 0) continue;
      const decoded = this.#decoded.take();
      this.#count = 0;
      yield {
        length,
        rows: this.#rows,
        stored: decoded.length === length ? decoded : gather(decoded, this.#picks, length),
      };
    }
  }

  /** Whether the key of each of `slots` has any rows. */
  async haveRows(slots: Int32Array): Promise<Uint8Array> {
    const found = new Uint8Array(slots.length);
    await this.#set.load(slots);
    await overlapped(slots.length, (i) =>
      slots[i] < 0
        ? undefined
        : forEach(this.#set.walk(slots[i]), () => {
            found[i] = 1;
            return false;
          }),
    );
    return found;
  }

  /** Returns whether there may be more. */
  #fill(): Soon<boolean> {
    while (this.#count < this.#maxPairs && !this.#decoded.isFull(this.#maxPairs)) {
      const walk = this.#walk;
      const moved = walk?.next() ?? false;
      if (moved instanceof Promise) return moved.then((found) => this.#take(found ? walk : undefined) && this.#fill());
      if (!this.#take(moved ? walk : undefined)) return false;
    }
    return true;
  }

  /** Takes the current row of the walk, or without one moves to the next row. Returns false after the last. */
  #take(member: RowWalk | undefined): boolean {
    if (!member) {
      do this.#row++;
      while (this.#row < this.#slots.length && this.#slots[this.#row] < 0);
      if (this.#row === this.#slots.length) return false;
      this.#walk = this.#set.walk(this.#slots[this.#row]);
      return true;
    }
    if (this.#count === this.#rows.length) {
      this.#rows = withRoom(this.#rows, this.#count + 1);
      this.#picks = withRoom(this.#picks, this.#count + 1);
      this.#nodes = withRoom(this.#nodes, this.#count + 1);
    }
    const { node } = member;
    let pick = this.#memo[node & (MEMO_SIZE - 1)];
    if (node === NONE || pick >= this.#decoded.length || this.#nodes[pick] !== node) {
      pick = this.#decoded.length;
      this.#decoded.add(member.bytes, member.start, member.weight);
      this.#nodes[pick] = node;
      this.#memo[node & (MEMO_SIZE - 1)] = pick;
    }
    this.#rows[this.#count] = this.#row;
    this.#picks[this.#count++] = pick;
    return true;
  }
}
