/** Growable byte buffers and the loops over bytes that every layer shares. Fixed-width numbers are big-endian. */

import { SqlError, SqlState } from './errors.ts';

export const NO_BYTES: Buffer = Buffer.alloc(0);

/** Below these a loop is cheaper than a call into the runtime. */
const SHORT_TEXT_CHARS = 48;
const SHORT_COPY_BYTES = 256;
const WORD_BYTES = 8;

const VIEW = Symbol('view');

/** Loops over words are three times as fast as loops over bytes, but a view is dear to make, so each array keeps its own. */
export function viewOf(bytes: Uint8Array & { [VIEW]?: DataView }): DataView {
  bytes[VIEW] ??= new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  return bytes[VIEW];
}

/** The same memory as a `Buffer`. Hot loops stay fast only while they see a single kind of array. */
export function asBuffer(bytes: Uint8Array): Buffer {
  return Buffer.isBuffer(bytes) ? bytes : Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

export function compareBytes(a: Buffer, aStart: number, aEnd: number, b: Buffer, bStart: number, bEnd: number): number {
  return compareViews(viewOf(a), aStart, aEnd - aStart, viewOf(b), bStart, bEnd - bStart);
}

export function compareViews(
  a: DataView,
  aStart: number,
  aLength: number,
  b: DataView,
  bStart: number,
  bLength: number,
): number {
  const shared = Math.min(aLength, bLength);
  let i = 0;
  for (; i + 4 <= shared; i += 4) {
    const aWord = a.getUint32(aStart + i);
    const bWord = b.getUint32(bStart + i);
    if (aWord !== bWord) return aWord < bWord ? -1 : 1;
  }
  for (; i < shared; i++) {
    const difference = a.getUint8(aStart + i) - b.getUint8(bStart + i);
    if (difference !== 0) return difference;
  }
  return aLength - bLength;
}

/** The least key above all that start with `prefix`, if there is one. */
export function prefixEnd(prefix: Buffer): Buffer | undefined {
  let length = prefix.length;
  while (length > 0 && prefix[length - 1] === 0xff) length--;
  if (length === 0) return undefined;
  const end = Buffer.from(prefix.subarray(0, length));
  end[length - 1]++;
  return end;
}

/** The two ranges must not overlap. */
export function copyBytes(source: Buffer, start: number, end: number, target: Buffer, at: number): void {
  const length = end - start;
  if (length >= SHORT_COPY_BYTES) {
    target.set(new Uint8Array(source.buffer, source.byteOffset + start, length), at);
    return;
  }
  if (length < WORD_BYTES) {
    copyEach(source, start, length, target, at);
    return;
  }
  const from = viewOf(source);
  const to = viewOf(target);
  for (let i = 0; i < length; i += WORD_BYTES) {
    // The last word may overlap the one before it.
    const offset = Math.min(i, length - WORD_BYTES);
    // A double carries any eight bytes unchanged, unless they make a NaN.
    const word = from.getFloat64(start + offset, true);
    if (Number.isNaN(word)) copyEach(source, start + offset, WORD_BYTES, target, at + offset);
    else to.setFloat64(at + offset, word, true);
  }
}

function copyEach(source: Buffer, start: number, length: number, target: Buffer, at: number): void {
  for (let i = 0; i < length; i++) target[at + i] = source[start + i];
}

/** Where loads that nobody needs go, so that the compiler cannot leave them out. */
const touched = new Int32Array(1);

/**
 * Takes the sum of some scattered values. A short loop that does nothing but load them has the processor fetch them
 * side by side, where the loop that needs them would wait for each in turn.
 */
export function prefetched(sum: number): void {
  touched[0] = sum;
}

export class ByteWriter {
  /** Replaced when the writer grows: read it again after any write. */
  bytes: Buffer;
  view: DataView;
  length = 0;

  /** Takes the buffer to start in, or its size. */
  constructor(room: number | Buffer = 64) {
    this.bytes = typeof room === 'number' ? Buffer.allocUnsafe(room) : room;
    this.view = viewOf(this.bytes);
  }

  /** Makes room for `count` more bytes. */
  reserve(count: number): void {
    if (this.length + count > this.bytes.length) this.#grow(count);
  }

  #grow(count: number): void {
    const bytes = Buffer.allocUnsafe(Math.max(this.bytes.length * 2, this.length + count));
    this.bytes.copy(bytes, 0, 0, this.length);
    this.bytes = bytes;
    this.view = viewOf(bytes);
  }

  /** Claims `count` bytes and returns where they start. */
  claim(count: number): number {
    this.reserve(count);
    this.length += count;
    return this.length - count;
  }

  byte(value: number): void {
    this.reserve(1);
    this.bytes[this.length++] = value;
  }

  int16(value: number): void {
    const at = this.claim(2);
    this.view.setInt16(at, value);
  }

  int32(value: number): void {
    const at = this.claim(4);
    this.view.setInt32(at, value);
  }

  int64(value: number | bigint): void {
    const at = this.claim(8);
    this.view.setBigInt64(at, BigInt(value));
  }

  float32(value: number): void {
    const at = this.claim(4);
    this.view.setFloat32(at, value);
  }

  float64(value: number): void {
    const at = this.claim(8);
    this.view.setFloat64(at, value);
  }

  /** A safe integer that is not negative, seven bits to a byte, low bits first. */
  varint(value: number): void {
    if (value < 0x80) this.byte(value);
    else this.#longVarint(value);
  }

  #longVarint(value: number): void {
    this.reserve(8);
    let rest = value;
    while (rest >= 0x80) {
      this.bytes[this.length++] = (rest & 0x7f) | 0x80;
      rest = Math.floor(rest / 0x80);
    }
    this.bytes[this.length++] = rest;
  }

  /** An integer below 2^52 in size, with its sign in the lowest bit. */
  signedVarint(value: number): void {
    this.varint(value < 0 ? -2 * value - 1 : 2 * value);
  }

  range(source: Buffer, start: number, end: number): void {
    const at = this.claim(end - start);
    copyBytes(source, start, end, this.bytes, at);
  }

  append(source: Uint8Array): void {
    const at = this.claim(source.length);
    this.bytes.set(source, at);
  }

  utf8(text: string): void {
    this.reserve(text.length < 1024 ? text.length * 3 : Buffer.byteLength(text));
    if (text.length < SHORT_TEXT_CHARS && this.#ascii(text)) return;
    this.length += this.bytes.write(text, this.length);
  }

  #ascii(text: string): boolean {
    const { bytes, length } = this;
    for (let i = 0; i < text.length; i++) {
      const code = text.charCodeAt(i);
      if (code >= 0x80) return false;
      bytes[length + i] = code;
    }
    this.length += text.length;
    return true;
  }

  /** Bytes behind their length. */
  blob(source: Uint8Array): void {
    this.varint(source.length);
    this.append(source);
  }

  /** Text behind its length. */
  string(text: string): void {
    this.varint(Buffer.byteLength(text));
    this.utf8(text);
  }

  /** What has been written, sharing the writer's memory. */
  written(): Buffer {
    return this.bytes.subarray(0, this.length);
  }
}

