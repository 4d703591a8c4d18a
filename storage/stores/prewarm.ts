/**
 * Brings whole files into the operating system's cache once small reads of them keep going to the disk. A megabyte read
 * in order costs about as much as fifteen blocks read at random, and keys are hashed, so all of a file will be wanted.
 * That pays only if the pages stay. So it is done only while the files in use fit in memory that nobody else wants.
 */

import { readv } from 'node:fs';
import { MAX_KEPT_FILES, type OpenFile, type OpenFiles } from './open-files.ts';

/** In the few seconds for which a file is kept open. Reading it through again, if it is still cached, costs little. */
const SLOW_READS = 8;
const MAX_SHARE_OF_SPARE = 0.5;
/** Each read waits for a turn of a busy thread, so one takes a usual file whole. It fills a small buffer over and over. */
const READ_BYTES = 32 * 1024 * 1024;
const BUFFER_BYTES = 256 * 1024;

export class Prewarm {
  readonly #open: OpenFiles;
  readonly #spareBytes: () => number;
  /** By path, oldest first. The first is being read. */
  readonly #queue = new Set<string>();
  #isReading = false;

  constructor(open: OpenFiles, spareBytes: () => number) {
    this.#open = open;
    this.#spareBytes = spareBytes;
  }

  /** `file` is kept open, and a read of it has gone to the disk, or is likely to. */
  noteSlowRead(path: string, file: OpenFile): void {
    if (++file.slowReads !== SLOW_READS || this.#queue.size === MAX_KEPT_FILES) return;
    if (this.#open.keptBytes > this.#spareBytes() * MAX_SHARE_OF_SPARE) return;
    this.#queue.add(path);
    if (!this.#isReading) void this.#readAll();
  }

  /** It reads no more of this file. */
  forget(path: string): void {
    this.#queue.delete(path);
  }

  forgetAll(): void {
    this.#queue.clear();
  }

  async #readAll(): Promise<void> {
    this.#isReading = true;
    const discarded = new Array<Buffer>(READ_BYTES / BUFFER_BYTES).fill(Buffer.allocUnsafeSlow(BUFFER_BYTES));
    for (const path of this.#queue) {
      // Whoever needs the bytes of a file that cannot be read will find that out.
      await this.#readThrough(path, discarded).catch(() => {});
      this.#queue.delete(path);
    }
    this.#isReading = false;
  }

  async #readThrough(path: string, buffers: readonly Buffer[]): Promise<void> {
    const file = this.#open.once(path);
    try {
      for (let offset = 0; this.#queue.has(path); offset += READ_BYTES) {
        const bytesRead = await new Promise<number>((resolve) =>
          readv(file.descriptor, buffers, offset, (error, count) => resolve(error ? 0 : count)),
        );
        if (bytesRead < READ_BYTES) return;
      }
    } finally {
      this.#open.release(file);
    }
  }
}
