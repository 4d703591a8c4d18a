/** A place in a file, with enough about the file to know it again under another name or on another machine. */

import { crc32 } from 'node:zlib';
import type { Place, Range } from '../content/content.ts';
import { type FileInfo, readRange } from './disk.ts';

/** So much of the start of a file, and so much before the position, must be as they were. */
export const FINGERPRINT_BYTES = 1024;

export interface FilePosition extends Place {
  /** Checksums of the first and the last bytes before `offset`. */
  readonly head: number;
  readonly tail: number;
  /** The file as it was when it was read. */
  readonly path: string;
  readonly identity: string;
  readonly size: number;
}

/** Where a range must start in order to hold the fingerprint of `offset`. */
export function fingerprintStart(offset: number): number {
  return Math.max(0, offset - FINGERPRINT_BYTES);
}

export function checksumBefore({ bytes, start }: Omit<Range, 'end'>, offset: number): number {
  return crc32(bytes.subarray(fingerprintStart(offset) - start, offset - start));
}

/** Whether `file` has what was read up to `position`, as far as the fingerprint can tell. */
export async function holds(file: FileInfo, { offset, head, tail }: FilePosition): Promise<boolean> {
  const endsWith = async (end: number, checksum: number): Promise<boolean> => {
    const start = fingerprintStart(end);
    const bytes = await readRange(file, start, end);
    return bytes !== undefined && checksumBefore({ bytes, start }, end) === checksum;
  };
  if (file.size < offset || !(await endsWith(offset, tail))) return false;
  return offset <= FINGERPRINT_BYTES || endsWith(FINGERPRINT_BYTES, head);
}
