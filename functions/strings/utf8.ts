/**
 * The commonest text functions once more, on UTF-8 where it lies. Making a string costs more than most of them do.
 * Each gives the same answers as its twin on strings. A match of whole characters' bytes is a match of characters.
 */

import { ByteWriter, compareBytes, NO_BYTES, viewOf } from '../../types/bytes.ts';
import type { OnBytes, Utf8 } from '../definition.ts';
import { checkResultSize } from './size.ts';

/** Past this, the runtime's search is worth its call. It also never takes quadratic time. */
const MAX_SCANNED_BYTES = 256;

/** The result of one use of a function, which the next call overwrites. */
export class Slice implements Utf8 {
  bytes = NO_BYTES;
  start = 0;
  end = 0;

  of(bytes: Buffer, start: number, end: number): this {
    this.bytes = bytes;
    this.start = start;
    this.end = end;
    return this;
  }
}

function startsCharacter(byte: number): boolean {
  return (byte & 0xc0) !== 0x80;
}

export function countCharacters(bytes: Buffer, start: number, end: number): number {
  const view = viewOf(bytes);
  let count = end - start;
  let at = start;
  for (; at + 4 <= end; at += 4) {
    const word = view.getInt32(at, true);
    count -= Math.imul((word & ~(word << 1) & 0x80808080) >>> 7, 0x01010101) >>> 24;
  }
  for (; at < end; at++) if (!startsCharacter(bytes[at])) count--;
  return count;
}

/** Where the first `count` characters end. */
export function skipCharacters(bytes: Buffer, start: number, end: number, count: number): number {
  if (count >= end - start) return end;
  let at = start;
  for (let left = count; left > 0 && at < end; left--) {
    do at++;
    while (at < end && !startsCharacter(bytes[at]));
  }
  return at;
}

/** Where `byte` first comes, or else somewhere from `end` on. It looks at four at a time. */
function nextByte(view: DataView, start: number, end: number, byte: number): number {
  const pattern = Math.imul(byte, 0x01010101);
  let at = start;
  for (; at + 4 <= end; at += 4) {
    const word = view.getInt32(at, true) ^ pattern;
    const zeros = (word - 0x01010101) & ~word & 0x80808080;
    if (zeros !== 0) return at + ((31 - Math.clz32(zeros & -zeros)) >> 3);
  }
  while (at < end && view.getUint8(at) !== byte) at++;
  return at;
}

/** Where the sought text, which is not empty, first comes, or else `end`. */
export function search(bytes: Buffer, start: number, end: number, sought: Buffer, from: number, to: number): number {
  const first = sought[from];
  const last = end - (to - from);
  const lastScanned = Math.min(last, start + MAX_SCANNED_BYTES);
  const view = viewOf(bytes);
  for (let at = start; ; at++) {
    at = nextByte(view, at, lastScanned + 1, first);
    if (at > lastScanned) break;
    if (to - from === 1 || compareBytes(bytes, at, at + to - from, sought, from, to) === 0) return at;
  }
  const found = lastScanned < last ? bytes.subarray(start, end).indexOf(sought.subarray(from, to)) : -1;
  return found < 0 ? end : start + found;
}

export function position(bytes: Buffer, start: number, end: number, sought: Buffer, from: number, to: number): number {
  if (from === to) return 1;
  const found = search(bytes, start, end, sought, from, to);
  return found === end ? 0 : countCharacters(bytes, start, found) + 1;
}

export function startsWith(
  bytes: Buffer,
  start: number,
  end: number,
  prefix: Buffer,
  from: number,
  to: number,
): boolean {
  return compareBytes(bytes, start, Math.min(end, start + to - from), prefix, from, to) === 0;
}

/** Gives the other case to the 26 letters from `first` on. */
export function changingCase(first: string): OnBytes {
  const least = first.charCodeAt(0);
  return () => {
    const [out, result] = [new ByteWriter(), new Slice()];
    return (bytes: Buffer, start: number, end: number) => {
      out.reserve(end - start);
      const changed = out.bytes;
      for (let i = 0; i < end - start; i++) {
        const byte = bytes[start + i];
        changed[i] = byte >= least && byte < least + 26 ? byte ^ 0x20 : byte;
      }
      return result.of(changed, 0, end - start);
    };
  };
}

export const concatenating: OnBytes = () => {
  const [out, result] = [new ByteWriter(), new Slice()];
  return (left: Buffer, start: number, end: number, right: Buffer, from: number, to: number) => {
    checkResultSize(end - start + to - from);
    out.length = 0;
    out.range(left, start, end);
    out.range(right, from, to);
    return result.of(out.bytes, 0, out.length);
  };
};

export const replacing: OnBytes = () => {
  const [out, result] = [new ByteWriter(), new Slice()];
  return (
    bytes: Buffer,
    start: number,
    end: number,
    old: Buffer,
    from: number,
    to: number,
    put: Buffer,
    putFrom: number,
    putTo: number,
  ) => {
    if (from === to) return result.of(bytes, start, end);
    out.length = 0;
    for (let at = start; at < end; ) {
      const found = search(bytes, at, end, old, from, to);
      out.range(bytes, at, found);
      if (found < end) out.range(put, putFrom, putTo);
      checkResultSize(out.length);
      at = found + to - from;
    }
    return result.of(out.bytes, 0, out.length);
  };
};
