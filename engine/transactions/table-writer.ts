/**
 * Changes a table within a transaction, and enforces its constraints:
 *
 * 1. Check each new row on its own: NOT NULL and CHECK.
 * 2. Lock the key of every row that goes or comes, in the table and in its unique indexes.
 * 3. Nobody else can touch those keys now. If a row that is to go is no longer there, start the statement over.
 * 4. Add the changes to the transaction, and see that no key has come to have two rows.
 * 5. Follow the foreign keys.
 */

import { type Index, type Table, typesOf } from '../../catalog/definition.ts';
import { projector, selector, strictly } from '../../executor/expr/kernels.ts';
import { runOnce } from '../../executor/once.ts';
import { Packed } from '../../executor/state/packed.ts';
import { keyRange, storedRows } from '../../executor/stored-rows.ts';
import { checkRemovable } from '../../planner/bind/target.ts';
import { type Expr, not } from '../../planner/expr.ts';
import { restoreOnce } from '../../planner/stored.ts';
import type { StreamPlan } from '../../planner/stream-plan.ts';
import { EntryWriter } from '../../storage/lsm/entry.ts';
import { Run } from '../../storage/lsm/run.ts';
import type { Tree } from '../../storage/lsm/tree.ts';
import { type Batch, negated, pickColumns, select } from '../../types/batch.ts';
import { ByteWriter } from '../../types/bytes.ts';
import { codecOf } from '../../types/codecs.ts';
import { NULL } from '../../types/column.ts';
import { forEach, overlapped } from '../../types/deferred.ts';
import { SqlError, SqlState, unsupported } from '../../types/errors.ts';
import { viewContext } from '../context.ts';
import { objectLock, Restart, type Running } from '../statements/statement.ts';
import { rowsTable, withRowIds } from '../tables.ts';
import { KeySpan, provesUnique } from './duplicates.ts';
import { checkParents, foreignKeysAround, releaseChildren } from './foreign-keys.ts';
import { rowLock } from './key-set.ts';

/** The table itself, or one of its indexes. */
export type Keyed = Table | Index;

/** Each row has a weight of one. In an update, the first batches of `added` are the new forms of those in `removed`. */
export interface Change {
  readonly removed: readonly Batch[];
  readonly added: readonly Batch[];
}

/** All of one change. It may be asked for several times. */
export type Pieces = () => AsyncIterable<Change> | Iterable<Change>;

interface Target {
  readonly keyed: Keyed;
  readonly gone: readonly Batch[];
  readonly come: readonly Batch[];
}

/** From this many rows on, a batch's keys are locked and checked together. */
const BULK_ROWS = 32;

export class TableWriter {
  readonly #running: Running;
  readonly #table: Table;
  #generate: ((batch: Batch) => Batch) | undefined;

  /** The caller has locked the table. */
  constructor(running: Running, table: Table) {
    this.#running = running;
    this.#table = table;
  }

  /** Gives rows that are about to be inserted their hidden ids, if the table has such. */
  identified(batch: Batch): Batch {
    return this.#table.primaryKey
      ? batch
      : withRowIds(this.#table, batch, this.#running.engine.newRowIds(batch.length));
  }

  /** Computes the generated columns of new rows. Any columns after the table's stay. */
  generated(batch: Batch): Batch {
    const { columns, timeZone = 'UTC' } = this.#table;
    const positions = [...columns.keys()].filter((position) => columns[position].generated);
    if (positions.length === 0 || batch.length === 0) return batch;
    this.#generate ??= projector(
      positions.map((position) => restoreOnce<Expr>(columns[position], columns[position].generated ?? '')),
      strictly(viewContext(timeZone)),
    );
    const values = this.#generate(batch).columns;
    return {
      ...batch,
      columns: batch.columns.map((column, position) => values[positions.indexOf(position)] ?? column),
    };
  }

