/** How a batch's records are compressed. Whoever can write to a topic chooses what they inflate to, so that is bounded. */

import zlib from 'node:zlib';
import { compressionsAlgorithms } from '@platformatic/kafka';
import { Decompress } from 'fzstd';
import { ByteWriter } from '../../types/bytes.ts';

/** By the low bits of a batch's attributes. */
export const CODECS = ['none', 'gzip', 'snappy', 'lz4', 'zstd'] as const;
export type Codec = (typeof CODECS)[number];

/** Node has it from 22.15 on. */
const { zstdDecompressSync } = zlib as { zstdDecompressSync?: typeof zlib.gunzipSync };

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

function unzstd(bytes: Buffer, maxBytes: number): Buffer {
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
