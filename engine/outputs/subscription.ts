/**
 * One subscriber's stream of a stored relation: its rows at one step, and then the changes of each later step. They
 * come from a tap or, if the view retains its changes, from its log once they are settled.
 */

import {
  commonPositions,
  homeOf,
  type MaterializedView,
  type StoredRelation,
  type Table,
  typesOf,
} from '../../catalog/definition.ts';
import { storedRows } from '../../executor/stored-rows.ts';
import { EntryWriter } from '../../storage/lsm/entry.ts';
import type { Snapshot } from '../../storage/lsm/lsm.ts';
import { Run } from '../../storage/lsm/run.ts';
import { type Batch, EMPTY, unitWeights } from '../../types/batch.ts';
import { nullColumn, ValueColumn } from '../../types/column.ts';
import { type Deferred, deferred } from '../../types/deferred.ts';
import { SqlError, SqlState } from '../../types/errors.ts';
import type { Engine } from '../engine.ts';
import { rowsTable } from '../tables.ts';
import type { ChangeLog } from './change-log.ts';
import { readChanges } from './changes.ts';
import { Tap, type Tapped } from './taps.ts';

/** How often progress is told while nothing changes, and how often a log that needs checkpoints is read. */
const BEAT_MS = 1000;

export interface SubscriptionOptions {
  readonly snapshot: boolean;
  readonly progress: boolean;
  readonly since?: number;
}

export class Subscription {
  readonly #engine: Engine;
  readonly #relation: Table | MaterializedView;
  readonly #options: SubscriptionOptions;
  readonly #log: ChangeLog | undefined;
  readonly #tap: Tap;
  readonly #untap: () => void;
  readonly #snapshot: Snapshot | undefined;
  /** All up to this step has been handed out, or is in the snapshot. */
  #step: number;
  #toldStep = -1;
  #isWoken = false;
  #waiting: Deferred | undefined;

