/**
 * The building blocks of keys. Each writes bytes that sort as its values do, and of which none is a prefix
 * of another, so keys can be joined end to end, and inverted to sort the other way. These bytes are stored.
 */

import { type ByteWriter, copyBytes } from './bytes.ts';
import type { Int64 } from './datum.ts';

/** A key marks NULL with one of these. No building block starts with either. */
export const NULL_FIRST = 0x00;
export const NULL_LAST = 0xff;

const ZERO = 0x80;
const MINUS_INFINITY = ZERO - 9;
const PLUS_INFINITY = ZERO + 9;
const PRESENT = 0x01;
const TWO_TO_32 = 2 ** 32;

/** `0x80 ± n`, then the `n` bytes of the magnitude, inverted if negative. Takes any `Int64`, and ±Infinity. */
export function writeOrderedInteger(value: Int64, out: ByteWriter): void {
  if (typeof value === 'number') {
    writeOrderedNumber(value, ASCENDING, out);
    return;
  }
  const magnitude = value < 0n ? -value : value;
  writeMagnitude(value < 0n, Number(magnitude >> 32n) | 0, Number(magnitude & 0xffffffffn) | 0, ASCENDING, out);
}

/** Masks for the bits of a key. */
export const ASCENDING = 0;
export const DESCENDING = -1;

/** The same for an integer that a double holds, in either order. */
export function writeOrderedNumber(value: number, order: number, out: ByteWriter): void {
  const magnitude = Math.abs(value);
  if (Number.isFinite(value)) writeMagnitude(value < 0, (magnitude / TWO_TO_32) | 0, magnitude | 0, order, out);
  else out.byte((value < 0 ? MINUS_INFINITY : PLUS_INFINITY) ^ order);
}

/** It writes whole words, and takes back what was too much. */
function writeMagnitude(negative: boolean, high: number, low: number, order: number, out: ByteWriter): void {
  out.reserve(9);
  const { view, length } = out;
  const mask = negative ? ~order : order;
  const first = high === 0 ? low : high;
  const firstBytes = (39 - Math.clz32(first)) >> 3;
  const count = high === 0 ? firstBytes : firstBytes + 4;
  view.setUint8(length, (negative ? ZERO - count : ZERO + count) ^ order);
  view.setInt32(length + 1, (first << (32 - 8 * firstBytes)) ^ mask);
  view.setInt32(length + 1 + firstBytes, low ^ mask);
  out.length = length + 1 + count;
}

/** -0 is 0, and NaN is above everything, as in PostgreSQL. */
export function writeOrderedFloat(value: number, out: ByteWriter): void {
  out.byte(Number.isNaN(value) ? PRESENT + 1 : PRESENT);
  if (Number.isNaN(value)) return;
  out.float64(value === 0 ? 0 : value);
  if (value < 0) invertFrom(out.length - 8, out);
  else out.bytes[out.length - 8] |= 0x80;
}

/** UTF-8 text, which never holds a zero byte, ended by one. */
export function writeOrderedText(source: Buffer, start: number, end: number, out: ByteWriter): void {
  const at = out.claim(end - start + 2);
  const { bytes } = out;
  bytes[at] = PRESENT;
  copyBytes(source, start, end, bytes, at + 1);
  bytes[out.length - 1] = 0;
}

export function writeOrderedString(text: string, out: ByteWriter): void {
  out.byte(PRESENT);
  out.utf8(text);
  out.byte(0);
}

/** Any bytes: a zero becomes `00 ff`, and `00 00` ends them. */
export function writeOrderedBytes(source: Uint8Array, out: ByteWriter): void {
  out.byte(PRESENT);
  for (const byte of source) {
    out.byte(byte);
    if (byte === 0) out.byte(0xff);
  }
  out.int16(0);
}

/** Reverses the order of what has been written since `start`. */
export function invertFrom(start: number, out: ByteWriter): void {
  const { bytes, length } = out;
  for (let i = start; i < length; i++) bytes[i] ^= 0xff;
}
