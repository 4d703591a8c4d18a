/** Opens a database: takes over its store, recovers, and hands out sessions until it is closed or fails. */

import { discardsOf } from '../catalog/catalog.ts';
import { verifierOf } from '../catalog/password.ts';
import { SUPERUSER_NAME } from '../catalog/system.ts';
import type { Connectors } from '../connectors/registry.ts';
import { type Clock, systemClock } from '../storage/clock.ts';
import { fileTail, type Tail } from '../storage/log/tail.ts';
import type { Merge } from '../storage/lsm/merge.ts';
import { MergeThread } from '../storage/lsm/merge-thread.ts';
import { Storage } from '../storage/storage.ts';
import { type Store, StoreUnavailable } from '../storage/store.ts';
import { deferred } from '../types/deferred.ts';
import { messageOf, SqlError, SqlState } from '../types/errors.ts';
import { checkPassword, storedVerifier } from './access/login.ts';
import type { Database, Logger, SessionListener } from './api.ts';
import type { Engine } from './engine.ts';
import { Links } from './links.ts';
import { ClientSession } from './session.ts';
import { Specs } from './specs.ts';
import { StatementCache } from './statement-cache.ts';
import { isTransient, temporaryOwner, temporarySchemaName } from './statements/temporary.ts';
import { ID_STRIDE } from './steps/roster.ts';
import { EPOCH_SPAN, Stepper } from './steps/stepper.ts';
import { Locks } from './transactions/locks.ts';
import { Sequences } from './transactions/sequences.ts';
import { type Tuning, tuningFor } from './tuning.ts';
import { type StartWorker, startThread } from './workers/pool.ts';

/** How often an idle writer looks whether it has been replaced, and whether it has files to delete. */
const POLL_MS = 5_000;

const DEAF: SessionListener = { notice() {}, parameter() {}, terminate() {} };

export interface DatabaseOptions {
  readonly store: Store;
  /** Empty, and local: for what queries spill. */
  readonly scratch: Store;
  readonly logFolder: string;
  readonly memoryBytes: number;
  /** The main thread is one of them. */
  readonly workers?: number;
  readonly checkpointIntervalMs: number;
  readonly logger: Logger;
  /** The first superuser's, for `checkPassword`. It is never stored. */
  readonly password?: string;
  /** What credentials are encrypted under. */
  readonly secretKey?: string;
  /** These stand in for the real ones in tests. */
  readonly clock?: Clock;
  readonly tail?: Tail;
  readonly merge?: Merge;
  readonly startWorker?: StartWorker;
  readonly connectors?: Connectors;
  readonly tuning?: Partial<Tuning>;
}

export interface OpenDatabase extends Database {
  /** Stops at once and stores nothing more, as a crash would. */
  abandon(): Promise<void>;
}

