/** The catalog as the step loop has it, with what runs for each definition and how far that has got. */

import { Catalog, type CatalogEdit } from '../../catalog/catalog.ts';
import {
  type Connection,
  type Credential,
  commonPositions,
  type Dataflowing,
  type Definition,
  hasDataflow,
  homeOf,
  isFed,
  type Secret,
  type Source,
  type TheDatabase,
} from '../../catalog/definition.ts';
import { DATABASE_ID, FIRST_USER_ID } from '../../catalog/system.ts';
import type { Connectors } from '../../connectors/registry.ts';
import { Scratch } from '../../executor/spill/scratch.ts';
import type { Lsm } from '../../storage/lsm/lsm.ts';
import type { Logger } from '../api.ts';
import { emptyLog } from '../outputs/change-log.ts';
import { type Pause, pacer } from '../pacer.ts';
import { Feed, type FeedHost, type FeedProgress } from '../sources/feed.ts';
import { type ReplicaProgress, replicasOf } from '../sources/follower.ts';
import type { Tally } from '../sources/rejects.ts';
import { type Specs, versionOf } from '../specs.ts';
import { CATALOG_TABLE, errorsTable, PROGRESS_TABLE, readRecords, rowsTable, writeRecords } from '../tables.ts';
import type { Counter } from '../transactions/sequences.ts';
import type { Tuning } from '../tuning.ts';
import { type PoolOptions, WorkerPool } from '../workers/pool.ts';
import type { Expired } from './retention.ts';
import { Runner, type RunnerHost, type RunnerProgress } from './runner.ts';
import { StateBudget } from './state-budget.ts';
import { Totals } from './totals.ts';

const NEXT_ID = 0;

/** A type's array takes the id after its own, so ids are handed out in twos. */
export const ID_STRIDE = 2;

/** For a table that statements write to. Stored as JSON. */
export interface TableProgress extends Tally, Expired {
  /** The greatest value of its watermark's expression, and the watermark that views have been told of. */
  greatest?: number;
  watermark?: number;
}

export interface RosterOptions extends PoolOptions {
  readonly lsm: Lsm;
  readonly logger: Logger;
  readonly specs: Specs;
  /** A source may have grown. */
  readonly wake: () => void;
}

export class Roster {
  /** With the edits of the step under way. */
  catalog = Catalog.initial;
  /** Above every id that has ever been committed. */
  nextId = FIRST_USER_ID;
  readonly lsm: Lsm;
  readonly tuning: Tuning;
  readonly pool: WorkerPool;
  readonly budget: StateBudget;
  readonly scratch: Scratch;
  readonly pause: Pause;
  readonly totals = new Totals();
  /** These are by id. */
  readonly runners = new Map<number, Runner>();
  readonly feeds = new Map<number, Feed>();
  readonly tables = new Map<number, TableProgress>();
  readonly replicas = new Map<number, ReplicaProgress>();
  readonly counters = new Map<number, Counter>();
  readonly building = new Set<Runner>();
  readonly clocked = new Set<Runner>();
  /** By the id of the relation that they read, and of the one whose watermark they go by. */
  protected readonly readers = new Map<number, Set<Runner>>();
  protected readonly watchers = new Map<number, Set<Runner>>();
  /** Those that have been given something in this step. */
  protected readonly active = new Set<Runner>();
  /** The ids of the objects whose progress has changed since the last checkpoint. */
  protected readonly moved = new Set<number>();
  isClosed = false;
  readonly #logger: Logger;
  readonly #connectors: Connectors;
  readonly #feedHost: FeedHost;

