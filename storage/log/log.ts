/**
 * Appends to the log. One write to the store is under way at a time, and it carries every record that has
 * arrived since the last, so concurrent commits share it. Until then, a record can be made durable sooner in the local
 * tail or in the store's journal. After any failure, nothing more is acknowledged.
 */

import { messageOf, SqlError, SqlState } from '../../types/errors.ts';
import type { Clock } from '../clock.ts';
import { isDiskFull, type Store, StoreUnavailable } from '../store.ts';
import { claimName, encodeLog, encodeRecord, type LogRecord, logName, type TailWriter, type Writer } from './format.ts';
import type { Journal } from './journal.ts';
import type { Tail } from './tail.ts';

/** How long a record that nobody waits for may stay out of the store. */
const MAX_LINGER_MS = 500;
/** Under steady commits the tail always has some record that no object has, and so is never started afresh by itself. */
const MAX_TAIL_BYTES = 16 * 1024 * 1024;

/** A writer that makes so many objects could keep a successor from ever fencing it, and so looks for a claim this often. */
const BUSY_OBJECTS = 3;
const CLAIM_LOOK_MS = 250;

export class Fenced extends SqlError {
  constructor(store: Store) {
    super(SqlState.adminShutdown, `another writer has taken over ${store.location}`);
  }
}

export interface LogOptions {
  readonly store: Store;
  readonly tail: Tail;
  readonly journal: Journal | undefined;
  readonly clock: Clock;
  readonly writer: Writer;
  readonly next: number;
  readonly onFailure: (cause: unknown) => void;
}

/** A place for the records that no log object has yet. */
interface Shortcut {
  /** Returns whether it has made them durable. With `fresh`, log objects have all that it held. */
  append(writer: TailWriter, records: readonly Buffer[], fresh: boolean): Promise<boolean>;
  /** How many of those records it has. */
  held: number;
  writes: Promise<void>;
}

export class Log {
  /** The number of the first object that is not known to be stored. */
  next: number;
  readonly #options: LogOptions;
  /** The records that no log object has yet, oldest first. */
  readonly #unstored: Buffer[] = [];
  /** How many of those there are up to the last that names files. */
  #layered = 0;
  readonly #tail: Shortcut;
  readonly #journal: Shortcut;
  #tailBytes = 0;
  #lastLook: { readonly next: number; readonly at: number };
  #storeCalls: Promise<void> = Promise.resolve();
  #cancelLinger: (() => void) | undefined;
  #isClosed = false;

  constructor(options: LogOptions) {
    this.#options = options;
    this.next = options.next;
    this.#lastLook = { next: this.next, at: options.clock.now() };
    const shortcut = (append: Shortcut['append']): Shortcut => ({ append, held: 0, writes: Promise.resolve() });
    this.#tail = shortcut((...written) => this.#writeTail(...written));
    // A backup copies the files that log objects name, and a journal just as it is.
    this.#journal = shortcut(
      async (...written) => this.#layered === 0 && !!(await options.journal?.append(...written)),
    );
  }

  /** Says what a stop at this moment would leave out of the store. */
  describeBacklog(): string {
    const count = this.#unstored.length;
    if (count === 0) return 'Every commit is in the store';
    return (
      `The last ${count === 1 ? 'step' : `${count} steps`} may not be in the store. Of the commits that were acknowledged, ` +
      'that loses only those under synchronous_commit = off, and those under local if the data folder is lost too'
    );
  }

  append(record: LogRecord): void {
    if (this.#isClosed) throw this.#closedError();
    this.#unstored.push(encodeRecord(record));
    if (record.layers?.length) this.#layered = this.#unstored.length;
    this.#cancelLinger ??= this.#options.clock.after(MAX_LINGER_MS, () => void this.flush().catch(() => {}));
  }

  /** Resolves when log objects have every record appended so far. */
  flush(): Promise<void> {
    this.#stopLingering();
    return this.#inTurn(() => this.#writeStore());
  }

  /** Resolves when the store has every record appended so far. */
  syncStore(): Promise<void> {
    return this.#options.journal ? this.#sync(this.#journal) : this.flush();
  }

  /** Resolves when every record appended so far is in the store or on the local disk. */
  syncLocal(): Promise<void> {
    return this.#sync(this.#tail);
  }

  /** Throws if another writer has fenced the log. It waits its turn, as a fence may lie just past a write under way. */
  checkFence(): Promise<void> {
    const { store } = this.#options;
    return this.#inTurn(async () => {
      if (await store.get(logName(this.next))) throw new Fenced(store);
    });
  }

  /** Throws if another process has asked this one to stop. */
  async checkClaim(): Promise<void> {
    const { store, writer, clock } = this.#options;
    this.#lastLook = { next: this.next, at: clock.now() };
    if (await store.get(claimName(writer.epoch + 1))) throw new Fenced(store);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    this.#stopLingering();
    await Promise.allSettled([this.#tail.writes, this.#journal.writes]);
    await Promise.all([this.#options.tail.close(), this.#options.journal?.close()]);
  }

  #closedError(): StoreUnavailable {
    return new StoreUnavailable(this.#options.store, 'the database has stopped');
  }

  #inTurn(call: () => Promise<void>): Promise<void> {
    this.#storeCalls = this.#storeCalls.then(call);
    this.#storeCalls.catch(this.#options.onFailure);
    return this.#storeCalls;
  }

  #stopLingering(): void {
    this.#cancelLinger?.();
    this.#cancelLinger = undefined;
  }

  async #writeStore(): Promise<void> {
    const { store, writer, journal, clock, onFailure } = this.#options;
    const count = this.#unstored.length;
    if (count === 0) return;
    const announced = journal?.announce();
    if (!(await store.create(logName(this.next), encodeLog('log', writer, this.#unstored)))) throw new Fenced(store);
    this.next++;
    this.#unstored.splice(0, count);
    this.#layered = Math.max(0, this.#layered - count);
    for (const shortcut of [this.#tail, this.#journal]) shortcut.held = Math.max(0, shortcut.held - count);
    announced?.();
    const { next, at } = this.#lastLook;
    if (this.next - next >= BUSY_OBJECTS && clock.now() - at >= CLAIM_LOOK_MS) this.checkClaim().catch(onFailure);
  }

  #sync(shortcut: Shortcut): Promise<void> {
    shortcut.writes = shortcut.writes.then(async () => {
      if (this.#isClosed) throw this.#closedError();
      const records = this.#unstored.slice(shortcut.held);
      if (records.length === 0) return;
      const fresh = shortcut.held === 0;
      shortcut.held = this.#unstored.length;
      // A log object will do instead. Then objects have all that it held, so its next write replaces any torn end too.
      if (!(await shortcut.append({ ...this.#options.writer, logFrom: this.next }, records, fresh))) await this.flush();
    });
    shortcut.writes.catch(this.#options.onFailure);
    return shortcut.writes;
  }

  async #writeTail(writer: TailWriter, records: readonly Buffer[], fresh: boolean): Promise<boolean> {
    if (fresh) this.#tailBytes = 0;
    if (this.#tailBytes > MAX_TAIL_BYTES) return false;
    for (const { length } of records) this.#tailBytes += length;
    try {
      await this.#options.tail.append(writer, records, fresh);
      return true;
    } catch (error) {
      if (isDiskFull(error)) return false;
      throw new SqlError(SqlState.ioError, `could not write the log's tail: ${messageOf(error)}`);
    }
  }
}
