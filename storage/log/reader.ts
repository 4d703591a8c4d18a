/** Reads the log onwards from a manifest, for a writer that is taking over and for a standby. */

import { SqlError, SqlState } from '../../types/errors.ts';
import type { Manifest } from '../manifest.ts';
import type { Store } from '../store.ts';
import { decodeLog, LOG, type LogRecord, logName, logNumber, type Writer } from './format.ts';
import type { Roles } from './roles.ts';

const PARALLEL_READS = 32;

export class LogReader {
  /** The number of the first object that has not been read. */
  next: number;
  last: Pick<Writer, 'database' | 'epoch'> | undefined;
  roles: Roles | undefined;
  records: LogRecord[] = [];
  /** Of the last record, or else of the manifest. */
  lastStep: number;
  readonly fences: number[];

  constructor(manifest: Manifest | undefined) {
    this.next = manifest?.logFrom ?? 0;
    this.last = manifest;
    this.roles = manifest?.roles;
    this.lastStep = manifest?.step ?? 0;
    this.fences = [...(manifest?.fences ?? [])];
  }

  /** Reads to the end that a listing shows. Returns false if it stopped at a gap. */
  async readListed(store: Store): Promise<boolean> {
    const end = (await store.list(LOG)).reduce((most, name) => Math.max(most, logNumber(name) + 1), 0);
    while (this.next < end) if (!(await this.#read(store, Math.min(PARALLEL_READS, end - this.next)))) return false;
    return true;
  }

  /** Reads up to the first missing number, which costs one request if nothing is new. It may stop short of a long way. */
  async readNew(store: Store): Promise<'end' | 'more'> {
    for (let count = 1; count <= PARALLEL_READS; count *= 2) if (!(await this.#read(store, count))) return 'end';
    return 'more';
  }

  gapIn(store: Store, manifest: Manifest | undefined): SqlError {
    const message = `object "${logName(this.next)}" is missing from ${store.location}`;
    return new SqlError(SqlState.dataCorrupted, manifest ? message : `${message}, which has no manifest either`);
  }

  /** Returns whether they were all there. */
  async #read(store: Store, count: number): Promise<boolean> {
    const names = Array.from({ length: count }, (_, i) => logName(this.next + i));
    for (const [i, bytes] of (await Promise.all(names.map((name) => store.get(name)))).entries()) {
      if (!bytes) return false;
      const { writer, records } = decodeLog('log', bytes, names[i]);
      if (writer.epoch !== this.last?.epoch) {
        this.fences.push(this.next);
        this.roles = writer.roles;
      }
      for (const record of records) {
        this.records.push(record);
        this.lastStep = Math.max(this.lastStep, record.step);
      }
      this.last = writer;
      this.next++;
    }
    return true;
  }

  /** One that goes on from here by itself. */
  fork(): LogReader {
    return Object.assign(new LogReader(undefined), this, { records: [...this.records], fences: [...this.fences] });
  }
}
