/**
 * Kafka's record batch, in the format that every broker since 0.11 stores. Fixed-width numbers are big-endian.
 *
 *     base offset 8, length 4, leader epoch 4, magic 1, CRC-32C 4, attributes 2, last offset delta 4,
 *     base time 8, greatest time 8, producer id 8, producer epoch 2, base sequence 4, count 4, records
 *
 * The checksum covers all that follows it, and only the records are compressed. In a record, every number is a
 * signed varint, and a length of -1 means null:
 *
 *     length, attributes 1, time delta, offset delta, key, value, header count, (name, value) of each header
 */

import { crc32c, Reader } from '@platformatic/kafka';
import { ByteReader, ByteWriter, NO_BYTES } from '../../types/bytes.ts';
import { messageOf, SqlError, SqlState, unsupported } from '../../types/errors.ts';
import { CODECS, type Codec, compress, decompress } from './codecs.ts';

const AT = { length: 8, epoch: 12, magic: 16, crc: 17, attributes: 21, lastDelta: 23, baseTime: 27, greatestTime: 35 };
const PRODUCER_AT = 43;
const COUNT_AT = 57;
const HEADER_BYTES = 61;
const MAGIC = 2;
const FLAGS = { codec: 0x07, appendTime: 0x08, transactional: 0x10, control: 0x20 };
const ABORT_MARKER = 0;
const MAX_INFLATED_BYTES = 512 * 1024 * 1024;

export interface AbortedTransaction {
  readonly producerId: bigint;
  readonly firstOffset: number;
}

export interface RecordBatch {
  /** The offset after its last. Compaction may have left gaps within it, and before it. */
  readonly next: number;
  /** Left out if it is a transaction's marker, or was aborted. */
  readonly bytes?: Buffer;
}

/** A batch that has been checked and decompressed. */
export interface OpenBatch {
  readonly baseOffset: number;
  readonly count: number;
  readonly baseTime: number;
  /** The broker has stamped it, and then all of its records have `baseTime`. */
  readonly hasOneTime: boolean;
  readonly records: Buffer;
}

/** The whole batches in what was fetched from one partition, which may end with a part of one. */
export function splitBatches(fetched: Buffer, aborted: readonly AbortedTransaction[]): RecordBatch[] {
  const upcoming = aborted.toSorted((a, b) => b.firstOffset - a.firstOffset);
  const aborting = new Set<bigint>();
  const batches: RecordBatch[] = [];
  for (let at = 0; at + AT.magic < fetched.length; ) {
    const size = AT.epoch + fetched.readUInt32BE(at + AT.length);
    if (fetched[at + AT.magic] !== MAGIC) throw unsupported('the message format of Kafka before 0.11');
    if (size < HEADER_BYTES) throw new SqlError(SqlState.dataCorrupted, 'a batch is shorter than its header');
    if (at + size > fetched.length) break;
    const bytes = fetched.subarray(at, at + size);
    at += size;

    const next = Number(bytes.readBigInt64BE(0)) + bytes.readInt32BE(AT.lastDelta) + 1;
    const attributes = bytes.readInt16BE(AT.attributes);
    let isHidden = (attributes & FLAGS.control) !== 0;
    if (aborted.length > 0 && attributes & FLAGS.transactional) {
      while ((upcoming.at(-1)?.firstOffset ?? next) < next) {
        aborting.add((upcoming.pop() as AbortedTransaction).producerId);
      }
      const producerId = bytes.readBigInt64BE(PRODUCER_AT);
      if (isHidden && isAbortMarker(bytes)) aborting.delete(producerId);
      isHidden ||= aborting.has(producerId);
    }
    batches.push({ next, bytes: isHidden ? undefined : bytes });
  }
  return batches;
}

/** The key of a marker is a version and a type, two bytes each. Compaction may have emptied its batch. */
function isAbortMarker(bytes: Buffer): boolean {
  const { count, records } = openBatch(bytes);
  if (count === 0) return false;
  const input = new ByteReader(records);
  input.signedVarint();
  input.skip(1);
  input.signedVarint();
  input.signedVarint();
  return input.take(input.signedVarint()).readInt16BE(2) === ABORT_MARKER;
}

/** The library copies a plain buffer first, but not one of its own. */
function checksumOf(batch: Buffer): number {
  return crc32c(Reader.from(batch.subarray(AT.attributes)).buffer);
}

export function openBatch(bytes: Buffer): OpenBatch {
  const baseOffset = Number(bytes.readBigInt64BE(0));
  const corrupt = (reason: string): SqlError =>
    new SqlError(SqlState.dataCorrupted, `the batch at offset ${baseOffset} is corrupt: ${reason}`);
  if (checksumOf(bytes) !== bytes.readUInt32BE(AT.crc)) throw corrupt('its checksum is wrong');
  const attributes = bytes.readInt16BE(AT.attributes);
  const codec: Codec | undefined = CODECS[attributes & FLAGS.codec];
  if (!codec) throw unsupported(`compression type ${attributes & FLAGS.codec}`);
  const count = bytes.readInt32BE(COUNT_AT);
  const hasOneTime = (attributes & FLAGS.appendTime) !== 0;
  const baseTime = Number(bytes.readBigInt64BE(hasOneTime ? AT.greatestTime : AT.baseTime));
  try {
    const records = count === 0 ? NO_BYTES : decompress(codec, bytes.subarray(HEADER_BYTES), MAX_INFLATED_BYTES);
    return { baseOffset, count, baseTime, hasOneTime, records };
  } catch (error) {
    throw corrupt(`${codec}: ${messageOf(error)}`);
  }
}

export interface Producer {
  readonly producerId: bigint;
  readonly producerEpoch: number;
}

/** Gathers the records of one batch of a transaction. They all get the time at which it is sealed. */
export class BatchBuilder {
  count = 0;
  readonly #records = new ByteWriter();
  readonly #record = new ByteWriter();

  get byteLength(): number {
    return HEADER_BYTES + this.#records.length;
  }

  add(key: ByteWriter | null, value: ByteWriter | null): void {
    const record = this.#record;
    record.length = 0;
    record.int16(0);
    record.signedVarint(this.count++);
    for (const part of [key, value]) {
      record.signedVarint(part ? part.length : -1);
      if (part) record.range(part.bytes, 0, part.length);
    }
    record.byte(0);
    this.#records.signedVarint(record.length);
    this.#records.range(record.bytes, 0, record.length);
  }

  seal({ producerId, producerEpoch }: Producer, sequence: number, codec: Codec, time: number): Buffer {
    const records = compress(codec, this.#records.written());
    const out = new ByteWriter(HEADER_BYTES + records.length);
    out.int64(0);
    out.int32(HEADER_BYTES - AT.epoch + records.length);
    out.int32(-1);
    out.byte(MAGIC);
    out.int32(0);
    out.int16(FLAGS.transactional | CODECS.indexOf(codec));
    out.int32(this.count - 1);
    out.int64(time);
    out.int64(time);
    out.int64(producerId);
    out.int16(producerEpoch);
    out.int32(sequence);
    out.int32(this.count);
    out.append(records);
    const bytes = out.written();
    bytes.writeUInt32BE(checksumOf(bytes), AT.crc);
    return bytes;
  }
}
