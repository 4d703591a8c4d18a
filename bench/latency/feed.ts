/**
 * Appends bids to a file, from bytes that are ready in memory, and starts over when they run out.
 * Each write ends with a marker: a bid on an auction of its own. A file is read in order, so the number of markers in a
 * view is the number of writes that it holds whole.
 */

import type { FileHandle } from 'node:fs/promises';

export const MARKER_AUCTION = -1;
const MARKER = Buffer.from(`${JSON.stringify({ auction: MARKER_AUCTION, price: 0 })}\n`);
const NEWLINE = 0x0a;

export class Feed {
  /** How many different lines there are. */
  readonly lines: number;
  readonly #file: FileHandle;
  readonly #bytes: Buffer;
  /** Where each line starts, and then where the last one ends. */
  readonly #starts: number[] = [0];
  #records = 0;
  #writes = 0;

  /** `bytes` are whole lines, at least one. */
  constructor(file: FileHandle, bytes: Buffer) {
    this.#file = file;
    this.#bytes = bytes;
    for (let end = bytes.indexOf(NEWLINE); end >= 0; end = bytes.indexOf(NEWLINE, end + 1)) this.#starts.push(end + 1);
    this.lines = this.#starts.length - 1;
  }

  /** Written so far, without the markers. */
  get records(): number {
    return this.#records;
  }

  get writes(): number {
    return this.#writes;
  }

  /** One call at a time. */
  async write(records: number): Promise<void> {
    const pieces: Buffer[] = [];
    for (const end = this.#records + records; this.#records < end; ) {
      const first = this.#records % this.lines;
      const count = Math.min(end - this.#records, this.lines - first);
      pieces.push(this.#bytes.subarray(this.#starts[first], this.#starts[first + count]));
      this.#records += count;
    }
    pieces.push(MARKER);
    this.#writes++;
    const { bytesWritten } = await this.#file.writev(pieces);
    if (bytesWritten < pieces.reduce((sum, piece) => sum + piece.length, 0)) throw new Error('the disk is full');
  }
}
