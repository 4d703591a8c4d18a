/**
 * Finds the rows of a batch that repeat an earlier one in some columns, from the raw values and a column at a time.
 * That costs a fraction of encoding a key. It may miss a repeat, but never takes different rows for the same.
 */

import { compareViews, viewOf } from '../../types/bytes.ts';
import { BOXED, type Column, NULL, TextColumn, type ValueColumn } from '../../types/column.ts';

const CELL_BITS = 12;
const MULTIPLIER = 0x9e3779b1;

/** By the top bits of a hash, a row that had it. What earlier batches have left there is harmless. */
const cells = new Int32Array(1 << CELL_BITS);

/** Sets each of `origins` to an earlier row that is the same and is its own origin, or else to its own row. */
export function findRepeats(columns: readonly Column[], length: number, origins: Int32Array): void {
  const hashes = new Int32Array(length);
  for (const column of columns) {
    if (column instanceof TextColumn) hashTexts(column, hashes);
    else hashValues(column, hashes);
  }
  guess(hashes, origins);
  for (const column of columns) {
    if (column instanceof TextColumn) checkTexts(column, length, origins);
    else checkValues(column, length, origins);
  }
}

function mixed(hash: number, word: number): number {
  return Math.imul(((hash << 13) | (hash >>> 19)) ^ word, MULTIPLIER);
}

function hashValues({ numbers }: ValueColumn, hashes: Int32Array): void {
  for (let row = 0; row < hashes.length; row++) hashes[row] = mixed(hashes[row], numbers[row] | 0);
}

/** By the length, the middle and the end. */
function hashTexts({ tags, bytes, starts, ends }: TextColumn, hashes: Int32Array): void {
  const view = viewOf(bytes);
  for (let row = 0; row < hashes.length; row++) {
    const size = tags[row] === NULL ? 0 : ends[row] - starts[row];
    let hash = mixed(hashes[row], size);
    if (size < 4) for (let i = 0; i < size; i++) hash = mixed(hash, bytes[starts[row] + i]);
    else hash = mixed(mixed(hash, view.getInt32(starts[row] + ((size - 4) >> 1))), view.getInt32(ends[row] - 4));
    hashes[row] = hash;
  }
}

function guess(hashes: Int32Array, origins: Int32Array): void {
  for (let row = 0; row < hashes.length; row++) {
    const cell = hashes[row] >>> (32 - CELL_BITS);
    const other = cells[cell];
    // An earlier row with this hash has been through this cell, so the cell is not left from an earlier batch.
    const origin = other < row && hashes[other] === hashes[row] ? other : row;
    origins[row] = origin;
    cells[cell] = origin;
  }
}

function checkValues({ tags, numbers }: ValueColumn, length: number, origins: Int32Array): void {
  for (let row = 0; row < length; row++) {
    const origin = origins[row];
    const tag = tags[row];
    if (tag !== tags[origin] || tag === BOXED || (tag !== NULL && numbers[row] !== numbers[origin])) origins[row] = row;
  }
}

function checkTexts({ tags, bytes, starts, ends }: TextColumn, length: number, origins: Int32Array): void {
  const view = viewOf(bytes);
  for (let row = 0; row < length; row++) {
    const origin = origins[row];
    if (tags[row] !== tags[origin]) origins[row] = row;
    else if (tags[row] === NULL || (starts[row] === starts[origin] && ends[row] === ends[origin])) continue;
    else if (
      compareViews(view, starts[row], ends[row] - starts[row], view, starts[origin], ends[origin] - starts[origin])
    )
      origins[row] = row;
  }
}
