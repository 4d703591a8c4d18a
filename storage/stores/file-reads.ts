/**
 * Reads parts of local files. What the operating system has cached comes in microseconds, far sooner than by way of the
 * thread pool. So small reads are done on the spot while they prove quick, and otherwise in the pool, where they overlap.
 */

import { read, readSync } from 'node:fs';
import { promisify } from 'node:util';
import type { Soon } from '../../types/deferred.ts';
import { type OpenFile, OpenFiles } from './open-files.ts';
import { Prewarm } from './prewarm.ts';

const MAX_LENT_BYTES = 64 * 1024;
/** Enough for a usual block. Buffers of this size are used again. */
const SPARE_BYTES = 20 * 1024;
/** Reads may take this long on average. Even a local SSD takes longer, and a trip to the pool costs us about this. */
const QUICK_MS = 0.02;
/** How far they may fall behind that. One counts for no more than a disk would take, as the thread may have been paused. */
const MAX_DEBT_MS = 5;
const MAX_COUNTED_MS = 0.25;
/** A read that takes longer has probably gone to the disk. */
const SLOW_MS = 0.06;
const READS_BETWEEN_TRIALS = 8192;
/** Each holds a file open, and a commit's sync may have to queue behind them all. */
const MAX_READS_IN_POOL = 128;

const readInPool = promisify(read);

export class FileReads {
  readonly #open = new OpenFiles();
  readonly #prewarm: Prewarm;
  readonly #lent = Buffer.allocUnsafeSlow(MAX_LENT_BYTES);
  readonly #spares: Buffer[] = [];
  #debtMs = 0;
  #readsUntilTrial = 0;
  #readsInPool = 0;
  readonly #waiting: (() => void)[] = [];

  constructor(spareMemoryBytes: () => number = process.availableMemory) {
    this.#prewarm = new Prewarm(this.#open, spareMemoryBytes);
  }

  /**
   * Returns what `use` makes of the bytes, which it must not keep. Returns nothing if the read is large, fails or comes
   * short: `read` then says why. The file stays open for a while, so its path must never stand for another.
   */
  lend<T>(path: string, offset: number, length: number, use: (bytes: Buffer) => T): Soon<T | undefined> {
    if (length > MAX_LENT_BYTES) return undefined;
    if (this.#readsUntilTrial-- > 0) return this.#lendFromPool(path, offset, length, use);
    return this.#readNow(path, offset, length) ? use(this.#lent.subarray(0, length)) : undefined;
  }

  /** Returns fewer bytes than `length` only where the file ends. */
  async read(path: string, offset: number, length: number): Promise<Buffer> {
    await this.#enterPool();
    let file: OpenFile | undefined;
    try {
      file = this.#open.once(path);
      const bytes = Buffer.allocUnsafe(length);
      for (let filled = 0; filled < length; ) {
        const { bytesRead } = await readInPool(file.descriptor, bytes, filled, length - filled, offset + filled);
        if (bytesRead === 0) return bytes.subarray(0, filled);
        filled += bytesRead;
      }
      return bytes;
    } finally {
      this.#leavePool(file);
    }
  }

  /** Call it for a file that is deleted, which takes up its space for as long as it is open. */
  forget(path: string): void {
    this.#prewarm.forget(path);
    this.#open.forget(path);
  }

  close(): void {
    this.#prewarm.forgetAll();
    this.#open.forgetAll();
  }

  #readNow(path: string, offset: number, length: number): boolean {
    const file = this.#open.kept(path);
    if (!file) return false;
    const start = performance.now();
    try {
      return readSync(file.descriptor, this.#lent, 0, length, offset) === length;
    } catch {
      return false;
    } finally {
      const ms = performance.now() - start;
      this.#note(ms);
      if (ms > SLOW_MS) this.#prewarm.noteSlowRead(path, file);
      this.#open.release(file);
    }
  }

  #lendFromPool<T>(path: string, offset: number, length: number, use: (bytes: Buffer) => T): Promise<T | undefined> {
    return new Promise((resolve, reject) =>
      this.#inTurn(() => {
        const file = this.#open.kept(path);
        if (file) this.#prewarm.noteSlowRead(path, file);
        const buffer =
          (length <= SPARE_BYTES && this.#spares.pop()) || Buffer.allocUnsafe(Math.max(length, SPARE_BYTES));
        const finish = (error: unknown, bytesRead: number): void => {
          try {
            resolve(!error && bytesRead === length ? use(buffer.subarray(0, length)) : undefined);
          } catch (cause) {
            reject(cause);
          }
          if (buffer.length === SPARE_BYTES) this.#spares.push(buffer);
          this.#leavePool(file);
        };
        if (file) read(file.descriptor, buffer, 0, length, offset, finish);
        else setImmediate(finish, undefined, 0);
      }),
    );
  }

  #enterPool(): Promise<void> {
    return new Promise((resolve) => this.#inTurn(resolve));
  }

  #inTurn(start: () => void): void {
    this.#waiting.push(start);
    this.#startWaiting();
  }

  #leavePool(file: OpenFile | undefined): void {
    if (file) this.#open.release(file);
    this.#readsInPool--;
    this.#startWaiting();
  }

  /** Waking a thread of the pool costs more than a read, so reads are handed over many at a time. */
  #startWaiting(): void {
    if (this.#readsInPool > MAX_READS_IN_POOL / 4) return;
    const starts = this.#waiting.splice(0, MAX_READS_IN_POOL - this.#readsInPool);
    this.#readsInPool += starts.length;
    for (const start of starts) start();
  }

  #note(ms: number): void {
    this.#debtMs = Math.max(0, this.#debtMs + Math.min(ms, MAX_COUNTED_MS) - QUICK_MS);
    if (this.#debtMs <= MAX_DEBT_MS) return;
    this.#debtMs = 0;
    this.#readsUntilTrial = READS_BETWEEN_TRIALS;
  }
}
