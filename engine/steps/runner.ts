/**
 * Keeps one materialized view, index or sink up to date. It is built between the steps of the others:
 * it scans each stored input in key order, and takes live changes only at or below what it has scanned.
 */

import {
  type Dataflowing,
  homeOf,
  isStored,
  retentionBound,
  type StoredRelation,
  typesOf,
} from '../../catalog/definition.ts';
import { Dataflow } from '../../executor/dataflow.ts';
import type { Moment } from '../../executor/horizons.ts';
import type { Runtime } from '../../executor/operators/operator.ts';
import type { Scratch } from '../../executor/spill/scratch.ts';
import { storedRows } from '../../executor/stored-rows.ts';
import { restore } from '../../planner/stored.ts';
import { type NodeOf, PLAN_VERSION, readsOf, type StreamPlan } from '../../planner/stream-plan.ts';
import { EntryWriter, endAt } from '../../storage/lsm/entry.ts';
import { Run } from '../../storage/lsm/run.ts';
import { StoreUnavailable } from '../../storage/store.ts';
import { type Batch, pickColumns, select } from '../../types/batch.ts';
import { ByteWriter, compareBytes } from '../../types/bytes.ts';
import { timestampFromUnixMs } from '../../types/datetime/calendar.ts';
import { forEach } from '../../types/deferred.ts';
import { assert, messageOf, SqlError, SqlState } from '../../types/errors.ts';
import { BEGINNING } from '../../types/event-time.ts';
import { ascending, type KeyPart } from '../../types/key.ts';
import { viewContext } from '../context.ts';
import { ChangeLog, type ChangeLogProgress, emptyLog } from '../outputs/change-log.ts';
import type { Place } from '../sources/admission.ts';
import { errorsTable, rowsTable } from '../tables.ts';
import { Division, type DivisionHost } from '../workers/division.ts';
import { Portion } from './portion.ts';
import { type Expired, expiredRows } from './retention.ts';
import type { StateBudget } from './state-budget.ts';
import { StoredState } from './stored-state.ts';
import { writeViewError } from './view-errors.ts';

/** A sink's first rows all count as one step, which is before any other. */
const SNAPSHOT_STEP = 1;

/** Stored as JSON, unless there is nothing in it. */
export interface RunnerProgress extends Expired {
  /** By relation: every entry key below this one (in base64) has been scanned. */
  readonly scans: Record<number, string>;
  /** By relation, while it is being scanned: the size of those entries. */
  scannedBytes?: Record<number, number>;
  /** By source: its own positions, until they meet those of the source's shared reader. */
  readonly behind: Record<number, Record<string, Place>>;
  /** Where its operators' horizons are. */
  horizons?: readonly number[];
  log?: ChangeLogProgress;
  /** Why it has stopped for good. */
  failure?: { readonly code: string; readonly message: string };
}

export interface RunnerHost extends DivisionHost {
  readonly pause: Runtime['pause'];
  /** The database has stopped. What fails in the rest of the step under way is no view's fault. */
  readonly isClosed: boolean;
  readonly budget: StateBudget;
  readonly scratch: Scratch;
  /** The number and the clock of the step under way. */
  readonly current: { readonly step: number; readonly at: number };
  watermarkOf(relation: number): number;
  writeRows(relation: StoredRelation, run: Run): void;
  /** Passes the changes of a relation to those that read it. */
  publish(relation: number, batch: Batch, isExpiry?: boolean): Promise<void>;
  /** A runner has met a fault that is not its input's. */
  report(runner: Runner, cause: unknown): void;
}

export class Runner {
  readonly progress: RunnerProgress;
  readonly dataflow: Dataflow;
  readonly state: StoredState;
  readonly division: Division;
  /** For a sink that delivers, or a view that retains its changes. */
  log: ChangeLog | undefined;
  /** The ids of the relations whose watermarks it goes by. */
  readonly timedBy: readonly number[];
  readonly readsClock: boolean;
  /** For its build. */
  readonly portion = new Portion();
  turnsPassed = 0;
  readonly #host: RunnerHost;
  readonly #scratch: Scratch;
  #definition: Dataflowing;
  #reads: readonly NodeOf<'read'>[];
  /** The ids of the relations that it looks rows up in at process time. */
  #lookups: ReadonlySet<number>;
  /** The step under way, or the last, has had a part in its build. */
  #wasBuilding: boolean;
  #rows = new EntryWriter();
  #errors = new EntryWriter();

