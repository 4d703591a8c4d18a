/**
 * The values of one column of a batch, in typed arrays. Whoever makes a column sets each row once;
 * after that nobody changes it, so batches may share columns, and columns may share bytes.
 */

import { ByteWriter, NO_BYTES, prefetched } from './bytes.ts';
import type { Datum, Value } from './datum.ts';
import { layoutOf, type SqlType } from './type.ts';

/** The row is in `numbers`, or in `bytes`. Zero, so that a new column needs no tags written. */
export const PLAIN = 0;
export const NULL = 1;
/** The row is in `boxes`: it has outgrown a double, or its type never fits one. */
export const BOXED = 2;

export type Column = ValueColumn | TextColumn;

export class ValueColumn {
  readonly tags: Uint8Array;
  readonly numbers: Float64Array;
  /** By row, with holes. */
  readonly boxes: Value[];
  /** Booleans are held as 0 and 1. */
  readonly isBoolean: boolean;

  constructor(capacity: number, isBoolean = false, boxes: Value[] = []) {
    this.tags = new Uint8Array(capacity);
    this.numbers = new Float64Array(capacity);
    this.boxes = boxes;
    this.isBoolean = isBoolean;
  }

  get(row: number): Datum {
    const tag = this.tags[row];
    if (tag === PLAIN) return this.isBoolean ? this.numbers[row] !== 0 : this.numbers[row];
    return tag === NULL ? null : this.boxes[row];
  }

  set(row: number, value: Datum): void {
    if (typeof value === 'number' || typeof value === 'boolean') {
      this.tags[row] = PLAIN;
      this.numbers[row] = +value;
    } else if (value === null) {
      this.tags[row] = NULL;
    } else {
      this.tags[row] = BOXED;
      this.boxes[row] = value;
    }
  }

  /** A longer column to go on filling in place of this one. */
  grown(capacity: number): ValueColumn {
    const result = new ValueColumn(capacity, this.isBoolean, this.boxes.slice());
    result.tags.set(this.tags);
    result.numbers.set(this.numbers);
    return result;
  }

  /** A column of the first `count` of `rows`. */
  gather(rows: Int32Array, count: number): ValueColumn {
    const result = new ValueColumn(count, this.isBoolean);
    const { tags, numbers } = this;
    for (let i = 0; i < count; i++) {
      const row = rows[i];
      const tag = tags[row];
      result.numbers[i] = numbers[row];
      if (tag === PLAIN) continue;
      result.tags[i] = tag;
      if (tag === BOXED) result.boxes[i] = this.boxes[row];
    }
    return result;
  }
}

/** Each row is a range of valid UTF-8 with no zero byte. The ranges may lie anywhere in `bytes`, in any order. */
export class TextColumn {
  readonly tags: Uint8Array;
  readonly starts: Int32Array;
  readonly ends: Int32Array;
  bytes: Buffer;
  #writer: ByteWriter | undefined;
  /** The last string that was set, and its row. Functions often give the same one again and again. */
  #lastText: string | undefined;
  #lastRow = 0;

  /** Either pass `bytes` and fill in the ranges, or leave it out and call `set` and `setBytes`. */
  constructor(capacity: number, bytes: Buffer = NO_BYTES) {
    this.tags = new Uint8Array(capacity);
    this.starts = new Int32Array(capacity);
    this.ends = new Int32Array(capacity);
    this.bytes = bytes;
  }

  get(row: number): string | null {
    return this.tags[row] === NULL ? null : this.bytes.toString('utf8', this.starts[row], this.ends[row]);
  }

  set(row: number, value: Datum): void {
    if (value === null) {
      this.tags[row] = NULL;
      return;
    }
    if (value === this.#lastText) {
      this.tags[row] = PLAIN;
      this.starts[row] = this.starts[this.#lastRow];
      this.ends[row] = this.ends[this.#lastRow];
      return;
    }
    this.#lastText = value as string;
    this.#lastRow = row;
    const writer = this.#open(row);
    writer.utf8(value as string);
    this.#close(row, writer);
  }

  setBytes(row: number, source: Buffer, start: number, end: number): void {
    this.#lastText = undefined;
    const writer = this.#open(row);
    writer.range(source, start, end);
    this.#close(row, writer);
  }

  #open(row: number): ByteWriter {
    this.#writer ??= new ByteWriter(this.tags.length * 16);
    this.tags[row] = PLAIN;
    this.starts[row] = this.#writer.length;
    return this.#writer;
  }

  #close(row: number, writer: ByteWriter): void {
    this.ends[row] = writer.length;
    this.bytes = writer.bytes;
  }

  /** A longer column to go on filling in place of this one. */
  grown(capacity: number): TextColumn {
    const result = new TextColumn(capacity, this.bytes);
    result.tags.set(this.tags);
    result.starts.set(this.starts);
    result.ends.set(this.ends);
    result.#writer = this.#writer;
    return result;
  }

  /** Has the processor fetch the text of the first rows. That pays if they lie in no order. */
  prefetch(count: number): void {
    const { bytes, starts, ends } = this;
    let sum = 0;
    for (let row = 0; row < count; row++) if (ends[row] > starts[row]) sum += bytes[starts[row]] + bytes[ends[row] - 1];
    prefetched(sum | 0);
  }

  /** The same rows in bytes of their own. */
  compacted(): TextColumn {
    const result = new TextColumn(this.tags.length);
    for (let row = 0; row < this.tags.length; row++) {
      if (this.tags[row] === NULL) result.tags[row] = NULL;
      else result.setBytes(row, this.bytes, this.starts[row], this.ends[row]);
    }
    return result;
  }

  /** A column of the first `count` of `rows`. No text is copied. */
  gather(rows: Int32Array, count: number): TextColumn {
    const result = new TextColumn(count, this.bytes);
    const { tags, starts, ends } = this;
    for (let i = 0; i < count; i++) {
      const row = rows[i];
      result.tags[i] = tags[row];
      result.starts[i] = starts[row];
      result.ends[i] = ends[row];
    }
    return result;
  }
}

export function newColumn(type: SqlType, capacity: number): Column {
  const layout = layoutOf(type);
  return layout === 'text' ? new TextColumn(capacity) : new ValueColumn(capacity, layout === 'boolean');
}

export function nullColumn(type: SqlType, length: number): Column {
  const column = newColumn(type, length);
  column.tags.fill(NULL);
  return column;
}