export async function openDatabase(options: DatabaseOptions): Promise<OpenDatabase> {
  const { store, logger, clock = systemClock, checkpointIntervalMs } = options;
  const tuning = { ...tuningFor(options.memoryBytes, options.workers), ...options.tuning };
  const thread = new MergeThread((message) => logger.warn(message));
  const links = new Links();
  let onPublished = (_active: readonly number[]): void => {};
  const failure = deferred<Error>();
  const sessions = new Map<number, ClientSession>();
  const interrupts = new Set<(cause: SqlError) => void>();
  let stopped: SqlError | undefined;
  let stopping = Promise.resolve();
  let cancelPoll = (): void => {};

  function stop(cause: SqlError): Promise<void> {
    if (stopped) return stopping;
    stopped = cause;
    cancelPoll();
    for (const interrupt of interrupts) interrupt(cause);
    stopping = Promise.all([links.close(), stepper.stop(), storage.close()]).then(
      () => {},
      (error: unknown) => logger.warn(`could not let go of a file: ${messageOf(error)}`),
    );
    thread.stop();
    return stopping;
  }

  function onFailure(cause: unknown): void {
    if (stopped) return;
    failure.resolve(cause instanceof Error ? cause : new Error(String(cause)));
    void stop(new SqlError(SqlState.adminShutdown, `the database has stopped: ${messageOf(cause)}`));
  }

  const { storage, records } = await Storage.open({
    store,
    clock,
    onFailure,
    tail: options.tail ?? fileTail(options.logFolder),
    merge: options.merge ?? thread.merge,
    memtableBytes: tuning.memtableBytes,
    scratch: options.scratch,
    cacheBounds: { blockBytes: tuning.blockCacheBytes, indexBytes: tuning.indexCacheBytes },
    warn: (message) => logger.warn(message),
    onCompacted: () => stepper.checkpoints.noteChange(0),
  });
  const specs = new Specs(storage.database, options.secretKey, options.connectors);
  const stepper: Stepper = new Stepper({
    storage,
    clock,
    tuning,
    logger,
    specs,
    checkpointIntervalMs,
    startWorker: options.startWorker ?? startThread,
    onFailure,
    onPublished: (active) => onPublished(active),
  });
  const shutdown = new SqlError(SqlState.adminShutdown, 'the database is shutting down');
  await stepper.recover(records).catch(async (error: unknown) => {
    await stop(shutdown);
    throw error;
  });
  if (stopped) {
    await stopping;
    throw await failure.promise;
  }

  let nextObjectId = stepper.network.nextId;
  let nextRowId = storage.epoch * EPOCH_SPAN;
  let sessionCount = 0;
  const engine: Engine = {
    storage,
    lsm: storage.lsm,
    scratch: stepper.network.scratch,
    stepper,
    links,
    specs,
    locks: new Locks(tuning.lockBytes),
    sequences: new Sequences(stepper.network.counters),
    statements: new StatementCache(),
    sessions,
    clock,
    tuning,
    settings: () => new Map([['workers', `${stepper.network.pool.workers}`]]),
    unlessStopped: (work) =>
      new Promise((resolve, reject) => {
        if (stopped) reject(stopped);
        interrupts.add(reject);
        work.then(resolve, reject).finally(() => interrupts.delete(reject));
      }),
    newObjectId() {
      nextObjectId += ID_STRIDE;
      return nextObjectId - ID_STRIDE;
    },
    newRowIds(count) {
      nextRowId += count;
      return nextRowId - count;
    },
  };

  /** It acts as the session that has gone. If it fails, the next start tries again. */
  async function discardTemporary(processId: number): Promise<void> {
    if (!stepper.published.catalog.schemaNamed(temporarySchemaName(processId))) return;
    const heir = new ClientSession(engine, processId, { user: SUPERUSER_NAME }, DEAF, () => {});
    try {
      await heir.execute(await heir.prepare((await heir.parse('DISCARD TEMP'))[0], []), []);
      await heir.sync();
    } catch (error) {
      if (!stopped) logger.warn(`could not drop the temporary objects of session ${processId}: ${messageOf(error)}`);
    } finally {
      heir.close();
    }
  }

  onPublished = (active) => links.review(engine, active);
  onPublished([]);
  const all = stepper.published.withDrafts.all();
  const edits = [...discardsOf(all), ...all.filter(isTransient).map(({ id }) => ({ drop: id }))];
  if (edits.length > 0) await engine.unlessStopped(stepper.commit({ edits, writes: [] }, 'off'));

  const schemas = stepper.published.catalog.all().filter(({ kind }) => kind === 'schema');
  await Promise.all(schemas.flatMap(({ name }) => temporaryOwner(name) ?? []).map(discardTemporary));

  (function poll(): void {
    if (!stopped) cancelPoll = clock.after(POLL_MS, () => void storage.poll().then(poll, onFailure));
  })();

  const ownVerifier = options.password === undefined ? undefined : verifierOf(options.password);
  return {
    failure: failure.promise,
    isInOutage: () => storage.outages.lasting !== undefined,
    verifierOf: (user) => storedVerifier(stepper.published.catalog, user),
    checkPassword: (user, password) => checkPassword(stepper.published.catalog, ownVerifier, user, password),
    connect(parameters, listener) {
      if (stopped) throw stopped;
      const processId = ++sessionCount;
      const session = new ClientSession(engine, processId, parameters, listener, () => {
        if (sessions.delete(processId)) void discardTemporary(processId);
      });
      sessions.set(processId, session);
      return session;
    },
    async close() {
      for (const session of sessions.values()) session.close();
      try {
        if (stopped) return;
        const checkpoint = stepper.drain().then(() => stepper.checkpoints.request());
        await engine.unlessStopped(storage.outages.unlessLasting(checkpoint));
      } catch (error) {
        if (!(error instanceof StoreUnavailable)) throw error;
        throw new SqlError(
          error.code,
          `stopped without a checkpoint: ${error.message}. ${storage.log.describeBacklog()}`,
        );
      } finally {
        await stop(shutdown);
      }
    },
    abandon: () => stop(shutdown),
  };
}
