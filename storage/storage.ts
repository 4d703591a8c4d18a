/**
 * The durable side of the database: the LSM, the log, and the checkpoints that tie them together.
 * The latest manifest and the log after it are, at every moment, the whole database.
 */

import { assert } from '../types/errors.ts';
import type { Clock } from './clock.ts';
import { epochPrefix, GarbageCollector } from './garbage.ts';
import { claimName, type LogRecord } from './log/format.ts';
import { Journal } from './log/journal.ts';
import { Fenced, Log } from './log/log.ts';
import type { Tail } from './log/tail.ts';
import { type Takeover, takeOver } from './log/takeover.ts';
import type { CacheBounds } from './lsm/block-cache.ts';
import type { Hold } from './lsm/file-tracker.ts';
import { Lsm } from './lsm/lsm.ts';
import type { Merge } from './lsm/merge.ts';
import { encodeManifest, type Manifest, manifestName } from './manifest.ts';
import { Outages } from './outages.ts';
import { retrying } from './retrying.ts';
import type { Store } from './store.ts';

/** A writer that has stalled through more takeovers than this is no longer sure to be fenced. */
const MAX_FENCES = 1000;

export interface StorageOptions {
  readonly store: Store;
  readonly tail: Tail;
  readonly clock: Clock;
  readonly merge: Merge;
  readonly memtableBytes: number;
  readonly scratch: Store;
  readonly cacheBounds: CacheBounds;
  readonly warn: (message: string) => void;
  /** Compaction has freed space that only a checkpoint can give back. */
  readonly onCompacted: () => void;
  /** Storage cannot go on, and neither may its user. */
  readonly onFailure: (cause: unknown) => void;
}

export class Storage {
  readonly lsm: Lsm;
  readonly log: Log;
  readonly outages: Outages;
  readonly epoch: number;
  /** The step of the checkpoint that it was opened from. */
  readonly checkpointStep: number;
  readonly #store: Store;
  /** Its id, which no other database has. */
  readonly database: string;
  readonly #fences: readonly number[];
  readonly #garbage: GarbageCollector;
  /** For the steps since the last checkpoint began. */
  readonly #replayHolds: Hold[] = [];
  #manifestCount = 0;
  #manifestBytes = 0;

  /** Fences any other writer. The caller must then replay `records`, which follow the state in the LSM. */
  static async open(options: StorageOptions): Promise<{ storage: Storage; records: readonly LogRecord[] }> {
    const takeover = await takeOver(options.store, options.tail, options.clock, options.warn);
    return { storage: new Storage(options, takeover), records: takeover.records };
  }

  private constructor(options: StorageOptions, { writer, manifest, fences }: Takeover) {
    const outages = new Outages(options.store.location, options.clock, options.warn);
    const store = retrying(options.store, options.clock, outages);
    this.outages = outages;
    this.#store = store;
    this.database = writer.database;
    this.#fences = fences.slice(-MAX_FENCES);
    this.epoch = writer.epoch;
    this.checkpointStep = manifest?.step ?? 0;
    // A journal is not waited for: when it fails, log objects do its work.
    const journal = options.store.isLocal ? new Journal(options.store, writer, options.warn) : undefined;
    this.log = new Log({ ...options, store, writer, journal, next: fences[fences.length - 1] + 1 });
    this.lsm = new Lsm({
      ...options,
      store,
      version: manifest?.version ?? [],
      outage: () => outages.over(),
      // A restored copy repeats its original's epochs, and may meet a disk cache that holds the original's files.
      filePrefix: `${epochPrefix(writer)}-${writer.id}-`,
    });
    this.#garbage = new GarbageCollector(store, options.clock, this.lsm.files);
  }

  /** By flushes and in manifests, since it was opened. */
  get writtenBytes(): number {
    return this.lsm.flushedBytes + this.#manifestBytes;
  }

  /** The step under way names files. Replaying it would need them, even after compaction has replaced them. */
  keepFilesOf({ layers = [] }: LogRecord): void {
    if (layers.length > 0) this.#replayHolds.push(this.lsm.files.hold());
  }

  /**
   * Call this between steps, with all their state written to the LSM, and only when the last checkpoint has
   * finished. Steps may go on at once.
   *
   * 1. Flush the LSM's runs to files, and the log to the store.
   * 2. Create the next manifest. From here on, recovery starts at it.
   * 3. Make sure that we are still the writer: a successor may have started from an older manifest.
   * 4. Delete what only older manifests need, unless they are pinned.
   */
  async checkpoint(step: number): Promise<Manifest> {
    const logFrom = this.log.next;
    const replayHolds = this.#replayHolds.splice(0);
    this.#garbage.beforeCheckpoint();
    const [version] = await Promise.all([this.lsm.flush(), this.log.flush()]);
    const identity = { database: this.database, epoch: this.epoch, number: this.#manifestCount++ };
    const manifest = { ...identity, step, logFrom, fences: this.#fences, version };
    const bytes = encodeManifest(manifest);
    assert(await this.#store.create(manifestName(manifest), bytes), 'an epoch has one writer');
    this.#manifestBytes += bytes.length;
    await this.log.checkFence();
    for (const { release } of replayHolds) release();
    await this.#garbage.afterCheckpoint(manifest);
    return manifest;
  }

  /** Call this now and then. It finds out whether we have been replaced, and deletes what readers and pins have let go. */
  async poll(): Promise<void> {
    await this.log.checkFence();
    if (await this.#store.get(claimName(this.epoch + 1))) throw new Fenced(this.#store);
    await this.#garbage.poll();
  }

  async close(): Promise<void> {
    this.lsm.close();
    await Promise.all([this.#store.close(), this.log.close()]);
  }
}
