/**
 * Writes the commonest numbers, booleans and times straight from a column's double to bytes.
 *
 * Each writer gives exactly the text of the general path, or else writes nothing and returns false.
 */

import type { ByteWriter } from '../../types/bytes.ts';
import { civilFromDays, MICROS_PER_DAY, MICROS_PER_SECOND } from '../../types/datetime/calendar.ts';
import { formatOffset } from '../../types/datetime/output.ts';
import { zoneNamed } from '../../types/datetime/zone.ts';
import { formatFloat8 } from '../../types/float.ts';
import { packedCoefficient, packedScale } from '../../types/numeric/decimal.ts';
import type { SqlType } from '../../types/type.ts';
import * as ascii from './ascii.ts';

const { COLON, MINUS, POINT, SPACE, ZERO } = ascii;
const LETTER_T = 0x54;
const BILLION = 1e9;

export type NumberWriter = (value: number, out: ByteWriter) => boolean;

/** The last `count` digits of `value`, which fits 31 bits. */
function putDigits(bytes: Buffer, start: number, count: number, value: number): void {
  for (let at = start + count - 1, rest = value | 0; at >= start; at--) {
    const higher = (rest / 10) | 0;
    bytes[at] = ZERO + rest - higher * 10;
    rest = higher;
  }
}

/** A safe integer that is not negative, with zeros before it up to `width`. */
function writeDigits(value: number, width: number, out: ByteWriter): void {
  if (value >= BILLION) {
    const low = value % BILLION;
    writeDigits((value - low) / BILLION, width - 9, out);
    writeDigits(low, 9, out);
    return;
  }
  let count = 1;
  for (let limit = 10; limit <= value; limit *= 10) count++;
  count = Math.max(count, width);
  const start = out.claim(count);
  putDigits(out.bytes, start, count, value);
}

function writeInteger(value: number, out: ByteWriter): boolean {
  if (value < 0) out.byte(MINUS);
  writeDigits(Math.abs(value), 1, out);
  return true;
}

function writeNumeric(value: number, out: ByteWriter): boolean {
  if (!Number.isFinite(value)) return false;
  const coefficient = packedCoefficient(value);
  const scale = packedScale(value);
  if (coefficient < 0) out.byte(MINUS);
  writeDigits(Math.abs(coefficient), scale + 1, out);
  if (scale === 0) return true;
  const point = out.claim(1) - scale;
  const { bytes } = out;
  for (let at = point + scale; at > point; at--) bytes[at] = bytes[at - 1];
  bytes[point] = POINT;
  return true;
}

function writeDouble(value: number, out: ByteWriter): boolean {
  if (!Number.isFinite(value)) return false;
  out.utf8(formatFloat8(value));
  return true;
}

function writeBoolean(value: number, out: ByteWriter): boolean {
  out.utf8(value === 0 ? 'false' : 'true');
  return true;
}

function writeDate(days: number, out: ByteWriter): boolean {
  if (!Number.isFinite(days)) return false;
  const { year, month, day } = civilFromDays(days);
  if (year < 1 || year > 9999) return false;
  const at = out.claim(10);
  const { bytes } = out;
  putDigits(bytes, at, 4, year);
  putDigits(bytes, at + 5, 2, month);
  putDigits(bytes, at + 8, 2, day);
  bytes[at + 4] = bytes[at + 7] = MINUS;
  return true;
}

function writeTimestamp(micros: number, separator: number, out: ByteWriter): boolean {
  if (!Number.isSafeInteger(micros)) return false;
  const days = Math.floor(micros / MICROS_PER_DAY);
  const time = micros - days * MICROS_PER_DAY;
  writeDate(days, out);
  const seconds = (time / MICROS_PER_SECOND) | 0;
  const at = out.claim(16);
  const { bytes } = out;
  bytes[at] = separator;
  putDigits(bytes, at + 1, 2, seconds / 3600);
  putDigits(bytes, at + 4, 2, ((seconds / 60) | 0) % 60);
  putDigits(bytes, at + 7, 2, seconds % 60);
  putDigits(bytes, at + 10, 6, time - seconds * MICROS_PER_SECOND);
  bytes[at + 3] = bytes[at + 6] = COLON;
  bytes[at + 9] = POINT;
  while (bytes[out.length - 1] === ZERO) out.length--;
  if (out.length === at + 10) out.length--;
  return true;
}

function zonedWriter(timeZone: string, style: TimeStyle): NumberWriter {
  const zone = zoneNamed(timeZone);
  let lastOffset = Number.NaN;
  let suffix = '';
  return (micros, out) => {
    if (!Number.isFinite(micros)) return false;
    const offset = zone.offsetAt(micros);
    if (offset !== lastOffset) suffix = formatOffset(offset) + (style === 'json' && offset % 3600 === 0 ? ':00' : '');
    lastOffset = offset;
    if (!writeTimestamp(micros + offset * MICROS_PER_SECOND, SEPARATORS[style], out)) return false;
    out.utf8(suffix);
    return true;
  };
}

/** `to_json` writes `2025-01-31T10:00:00+01:00` where SQL writes `2025-01-31 10:00:00+01`. */
export type TimeStyle = 'json' | 'sql';
const SEPARATORS: Readonly<Record<TimeStyle, number>> = { json: LETTER_T, sql: SPACE };

/** Booleans are spelled out. A type that has no writer gets none. */
export function numberWriter(type: SqlType, timeZone: string, style: TimeStyle): NumberWriter | undefined {
  switch (type.kind) {
    case 'bool':
      return writeBoolean;
    case 'int2':
    case 'int4':
    case 'int8':
      return writeInteger;
    case 'float8':
      return writeDouble;
    case 'numeric':
      return writeNumeric;
    case 'date':
      return writeDate;
    case 'timestamp':
      return (micros, out) => writeTimestamp(micros, SEPARATORS[style], out);
    case 'timestamptz':
      return zonedWriter(timeZone, style);
    default:
      return undefined;
  }
}
