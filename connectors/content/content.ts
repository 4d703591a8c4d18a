/** What reading a file and reading an object have in common. */

import type { Batch } from '../../types/batch.ts';
import type { Position } from '../connector.ts';
import type { Cursor, Decoded, Decoder, LineReject } from '../formats/decoder.ts';
import type { Recipe } from '../formats/text-format.ts';
import type { Options } from '../options.ts';

/** Some of a file, as a decoder's input. */
export interface Range {
  readonly bytes: Buffer;
  readonly start: number;
  readonly end: number;
}

/** A file or an object, as it was when it was listed. */
export interface Content {
  /** For errors: `file "/data/trips.csv"`. */
  readonly title: string;
  /** For rejects: `trips.csv`. */
  readonly name: string;
  /** For INCLUDE file. It must be the same whenever the partition is read. */
  readonly origin: string;
  /** Stays the same while the content only grows. */
  readonly identity: string;
  /** Changes whenever the content does. */
  readonly version: string;
  readonly size: number;
  /** A file is `quiet` when it has not been written to for a while. An object is `fixed`. */
  readonly state: 'growing' | 'quiet' | 'fixed';
  /** The caller does not change the result. */
  read(start: number, end: number): Promise<Buffer>;
  /** A range that starts at or before `start` and ends near `end`, but never past `limit`. */
  readNear(start: number, end: number, limit: number): Promise<Range>;
  /** Set if another thread can read it too, with a decoder like this one. */
  ahead?(decoder: Decoder, recipe: Recipe): Ahead;
}

/** Another thread's work on one content. */
export interface Ahead {
  /** The piece at the start of the span, if it has been decoded. Its `end` is an offset in the content. */
  take(span: Span): Promise<Decoded | undefined>;
  /** The reader has come to `place`, and means to go on as far as the span does. */
  offer(place: Place, span: Span): void;
}

/** The offset counts the bytes that are stored, whatever they hold. */
export interface Place extends Position {
  readonly cursor?: Cursor;
  /** The options that the start of the content settled. Every reader takes the same. */
  readonly settled?: Options;
  /**
   * Offsets that a reader took for the end of the content, in a way that later bytes could contradict.
   * Every reader does the same there, so all get the same records.
   */
  readonly cuts?: readonly number[];
  /** Only for gzip: how much of the inflated text lies before the cursor. */
  readonly inflated?: number;
  /** That of the content, when it was read. */
  readonly size?: number;
}

/** A request, with the place that the content has been read from. */
export interface Span {
  readonly from: Place;
  /** The end of the request, or a cut before it. */
  readonly limit: number;
  readonly isCut: boolean;
  readonly maxBytes: number;
  readonly takeTail: boolean;
  /** By column of a record. */
  readonly wanted: readonly boolean[];
  readonly isAlone?: boolean;
}

export interface Piece {
  readonly to: Place;
  readonly batches: readonly Batch[];
  readonly rejects: readonly LineReject[];
}

/** Of all the contents that are half read, so many keep what it takes to go on without starting again. */
const MAX_BOOKMARKS = 32;

/** That leaves room for several readers of each. */
export const MAX_OPEN_PARTITIONS = MAX_BOOKMARKS / 4;

/** The state of readers that have stopped part of the way through a content. Losing one costs only time. */
export class Bookmarks<T extends object> {
  readonly #kept = new Map<string, T>();
  readonly #release: (state: T) => void;

  constructor(release: (state: T) => void = () => {}) {
    this.#release = release;
  }

  /** The state is the caller's until it is put back. */
  take(identity: string, offset: number): T | undefined {
    const state = this.#kept.get(`${offset} ${identity}`);
    this.#kept.delete(`${offset} ${identity}`);
    return state;
  }

  put(identity: string, offset: number, state: T): void {
    const replaced = this.take(identity, offset);
    if (replaced) this.#release(replaced);
    this.#kept.set(`${offset} ${identity}`, state);
    this.#trim(MAX_BOOKMARKS);
  }

  clear(): void {
    this.#trim(0);
  }

  #trim(count: number): void {
    for (const [key, state] of this.#kept) {
      if (this.#kept.size <= count) return;
      this.#kept.delete(key);
      this.#release(state);
    }
  }
}
