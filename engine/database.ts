/** Opens a database: takes over its store or follows it, recovers, and hands out sessions until it is closed or fails. */

import { verifierOf } from '../catalog/password.ts';
import { FIRST_USER_ID } from '../catalog/system.ts';
import { type Clock, systemClock } from '../storage/clock.ts';
import type { Node } from '../storage/log/roles.ts';
import { fileTail, type Tail } from '../storage/log/tail.ts';
import type { Merge } from '../storage/lsm/merge.ts';
import { MergeThread } from '../storage/lsm/merge-thread.ts';
import { Storage } from '../storage/storage.ts';
import { type Store, StoreUnavailable } from '../storage/store.ts';
import { messageOf, SqlError } from '../types/errors.ts';
import { checkPassword, storedVerifier } from './access/login.ts';
import type { Database, Logger } from './api.ts';
import type { Engine } from './engine.ts';
import { Following } from './following.ts';
import { Ids } from './ids.ts';
import { discardLeftovers, discardTemporary } from './leftovers.ts';
import { Lifetime } from './lifetime.ts';
import { Links } from './links.ts';
import { ClientSession } from './session.ts';
import { Specs, type SpecsOptions } from './specs.ts';
import { StatementCache } from './statement-cache.ts';
import { vitalsOf } from './status/vitals.ts';
import { Stepper } from './steps/stepper.ts';
import { Locks } from './transactions/locks.ts';
import { Sequences } from './transactions/sequences.ts';
import { type Tuning, tuningFor } from './tuning.ts';
import { type StartWorker, startThread } from './workers/pool.ts';

/** How often an idle writer looks whether it has been replaced, and whether it has files to delete. */
const POLL_MS = 5_000;

export interface DatabaseOptions extends SpecsOptions {
  readonly store: Store;
  /** Empty, and local: for what queries spill. */
  readonly scratch: Store;
  readonly logFolder: string;
  readonly node?: Node;
  readonly memoryBytes: number;
  /** The main thread is one of them. */
  readonly workers?: number;
  readonly cores?: number;
  readonly checkpointIntervalMs: number;
  readonly logger: Logger;
  /** The first superuser's, for `checkPassword`. It is never stored. */
  readonly password?: string;
  /** These stand in for the real ones in tests. */
  readonly clock?: Clock;
  readonly tail?: Tail;
  readonly merge?: Merge;
  readonly startWorker?: StartWorker;
  readonly tuning?: Partial<Tuning>;
}

export interface OpenDatabase extends Database {
  /** Stops at once and stores nothing more, as a crash would. */
  abandon(): Promise<void>;
}

