/** A stable sort of entries by key, which looks at three bytes of every key at a time. */

import { viewOf } from '../../types/bytes.ts';
import { ENTRY_HEADER_BYTES } from './entry.ts';

const DIGIT_BYTES = 3;
/** Three bytes, and two bits that count them. */
const DIGIT_BITS = 26;
const PASS_BITS = 9;
const PASS_MASK = (1 << PASS_BITS) - 1;
/** Up to here an insertion sort of digits beats counting. */
const INSERTION_SORT_ENTRIES = 48;

const starts = new Int32Array(PASS_MASK + 1);

/** Entries, each beside the digit that it is being sorted by. */
interface Table {
  readonly entries: Int32Array;
  readonly digits: Int32Array;
}

/** Reorders `entries`, which are offsets into `bytes`. Returns whether some key comes twice. */
export function sortEntries(bytes: Buffer, entries: Int32Array): boolean {
  if (entries.length < 2) return false;
  const view = viewOf(bytes);
  const digits = new Int32Array(entries.length);
  const table = { entries, digits };
  let spare: Table | undefined;
  let hasRepeats = false;
  /** From, to and depth, for each stretch whose keys are the same so far. */
  const unsorted = [0, entries.length, 0];
  while (unsorted.length > 0) {
    const depth = unsorted.pop() as number;
    const to = unsorted.pop() as number;
    const from = unsorted.pop() as number;
    const differing = readDigits(view, table, from, to, depth);
    if (differing !== 0 && to - from <= INSERTION_SORT_ENTRIES) insertionSort(table, from, to);
    else if (differing !== 0) {
      spare ??= { entries: new Int32Array(entries.length), digits: new Int32Array(entries.length) };
      radixSort(table, spare, from, to, differing);
    }
    for (let start = from, end = from; start < to; start = end) {
      while (end < to && digits[end] === digits[start]) end++;
      if (end - start === 1) continue;
      if ((digits[start] & 3) < DIGIT_BYTES) hasRepeats = true;
      else if (end - start < to - from) unsorted.push(start, end, depth + DIGIT_BYTES);
      else unsorted.push(start, end, sharedDepth(view, entries, start, end, depth + DIGIT_BYTES));
    }
  }
  return hasRepeats;
}

/** Returns the bits in which the digits differ, or zero if they are in order already. */
function readDigits(view: DataView, { entries, digits }: Table, from: number, to: number, depth: number): number {
  let differing = 0;
  let isInOrder = true;
  for (let i = from; i < to; i++) {
    const at = entries[i] + ENTRY_HEADER_BYTES + depth;
    const left = (view.getInt32(entries[i]) >>> 2) - depth;
    // The word ends where the digit does, since an entry has a header before its key, but may have nothing after it.
    let digit = ((view.getInt32(at - 1 - DIGIT_BYTES + Math.min(left, DIGIT_BYTES)) & 0xffffff) << 2) | DIGIT_BYTES;
    if (left < DIGIT_BYTES) digit = (((digit >>> 2) << (8 * (DIGIT_BYTES - left) + 2)) & 0x3fffffc) | left;
    digits[i] = digit;
    if (i === from) continue;
    differing |= digit ^ digits[from];
    if (digit < digits[i - 1]) isInOrder = false;
  }
  return isInOrder ? 0 : differing;
}

/** A depth up to which the keys are all the same, as they are up to `depth`. Such keys tend to go on being so. */
function sharedDepth(view: DataView, entries: Int32Array, from: number, to: number, depth: number): number {
  const first = entries[from] + ENTRY_HEADER_BYTES;
  let shared = view.getInt32(entries[from]) >>> 2;
  for (let i = from + 1; i < to && shared > depth; i++) {
    const other = entries[i] + ENTRY_HEADER_BYTES;
    const limit = Math.min(shared, view.getInt32(entries[i]) >>> 2) - 4;
    shared = depth;
    while (shared <= limit && view.getInt32(first + shared) === view.getInt32(other + shared)) shared += 4;
  }
  return shared;
}

function insertionSort({ entries, digits }: Table, from: number, to: number): void {
  for (let i = from + 1; i < to; i++) {
    const entry = entries[i];
    const digit = digits[i];
    let place = i;
    for (; place > from && digits[place - 1] > digit; place--) {
      entries[place] = entries[place - 1];
      digits[place] = digits[place - 1];
    }
    entries[place] = entry;
    digits[place] = digit;
  }
}

function radixSort(table: Table, spare: Table, from: number, to: number, differing: number): void {
  let [source, target] = [table, spare];
  for (let shift = 0; shift < DIGIT_BITS; shift += PASS_BITS) {
    if (((differing >>> shift) & PASS_MASK) === 0) continue;
    distribute(source, target, from, to, shift);
    [source, target] = [target, source];
  }
  if (source === table) return;
  table.entries.set(source.entries.subarray(from, to), from);
  table.digits.set(source.digits.subarray(from, to), from);
}

function distribute({ entries, digits }: Table, target: Table, from: number, to: number, shift: number): void {
  starts.fill(0);
  for (let i = from; i < to; i++) starts[(digits[i] >>> shift) & PASS_MASK]++;
  for (let bucket = 0, start = from; bucket <= PASS_MASK; bucket++) {
    const count = starts[bucket];
    starts[bucket] = start;
    start += count;
  }
  for (let i = from; i < to; i++) {
    const place = starts[(digits[i] >>> shift) & PASS_MASK]++;
    target.entries[place] = entries[i];
    target.digits[place] = digits[i];
  }
}