  constructor(
    definition: Dataflowing,
    host: RunnerHost,
    keepsLog: boolean,
    progress: RunnerProgress = { scans: {}, behind: {} },
  ) {
    const { lsm, tuning, pause, budget } = host;
    const plan = restore<StreamPlan>(definition.plan);
    assert(plan.version <= PLAN_VERSION, 'a newer plan comes with a newer format');
    const horizons = plan.nodes.flatMap(({ limits = [] }) => limits.map(({ horizon }) => horizon));
    const frontiers = horizons.flatMap((horizon) => ('frontier' in horizon ? horizon.frontier : []));
    this.#definition = definition;
    this.progress = progress;
    this.state = new StoredState(homeOf(definition), lsm, budget, tuning);
    this.timedBy = [...new Set([...frontiers, ...(retentionBound(definition) ?? [])].map(({ relation }) => relation))];
    this.readsClock = horizons.some((horizon) => 'clock' in horizon);
    this.#host = host;
    this.#scratch = host.scratch.open();
    this.#reads = readsOf(plan);
    this.#lookups = lookedUp(plan);
    this.#wasBuilding = this.isBuilding;
    if (keepsLog) this.keepLog(progress.log ?? emptyLog(0));
    const runtime: Runtime = {
      ...tuning,
      pause,
      scratch: this.#scratch,
      once: false,
      call: viewContext(definition.timeZone),
      fail: (error, weight, payload) => writeViewError(error, payload(), weight, this.#errors),
      state: (node) => this.state.of(node.id),
    };
    this.dataflow = new Dataflow(plan.nodes, runtime, (batch) => this.#emit(batch), progress.horizons, this.state);
    this.division = new Division(
      () => this.definition,
      this.dataflow,
      this.state,
      host,
      (entries) => this.#errors.out.append(entries),
    );
  }

  get definition(): Dataflowing {
    return this.#definition;
  }

  /** Its plan stays the same, but for a draft's reading of other drafts. */
  set definition(definition: Dataflowing) {
    const plan = definition.plan === this.#definition.plan ? undefined : restore<StreamPlan>(definition.plan);
    if (plan) [this.#reads, this.#lookups] = [readsOf(plan), lookedUp(plan)];
    this.#definition = definition;
  }

  get id(): number {
    return this.definition.id;
  }

  /** The ids of the relations that it reads. */
  get inputs(): number[] {
    return [...new Set(this.#reads.map((node) => node.relation))];
  }

  get isBuilding(): boolean {
    const { scans, behind, failure } = this.progress;
    return !failure && Object.keys(scans).length + Object.keys(behind).length > 0;
  }

  /** Whether it matters in which order its inputs change. */
  get dependsOnOrder(): boolean {
    return this.#lookups.size > 0;
  }

  get isScanning(): boolean {
    return Object.keys(this.progress.scans).length > 0;
  }

  /** What must be stored of it. */
  get storedProgress(): RunnerProgress | undefined {
    const { progress } = this;
    return this.isBuilding || progress.failure || progress.log || this.timedBy.length > 0 || this.readsClock
      ? progress
      : undefined;
  }

  /** The relations that it may scan next. Those that it looks rows up in must be whole before any row asks. */
  get nextScans(): number[] {
    const all = Object.keys(this.progress.scans).map(Number);
    const first = all.filter((relation) => this.#lookups.has(relation));
    return first.length > 0 ? first : all;
  }

  /** Whether the clock of the step has brought it something to do. */
  get isDue(): boolean {
    try {
      return !this.progress.failure && this.dataflow.isDue(this.#moment);
    } catch {
      // `finish` meets the same fault, and stops this view alone.
      return true;
    }
  }

  /** Watermarks wait until the build is over, as the rows still to come may be of any age. */
  get #moment(): Moment {
    const host = this.#host;
    return {
      now: timestampFromUnixMs(host.current.at),
      watermark: (relation) => (this.isBuilding ? BEGINNING : host.watermarkOf(relation)),
    };
  }

  keepLog(progress: ChangeLogProgress): void {
    const { definition } = this;
    this.progress.log = progress;
    this.log = new ChangeLog(this.#host.lsm, this.id, typesOf(definition), orderOfChanges(definition), progress);
  }

  start(): Promise<void> {
    this.#wasBuilding = true;
    this.division.expect(0);
    return this.#guard(() => this.dataflow.start());
  }

  positionsRead(relation: number): number[] {
    return this.#reads.flatMap((node) => (node.relation === relation ? node.positions : []));
  }

  /** `batch` has all the columns of the relation. */
  push(relation: number, batch: Batch, isExpiry = false): Promise<void> {
    return this.#guard(async () => {
      this.division.expect(this.isBuilding ? Infinity : batch.length);
      for (const node of this.#reads)
        if (node.relation === relation && !(isExpiry && node.ignoresExpiry))
          await this.dataflow.push(node, pickColumns(batch, node.positions));
    });
  }

  /** Takes the live changes that its scan has passed. The scan will find the effect of the others. */
  pushScanned(relation: StoredRelation, batch: Batch, isExpiry: boolean): Promise<void> {
    const cursor = this.progress.scans[relation.id];
    if (cursor === undefined) return this.push(relation.id, batch, isExpiry);
    const bound = Buffer.from(cursor, 'base64');
    const out = new ByteWriter();
    const isScanned = (row: number): boolean => {
      out.length = 0;
      storedRows(relation).writeEntryKey(batch.columns, row, out);
      return compareBytes(out.bytes, 0, out.length, bound, 0, bound.length) < 0;
    };
    return this.push(relation.id, select(batch, isScanned), isExpiry);
  }

  /** Takes the next `count` rows of an input, which must not have changed in this step. */
  scan(relation: StoredRelation, count: number): Promise<void> {
    return this.#guard(async () => {
      // In a replay that could not read a source, the input may be shorter than it was, and already scanned.
      if (!(relation.id in this.progress.scans)) return;
      this.division.expect(Infinity);
      const stored = storedRows(relation);
      const rows = stored.collector();
      const cursor = this.#host.lsm
        .tree(rowsTable(homeOf(relation)))
        .scan({ lower: Buffer.from(this.progress.scans[relation.id], 'base64') });
      let [left, bytes] = [count, this.progress.scannedBytes?.[relation.id] ?? 0];
      for (let hasMore = true; hasMore && left > 0; ) {
        await forEach(cursor, () => {
          stored.collect(cursor, rows);
          bytes += endAt(cursor.bytes, cursor.entry) - cursor.entry;
          return !rows.isFull(left);
        });
        hasMore = rows.isFull(left);
        left -= rows.length;
        if (hasMore) this.progress.scans[relation.id] = Buffer.concat([cursor.key(), Buffer.of(0)]).toString('base64');
        else delete this.progress.scans[relation.id];
        await this.push(relation.id, rows.take());
      }
      this.progress.scannedBytes = this.isScanning
        ? { ...this.progress.scannedBytes, [relation.id]: bytes }
        : undefined;
    });
  }

  /** Ends its part in a step: afterwards the LSM has all of its output. */
  async finish(): Promise<void> {
    const { definition, progress } = this;
    const { lsm, tuning, current } = this.#host;
    await this.#guard(async () => {
      const moment = this.#moment;
      await this.dataflow.finish(moment);
      this.#dropExpired();
      await this.division.endStep();
      if (this.timedBy.length > 0 || this.readsClock) progress.horizons = this.dataflow.horizons;
      if (definition.kind !== 'materialized view' || definition.retention === undefined) return;
      this.#writeOutput();
      for await (const batch of expiredRows(
        definition,
        lsm.tree(rowsTable(homeOf(definition))),
        progress,
        moment,
        tuning.batchRows,
      ))
        await this.#emit(batch, true);
    });
    this.#writeOutput();
    if (this.#wasBuilding && progress.log && definition.kind !== 'sink') progress.log.holdsAfter = current.step;
    this.#wasBuilding = this.isBuilding;
  }

  /** Puts the state that other workers have into the LSM. Call it between steps. */
  collect(): Promise<void> {
    return this.#guard(() => this.division.writeBack());
  }

  /** Lets go of the changes that are no longer needed. Call it between steps. */
  trimLog(now: number): void {
    const { definition, log } = this;
    const keepMs = definition.kind === 'materialized view' ? definition.retainChangesMs : undefined;
    if (keepMs === undefined) log?.trim(({ last }) => last <= log.progress.delivered, now);
    else log?.trim(({ lastAt }) => lastAt < now - keepMs, now - keepMs / 2);
  }

  /** Frees its memory, and writes nothing back. */
  close(): void {
    this.state.release();
    this.division.stop();
    this.#scratch.close();
  }

  /** Frees all that it has stored besides its rows and errors. */
  drop(): void {
    this.state.drop();
    this.division.drop();
    this.#dropExpired();
    this.#scratch.close();
    this.log?.trim(() => true, 0);
  }

  #dropExpired(): void {
    for (const table of this.state.takeExpired()) this.#host.lsm.drop(table);
  }

  async #emit(batch: Batch, isExpiry = false): Promise<void> {
    const { definition } = this;
    const { lsm, tuning, current } = this.#host;
    if (isStored(definition)) storedRows(definition).write(batch, this.#rows);
    if (!this.#wasBuilding) this.log?.write(batch, current.step, current.at);
    else if (definition.kind === 'sink' && !definition.skipsSnapshot) this.log?.write(batch, SNAPSHOT_STEP, current.at);
    if (this.#rows.out.length + this.#errors.out.length >= tuning.writeBackBytes) this.#writeOutput();
    await lsm.makeRoom();
    await this.#host.publish(definition.id, batch, isExpiry);
  }

  #writeOutput(): void {
    const drain = (entries: EntryWriter, write: (run: Run) => void): EntryWriter => {
      if (entries.out.length === 0) return entries;
      write(new Run(entries.out.written()));
      return new EntryWriter();
    };
    this.#rows = drain(this.#rows, (run) => this.#host.writeRows(this.definition as StoredRelation, run));
    this.#errors = drain(this.#errors, (run) => this.#host.lsm.write(errorsTable(homeOf(this.definition)), run));
  }

  /** A fault in one view stops that view alone. Otherwise replaying the log would meet it again, and the database would never open. */
  async #guard(work: () => Promise<void>): Promise<void> {
    if (this.progress.failure) return;
    try {
      await work();
    } catch (error) {
      const isOutside =
        error instanceof StoreUnavailable || (error instanceof SqlError && error.code === SqlState.ioError);
      if (isOutside || this.#host.isClosed) throw error;
      this.progress.failure = {
        code: error instanceof SqlError ? error.code : SqlState.internalError,
        message: messageOf(error),
      };
      this.division.stop();
      this.#host.report(this, error);
    }
  }
}

function lookedUp({ nodes }: StreamPlan): Set<number> {
  const below = new Set(nodes.flatMap((node) => (node.kind === 'join' && node.atProcessTime ? node.inputs[1] : [])));
  for (const node of nodes.toReversed()) if (below.has(node.id)) for (const input of node.inputs) below.add(input);
  return new Set(nodes.flatMap((node) => (node.kind === 'read' && below.has(node.id) ? node.relation : [])));
}

/** A sink that only appends keeps the order in which its rows came. */
function orderOfChanges(definition: Dataflowing): readonly KeyPart[] | undefined {
  if (definition.kind !== 'sink') return definition.key;
  return definition.appendOnly ? undefined : ascending(definition.targetKey ?? []);
}