export async function openDatabase(options: DatabaseOptions): Promise<OpenDatabase> {
  const { store, logger, clock = systemClock, checkpointIntervalMs } = options;
  const tuning = { ...tuningFor(options.memoryBytes, options.workers, options.cores), ...options.tuning };
  const thread = new MergeThread((message) => logger.warn(message));
  const links = new Links();
  let onPublished = (_active: readonly number[]): void => {};
  const sessions = new Map<number, ClientSession>();
  let following: Following | undefined;
  let promotion: Promise<void> | undefined;
  let cancelPoll = (): void => {};
  const lifetime = new Lifetime(async () => {
    cancelPoll();
    following?.stop();
    const closing = Promise.all([links.close(), stepper.stop(), storage.close()]);
    thread.stop();
    await closing.catch((error: unknown) => logger.warn(`could not let go of a file: ${messageOf(error)}`));
  });
  const onFailure = lifetime.fail;

  const { storage, records } = await Storage.open({
    store,
    clock,
    onFailure,
    node: options.node,
    tail: options.tail ?? fileTail(options.logFolder),
    merge: options.merge ?? thread.merge,
    memtableBytes: tuning.memtableBytes,
    scratch: options.scratch,
    cacheBounds: { blockBytes: tuning.blockCacheBytes, indexBytes: tuning.indexCacheBytes },
    warn: (message) => logger.warn(message),
    onCompacted: () => stepper.checkpoints.noteChange(0),
  });
  const specs = new Specs(storage.database, options);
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
  await stepper
    .load({ base: storage.base, records }, () => true)
    .catch(async (error: unknown) => {
      await lifetime.stop();
      throw error;
    });
  if (lifetime.cause) {
    await lifetime.stop();
    throw await lifetime.failure;
  }

  const ids = new Ids();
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
    following: () => following,
    promote: () => (promotion ??= promote().catch(onFailure)),
    settings: () =>
      new Map([
        ['workers', `${stepper.network.pool.workers}`],
        ['in_hot_standby', following ? 'on' : 'off'],
      ]),
    unlessStopped: lifetime.unlessStopped,
    newObjectId: ids.newObjectId,
    newRowIds: ids.newRowIds,
  };

  function warnOfTemporary(processId: number, error: unknown): void {
    if (!lifetime.cause)
      logger.warn(`could not drop the temporary objects of session ${processId}: ${messageOf(error)}`);
  }

  /** The step loop has started. */
  async function lead(): Promise<void> {
    ids.resume(stepper.network.nextId, storage.epoch);
    onPublished = (active) => links.review(engine, active);
    onPublished([]);
    await discardLeftovers(engine, warnOfTemporary);
  }

  async function promote(): Promise<void> {
    await following?.promote();
    await lead();
    following = undefined;
    logger.info(`node "${storage.node.name}" has been promoted, and is the primary`);
    for (const session of sessions.values()) session.report('in_hot_standby');
  }

  if (storage.standby) {
    following = new Following(storage, storage.standby, stepper, onFailure);
    if (storage.roles?.primary === storage.node.name)
      logger.warn(`the primary is called "${storage.node.name}" too: if it is another node, give one a --node-name`);
    const why = storage.node.isStandby ? '' : ', as another has been promoted over it';
    logger.info(`node "${storage.node.name}" is a standby${why}. SELECT pg_promote() makes it the primary`);
  } else {
    stepper.lead();
    await lead();
  }

  (function poll(): void {
    if (!lifetime.cause) cancelPoll = clock.after(POLL_MS, () => void storage.poll().then(poll, onFailure));
  })();

  const ownVerifier = options.password === undefined ? undefined : verifierOf(options.password);
  return {
    failure: lifetime.failure,
    isStandby: () => following !== undefined,
    isNew: () => stepper.network.nextId === FIRST_USER_ID,
    vitals: () => vitalsOf(engine),
    isInOutage: () => storage.outages.lasting !== undefined,
    verifierOf: (user) => storedVerifier(stepper.published.catalog, user),
    checkPassword: (user, password) => checkPassword(stepper.published.catalog, ownVerifier, user, password),
    connect(parameters, listener) {
      if (lifetime.cause) throw lifetime.cause;
      const processId = ++sessionCount;
      const session = new ClientSession(engine, processId, parameters, listener, () => {
        if (sessions.delete(processId) && !following) void discardTemporary(engine, processId, warnOfTemporary);
      });
      sessions.set(processId, session);
      return session;
    },
    async close() {
      for (const session of sessions.values()) session.close();
      try {
        if (lifetime.cause) return;
        if (following && !promotion) return await storage.outages.unlessLasting(following.leave()).catch(() => {});
        await storage.outages.unlessLasting(Promise.resolve(promotion));
        const checkpoint = stepper.drain().then(() => stepper.checkpoints.request());
        await engine.unlessStopped(storage.outages.unlessLasting(checkpoint));
      } catch (error) {
        if (!(error instanceof StoreUnavailable)) throw error;
        const backlog = storage.standby ? '' : `. ${storage.log.describeBacklog()}`;
        throw new SqlError(error.code, `stopped without a checkpoint: ${error.message}${backlog}`);
      } finally {
        await lifetime.stop();
      }
    },
    abandon: () => lifetime.stop(),
  };
}
