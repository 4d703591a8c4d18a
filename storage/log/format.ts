/**
 * The log is a series of objects `log/<number>` with no gaps. Each is a header, a frame of JSON that says who
 * wrote it, and a frame for each record. A record is a varint step number, a string of JSON with its layers
 * (empty if it has none), then bytes that belong to the engine. The local tail has the same form.
 */

import { ByteReader, ByteWriter } from '../../types/bytes.ts';
import { readFrame, readHeader, readJsonFrame, writeFrame, writeHeader, writeJsonFrame } from '../frame.ts';
import type { Layer } from '../lsm/segment.ts';
import { padded } from '../manifest.ts';
import type { Roles } from './roles.ts';

export const LOG = 'log';
export const CLAIMS = 'claims';

export interface Writer {
  readonly database: string;
  readonly epoch: number;
  /** Random, so that two processes that claim the same epoch write different bytes. */
  readonly id: string;
  /** Only in a fence. */
  readonly roles?: Roles;
}

export interface TailWriter extends Writer {
  /** The tail's records follow those of the log objects below this number. */
  readonly logFrom: number;
}

export interface LogRecord {
  readonly step: number;
  /** What its large commits stored in files beforehand. No manifest names those until one holds the step. */
  readonly layers?: readonly Layer[];
  readonly payload: Buffer;
}

export function logName(number: number): string {
  return `${LOG}/${padded(number)}`;
}

/** While this exists, someone is asking the writer of the epoch before to stop. */
export function claimName(epoch: number): string {
  return `${CLAIMS}/${padded(epoch)}`;
}

export function logNumber(name: string): number {
  return Number(name.slice(LOG.length + 1));
}

export function encodeRecord({ step, layers = [], payload }: LogRecord): Buffer {
  const plain = new ByteWriter(payload.length + 8);
  plain.varint(step);
  plain.string(layers.length > 0 ? JSON.stringify(layers) : '');
  plain.append(payload);
  const out = new ByteWriter();
  writeFrame(plain.written(), out);
  return out.written();
}

export function encodeLog(kind: 'log' | 'tail', writer: Writer, records: readonly Buffer[]): Buffer {
  const out = new ByteWriter();
  writeHeader(kind, out);
  writeJsonFrame(writer, out);
  return Buffer.concat([out.written(), ...records]);
}

/** The records are decoded as they are asked for, and throw `Corruption` at the first damaged one. */
export function decodeLog<W extends Writer = Writer>(
  kind: 'log' | 'tail',
  bytes: Buffer,
  name: string,
): { writer: W; records: Iterable<LogRecord> } {
  const input = new ByteReader(bytes);
  readHeader(kind, input, name);
  const writer = readJsonFrame<W>(input, name);
  function* records(): Generator<LogRecord> {
    while (input.remaining > 0) {
      const record = new ByteReader(readFrame(input, name));
      const [step, layers] = [record.varint(), record.string()];
      yield { step, ...(layers && { layers: JSON.parse(layers) as Layer[] }), payload: record.take(record.remaining) };
    }
  }
  return { writer, records: records() };
}
