/**
 * How a process becomes the one writer of a store:
 *
 * 1. Refuse a backup that has not finished. Read the latest manifest, then the log from where it points, up to
 *    the first missing number. Stop if the roles that those name make this node a standby.
 * 2. Create that number, in the next epoch. This is the fence: the old writer needs the same number for its
 *    next record, and fences are not deleted, so it can never acknowledge anything again. Its journal is sealed
 *    first. If that or the local tail continues the log, its records go into the fence, and so enter the log in the
 *    same stroke.
 *    If the number is taken, read on and try the next. A busy writer can win every time, so after two
 *    tries leave a claim, which such a writer soon sees, and stops.
 * 3. Read the latest manifest again. If it has passed our fence, then the number was free only because
 *    it had been collected: start over.
 */

import { SqlError, SqlState } from '../../types/errors.ts';
import { refuseUnfinished } from '../backup/unfinished.ts';
import { type Clock, randomId, sleep } from '../clock.ts';
import { filesIn } from '../lsm/segment.ts';
import { FILES, type Manifest, readLatestManifest } from '../manifest.ts';
import type { Store } from '../store.ts';
import { claimName, decodeLog, encodeLog, encodeRecord, type LogRecord, logName, type Writer } from './format.ts';
import { listJournals, readJournal, seal } from './journal.ts';
import { LogReader } from './reader.ts';
import type { Roles, Succession } from './roles.ts';
import type { Leftover, Tail } from './tail.ts';

const MAX_ATTEMPTS = 300;
/** They count from zero. */
const FIRST_CLAIMING_ATTEMPT = 1;
const EAGER_ATTEMPTS = 10;
/** All the pauses together must outlast several of a writer's polls. */
const PAUSE_MS = 100;

const BROKEN_TAIL =
  'After a power cut that is usual, and loses nothing. Otherwise check the disk: ' +
  'the last commits under synchronous_commit = local may be lost';

export interface Takeover {
  readonly writer: Writer;
  readonly roles: Roles | undefined;
  readonly manifest: Manifest | undefined;
  /** The steps after the manifest's. */
  readonly records: readonly LogRecord[];
  /** Ours is the last. */
  readonly fences: readonly number[];
}

export interface TakeoverOptions {
  readonly store: Store;
  readonly tail: Tail;
  readonly clock: Clock;
  readonly warn: (message: string) => void;
}

/** Gives nothing, and has written nothing, if the succession is against it. A standby passes what it has read. */
export async function takeOver(
  { store, tail, clock, warn }: TakeoverOptions,
  succession: Succession,
  read?: { readonly manifest: Manifest | undefined; readonly log: LogReader },
): Promise<Takeover | undefined> {
  const onBreak = ({ message }: Error): void => warn(`${message}. ${BROKEN_TAIL}`);
  const [left] = await Promise.all([tail.read(onBreak), refuseUnfinished(store)]);
  let manifest = read ? read.manifest : await readLatestManifest(store);
  let log = read?.log ?? new LogReader(manifest);
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    if (attempt >= EAGER_ATTEMPTS) await sleep(clock, PAUSE_MS);
    const complete = await log.readListed(store);
    const { last, next, lastStep } = log;
    const roles = succession(log.roles);
    if (complete && !roles) return undefined;
    const writer = { database: last?.database ?? randomId(clock), epoch: (last?.epoch ?? 0) + 1, id: randomId(clock) };
    const journals = complete && last ? await listJournals(store, last.epoch) : [];
    const leftovers = [left, ...(await Promise.all(journals.map((name) => sealAndRead(store, name))))];
    const sequels = await Promise.all(leftovers.map((each) => each && sequelIn(each, lastStep, log, store)));
    const continues = sequels[0] !== undefined;
    const rescued = sequels.reduce<LogRecord[]>((most, each = []) => (each.length > most.length ? each : most), []);
    if (
      complete &&
      !(await store.create(logName(next), encodeLog('log', { ...writer, roles }, rescued.map(encodeRecord))))
    ) {
      if (attempt >= FIRST_CLAIMING_ATTEMPT) await store.create(claimName(writer.epoch), encodeLog('log', writer, []));
      continue;
    }

    manifest = await readLatestManifest(store);
    if (manifest && manifest.logFrom > next) {
      log = new LogReader(manifest);
      continue;
    }
    if (!complete) throw log.gapIn(store, manifest);
    if (attempt > FIRST_CLAIMING_ATTEMPT) await store.delete([claimName(writer.epoch)]);
    if (journals.length > 0) await store.delete(journals);
    if (left && left.records.length > 0 && !continues) {
      const name = await tail.setAside(`${left.writer.database}-${left.writer.epoch}`);
      warn(`the store is not as this machine left it: its local log tail no longer applies, and was moved to ${name}`);
    } else if (left) {
      await tail.append({ ...writer, logFrom: next + 1 }, [], true);
    }
    const records = [...log.records, ...rescued].filter((record) => record.step > (manifest?.step ?? 0));
    return { writer, roles, manifest, records, fences: [...log.fences, next] };
  }
  throw new SqlError(SqlState.lockNotAvailable, `could not take over ${store.location}: another writer keeps winning`);
}

async function sealAndRead(store: Store, name: string): Promise<Leftover | undefined> {
  await seal(store, name);
  return readJournal(store, name);
}

/** The records with which it goes on from the log, if it belongs to that. */
async function sequelIn(
  left: Leftover,
  lastStep: number,
  log: LogReader,
  store: Store,
): Promise<LogRecord[] | undefined> {
  const records = left.records.filter(({ step }) => step > lastStep);
  return (await follows({ ...left, records }, log, store)) ? records : undefined;
}

/**
 * Not if another writer has been here since, or if the store is an older copy of the one that the tail was for.
 * A copy that was served has epochs of the same numbers as its original's, so only the writer's id tells them apart.
 */
async function follows({ writer, records }: Leftover, { last, next }: LogReader, store: Store): Promise<boolean> {
  if (writer.database !== last?.database || writer.epoch !== last.epoch || writer.logFrom > next) return false;
  if (records.length === 0) return true;
  const name = logName(next - 1);
  const bytes = await store.get(name);
  if (bytes && decodeLog('log', bytes, name).writer.id !== writer.id) return false;
  const named = filesIn(records.flatMap(({ layers = [] }) => layers));
  const stored = new Set(named.size > 0 ? await store.list(FILES) : []);
  return [...named].every((file) => stored.has(file));
}
