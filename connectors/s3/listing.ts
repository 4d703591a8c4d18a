/** Keeps a list of the objects that a pattern names, fetched in the background so that a step never waits for one. */

import { ListObjectsV2Command } from '@aws-sdk/client-s3';
import { SqlError, SqlState } from '../../types/errors.ts';
import { type KeyPattern, MAX_FILES } from '../content/pattern.ts';
import type { Bucket } from './bucket.ts';

/** Each page of a listing costs money and time, so a long one is fetched less often. */
const MIN_POLL_MS_PER_PAGE = 500;
const OUTAGE_POLL_MS = 2000;

export interface S3Object {
  readonly key: string;
  readonly size: number;
  /** Another whenever the object is replaced by one that differs. */
  readonly etag: string;
}

function areSame(a: readonly S3Object[], b: readonly S3Object[]): boolean {
  return a.length === b.length && a.every(({ key, etag }, index) => key === b[index].key && etag === b[index].etag);
}

export class Listing {
  readonly #bucket: Bucket;
  readonly #pattern: KeyPattern;
  readonly #pollMs: number;
  readonly #listeners: (() => void)[] = [];
  #latest: readonly S3Object[] | SqlError | undefined;
  #pages = 0;
  #running: Promise<void> = Promise.resolve();
  #waiting: Promise<void> | undefined;
  #timer: NodeJS.Timeout | undefined;
  #mustWake = false;
  #isClosed = false;

  constructor(bucket: Bucket, pattern: KeyPattern, pollMs: number) {
    this.#bucket = bucket;
    this.#pattern = pattern;
    this.#pollMs = pollMs;
  }

  /** In order of their keys. Only the first call waits. Throws if the last listing failed. */
  async objects(): Promise<readonly S3Object[]> {
    if (!this.#latest) await this.refresh();
    if (this.#latest instanceof SqlError) throw this.#latest;
    return this.#latest ?? [];
  }

  /** Resolves after a listing that began no earlier than the call. It does not fail. */
  refresh(): Promise<void> {
    this.#waiting ??= this.#running.then(() => {
      this.#waiting = undefined;
      this.#running = this.#update();
      return this.#running;
    });
    return this.#waiting;
  }

  /** Calls `wake` when the list changes, and when listing starts or stops failing. */
  watch(wake: () => void): void {
    this.#listeners.push(wake);
    this.#schedule();
  }

  /** The next listing that works wakes the listeners even if nothing has changed. */
  wakeAgain(): void {
    this.#mustWake = true;
    this.#schedule();
  }

  close(): void {
    this.#isClosed = true;
    this.#listeners.length = 0;
    clearTimeout(this.#timer);
  }

  async #update(): Promise<void> {
    const action = `list ${this.#bucket.urlOf(this.#pattern.prefix)}`;
    const found = await this.#list().catch((error: unknown) => this.#bucket.explain(action, error));
    const before = this.#latest;
    this.#latest = found;
    const isNews =
      found instanceof SqlError
        ? !(before instanceof SqlError && before.message === found.message)
        : this.#mustWake || !before || before instanceof SqlError || !areSame(before, found);
    if (isNews) this.#mustWake = false;
    this.#schedule();
    if (isNews) for (const wake of this.#listeners) wake();
  }

  #schedule(): void {
    clearTimeout(this.#timer);
    if (this.#isClosed || this.#listeners.length === 0) return;
    const isTroubled = this.#mustWake || this.#latest instanceof SqlError;
    const wanted = isTroubled ? Math.min(OUTAGE_POLL_MS, this.#pollMs) : this.#pollMs;
    this.#timer = setTimeout(() => this.refresh(), Math.max(wanted, this.#pages * MIN_POLL_MS_PER_PAGE)).unref();
  }

  async #list(): Promise<S3Object[]> {
    const { prefix, matches } = this.#pattern;
    const objects: S3Object[] = [];
    let token: string | undefined;
    this.#pages = 0;
    while (!this.#isClosed && (token || this.#pages === 0)) {
      const query = { Bucket: this.#bucket.name, Prefix: prefix, ContinuationToken: token };
      const page = await this.#bucket.client.send(new ListObjectsV2Command(query));
      if (page.Name === undefined && page.KeyCount === undefined)
        throw new Error('its answer is not a list of objects');
      for (const { Key: key = '', Size: size = 0, ETag: etag = '' } of page.Contents ?? []) {
        if (matches(key)) objects.push({ key, size, etag });
      }
      if (objects.length > MAX_FILES) {
        const message = `more than ${MAX_FILES} objects under ${this.#bucket.urlOf(prefix)} match`;
        throw new SqlError(SqlState.programLimitExceeded, message, { hint: 'Narrow match_pattern.' });
      }
      token = page.NextContinuationToken;
      this.#pages++;
    }
    return objects;
  }
}
