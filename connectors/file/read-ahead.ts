/** Fetches the next range of a file while the current one is being decoded. */

import type { Range } from '../content/content.ts';
import { type FileInfo, readRange } from './disk.ts';

/** Enough for a few readers, or for one that takes turns among a few files. */
const MAX_PENDING_RANGES = 4;
const MAX_AHEAD_BYTES = 8 * 1024 * 1024;
/** Where the next request starts is not known until this range is decoded, so the two overlap by a large record. */
const OVERLAP_BYTES = 8 * 1024;

interface Pending {
  readonly identity: string;
  readonly start: number;
  readonly end: number;
  readonly bytes: Promise<Buffer | undefined>;
}

export class ReadAhead {
  #pending: Pending[] = [];

  /**
   * A range that starts at or before `start` and ends near `end`, but never past `limit`.
   * Nothing, if the file is not as it was.
   */
  async read(file: FileInfo, start: number, end: number, limit: number): Promise<Range | undefined> {
    const slack = (end - start) / 4;
    const fits = (range: Pending): boolean =>
      range.identity === file.identity &&
      range.start <= start &&
      range.end >= (end === limit ? end : end - slack) &&
      range.end <= Math.min(limit, end + slack);
    const ahead = this.#pending.find(fits);
    this.#pending = this.#pending.filter((range) => range !== ahead);
    const current = ahead ?? { start, end, bytes: readRange(file, start, end) };

    const length = end - start;
    if (current.end < limit && length >= 4 * OVERLAP_BYTES && length <= MAX_AHEAD_BYTES) {
      this.#fetch(file, current.end - OVERLAP_BYTES, Math.min(limit, current.end + length));
    }
    const bytes = (await current.bytes) ?? (ahead && (await readRange(file, ahead.start, ahead.end)));
    return bytes && { bytes, start: current.start, end: current.end };
  }

  #fetch(file: FileInfo, start: number, end: number): void {
    // Whoever comes to need the range reads it again, and meets the failure then.
    const bytes = readRange(file, start, end).catch(() => undefined);
    this.#pending = [...this.#pending.slice(1 - MAX_PENDING_RANGES), { identity: file.identity, start, end, bytes }];
  }

  async close(): Promise<void> {
    await Promise.all(this.#pending.splice(0).map((range) => range.bytes));
  }
}