  /** Make it between steps, once the relation is built. */
  constructor(engine: Engine, relation: Table | MaterializedView, options: SubscriptionOptions) {
    const { stepper, lsm, tuning } = engine;
    this.#engine = engine;
    this.#relation = relation;
    this.#options = options;
    this.#log = stepper.network.runners.get(relation.id)?.log;
    this.#step = options.since ?? stepper.published.step;
    this.#checkPosition();
    this.#tap = new Tap(this.#log ? 0 : tuning.subscriberBytes, () => {
      this.#isWoken = true;
      this.#waiting?.resolve();
      if (!this.#log && this.#tap.hasOverflowed) this.#snapshot?.release();
    });
    this.#untap = stepper.network.taps.add(relation.id, this.#tap);
    this.#snapshot = options.snapshot ? lsm.snapshot([rowsTable(homeOf(relation))]) : undefined;
  }

  /** It never ends. An empty batch says that there is nothing more until `more` resolves. */
  async *batches(wait: <T>(work: Promise<T>) => Promise<T>): AsyncGenerator<Batch> {
    const { stepper, tuning } = this.#engine;
    const { id } = this.#relation;
    if (this.#log) await wait(stepper.settle(id));
    if (this.#snapshot) {
      // A subscriber that was cut off before its first read has lost its snapshot too.
      this.#check();
      for await (const batch of storedRows(this.#relation).read(
        [this.#snapshot.tree(rowsTable(homeOf(this.#relation))).scan()],
        tuning.batchRows,
      )) {
        yield this.#rows(batch, Array(batch.length).fill(this.#step));
        this.#check();
      }
      this.#snapshot.release();
    }
    for (;;) {
      yield* this.#progress();
      this.#isWoken = false;
      this.#check();
      const through = stepper.published.step;
      yield* this.#log ? this.#logged(this.#log, through, wait) : this.#tapped();
      this.#step = through;
      yield* this.#progress();
      if (!this.#isWoken) yield EMPTY;
    }
  }

  /** Resolves when there may be more, or after `timeoutMs`. */
  async more(timeoutMs: number): Promise<void> {
    if (this.#isWoken) return;
    this.#waiting = deferred();
    const cancel = this.#engine.clock.after(Math.min(timeoutMs, BEAT_MS), this.#waiting.resolve);
    await this.#waiting.promise;
    cancel();
  }

  close(): void {
    this.#untap();
    this.#snapshot?.release();
    this.#waiting?.resolve();
  }

  async *#tapped(): AsyncGenerator<Batch> {
    const { lsm, tuning } = this.#engine;
    const reading = {
      rows: storedRows(this.#relation).collector(),
      maxRows: tuning.batchRows,
      isKeyed: this.#relation.keyIsUnique,
      inUnits: false,
    };
    for (const { step, runs } of this.#tap.take()) {
      const changes = lsm.empty.with(await Promise.all(runs.map((tapped) => this.#own(tapped)))).scan();
      for await (const batch of readChanges([changes], ({ keyStart }) => [step, keyStart], reading))
        yield this.#rows(batch, batch.steps);
    }
  }

  /** The subscriber of a view that has been replaced goes on with the columns that it knows. */
  async #own({ run, layout }: Tapped): Promise<Run> {
    const { lsm, tuning } = this.#engine;
    if (homeOf(layout) === homeOf(this.#relation)) return run;
    this.#checkColumns(layout);
    const entries = new EntryWriter();
    for await (const batch of storedRows(layout).read([lsm.empty.with([run]).scan()], tuning.batchRows))
      storedRows(this.#relation).write(batch, entries);
    return new Run(entries.out.written());
  }

  async *#logged(log: ChangeLog, through: number, wait: <T>(work: Promise<T>) => Promise<T>): AsyncGenerator<Batch> {
    const { stepper, tuning } = this.#engine;
    if (through === this.#step) return;
    await wait(stepper.settle(this.#relation.id, BEAT_MS));
    this.#check();
    this.#checkPosition();
    for await (const batch of log.read(this.#step, through, {
      maxRows: tuning.batchRows,
      isKeyed: this.#relation.keyIsUnique,
      inUnits: false,
    }))
      yield this.#rows(batch, batch.steps);
  }

  *#progress(): Generator<Batch> {
    if (!this.#options.progress || this.#toldStep === this.#step) return;
    this.#toldStep = this.#step;
    const columns = typesOf(this.#relation).map((type) => nullColumn(type, 1));
    yield this.#rows({ length: 1, columns, weights: new Float64Array(1) }, [this.#step]);
  }

  #rows({ length, columns, weights }: Batch, steps: readonly number[]): Batch {
    const [step, diff] = [new ValueColumn(length), new ValueColumn(length)];
    step.numbers.set(steps);
    diff.numbers.set(weights.subarray(0, length));
    const shown = columns.filter((_, i) => !this.#relation.columns[i].hidden);
    return { length, columns: [step, diff, ...shown], weights: unitWeights(length) };
  }

  #checkPosition(): void {
    const { name } = this.#relation;
    const { since } = this.#options;
    if (!this.#log && since !== undefined) {
      throw new SqlError(
        SqlState.objectNotInPrerequisiteState,
        `"${name}" does not retain its changes, so SINCE cannot be used`,
        {
          hint: "Create the materialized view WITH (retain_changes = '1h').",
        },
      );
    }
    if (this.#step > this.#engine.stepper.published.step)
      throw new SqlError(SqlState.invalidParameterValue, `step ${since} has not happened`);
    if (this.#step < (this.#log?.progress.holdsAfter ?? 0)) throw this.#gone();
  }

  #gone(): SqlError {
    return new SqlError(
      SqlState.snapshotTooOld,
      `the position is gone: "${this.#relation.name}" no longer retains the changes after step ${this.#step}`,
      {
        hint: 'Subscribe again, with a snapshot.',
      },
    );
  }

  #checkColumns(now: StoredRelation): void {
    const { name, columns } = this.#relation;
    const shapeOf = (list: typeof columns): string => JSON.stringify(list.map(({ type, hidden }) => [type, hidden]));
    const areKept =
      homeOf(now) === homeOf(this.#relation)
        ? now.columns === columns || shapeOf(now.columns) === shapeOf(columns)
        : commonPositions(columns, now.columns).length === columns.length;
    if (!areKept) throw new SqlError(SqlState.objectNotInPrerequisiteState, `the columns of "${name}" have changed`);
  }

  #check(): void {
    const { published, network } = this.#engine.stepper;
    const { id, name } = this.#relation;
    const now = published.catalog.find(id) as Table | MaterializedView | undefined;
    if (!now) throw new SqlError(SqlState.undefinedTable, `"${name}" has been dropped`);
    this.#checkColumns(now);
    const { failure, log } = network.runners.get(id)?.progress ?? {};
    if (this.#log && log !== this.#log.progress) throw this.#gone();
    if (failure) throw new SqlError(failure.code, `materialized view "${name}" has stopped: ${failure.message}`);
    if (this.#log || !this.#tap.hasOverflowed) return;
    throw new SqlError(SqlState.outOfMemory, `the subscriber has fallen too far behind "${name}"`, {
      hint: 'Read faster, or give the view retain_changes, which keeps them in the store.',
    });
  }
}
