/** How a batch's records are compressed. Whoever can write to a topic chooses what they inflate to, so that is bounded. */

import zlib from 'node:zlib';
import { compressionsAlgorithms } from '@platformatic/kafka';
import { Decompress } from 'fzstd';
import { ByteWriter } from '../../types/bytes.ts';
import { zstdCost } from './zstd-cost.ts';

/** By the low bits of a batch's attributes. */
export const CODECS = ['none', 'gzip', 'snappy', 'lz4', 'zstd'] as const;
export type Codec = (typeof CODECS)[number];

/** Node has it from 22.15 on. */
const { zstdDecompressSync } = zlib as { zstdDecompressSync?: typeof zlib.gunzipSync };

/** The same as Node's own. */
const MAX_WINDOW_BYTES = 128 * 2 ** 20;
/** A second or two. A batch of the usual window reaches the bound on its size first. */
const MAX_MOVED_BYTES = 16 * 2 ** 30;

export function compress(codec: Codec, bytes: Buffer): Buffer {
  return compressionsAlgorithms[codec].compressSync(bytes);
}

/** Throws plain errors. Snappy and LZ4 are measured afterwards: their formats let a byte stand for at most 255. */
export function decompress(codec: Codec, bytes: Buffer, maxBytes: number): Buffer {
  if (codec === 'gzip') return zlib.gunzipSync(bytes, { maxOutputLength: maxBytes });
  if (codec === 'zstd') return zstdDecompressSync?.(bytes, { maxOutputLength: maxBytes }) ?? unzstd(bytes, maxBytes);
  const inflated = compressionsAlgorithms[codec].decompressSync(bytes);
  checkLength(inflated.length, maxBytes);
  return inflated;
}

/** For a Node that has no zstd. */
export function unzstd(bytes: Buffer, maxBytes: number): Buffer {
  const { windowBytes, movedBytes } = zstdCost(bytes);
  if (windowBytes > MAX_WINDOW_BYTES) throw new RangeError('its zstd frame requires too much memory');
  if (movedBytes > MAX_MOVED_BYTES)
    throw new RangeError('its zstd frame has too many blocks for its window before Node 22.15');
  const out = new ByteWriter();
  new Decompress((block) => {
    checkLength(out.length + block.length, maxBytes);
    out.append(block);
  }).push(bytes, true);
  return out.written();
}

function checkLength(length: number, maxBytes: number): void {
  if (length > maxBytes) throw new RangeError(`its records are larger than ${maxBytes} bytes`);
}
