/**
 * The rows of a join's input that only ever grows. Each is encoded once, straight into the entry that the LSM will
 * hold, and chained to the others of its key, newest first. Writing back copies nothing: it shares the buffers.
 *
 * As in a multiset, a key is either resident, or else is read from the LSM and from the rows not yet written back.
 */

import type { Cursor } from '../../storage/lsm/cursor.ts';
import { ENTRY_HEADER_BYTES, EntryWriter, weightAt } from '../../storage/lsm/entry.ts';
import { Run } from '../../storage/lsm/run.ts';
import type { Batch } from '../../types/batch.ts';
import { NO_BYTES } from '../../types/bytes.ts';
import type { Soon } from '../../types/deferred.ts';
import type { RowWriter } from '../../types/row.ts';
import { withRoom } from './arrays.ts';
import { Residency } from './residency.ts';
import type { RowKeys } from './row-keys.ts';
import type { RowSet, RowWalk } from './row-set.ts';
import type { Backing, StateCache } from './state.ts';

/** The fields of a node. No node is numbered zero. */
const NEXT = 0;
const PAGE = 1;
const ENTRY = 2;
const FIELDS = 3;

const PAGE_BYTES = 4 * 1024 * 1024;
/** A page is closed this far short of full, so that it seldom has to grow. */
const PAGE_SLACK_BYTES = 16 * 1024;

/** Entries end to end. Those that were loaded from the LSM have pages of their own. */
interface Page {
  readonly number: number;
  readonly entries: EntryWriter;
  /** How much of it has been written back. */
  written: number;
}

export class RowLog implements RowSet, StateCache {
  dirtyBytes = 0;
  readonly #backing: Backing | undefined;
  readonly #write: RowWriter;
  readonly #keys: Residency;
  #pages: Page[] = [];
  #pageBytes = 0;
  /** The pages that may have something to write back. New rows go to the last. */
  #unwritten: Page[] = [];
  #loadPage: Page | undefined;
  #nodes = new Int32Array(0);
  #nodeLimit = 1;
  /** The nodes below this one have been written back. */
  #firstUnwritten = 1;
  /** By slot. */
  #heads = new Int32Array(0);

  constructor(backing: Backing | undefined, residentEntries: number, write: RowWriter) {
    this.#backing = backing;
    this.#write = write;
    this.#keys = new Residency(backing, residentEntries);
  }

  get isComplete(): boolean {
    return this.#keys.isComplete;
  }

  get bytes(): number {
    return this.#keys.index.bytes + this.#pageBytes + this.#nodes.byteLength + this.#heads.byteLength;
  }

  slots(keys: RowKeys): Int32Array {
    const slots = this.#keys.slots(keys);
    this.#heads = withRoom(this.#heads, this.#keys.index.count);
    return slots;
  }

  probe(keys: RowKeys): Int32Array {
    return this.#keys.isComplete ? keys.byRow(this.#keys.index.probe(keys.packed)) : this.slots(keys);
  }

