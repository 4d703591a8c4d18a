/**
 * Follows a store that another process writes: it reads the log as that grows, and pins each manifest that it finds.
 * A pin is kept until no reader here can see that manifest's files. Pins are all that it writes.
 */

import { type Deferred, deferred } from '../types/deferred.ts';
import { SqlError, SqlState } from '../types/errors.ts';
import { type Clock, sleep } from './clock.ts';
import { LOG, type LogRecord } from './log/format.ts';
import { listJournals, readJournal } from './log/journal.ts';
import { LogReader } from './log/reader.ts';
import { latestManifestName, type Manifest, manifestName } from './manifest.ts';
import { Pin } from './pins.ts';
import type { Store } from './store.ts';

const LOG_POLL_MS = 100;
/** While the log has steps that no manifest here holds, and otherwise. Listing costs more than reading. */
const MANIFEST_POLL_MS = 1_000;
const IDLE_MANIFEST_POLL_MS = 10_000;

/** A primary that is alive moves its journal's steps into the log well within this. */
const MAX_JOURNAL_WAIT_MS = 3_000;

export interface StandbyOptions {
  /** It rides out outages. */
  readonly store: Store;
  readonly clock: Clock;
  readonly warn: (message: string) => void;
  readonly onFailure: (cause: unknown) => void;
}

export class Standby {
  /** The store had nothing more than `log` at this time. */
  readAt = 0;
  log: LogReader;
  readonly #options: StandbyOptions;
  /** Oldest first. Once the LSM has left a pin's manifest, `leftAt` is its file tracker's moment. */
  readonly #pins: { readonly pin: Pin; leftAt?: number }[];
  #listedAt: number;
  #news: Deferred | undefined;
  #cancelPoll = (): void => {};
  #isStopped = false;

  /** It waits for a primary to have made the database. */
  static async open(options: StandbyOptions): Promise<Standby> {
    const { store, clock, warn } = options;
    for (let isFirst = true; (await store.list(LOG)).length === 0; isFirst = false) {
      if (isFirst) warn(`there is no database in ${store.location} yet: waiting for a primary to make one`);
      await sleep(clock, MANIFEST_POLL_MS);
    }
    const standby = new Standby(options, await Pin.take(store, clock));
    try {
      standby.readAt = clock.now();
      if (!(await standby.log.readListed(store))) throw standby.log.gapIn(store, standby.base);
    } catch (error) {
      await standby.leave();
      throw error;
    }
    standby.#schedule(LOG_POLL_MS);
    return standby;
  }

  private constructor(options: StandbyOptions, pin: Pin) {
    this.#options = options;
    this.#pins = [{ pin }];
    this.#listedAt = options.clock.now();
    this.log = new LogReader(pin.manifest);
  }

  /** The latest manifest that it knows of. */
  get base(): Manifest | undefined {
    return this.#newest.manifest;
  }

  get #newest(): Pin {
    return this.#pins[this.#pins.length - 1].pin;
  }

  /** Those that it has read, of the steps after this one and after the base. */
  recordsAfter(step: number): LogRecord[] {
    const { records } = this.log;
    const from = Math.max(step, this.base?.step ?? 0);
    return records.slice(records.findLastIndex((record) => record.step <= from) + 1);
  }

  /** Resolves after its next look at the store, or when it stops. */
  news(): Promise<void> {
    this.#news ??= deferred();
    return this.#news.promise;
  }

  /** Resolves with a step at or after each that the store has now, once it has read that far or has stopped. */
  async readAll(): Promise<number> {
    const { store, clock } = this.#options;
    const journals = await Promise.all((await listJournals(store)).map((name) => readJournal(store, name)));
    const [now, journaled] = [clock.now(), Math.max(0, ...journals.map((left) => left?.records.at(-1)?.step ?? 0))];
    while ((this.readAt <= now || this.log.lastStep < journaled) && !this.#isStopped) {
      if (this.readAt > now + MAX_JOURNAL_WAIT_MS)
        throw new SqlError(
          SqlState.objectNotInPrerequisiteState,
          'the last commits are only in the journal of a primary that seems to be down',
          {
            hint: 'They show once it is back, or after a promotion.',
          },
        );
      await this.news();
    }
    return this.log.lastStep;
  }

  /** The LSM has gone over to this manifest. */
  noteRebase(manifest: Manifest | undefined, moment: number): void {
    const at = this.#pins.findIndex(({ pin }) => pin.manifest === manifest);
    for (const older of this.#pins.slice(0, Math.max(0, at))) older.leftAt ??= moment;
  }

  /** No reader can see what the LSM left at or before this moment. */
  unpin(horizon: number): void {
    while ((this.#pins[0].leftAt ?? Infinity) <= horizon) void this.#pins.shift()?.pin.release();
  }

  /** It reads no further. Its pins stay until `leave`. */
  stop(): void {
    this.#isStopped = true;
    this.#cancelPoll();
    this.#news?.resolve();
  }

  async leave(): Promise<void> {
    this.stop();
    await Promise.all(this.#pins.map(({ pin }) => pin.release()));
  }

  #schedule(ms: number): void {
    const { clock, onFailure } = this.#options;
    if (!this.#isStopped) this.#cancelPoll = clock.after(ms, () => void this.#poll().catch(onFailure));
  }

  async #poll(): Promise<void> {
    const { store, clock } = this.#options;
    const now = clock.now();
    const pauseMs = this.recordsAfter(0).length > 0 ? MANIFEST_POLL_MS : IDLE_MANIFEST_POLL_MS;
    if (this.#newest.hasLapsed || now - this.#listedAt >= pauseMs) await this.#findBase();
    const outcome = await this.log.readNew(store);
    // Without a pin, the next number may be missing only because it has been collected.
    if (outcome === 'end' && !this.#newest.hasLapsed) this.readAt = now;
    this.#news?.resolve();
    this.#news = undefined;
    this.#schedule(outcome === 'end' ? LOG_POLL_MS : 0);
  }

  async #findBase(): Promise<void> {
    const { store, clock } = this.#options;
    const { base } = this;
    const { hasLapsed } = this.#newest;
    this.#listedAt = clock.now();
    if (!hasLapsed && (await latestManifestName(store)) === (base && manifestName(base))) return;
    const pin = await Pin.take(store, clock).catch((error: unknown) => {
      // Checkpoints follow too quickly. The old pin serves until the next try.
      if (!(error instanceof SqlError && error.code === SqlState.lockNotAvailable)) throw error;
    });
    if (!pin || this.#isStopped) return pin?.release();
    const { logFrom = 0, step = 0 } = pin.manifest ?? {};
    this.#pins.push({ pin });
    if (hasLapsed || this.log.next < logFrom) this.log = new LogReader(pin.manifest);
    else this.log.records = this.log.records.filter((record) => record.step > step);
  }
}
