/** Batches on their way between threads: a structured clone copies their arrays, and loses their classes. */

import { type Batch, gather, unitWeights } from './batch.ts';
import { asBuffer, copyBytes } from './bytes.ts';
import { type Column, NULL, TextColumn, ValueColumn } from './column.ts';

/** A batch. Weights that are left out are all one. */
export type Parcel = Omit<Batch, 'weights'> & Partial<Pick<Batch, 'weights'>>;

/** The same bytes with none around them, as a clone copies the whole buffer that an array lies in. */
export function alone(bytes: Uint8Array): Uint8Array {
  return bytes.length > bytes.buffer.byteLength * 0.75 ? bytes : new Uint8Array(bytes);
}

/** The changes at the first `count` of `rows`, or else all, with no more bytes than their text needs. */
export function parcelOf(batch: Batch, rows = firstRows(batch.length), count = batch.length): Parcel {
  const { columns, weights } = gather(batch, rows, count);
  const texts = columns.filter((column) => column instanceof TextColumn);
  const size = texts.reduce((sum, column) => sum + textBytes(column, count), 0);
  const own = { bytes: Buffer.allocUnsafeSlow(size), end: 0 };
  for (const column of texts) moveText(column, count, own);
  return { length: count, columns, weights: areAllOne(weights) ? undefined : weights };
}

function firstRows(count: number): Int32Array {
  const rows = new Int32Array(count);
  for (let row = 0; row < count; row++) rows[row] = row;
  return rows;
}

function areAllOne(weights: Float64Array): boolean {
  for (let row = 0; row < weights.length; row++) if (weights[row] !== 1) return false;
  return true;
}

/**
 * The same rows, with less to copy. It uses up the batches. Columns that are not wanted become NULL. If the others need
 * little of `input`, which text columns point into, they get bytes of their own.
 */
export function lightened(batches: readonly Batch[], wanted: readonly boolean[], input: Buffer): Parcel[] {
  const isInInput = (column: Column): column is TextColumn => column instanceof TextColumn && column.bytes === input;
  let size = 0;
  for (const { columns, length } of batches)
    for (const [i, column] of columns.entries()) if (wanted[i] && isInInput(column)) size += textBytes(column, length);
  const own = size < input.length / 2 ? { bytes: Buffer.allocUnsafeSlow(size), end: 0 } : undefined;
  return batches.map((batch) => {
    const tags = new Uint8Array(batch.length).fill(NULL);
    const columns = batch.columns.map((column, i) => {
      if (!wanted[i])
        return Object.assign(column instanceof TextColumn ? new TextColumn(0) : new ValueColumn(0), { tags });
      if (own && isInInput(column)) moveText(column, batch.length, own);
      return column;
    });
    return { length: batch.length, columns };
  });
}

function textBytes({ tags, starts, ends }: TextColumn, length: number): number {
  let size = 0;
  for (let row = 0; row < length; row++) if (tags[row] !== NULL) size += ends[row] - starts[row];
  return size;
}

function moveText(column: TextColumn, length: number, target: { readonly bytes: Buffer; end: number }): void {
  const { tags, starts, ends, bytes } = column;
  let { end } = target;
  for (let row = 0; row < length; row++) {
    const size = tags[row] === NULL ? 0 : ends[row] - starts[row];
    copyBytes(bytes, starts[row], starts[row] + size, target.bytes, end);
    starts[row] = end;
    end += size;
    ends[row] = end;
  }
  column.bytes = target.bytes;
  target.end = end;
}

/** Columns that shared their bytes go on doing so. */
export function revived(parcels: readonly Parcel[]): Batch[] {
  const buffers = new Map<Uint8Array, Buffer>();
  function revive(column: Column): Column {
    if (!('starts' in column)) return Object.assign(new ValueColumn(0), column);
    const bytes = buffers.get(column.bytes) ?? asBuffer(column.bytes);
    buffers.set(column.bytes, bytes);
    return Object.assign(new TextColumn(0), column, { bytes });
  }
  return parcels.map(({ length, columns, weights = unitWeights(length) }) => ({
    length,
    columns: columns.map(revive),
    weights,
  }));
}
