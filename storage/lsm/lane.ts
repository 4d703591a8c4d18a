/** A lane walks the part of one run or one layer that falls in a range. A cursor merges lanes. */

import { NO_BYTES, viewOf } from '../../types/bytes.ts';
import type { Soon } from '../../types/deferred.ts';
import { keepShapeOf } from '../../types/garbage.ts';
import type { BlockCache } from './block-cache.ts';
import { mayContain } from './bloom.ts';
import { keyEndAt, PREFETCH_ENTRIES, prefetchEntries } from './entry.ts';
import { lowerBound, type Sorted } from './run.ts';
import type { Layer, SegmentIndex } from './segment.ts';

/** A run that is larger has left the processor's cache by the time that it is read. */
const MIN_PREFETCHING_BYTES = 256 * 1024;

export interface Range {
  /** Inclusive. */
  readonly lower?: Buffer;
  /** Exclusive. */
  readonly upper?: Buffer;
  readonly reverse?: boolean;
  /** The hash that all entries in the range share, if they do: it lets Bloom filters rule places out. */
  readonly hash?: number;
}

/** Yields blocks. When it must wait it yields a promise, and is resumed with that promise's value. */
export type BlockFeed = Iterator<Sorted | Promise<unknown>, void, unknown>;

export class Lane {
  /** Of two lanes with the same key, the one with the lower age is newer. */
  readonly age: number;
  bytes: Buffer = NO_BYTES;
  view: DataView = viewOf(NO_BYTES);
  entry = 0;
  keyEnd = 0;
  readonly #range: Range;
  readonly #feed: BlockFeed | undefined;
  #entries: Int32Array | undefined;
  #next = 0;
  #remaining = 0;

  constructor(age: number, range: Range, source: Sorted | BlockFeed) {
    this.age = age;
    this.#range = range;
    if ('entries' in source) this.#enter(source);
    else this.#feed = source;
  }

  /** Moves to the next entry, or at first to the first. Returns whether there is one. */
  advance(resumeWith?: unknown): Soon<boolean> {
    while (this.#remaining === 0 || !this.#entries) {
      const step = this.#feed?.next(resumeWith);
      if (!step || step.done) return false;
      if (step.value instanceof Promise) return step.value.then((value) => this.advance(value));
      this.#enter(step.value);
    }
    if (this.#remaining % PREFETCH_ENTRIES === 0 && this.bytes.length > MIN_PREFETCHING_BYTES && !this.#range.reverse)
      prefetchEntries(this.bytes, this.#entries, this.#next, this.#next + PREFETCH_ENTRIES);
    this.entry = this.#entries[this.#next];
    this.keyEnd = keyEndAt(this.bytes, this.entry);
    this.#next += this.#range.reverse ? -1 : 1;
    this.#remaining--;
    return true;
  }

  #enter(sorted: Sorted): void {
    const { lower, upper, reverse } = this.#range;
    const from = lower ? lowerBound(sorted, lower) : 0;
    const to = upper ? lowerBound(sorted, upper) : sorted.entries.length;
    this.bytes = sorted.bytes;
    this.view = viewOf(sorted.bytes);
    this.#entries = sorted.entries;
    this.#next = reverse ? to - 1 : from;
    this.#remaining = Math.max(0, to - from);
  }
}

keepShapeOf(new Lane(0, {}, { bytes: NO_BYTES, entries: new Int32Array(0) }));

/** The blocks that may hold part of `range`. The longer a scan goes on, the further it reads ahead. */
export function* blocksOf(segments: Layer, range: Range, cache: BlockCache, maxReadBlocks: number): BlockFeed {
  const { lower, upper, reverse, hash } = range;
  let readAhead = 1;
  for (const segment of reverse ? segments.toReversed() : segments) {
    const index = yield* settle(cache.index(segment));
    if (hash !== undefined && !mayContain(index.bloom, hash)) continue;
    let from = lower ? firstBlock(index, lower) : 0;
    let to = upper ? lowerBound(index.blocks, upper) : index.blocks.entries.length;
    while (from < to) {
      const cached = cache.has(segment, reverse ? to - 1 : from);
      const count = cached ? 1 : Math.min(readAhead, to - from);
      const start = reverse ? to - count : from;
      if (reverse) to -= count;
      else from += count;
      if (!cached) readAhead = Math.min(readAhead * 2, maxReadBlocks);
      if (count === 1) {
        yield yield* settle(cache.block(segment, index, start));
      } else {
        const blocks = yield* settle(cache.stretch(segment, index, start, start + count));
        yield* reverse ? blocks.reverse() : blocks;
      }
    }
  }
}

function* settle<T>(value: Soon<T>): Generator<Promise<unknown>, T, unknown> {
  return value instanceof Promise ? ((yield value) as T) : value;
}

function firstBlock(index: SegmentIndex, lower: Buffer): number {
  return Math.max(0, lowerBound(index.blocks, lower) - 1);
}