  load(slots: Int32Array): Soon<void> {
    return this.#keys.load(slots, (slot, stored) => {
      this.#cutWritten(slot);
      for (const { bytes, entry, weight } of stored) {
        this.#loadPage = this.#withSpace(this.#loadPage);
        const { entries } = this.#loadPage;
        this.#link(slot, this.#loadPage);
        this.#pageBytes -= entries.out.length;
        entries.copy(bytes, entry, weight);
        this.#pageBytes += entries.out.length;
      }
    });
  }

  add(slots: Int32Array, { length, columns, weights }: Batch): void {
    const { index } = this.#keys;
    let page = this.#unwritten.at(-1);
    let added = 0;
    for (let row = 0; row < length; row++) {
      const before = page;
      page = this.#withSpace(page);
      if (page !== before) this.#unwritten.push(page);
      const { entries } = page;
      const start = entries.out.length;
      this.#link(slots[row], page);
      entries.begin();
      index.writePrefix(slots[row], entries.out);
      this.#write(columns, row, entries.out);
      entries.add(index.hash(slots[row]), weights[row]);
      added += entries.out.length - start;
    }
    this.#pageBytes += added;
    this.dirtyBytes += added;
  }

  walk(slot: number): RowWalk {
    const cursor = this.#keys.stored(slot);
    const skip = ENTRY_HEADER_BYTES + this.#keys.index.prefixLength(slot);
    return new LogWalk(this.#pages, this.#nodes, this.#heads[slot], cursor ? this.#firstUnwritten : 1, skip, cursor);
  }

  writeBack(): void {
    for (const page of this.#unwritten) {
      const fresh = page.entries.out.written().subarray(page.written);
      if (fresh.length > 0) this.#backing?.write(new Run(fresh));
      page.written += fresh.length;
    }
    this.#unwritten = this.#unwritten.slice(-1);
    this.#firstUnwritten = this.#nodeLimit;
    this.dirtyBytes = 0;
  }

  evict(): void {
    this.#keys.clear();
    this.#pages = [];
    this.#unwritten = [];
    this.#pageBytes = 0;
    this.#loadPage = undefined;
    this.#nodes = new Int32Array(0);
    this.#heads = new Int32Array(0);
    this.#nodeLimit = 1;
    this.#firstUnwritten = 1;
  }

  /** A log that has filled one page will probably fill the next, so that one starts at its full size. */
  #withSpace(page: Page | undefined): Page {
    if (page && page.entries.out.length < PAGE_BYTES - PAGE_SLACK_BYTES) return page;
    const isBusy = (this.#pages.at(-1)?.entries.out.length ?? 0) > PAGE_BYTES / 16;
    const fresh = { number: this.#pages.length, entries: new EntryWriter(isBusy ? PAGE_BYTES : undefined), written: 0 };
    this.#pages.push(fresh);
    return fresh;
  }

  /** Chains the entry that is about to be written. */
  #link(slot: number, page: Page): void {
    const at = this.#nodeLimit * FIELDS;
    if (at + FIELDS > this.#nodes.length) this.#nodes = withRoom(this.#nodes, at + FIELDS);
    this.#nodes[at + NEXT] = this.#heads[slot];
    this.#nodes[at + PAGE] = page.number;
    this.#nodes[at + ENTRY] = page.entries.out.length;
    this.#heads[slot] = this.#nodeLimit++;
  }

  /** Drops from a chain the rows that the LSM is about to supply. */
  #cutWritten(slot: number): void {
    let last = 0;
    for (let node = this.#heads[slot]; node >= this.#firstUnwritten; node = this.#nodes[node * FIELDS + NEXT])
      last = node;
    if (last === 0) this.#heads[slot] = 0;
    else this.#nodes[last * FIELDS + NEXT] = 0;
  }
}

/** Follows a chain while its nodes are at least `firstNode`, and then the cursor. */
class LogWalk implements RowWalk {
  bytes: Buffer = NO_BYTES;
  start = 0;
  weight = 0;
  node = 0;
  readonly #pages: readonly Page[];
  readonly #nodes: Int32Array;
  readonly #firstNode: number;
  readonly #rowOffset: number;
  readonly #cursor: Cursor | undefined;
  #nextNode: number;

  constructor(
    pages: readonly Page[],
    nodes: Int32Array,
    head: number,
    firstNode: number,
    rowOffset: number,
    cursor: Cursor | undefined,
  ) {
    this.#pages = pages;
    this.#nodes = nodes;
    this.#nextNode = head;
    this.#firstNode = firstNode;
    this.#rowOffset = rowOffset;
    this.#cursor = cursor;
  }

  next(): Soon<boolean> {
    const node = this.#nextNode;
    if (node < this.#firstNode) {
      const moved = this.#cursor?.next() ?? false;
      return moved instanceof Promise
        ? moved.then((found) => found && this.#takeStored())
        : moved && this.#takeStored();
    }
    const entry = this.#nodes[node * FIELDS + ENTRY];
    this.node = node;
    this.bytes = this.#pages[this.#nodes[node * FIELDS + PAGE]].entries.out.bytes;
    this.start = entry + this.#rowOffset;
    this.weight = weightAt(this.bytes, entry);
    this.#nextNode = this.#nodes[node * FIELDS + NEXT];
    return true;
  }

  #takeStored(): true {
    const { bytes, entry, weight } = this.#cursor as Cursor;
    this.node = 0;
    this.bytes = bytes;
    this.start = entry + this.#rowOffset;
    this.weight = weight;
    return true;
  }
}
