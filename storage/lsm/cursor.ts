/** Reads a range of a table in key order, each key once, by merging its runs and layers. */

import { compareViews, NO_BYTES } from '../../types/bytes.ts';
import type { Soon } from '../../types/deferred.ts';
import { keepShapeOf } from '../../types/garbage.ts';
import { ADD, DELETE, ENTRY_HEADER_BYTES, kindAt, weightAt } from './entry.ts';
import type { Lane } from './lane.ts';

export class Cursor {
  /** The current entry is at `entry` in `bytes`, which never change. Its value starts where its key ends. */
  bytes: Buffer = NO_BYTES;
  entry = 0;
  keyStart = 0;
  keyEnd = 0;
  /** The sum of the key's ADDs, or one for a PUT. */
  weight = 0;
  readonly #sign: number;
  readonly #keepDeletes: boolean;
  readonly #heap: Lane[] = [];
  /** The lanes that have given up their current entry. */
  readonly #spent: Lane[];
  /** The current entry's key is known to be in no other lane. */
  #isAhead = false;

  constructor(lanes: Lane[], reverse: boolean, keepDeletes: boolean) {
    this.#spent = lanes;
    this.#sign = reverse ? -1 : 1;
    this.#keepDeletes = keepDeletes;
  }

  /** Moves to the next entry, or at first to the first. Returns whether there is one. */
  next(): Soon<boolean> {
    const heap = this.#heap;
    for (;;) {
      let newest = this.#spent.length === 1 ? this.#advanceAlone() : undefined;
      if (newest instanceof Promise) return newest.then(() => this.next());
      if (!newest) {
        const waits = this.#advanceSpent();
        if (waits) return Promise.all(waits).then(() => this.next());
        if (heap.length === 0) return false;
        newest = this.#pop();
        this.#isAhead = false;
      }
      const { bytes, entry } = newest;
      const kind = kindAt(bytes, entry);
      let weight = kind === ADD ? weightAt(bytes, entry) : 1;
      while (!this.#isAhead && heap.length > 0 && compareKeys(heap[0], newest) === 0) {
        const older = this.#pop();
        if (kind === ADD) weight += weightAt(older.bytes, older.entry);
      }
      if (weight === 0 || (kind === DELETE && !this.#keepDeletes)) continue;
      this.bytes = bytes;
      this.entry = entry;
      this.keyStart = entry + ENTRY_HEADER_BYTES;
      this.keyEnd = newest.keyEnd;
      this.weight = weight;
      return true;
    }
  }

  /** Starts the reads that `next` would wait for, so that those of many cursors can overlap. Wait before calling `next`. */
  prepare(): Soon<void> {
    const waits = this.#advanceSpent();
    return waits && Promise.all(waits).then(() => {});
  }

  key(): Buffer {
    return this.bytes.subarray(this.keyStart, this.keyEnd);
  }

  /** Neighbours in key order tend to lie in one lane. If it is still first, it need not enter the heap. */
  #advanceAlone(): Lane | Promise<void> | undefined {
    const lane = this.#spent[0];
    const moved = lane.advance();
    if (moved !== true) {
      this.#spent.pop();
      return moved === false ? undefined : moved.then((found) => (found ? this.#push(lane) : undefined));
    }
    const order = this.#heap.length === 0 ? -1 : compareKeys(lane, this.#heap[0]) * this.#sign;
    this.#isAhead = order < 0;
    if ((order || lane.age - this.#heap[0].age) > 0) this.#spent[0] = this.#replaceTop(lane);
    return this.#spent[0];
  }

  #advanceSpent(): Promise<void>[] | undefined {
    let waits: Promise<void>[] | undefined;
    while (this.#spent.length > 0) {
      const lane = this.#spent.pop() as Lane;
      const moved = lane.advance();
      if (moved === true) this.#push(lane);
      else if (moved !== false) {
        waits ??= [];
        waits.push(moved.then((found) => (found ? this.#push(lane) : undefined)));
      }
    }
    return waits;
  }

  #precedes(a: Lane, b: Lane): boolean {
    return (compareKeys(a, b) * this.#sign || a.age - b.age) < 0;
  }

  #push(lane: Lane): void {
    const heap = this.#heap;
    let at = heap.length;
    for (; at > 0 && this.#precedes(lane, heap[(at - 1) >> 1]); at = (at - 1) >> 1) heap[at] = heap[(at - 1) >> 1];
    heap[at] = lane;
  }

  #pop(): Lane {
    const last = this.#heap.pop() as Lane;
    const top = this.#heap.length === 0 ? last : this.#replaceTop(last);
    this.#spent.push(top);
    return top;
  }

  /** Returns the lane that was on top. */
  #replaceTop(lane: Lane): Lane {
    const heap = this.#heap;
    const top = heap[0];
    let at = 0;
    for (let child = 1; child < heap.length; at = child, child = 2 * at + 1) {
      if (child + 1 < heap.length && this.#precedes(heap[child + 1], heap[child])) child++;
      if (!this.#precedes(heap[child], lane)) break;
      heap[at] = heap[child];
    }
    heap[at] = lane;
    return top;
  }
}

keepShapeOf(new Cursor([], false, false));

function compareKeys(a: Lane, b: Lane): number {
  const aStart = a.entry + ENTRY_HEADER_BYTES;
  const bStart = b.entry + ENTRY_HEADER_BYTES;
  return compareViews(a.view, aStart, a.keyEnd - aStart, b.view, bStart, b.keyEnd - bStart);
}