  constructor(options: RosterOptions) {
    const { lsm, clock, tuning, logger, specs, wake } = options;
    this.lsm = lsm;
    this.tuning = tuning;
    this.pool = new WorkerPool(options);
    this.budget = new StateBudget(tuning, () => lsm.cache.bytes + this.pool.stateBytes);
    this.scratch = Scratch.root(lsm, tuning.spillBytes);
    this.pause = pacer(clock);
    this.#logger = logger;
    this.#connectors = specs.connectors;
    this.#feedHost = {
      chunkBytes: tuning.chunkBytes,
      isAlone: () => !tuning.decodesAhead,
      wake,
      positionsRead: (id) => new Set([...(this.readers.get(id) ?? [])].flatMap((runner) => runner.positionsRead(id))),
      open: (definition) => specs.open(definition, this.catalog),
    };
  }

  /** Picks up where the checkpoint in the LSM left off, whatever it had before. It reads none of the views' state. */
  async load(host: RunnerHost): Promise<void> {
    const [stored, progress] = await Promise.all(
      [CATALOG_TABLE, PROGRESS_TABLE].map((table) => readRecords<unknown>(this.lsm.tree(table))),
    );
    this.nextId = (stored.get(NEXT_ID) as number | undefined) ?? FIRST_USER_ID;
    stored.delete(NEXT_ID);
    const before = this.catalog;
    this.catalog = before.holding([...stored.values()] as Definition[]);
    const definitions = [...stored.keys()].map((id) => this.catalog.get(id));
    for (const [id, feed] of this.feeds) {
      const { definition } = feed;
      if (this.catalog.find(id) === definition && versionOf(definition, before) === versionOf(definition, this.catalog))
        continue;
      this.feeds.delete(id);
      await feed.close();
    }
    for (const runner of [...this.runners.values()]) {
      this.#dismiss(runner);
      runner.close();
    }
    for (const kept of [this.tables, this.replicas, this.counters, this.moved]) kept.clear();
    for (const [id, record] of progress)
      if (Object.hasOwn(record as object, 'source')) this.replicas.set(id, record as ReplicaProgress);
    for (const definition of definitions) await this.#open(definition, host, progress.get(definition.id));
    this.#resize();
  }

  /**
   * The ids of the views that are being built, and of those that read them. A replay can leave the second kind
   * finished before the first, if it reads a source that an earlier replay could not.
   */
  get unfinished(): Set<number> {
    const building = new Set([...this.building].map(({ id }) => id));
    for (const { id, progress } of building.size > 0 ? this.runners.values() : [])
      if (!progress.failure && this.catalog.upstream(id).some((input) => building.has(input.id))) building.add(id);
    return building;
  }

  isRead(relation: number): boolean {
    return (this.readers.get(relation)?.size ?? 0) > 0;
  }

  /** The ids of the relations whose watermarks some view goes by, together with that of `relation`. */
  timedWith(relation: number): number[] {
    return [...(this.watchers.get(relation) ?? [])].flatMap(({ timedBy }) => timedBy);
  }

  report(runner: Runner, cause: unknown): void {
    this.moved.add(runner.id);
    this.#logger.error(
      `${runner.definition.kind} "${runner.definition.name}" has stopped: ${(cause as Error).stack ?? cause}`,
    );
  }

  /** Puts all that is only in memory into the LSM. Call it between steps. Call its result when a checkpoint holds that. */
  async writeBack(now: number): Promise<() => void> {
    const divided = [...this.runners.values()].filter(({ division }) => division.isDivided);
    await Promise.all(divided.map((runner) => runner.collect()));
    this.budget.writeBackAll();
    for (const [id, { isOwing }] of this.feeds) if (isOwing) this.moved.add(id);
    for (const runner of this.runners.values()) {
      if (!runner.log?.progress.stretches.length) continue;
      runner.trimLog(now);
      this.moved.add(runner.id);
    }
    const moved = [...this.moved];
    this.moved.clear();
    const progressOf = (id: number): unknown =>
      this.runners.get(id)?.storedProgress ??
      this.feeds.get(id)?.progress ??
      this.tables.get(id) ??
      this.replicas.get(id) ??
      this.counters.get(id);
    writeRecords(
      this.lsm,
      PROGRESS_TABLE,
      moved.map((id) => [id, progressOf(id)]),
    );
    const reached = moved
      .flatMap((id) => this.feeds.get(id) ?? [])
      .map((feed) => ({ feed, positions: { ...feed.progress.positions } }));
    return () => {
      for (const { feed, positions } of reached) feed.report(positions);
    };
  }

  async close(): Promise<void> {
    this.isClosed = true;
    this.pool.close();
    await Promise.all([...this.feeds.values()].map((feed) => feed.close()));
  }

  protected tableProgress(table: number): TableProgress {
    const progress = this.tables.get(table) ?? { rejected: 0 };
    this.tables.set(table, progress);
    this.moved.add(table);
    return progress;
  }

  /** Returns the runner that it has made, if it has, which is still to be built. */
  protected async edit(edit: CatalogEdit, host: RunnerHost): Promise<Runner | undefined> {
    const [id, put] = 'put' in edit ? [edit.put.id, edit.put] : [edit.drop];
    const before = this.catalog;
    const old = before.find(id);
    const home = put ? homeOf(put) : id;
    const isReplaced = put && old && home !== homeOf(old);
    const draft = isReplaced ? this.runners.get(home) : undefined;
    this.catalog = before.apply(draft ? [{ drop: home }, edit] : [edit]);
    this.nextId = Math.max(this.nextId, home + ID_STRIDE);
    writeRecords(this.lsm, CATALOG_TABLE, [
      [id, put],
      [NEXT_ID, this.nextId],
      ...(draft ? [[home, undefined] as const] : []),
    ]);
    if (!put) await this.#drop(id, old);
    else if (draft) this.#adopt(draft, put as Dataflowing, host.current.step);
    else if (old && !isReplaced) await this.#alter(put, before, host.current.step);
    else {
      if (old) this.#retire(old);
      await this.#open(put, host);
    }
    if (id === DATABASE_ID) this.#resize();

    const subject = put ?? old;
    const sources =
      subject?.kind === 'table'
        ? [subject.replicaOf?.source]
        : [id, ...this.catalog.dependents(id).map((dependent) => dependent.id)];
    for (const source of sources.map((each) => this.catalog.find(each ?? 0)))
      if (source?.kind === 'source' && source.replicates) this.#noteReplica(source);
    return draft || (old && !isReplaced) ? undefined : this.runners.get(id);
  }

  #resize(): void {
    this.pool.workers = (this.catalog.get(DATABASE_ID) as TheDatabase).workers ?? this.tuning.workers;
    for (const runner of this.runners.values()) if (runner.division.isDivided) this.active.add(runner);
  }

  async #alter(put: Definition, before: Catalog, step: number): Promise<void> {
    const runner = this.runners.get(put.id);
    if (runner?.definition.draft) this.#redefine(runner, put as Dataflowing);
    else if (runner) runner.definition = put as Dataflowing;
    if (runner && !runner.log && retainsChanges(put)) runner.keepLog(emptyLog(step));
    for (const definition of [put, ...this.catalog.dependents(put.id)].filter(isFed)) {
      const feed = this.feeds.get(definition.id) as Feed;
      const old = feed.definition;
      feed.definition = definition;
      if (
        old.columns.length !== definition.columns.length ||
        versionOf(old, before) !== versionOf(definition, this.catalog)
      )
        await feed.reopen();
    }
  }

  /** The record says how to reach the upstream, as that must be let go even after the source and its secrets have gone. */
  #noteReplica({ id, name, connection, timeZone }: Source): void {
    const progress = this.replicas.get(id);
    const hasTables = replicasOf(this.catalog, id).length > 0;
    if (!progress && !hasTables) return;
    const own = (credential: Credential): Credential =>
      credential.kind === 'secret' ? (this.catalog.get(credential.id) as Secret).credential : credential;
    const credentials: Connection['credentials'] = Object.fromEntries(
      Object.entries(connection.credentials ?? {}).map(([option, each]) => [option, own(each)]),
    );
    const source = { id, name, timeZone, connection: { ...connection, credentials } };
    this.replicas.set(id, {
      source,
      records: progress?.records ?? 0,
      position: hasTables ? progress?.position : undefined,
    });
    this.moved.add(id);
  }

  async #open(definition: Definition, host: RunnerHost, progress?: unknown): Promise<void> {
    const { id } = definition;
    if (this.feeds.has(id)) this.feeds.get(id)?.rewind(progress as FeedProgress | undefined);
    else if (isFed(definition))
      this.feeds.set(id, new Feed(definition, this.#feedHost, progress as FeedProgress | undefined));
    else if (definition.kind === 'sequence' && progress) this.counters.set(id, progress as Counter);
    else if (definition.kind === 'table' && progress) this.tables.set(id, progress as TableProgress);
    if (!hasDataflow(definition)) return;

    const hasLog = await keepsLog(definition, this.#connectors);
    this.#enlist(new Runner(definition, host, hasLog, progress as RunnerProgress | undefined));
  }

  /** The draft goes on as the view, with the change log of the old definition if that can hold its rows. */
  #adopt(draft: Runner, definition: Dataflowing, step: number): void {
    const old = this.runners.get(definition.id) as Runner;
    const [before, now] = [old.definition.columns, definition.columns];
    const isAlike = before.length === now.length && commonPositions(before, now).length === now.length;
    const log = retainsChanges(definition) && isAlike ? old.log?.progress : undefined;
    if (log) old.log = undefined;
    this.#retire(old.definition);
    this.moved.add(draft.id);
    this.readers.delete(draft.id);
    this.#redefine(draft, definition);
    if (retainsChanges(definition)) draft.keepLog(log ?? emptyLog(step));
  }

  #redefine(runner: Runner, definition: Dataflowing): void {
    const isActive = this.active.has(runner);
    this.#dismiss(runner);
    runner.definition = definition;
    this.#enlist(runner);
    if (isActive) this.active.add(runner);
  }

  #enlist(runner: Runner): void {
    this.runners.set(runner.id, runner);
    if (runner.isBuilding) this.building.add(runner);
    if (runner.readsClock) this.clocked.add(runner);
    for (const input of runner.inputs) this.readers.set(input, (this.readers.get(input) ?? new Set()).add(runner));
    for (const input of runner.timedBy) this.watchers.set(input, (this.watchers.get(input) ?? new Set()).add(runner));
  }

  #dismiss(runner: Runner): void {
    this.runners.delete(runner.id);
    for (const input of runner.inputs) this.readers.get(input)?.delete(runner);
    for (const input of runner.timedBy) this.watchers.get(input)?.delete(runner);
    for (const set of [this.active, this.building, this.clocked]) set.delete(runner);
  }

  /** Frees what a definition has stored. Those that read it stay. */
  #retire(definition: Definition): void {
    const runner = this.runners.get(definition.id);
    if (runner) this.#dismiss(runner);
    runner?.drop();
    for (const table of [rowsTable, errorsTable]) this.lsm.drop(table(homeOf(definition)));
    this.moved.add(definition.id);
  }

  async #drop(id: number, old: Definition | undefined): Promise<void> {
    if (old) this.#retire(old);
    await this.feeds.get(id)?.close();
    for (const map of [this.feeds, this.tables, this.counters, this.readers, this.watchers]) map.delete(id);
    this.totals.forget(id);
  }
}

async function keepsLog(definition: Dataflowing, connectors: Connectors): Promise<boolean> {
  if (definition.kind === 'sink')
    return (await connectors.sink(definition.connection.options.connector)).connect !== undefined;
  return retainsChanges(definition);
}

function retainsChanges(definition: Definition): boolean {
  return definition.kind === 'materialized view' && definition.retainChangesMs !== undefined && !definition.draft;
}