  /** `isCurrent` says whether the rows in `removed` were read from the table as it is. */
  async change(removed: readonly Batch[], added: readonly Batch[], isCurrent: () => boolean): Promise<void> {
    if ([...removed, ...added].every(({ length }) => length === 0)) return;
    await this.#checkKeys(await this.begin({ removed, added }, isCurrent));
    await this.#followReferences(() => [{ removed, added }]);
  }

  /** For a change that comes in pieces. Call it for each, and then `complete`. */
  async begin({ removed, added }: Change, isCurrent: () => boolean): Promise<readonly Target[]> {
    this.checkRows(added);
    const targets = await this.#targets(removed, added);
    for (const { keyed, gone, come } of targets) {
      for (const batch of keyed.kind === 'table' || keyed.unique ? gone : []) await this.lockKeys(keyed, batch);
      for (const batch of isConstraint(keyed) ? come : []) await this.lockKeys(keyed, batch);
    }
    if (this.#running.asOf || !isCurrent()) for (const batch of removed) await this.checkPresent(batch);
    await this.#stageAll(targets);
    return targets;
  }

  /** Whether `complete` has anything to do. */
  hasConstraints(adds: boolean): boolean {
    const { catalog } = this.#running;
    const hasKeys = [this.#table, ...catalog.indexesOf(this.#table.id)].some(isConstraint);
    return (adds && hasKeys) || foreignKeysAround(catalog, this.#table).length > 0;
  }

  /** Keys and references are judged only when all the pieces are in. */
  async complete(pieces: Pieces): Promise<void> {
    for await (const { added } of pieces()) await this.#checkKeys(await this.#targets([], added));
    await this.#followReferences(pieces);
  }

  /** For a statement that has the table to itself, and sees to keys and references on its own. */
  async rewrite(removed: readonly Batch[], added: readonly Batch[]): Promise<void> {
    this.checkRows(added);
    await this.#stageAll(await this.#targets(removed, added));
  }

  async #checkKeys(targets: readonly Target[]): Promise<void> {
    for (const { keyed, come } of targets) if (isConstraint(keyed)) await this.checkUnique(keyed, come);
  }

  async #followReferences(pieces: Pieces): Promise<void> {
    const [running, table] = [this.#running, this.#table];
    for (const reference of foreignKeysAround(running.catalog, table)) {
      const { child, key, parent } = reference;
      if (parent.id === table.id) await releaseChildren(running, reference, pieces);
      if (child.id !== table.id) continue;
      for await (const { removed, added } of pieces())
        for (const [i, batch] of added.entries()) await checkParents(running, table, key, batch, removed[i]);
    }
  }

  #targets(removed: readonly Batch[], added: readonly Batch[]): Promise<Target[]> {
    if (removed.some(({ length }) => length > 0)) checkRemovable(this.#table);
    const all = [this.#table, ...this.#running.catalog.indexesOf(this.#table.id)];
    return Promise.all(
      all.map(async (keyed) => ({
        keyed,
        gone: await this.rowsFor(keyed, removed),
        come: await this.rowsFor(keyed, added),
      })),
    );
  }

  async #stageAll(targets: readonly Target[]): Promise<void> {
    const { transaction } = this.#running;
    const current = targets.filter(({ keyed }) => keyed.kind === 'table' || transaction.hasKeptUp(keyed));
    for (const { keyed, gone, come } of current) await this.stage(keyed, [...gone.map(negated), ...come]);
  }

  checkRows(batches: readonly Batch[]): void {
    const table = this.#table;
    const failing = (batch: Batch, row: number): string =>
      `Failing row contains (${this.#show(
        table,
        batch,
        row,
        [...table.columns.keys()].filter((i) => !table.columns[i].hidden),
      )}).`;
    for (const [position, { name, notNull }] of table.columns.entries()) {
      for (const batch of notNull ? batches : []) {
        const row = batch.columns[position].tags.subarray(0, batch.length).indexOf(NULL);
        if (row < 0) continue;
        const message = `null value in column "${name}" of relation "${table.name}" violates not-null constraint`;
        throw new SqlError(SqlState.notNullViolation, message, {
          detail: failing(batch, row),
          table: table.name,
          column: name,
        });
      }
    }
    for (const check of table.checks) {
      const { name } = check;
      const violating = selector([not(restoreOnce<Expr>(check, check.condition))], strictly(this.#running.call));
      for (const batch of batches) {
        const rows = new Int32Array(batch.length);
        if (violating(batch, rows) === 0) continue;
        const message = `new row for relation "${table.name}" violates check constraint "${name}"`;
        throw new SqlError(SqlState.checkViolation, message, {
          detail: failing(batch, rows[0]),
          table: table.name,
          constraint: name,
        });
      }
    }
  }

  /** The rows that `keyed` holds for these rows of the table. */
  async rowsFor(keyed: Keyed, batches: readonly Batch[]): Promise<readonly Batch[]> {
    if (keyed.kind === 'table' || batches.length === 0) return batches;
    const { engine, pause, transaction } = this.#running;
    const read = ({ positions }: { positions: readonly number[] }): Batch[] =>
      batches.map((batch) => pickColumns(batch, positions));
    const rows: Batch[] = [];
    for await (const batch of runOnce(restoreOnce<StreamPlan>(keyed, keyed.plan), {
      tuning: engine.tuning,
      call: viewContext(keyed.timeZone),
      scratch: transaction.scratch,
      pause,
      read,
    }))
      rows.push(batch);
    return rows;
  }

  /** The key of each row, unless it holds a NULL, and so conflicts with nothing. */
  keysOf(keyed: Keyed, { length, columns }: Batch): (Buffer | undefined)[] {
    const { writeKey } = storedRows(keyed);
    const out = new ByteWriter(length * 16);
    return Array.from({ length }, (_, row) => {
      if (hasNullKey(keyed, columns, row)) return undefined;
      const start = out.length;
      writeKey(columns, row, out);
      return out.bytes.subarray(start, out.length);
    });
  }

  async lockKeys(keyed: Keyed, batch: Batch): Promise<void> {
    const { owns, lock, pause, engine, owner, transaction } = this.#running;
    if (owns(this.#table.id)) return;
    await pause();
    const grant =
      batch.length >= BULK_ROWS &&
      engine.locks.tryAcquireKeys(owner, objectLock(this.#table.id), keyed.id, packedKeys(keyed, batch));
    if (grant) return transaction.hold(grant);
    for (const key of this.keysOf(keyed, batch)) {
      const waiting = key && lock(rowLock(keyed, key), 'exclusive');
      if (waiting) await waiting;
    }
  }

  stage(keyed: Keyed, changes: readonly Batch[]): Promise<void> {
    const { transaction, catalog } = this.#running;
    const entries = new EntryWriter();
    for (const batch of changes) storedRows(keyed).write(batch, entries);
    transaction.write(keyed.id, new Run(entries.out.written()));
    return transaction.makeRoom(catalog);
  }

  /** Reads `keyed` with all that has been committed, and all that this transaction has done. */
  async withLatest<T>(keyed: Keyed, read: (tree: Tree) => Promise<T> | T): Promise<T> {
    const snapshot = this.#running.engine.lsm.snapshot([rowsTable(keyed.id)]);
    try {
      return await read(this.#running.transaction.overlay(keyed.id, snapshot.tree(rowsTable(keyed.id))));
    } finally {
      snapshot.release();
    }
  }

  /** The rows have been staged. `isNew` says that the index is being made. */
  async checkUnique(keyed: Keyed, batches: readonly Batch[], isNew = false): Promise<void> {
    const { pause } = this.#running;
    if (batches.some(({ length }) => length >= BULK_ROWS)) {
      const span = new KeySpan();
      for (const batch of batches) {
        span.add(packedKeys(keyed, batch));
        await pause();
      }
      if (await this.withLatest(keyed, (tree) => provesUnique(tree, span, pause))) return;
    }
    for (const batch of batches) await this.#checkEachKey(keyed, batch, isNew);
  }

  async #checkEachKey(keyed: Keyed, batch: Batch, isNew: boolean): Promise<void> {
    await this.#running.pause();
    const keys = this.keysOf(keyed, batch);
    const counts = new Float64Array(batch.length);
    await this.withLatest(keyed, (tree) =>
      overlapped(keys.length, (row) => {
        const key = keys[row];
        return (
          key &&
          forEach(tree.scan(keyRange(key)), ({ weight }) => {
            counts[row] += weight;
            return true;
          })
        );
      }),
    );
    const row = counts.findIndex((count) => count > 1);
    if (row < 0) return;
    const constraint = keyed.kind === 'table' ? keyed.primaryKey : keyed.name;
    const positions = keyed.key.map(({ column }) => column);
    const key = `Key (${positions.map((position) => keyed.columns[position].name).join(', ')})=(${this.#show(keyed, batch, row, positions)})`;
    const message = isNew
      ? `could not create unique index "${constraint}"`
      : `duplicate key value violates unique constraint "${constraint}"`;
    throw new SqlError(SqlState.uniqueViolation, message, {
      detail: `${key} ${isNew ? 'is duplicated' : 'already exists'}.`,
      table: this.#table.name,
      constraint,
    });
  }

  /** Under REPEATABLE READ, nothing may hang on a row that the snapshot does not show. */
  async checkVisible(batch: Batch): Promise<void> {
    const [{ transaction }, { id }] = [this.#running, this.#table];
    const tree = transaction.moment?.tables.tree(rowsTable(id));
    if (tree && !(await this.#holdsAll(transaction.overlay(id, tree), batch))) throw concurrentUpdate();
  }

  /** Their keys are locked. */
  async checkPresent(batch: Batch): Promise<void> {
    if (await this.withLatest(this.#table, (tree) => this.#holdsAll(tree, batch))) return;
    const { asOf, engine, transaction } = this.#running;
    const id = rowsTable(this.#table.id);
    if (asOf?.moment?.tables.tree(id) === engine.lsm.published(id))
      throw unsupported('changing a row in two parts of one statement');
    if (transaction.isolation === 'read committed') throw new Restart();
    throw concurrentUpdate();
  }

  async #holdsAll(tree: Tree, batch: Batch): Promise<boolean> {
    const stored = storedRows(this.#table);
    const keys = this.keysOf(this.#table, batch) as Buffer[];
    const out = new ByteWriter();
    let found = 0;
    await overlapped(keys.length, (row) =>
      forEach(tree.scan(keyRange(keys[row])), (cursor) => {
        out.length = 0;
        stored.writeEntryKey(batch.columns, row, out);
        const isSame = cursor.key().equals(out.written());
        if (isSame) found++;
        // Halfway through a statement, a key may have two rows.
        return !isSame;
      }),
    );
    return found === batch.length;
  }

  #show(keyed: Keyed, { columns }: Batch, row: number, positions: readonly number[]): string {
    const types = typesOf(keyed);
    const values = positions.map((position) => columns[position].get(row));
    return values
      .map((value, i) => (value === null ? 'null' : codecOf(types[positions[i]]).format(value, this.#running.call)))
      .join(', ');
  }
}

function concurrentUpdate(): SqlError {
  return new SqlError(SqlState.serializationFailure, 'could not serialize access due to concurrent update');
}

function hasNullKey({ key }: Keyed, columns: Batch['columns'], row: number): boolean {
  return key.some(({ column }) => columns[column].tags[row] === NULL);
}

/** The keys that hold no NULL. */
function packedKeys(keyed: Keyed, batch: Batch): Packed {
  const hasNulls = keyed.key.some(({ column }) => batch.columns[column].tags.subarray(0, batch.length).includes(NULL));
  const rows = hasNulls ? select(batch, (row) => !hasNullKey(keyed, batch.columns, row)) : batch;
  return new Packed(storedRows(keyed).writeKey).fill(rows);
}

function isConstraint(keyed: Keyed): boolean {
  return keyed.kind === 'table' ? keyed.primaryKey !== undefined : keyed.unique;
}
