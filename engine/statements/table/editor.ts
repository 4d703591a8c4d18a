/** A table whose definition is being made or changed. The transaction holds it exclusively, or has just created it. */

import type { ColumnDefinition, Index, Table } from '../../../catalog/definition.ts';
import { storedRows } from '../../../executor/stored-rows.ts';
import type { IndexExpressions } from '../../../planner/access.ts';
import { scanOf } from '../../../planner/bind/relation.ts';
import { columnAt, type Expr } from '../../../planner/expr.ts';
import { compute, GIVEN_ROWS } from '../../../planner/plan.ts';
import { restore } from '../../../planner/stored.ts';
import { columnsIn, substitute } from '../../../planner/walk.ts';
import type { Batch } from '../../../types/batch.ts';
import { unsupported } from '../../../types/errors.ts';
import { TableWriter } from '../../transactions/table-writer.ts';
import { addIndex, partsOfIndex } from '../create-index.ts';
import { collect } from '../pieces.ts';
import { Reading } from '../reading.ts';
import type { Running } from '../statement.ts';

export class TableEditor {
  readonly running: Running;
  readonly #id: number;

  constructor(running: Running, id: number) {
    this.running = running;
    this.#id = id;
  }

  get table(): Table {
    return this.running.catalog.get(this.#id) as Table;
  }

  get indexes(): Index[] {
    return this.running.catalog.indexesOf(this.#id);
  }

  update(changes: Partial<Table>): void {
    this.running.transaction.edit({ put: { ...this.table, ...changes } });
  }

  updateColumn(position: number, changes: Partial<ColumnDefinition>): void {
    const { columns } = this.table;
    this.update({ columns: columns.with(position, { ...columns[position], ...changes }) });
  }

  dependOn(ids: readonly number[]): void {
    const dependsOn = [...new Set([...this.table.dependsOn, ...ids])].filter((id) => id !== this.#id);
    if (dependsOn.length > this.table.dependsOn.length) this.update({ dependsOn });
  }

  /** A column as stored expressions know it. */
  column(position: number): Expr {
    const { name, type } = this.table.columns[position];
    return columnAt(position, name, type);
  }

  /** Visits all its rows as they are now. */
  async scan(visit: (rows: Batch, writer: TableWriter) => unknown): Promise<void> {
    const { table, running } = this;
    const writer = new TableWriter(running, table);
    await writer.withLatest(table, async (tree) => {
      for await (const rows of storedRows(table).read([tree.scan()], running.engine.tuning.batchRows)) {
        await running.pause();
        await visit(rows, writer);
      }
    });
  }

  checkRows(): Promise<void> {
    return this.scan((rows, writer) => writer.checkRows([rows]));
  }

  /** Sets one column of every row. `value` knows the columns by position. */
  async fill(position: number, value: Expr): Promise<void> {
    const { table, running } = this;
    const given = { ...scanOf(table), relation: GIVEN_ROWS };
    const values = given.columns.map((column, i) =>
      i === position ? substitute(value, new Map(given.columns.entries())) : column,
    );
    const reading = new Reading(running, [{ ...compute(given, values), order: [] }]);
    await this.scan(async (rows, writer) => {
      if (table.appendOnly) throw unsupported(`a change that rewrites the rows of APPEND ONLY table "${table.name}"`);
      await writer.rewrite(
        [rows],
        await collect(
          running,
          reading.run(reading.plans[0], () => [rows]),
        ),
      );
    });
    reading.close();
  }

  /** Indexes copy whole rows, so a change to the columns is made with them out of the way, and they are then made anew. */
  async withoutIndexes(change: () => Promise<void>, revise: (expr: Expr) => Expr = (expr) => expr): Promise<void> {
    const { running, indexes } = this;
    for (const { id } of indexes) running.transaction.edit({ drop: id });
    await change();
    for (const index of indexes) {
      const { keys, conditions } = partsOfIndex(index);
      await addIndex(running, {
        ...index,
        on: this.table,
        suffix: '',
        keys: keys.map((key) => ({ ...key, expr: revise(key.expr) })),
        conditions: conditions.map(revise),
      });
    }
  }
}

export function indexUses(index: Index, position: number): boolean {
  const { keys, conditions } = restore<IndexExpressions>(index.expressions);
  return columnsIn([...keys, ...conditions]).has(position);
}
