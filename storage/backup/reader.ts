/**
 * Reads and checks every object that a database needs, from outside its server: a manifest's files, the log from there
 * to where it ends now, any journal, and the files that those records name. Together they are the database at one step.
 * Nothing is written but a pin, and only a few objects are in memory at a time.
 */

import { SqlError, SqlState } from '../../types/errors.ts';
import type { Clock } from '../clock.ts';
import { Corruption } from '../frame.ts';
import { decodeLog, LOG, logName, logNumber } from '../log/format.ts';
import { copyOfJournal, listJournals, readJournal } from '../log/journal.ts';
import type { Layer } from '../lsm/segment.ts';
import { latestManifestName, type Manifest, readLatestManifest } from '../manifest.ts';
import { Pin, PinRefused } from '../pins.ts';
import { MissingObject, type Store } from '../store.ts';
import { checkFile, segmentsByFile } from './check-file.ts';
import { refuseUnfinished } from './unfinished.ts';

export const PARALLEL_OBJECTS = 4;

export interface ReadOptions {
  readonly clock: Clock;
  readonly warn: (message: string) => void;
}

export interface Visitor {
  intact(name: string, bytes: Buffer): Promise<void> | void;
  /** The error names the object. The reading goes on unless this throws. */
  damaged(error: SqlError): void;
}

/** Of the intact objects. */
export interface Totals {
  files: number;
  logObjects: number;
  bytes: number;
}

export function isDamage(error: unknown): error is SqlError {
  return error instanceof SqlError && error.code === SqlState.dataCorrupted;
}

/** In ascending order. */
export async function listLog(store: Store): Promise<number[]> {
  return (await store.list(LOG))
    .map(logNumber)
    .filter(Number.isInteger)
    .sort((a, b) => a - b);
}

export function noDatabaseIn(location: string): SqlError {
  return new SqlError(SqlState.invalidCatalogName, `there is no Freshet database in ${location}`, {
    hint: 'Give what the server has as --store, or else the folder "store" in its data folder.',
  });
}

/** Writes nothing. Throws unless the store holds a database that this release can read. */
export async function refuseUnreadable(store: Store): Promise<void> {
  await refuseUnfinished(store);
  const last = (await listLog(store)).at(-1);
  if (last === undefined && (await latestManifestName(store)) === undefined) throw noDatabaseIn(store.location);
  // A newer release shows in the log before it has made a manifest. Damage is for the reading to report.
  const name = logName(last ?? 0);
  const newest = [readLatestManifest(store), store.get(name).then((bytes) => bytes && decodeLog('log', bytes, name))];
  for (const outcome of await Promise.allSettled(newest)) {
    if (outcome.status === 'rejected' && !isDamage(outcome.reason)) throw outcome.reason;
  }
}

/** Runs `work` under a pin on the latest manifest, or without one if the store cannot be written. */
export async function withPin<T>(
  store: Store,
  { clock, warn }: ReadOptions,
  work: (manifest: Manifest | undefined, pin: Pin | undefined) => Promise<T>,
): Promise<T> {
  const pin = await Pin.take(store, clock).catch((error: unknown) => {
    if (!(error instanceof PinRefused)) throw error;
    warn(`going on without a pin, so a running server may delete objects before they are read: ${error.message}`);
  });
  if (!pin) return work(await readLatestManifest(store), undefined);
  try {
    return await work(pin.manifest, pin);
  } finally {
    await pin.release();
  }
}

/** Where a reading starts: at the log object `logFrom`, with these layers, which hold all up to `step`. */
export type Start = Pick<Manifest, 'logFrom' | 'step' | 'version'> & { readonly database?: string };

export const EMPTY: Start = { logFrom: 0, step: 0, version: [] };

export async function readObjects(
  store: Store,
  start: Start,
  pin: Pin | undefined,
  visitor: Visitor,
): Promise<{ totals: Totals; logEnd: number }> {
  const totals = { files: 0, logObjects: 0, bytes: 0 };

  async function visit(name: string, kind: 'files' | 'logObjects', check: (bytes: Buffer) => void): Promise<void> {
    const bytes = await store.get(name);
    if (!bytes) {
      await pin?.check();
      return visitor.damaged(new MissingObject(store, name));
    }
    try {
      check(bytes);
    } catch (error) {
      if (!isDamage(error)) throw error;
      return visitor.damaged(error);
    }
    await visitor.intact(name, bytes);
    totals[kind]++;
    totals.bytes += bytes.length;
  }

  // A journal is read before the log is listed, as it is started afresh once log objects have its records.
  for (const name of await listJournals(store)) {
    const left = await readJournal(store, name).catch((error: unknown) => {
      if (!isDamage(error)) throw error;
      visitor.damaged(error);
    });
    if (!left?.records.some(({ step }) => step > start.step)) continue;
    const [copyName, bytes] = copyOfJournal(left);
    await visitor.intact(copyName, bytes);
    totals.logObjects++;
    totals.bytes += bytes.length;
  }

  const layers: Layer[] = start.version.flatMap(([, ofTable]) => ofTable);
  const logEnd = Math.max(start.logFrom, ((await listLog(store)).at(-1) ?? -1) + 1);
  const logs = Array.from({ length: logEnd - start.logFrom }, (_, i) => logName(start.logFrom + i));
  await fewAtATime(logs, (name) =>
    visit(name, 'logObjects', (bytes) => {
      const { writer, records } = decodeLog('log', bytes, name);
      if (writer.database !== (start.database ?? writer.database))
        throw new Corruption(name, "it is another database's");
      for (const record of records) if (record.step > start.step) layers.push(...(record.layers ?? []));
    }),
  );
  await fewAtATime([...segmentsByFile(layers)], ([name, segments]) =>
    visit(name, 'files', (bytes) => checkFile(name, bytes, segments)),
  );
  return { totals, logEnd };
}

/** After a failure it starts no more, and throws once the work under way has ended. */
async function fewAtATime<T>(items: readonly T[], work: (item: T) => Promise<void>): Promise<void> {
  const failures: unknown[] = [];
  let next = 0;
  async function takeTurns(): Promise<void> {
    while (next < items.length && failures.length === 0) {
      await work(items[next++]).catch((error: unknown) => failures.push(error));
    }
  }
  await Promise.all(Array.from({ length: PARALLEL_OBJECTS }, takeTurns));
  if (failures.length > 0) throw failures[0];
}