/** Reads what `ByteWriter` writes. It never reads past its end, so it may be given a client's bytes. */
export class ByteReader {
  bytes: Buffer;
  position: number;
  end: number;

  constructor(bytes: Buffer = NO_BYTES, start = 0, end: number = bytes.length) {
    this.bytes = bytes;
    this.position = start;
    this.end = end;
  }

  reset(bytes: Buffer, start: number, end: number): this {
    this.bytes = bytes;
    this.position = start;
    this.end = end;
    return this;
  }

  get remaining(): number {
    return this.end - this.position;
  }

  /** Passes over `count` bytes and returns where they start. */
  skip(count: number): number {
    if (count < 0 || count > this.end - this.position) {
      throw new SqlError(SqlState.protocolViolation, 'insufficient data left in message');
    }
    this.position += count;
    return this.position - count;
  }

  byte(): number {
    return this.bytes[this.skip(1)];
  }

  int16(): number {
    return this.bytes.readInt16BE(this.skip(2));
  }

  int32(): number {
    return viewOf(this.bytes).getInt32(this.skip(4));
  }

  int64(): bigint {
    return this.bytes.readBigInt64BE(this.skip(8));
  }

  float32(): number {
    return this.bytes.readFloatBE(this.skip(4));
  }

  float64(): number {
    return viewOf(this.bytes).getFloat64(this.skip(8));
  }

  varint(): number {
    let byte = this.byte();
    let value = byte & 0x7f;
    for (let unit = 0x80; byte >= 0x80; unit *= 0x80) {
      byte = this.byte();
      value += (byte & 0x7f) * unit;
    }
    return value;
  }

  signedVarint(): number {
    const value = this.varint();
    return value & 1 ? -(value + 1) / 2 : value / 2;
  }

  /** The next `count` bytes, sharing the reader's memory. */
  take(count: number): Buffer {
    return this.bytes.subarray(this.skip(count), this.position);
  }

  blob(): Buffer {
    return this.take(this.varint());
  }

  string(): string {
    return this.bytes.toString('utf8', this.skip(this.varint()), this.position);
  }
}
