/** The moment from which a statement reads, and which of the rows stored at that moment will do for it. */

import type { Catalog } from '../../catalog/catalog.ts';
import {
  commonPositions,
  type Definition,
  homeOf,
  type Index,
  type MaterializedView,
  type StoredRelation,
} from '../../catalog/definition.ts';
import type { NodeOf } from '../../planner/stream-plan.ts';
import { SqlError, SqlState } from '../../types/errors.ts';
import type { Published } from '../steps/stepper.ts';
import type { Transaction } from '../transactions/transaction.ts';
import type { Running } from './statement.ts';

export class Vantage {
  readonly #running: Running;
  readonly #catalog: Catalog;
  readonly #transaction: Transaction;
  readonly #seen: Published;

  /** `transaction` has the moment, if it keeps one, and the writes to be seen. */
  constructor(running: Running, transaction: Transaction) {
    this.#running = running;
    this.#catalog = running.catalog;
    this.#transaction = transaction;
    this.#seen = transaction.moment ?? running.engine.stepper.published;
  }

  /** The view with this id, if its query must be run in place of reading its rows. */
  staleView(id: number): MaterializedView | undefined {
    const view = this.#catalog.find(id);
    return view?.kind === 'materialized view' && this.isStale(view) ? view : undefined;
  }

  isStale(view: MaterializedView): boolean {
    // Their queries would give rows that the watermark has not let in yet, or has taken away.
    const isTimed = view.emitsOnClose || view.retention !== undefined;
    const isBuilt = this.#isBuilt(view);
    if (isTimed && !isBuilt)
      throw new SqlError(
        SqlState.objectNotInPrerequisiteState,
        `materialized view "${view.name}" cannot be read until it has been committed and built`,
      );
    const isChanged = (input: Definition): boolean =>
      this.#transaction.hasWritten(input.id) || this.#isReplacing(input);
    const isStale = !isBuilt || (!isTimed && !view.isHistorical && this.#catalog.upstream(view.id).some(isChanged));
    if (isStale && this.#transaction.moment && this.predecessorOf(view.id)) throw replacedMeanwhile(view);
    return isStale;
  }

  isUsable(index: Index): boolean {
    const failure = this.#running.engine.stepper.network.runners.get(index.id)?.progress.failure;
    return this.#isBuilt(index) && !this.predecessorOf(index.id) && this.#transaction.hasKeptUp(index) && !failure;
  }

  /** The definition that it had at the moment, if someone else has replaced that. Its rows can only be scanned. */
  predecessorOf(id: number): StoredRelation | undefined {
    if (this.#seen.catalog === this.#catalog) return undefined;
    const [then, now] = [this.#seen.catalog.find(id), this.#catalog.find(id)];
    return then && now && homeOf(then) !== homeOf(now) && !this.#isReplacing(now)
      ? (then as StoredRelation)
      : undefined;
  }

  /** As it was at the moment, if it was. */
  upstream(id: number): readonly Definition[] {
    return (this.#seen.catalog.find(id) ? this.#seen.catalog : this.#catalog).upstream(id);
  }

  /** The rows of an old snapshot have no value for a column that has since been added or changed. */
  checkColumns({ relation, positions }: NodeOf<'read'>): void {
    const [then, now] = [
      this.#seen.catalog.find(relation),
      this.#running.engine.stepper.published.catalog.find(relation),
    ];
    if (then?.kind === 'table' && now?.kind === 'table' && then.columns.length !== now.columns.length)
      throw new SqlError(
        SqlState.serializationFailure,
        `could not serialize access due to a concurrent ALTER TABLE of "${now.name}"`,
      );
    const old = this.predecessorOf(relation);
    const common = old && commonPositions(old.columns, this.#catalog.relation(relation).columns);
    if (common && !positions.every((position) => common.includes(position))) throw replacedMeanwhile(old);
  }

  #isBuilt(object: Definition): boolean {
    return (
      this.#seen.catalog.find(object.id) !== undefined &&
      !this.#seen.building.has(object.id) &&
      !this.#isReplacing(object)
    );
  }

  /** Whether this transaction has given it a home that no commit has built yet. */
  #isReplacing(object: Definition): boolean {
    if (homeOf(object) === object.id) return false;
    const { transaction, engine } = this.#running;
    const isOwn = transaction.edits.some((edit) => 'put' in edit && edit.put.id === object.id);
    return isOwn && homeOf(engine.stepper.published.catalog.find(object.id) ?? object) !== homeOf(object);
  }
}

function replacedMeanwhile({ name }: Definition): SqlError {
  return new SqlError(
    SqlState.serializationFailure,
    `could not serialize access due to a concurrent replacement of "${name}"`,
  );
}
