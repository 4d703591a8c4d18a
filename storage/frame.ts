/**
 * Everything that is stored is made of frames:  int32 length | uint32 CRC-32 | LZ4 block behind its size.
 * The length and the checksum cover the compressed part. Every object starts with a header:
 * `FRSH` | one letter for its kind | int16 format version.
 */

import { crc32 } from 'node:zlib';
import { compressSync, uncompressSync } from 'lz4-napi';
import type { ByteReader, ByteWriter } from '../types/bytes.ts';
import { SqlError, SqlState } from '../types/errors.ts';

export const FORMAT_VERSION = 1;

const MAGIC = 'FRSH';
const KINDS = { file: 'F', log: 'L', tail: 'T', journal: 'J', manifest: 'M' } as const;
const HEADER_BYTES = 7;
const FRAME_HEADER_BYTES = 8;

export type ObjectKind = keyof typeof KINDS;

export class Corruption extends SqlError {
  constructor(object: string, problem: string) {
    super(SqlState.dataCorrupted, `stored object "${object}" is corrupt: ${problem}`);
  }
}

export function writeHeader(kind: ObjectKind, out: ByteWriter): void {
  out.utf8(MAGIC + KINDS[kind]);
  out.int16(FORMAT_VERSION);
}

export function readHeader(kind: ObjectKind, input: ByteReader, object: string): void {
  if (input.remaining < HEADER_BYTES || input.take(5).toString('latin1') !== MAGIC + KINDS[kind]) {
    throw new Corruption(object, `it is not a Freshet ${kind}`);
  }
  const version = input.int16();
  if (version > FORMAT_VERSION) {
    throw new SqlError(
      SqlState.featureNotSupported,
      `"${object}" has format version ${version}, and this release reads up to ${FORMAT_VERSION}: upgrade Freshet`,
    );
  }
}

export function writeFrame(payload: Buffer, out: ByteWriter): void {
  const compressed = compressSync(payload);
  out.int32(compressed.length);
  out.int32(crc32(compressed) | 0);
  out.append(compressed);
}

export function readFrame(input: ByteReader, object: string): Buffer {
  if (input.remaining < FRAME_HEADER_BYTES) throw new Corruption(object, 'it is cut short');
  const length = input.int32();
  const checksum = input.int32();
  if (length <= 0 || length > input.remaining) throw new Corruption(object, 'it is cut short');
  const compressed = input.take(length);
  if ((crc32(compressed) | 0) !== checksum) throw new Corruption(object, 'a checksum does not match');
  return uncompressSync(compressed);
}

export function writeJsonFrame(value: unknown, out: ByteWriter): void {
  writeFrame(Buffer.from(JSON.stringify(value)), out);
}

export function readJsonFrame<T>(input: ByteReader, object: string): T {
  return JSON.parse(readFrame(input, object).toString()) as T;
}
