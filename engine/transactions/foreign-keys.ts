/**
 * Enforces foreign keys, after a statement's changes have been staged. Each value of a referenced key has a lock of
 * its own: a row that comes to refer to it shares that lock, and taking the value away needs it exclusively. So
 * a parent's other columns can change freely, and whoever holds the lock can trust the latest rows.
 */

import type { Catalog } from '../../catalog/catalog.ts';
import { type ForeignKey, type Index, type Table, typesOf } from '../../catalog/definition.ts';
import { evaluate, strictly } from '../../executor/expr/kernels.ts';
import { keyRange, storedRows } from '../../executor/stored-rows.ts';
import type { IndexExpressions } from '../../planner/access.ts';
import { coerceForColumn } from '../../planner/bind/coerce.ts';
import { defaultOf } from '../../planner/bind/target.ts';
import { constant } from '../../planner/expr.ts';
import { fold } from '../../planner/rewrite/fold.ts';
import { restore } from '../../planner/stored.ts';
import type { Range } from '../../storage/lsm/lane.ts';
import type { Tree } from '../../storage/lsm/tree.ts';
import { type Batch, batchOf, rowsOf } from '../../types/batch.ts';
import { ByteWriter, prefixEnd } from '../../types/bytes.ts';
import { codecOf } from '../../types/codecs.ts';
import type { Row } from '../../types/datum.ts';
import { SqlError, SqlState } from '../../types/errors.ts';
import { type KeyPart, writeKeyPart } from '../../types/key.ts';
import type { Running } from '../statements/statement.ts';
import { ChangeSpool } from './change-spool.ts';
import { keyLock } from './key-set.ts';
import { type Keyed, type Pieces, TableWriter } from './table-writer.ts';

type Action = ForeignKey['onDelete'];

export interface Reference {
  readonly child: Table;
  readonly key: ForeignKey;
  readonly parent: Table;
}

/** The foreign keys from and to a table. */
export function foreignKeysAround(catalog: Catalog, table: Table): Reference[] {
  const children = new Set([table, ...catalog.tablesReferringTo(table.id)]);
  const all = [...children].flatMap((child) =>
    child.foreignKeys.map((key) => ({ child, key, parent: catalog.get(key.parent) as Table })),
  );
  return all.filter(({ child, parent }) => child.id === table.id || parent.id === table.id);
}

export function isWhole(index: Index): boolean {
  return restore<IndexExpressions>(index.expressions).conditions.length === 0;
}

function startsWith(keyed: Keyed, columns: readonly number[]): boolean {
  return columns.every((position) => keyed.key.slice(0, columns.length).some(({ column }) => column === position));
}

export function uniqueKeyOn(catalog: Catalog, table: Table, columns: readonly number[]): Keyed | undefined {
  const candidates = [table, ...catalog.indexesOf(table.id).filter((index) => index.unique && isWhole(index))];
  return candidates.find((keyed) => keyed.key.length === columns.length && startsWith(keyed, columns));
}

/** The values of a foreign key in one row, in the order of its columns. */
class KeyValue {
  readonly #values: Row;
  readonly #table: Table;
  readonly #columns: readonly number[];

  constructor(table: Table, columns: readonly number[], row: Row) {
    this.#values = columns.map((position) => row[position]);
    this.#table = table;
    this.#columns = columns;
  }

  get isNull(): boolean {
    return this.#values.includes(null);
  }

  /** The same on both sides of the foreign key. */
  get text(): string {
    return this.encode(
      this.#columns,
      this.#columns.map((column) => ({ column })),
    ).toString('latin1');
  }

  /** As the start of `key`, whose table has the foreign key in `columns`. */
  encode(columns: readonly number[], key: readonly KeyPart[]): Buffer {
    const out = new ByteWriter();
    for (const part of key.slice(0, columns.length)) {
      const i = columns.indexOf(part.column);
      writeKeyPart(this.#table.columns[this.#columns[i]].type, this.#values[i], part, out);
    }
    return out.written();
  }

  show({ call }: Running): string {
    const fields = this.#columns.map((position) => this.#table.columns[position]);
    const values = fields.map(({ type }, i) => codecOf(type).format(this.#values[i] ?? '', call));
    return `Key (${fields.map(({ name }) => name).join(', ')})=(${values.join(', ')})`;
  }
}

function lockName({ parent, parentColumns }: ForeignKey, value: KeyValue): string {
  return keyLock(`referenced ${parent} ${parentColumns}`, value.text);
}

async function hasParent(running: Running, key: ForeignKey, value: KeyValue): Promise<boolean> {
  const parent = running.catalog.get(key.parent) as Table;
  const keyed = uniqueKeyOn(running.catalog, parent, key.parentColumns) as Keyed;
  const range = keyRange(value.encode(key.parentColumns, keyed.key));
  return new TableWriter(running, parent).withLatest(keyed, (tree) => tree.scan(range).next());
}

/** `before` holds what the same rows were, if they have been updated. */
export async function checkParents(
  running: Running,
  child: Table,
  key: ForeignKey,
  rows: Batch,
  before?: Batch,
): Promise<void> {
  await running.lockObject(key.parent, 'shared');
  const old = before && rowsOf(before).map((row) => new KeyValue(child, key.columns, row).text);
  const values = rowsOf(rows)
    .map((row) => new KeyValue(child, key.columns, row))
    .filter((value, i) => !value.isNull && value.text !== old?.[i]);
  for (const value of new Map(values.map((each) => [each.text, each])).values()) {
    await running.lock(lockName(key, value), 'shared');
    if (await hasParent(running, key, value)) continue;
    const detail = `${value.show(running)} is not present in table "${running.catalog.get(key.parent).name}".`;
    const message = `insert or update on table "${child.name}" violates foreign key constraint "${key.name}"`;
    throw new SqlError(SqlState.foreignKeyViolation, message, { detail, table: child.name, constraint: key.name });
  }
}

/**
 * Deals with the rows that refer to those that have been removed. All are found before any is changed, or a row that
 * has followed its parent to a new key would be taken for a child of the row that had that key before.
 */
export async function releaseChildren(running: Running, reference: Reference, pieces: Pieces): Promise<void> {
  const { child, key } = reference;
  const changes = new ChangeSpool(running, child);
  try {
    let action: Action | undefined;
    for await (const { removed, added } of pieces())
      for (const [i, batch] of removed.entries())
        action = (await planRelease(running, reference, changes, batch, added[i])) ?? action;
    if (!action) return;
    const writer = new TableWriter(running, child);
    for await (const change of changes.read()) await writer.begin(change, () => false);
    await writer.complete(() => changes.read());
    // A default may be the very value that has just gone.
    if (action === 'set default')
      for await (const { added } of changes.read())
        for (const batch of added) await checkParents(running, child, key, batch);
  } finally {
    changes.close();
  }
}

/**
 * Adds to `changes` what is to become of the rows that refer to `removed`, and returns the action if there are any.
 * If `removed` have been updated, `after` holds what they have become.
 */
async function planRelease(
  running: Running,
  reference: Reference,
  changes: ChangeSpool,
  removed: Batch,
  after?: Batch,
): Promise<Action | undefined> {
  const { child, key, parent } = reference;
  const action = after ? key.onUpdate : key.onDelete;
  const heirs = after && rowsOf(after);
  const gone = new Map<string, { value: KeyValue; heir?: Row }>();
  await running.lockObject(child.id, 'shared');
  for (const [i, row] of rowsOf(removed).entries()) {
    const value = new KeyValue(parent, key.parentColumns, row);
    if (value.isNull || (heirs && new KeyValue(parent, key.parentColumns, heirs[i]).text === value.text)) continue;
    await running.lock(lockName(key, value), 'exclusive');
    if (action !== 'no action' || !(await hasParent(running, key, value)))
      gone.set(value.text, { value, heir: heirs?.[i] });
  }
  if (gone.size === 0) return undefined;

  const writer = new TableWriter(running, child);
  const parentOf = (row: Row): { value: KeyValue; heir?: Row } | undefined =>
    gone.get(new KeyValue(child, key.columns, row).text);
  const revised = (row: Row): Row =>
    row.map((value, position) => {
      const i = key.columns.indexOf(position);
      if (i < 0) return value;
      const column = child.columns[position];
      const heir = constant(
        parentOf(row)?.heir?.[key.parentColumns[i]] ?? null,
        parent.columns[key.parentColumns[i]].type,
      );
      const expr =
        action === 'set default'
          ? defaultOf(column)
          : action === 'cascade'
            ? coerceForColumn(running.binder(), heir, column)
            : constant(null, column.type);
      return evaluate([fold(expr, running.call)], strictly(running.call))?.[0] ?? null;
    });
  const types = typesOf(child);
  const isDeleted = action === 'cascade' && !after;
  const values = [...gone.values()].map(({ value }) => value);
  let hasOrphans = false;
  await visitChildren(running, writer, reference, values, async (rows) => {
    const orphans = rows.filter((row) => parentOf(row) !== undefined);
    if (orphans.length === 0) return;
    if (action === 'no action' || action === 'restrict') {
      const detail = `${parentOf(orphans[0])?.value.show(running)} is still referenced from table "${child.name}".`;
      const message = `update or delete on table "${parent.name}" violates foreign key constraint "${key.name}" on table "${child.name}"`;
      throw new SqlError(SqlState.foreignKeyViolation, message, { detail, table: child.name, constraint: key.name });
    }
    hasOrphans = true;
    const added = isDeleted ? [] : [writer.generated(batchOf(types, orphans.map(revised)))];
    await changes.add({ removed: [batchOf(types, orphans)], added });
  });
  return hasOrphans ? action : undefined;
}

/** It visits the whole table unless a key or an index starts with the foreign key. */
async function visitChildren(
  running: Running,
  writer: TableWriter,
  { child, key }: Reference,
  values: readonly KeyValue[],
  visit: (rows: Row[]) => Promise<void>,
): Promise<void> {
  const { catalog, building } = running.engine.stepper.published;
  const indexes = running.catalog
    .indexesOf(child.id)
    .filter(
      (index) =>
        catalog.find(index.id) && !building.has(index.id) && running.transaction.hasKeptUp(index) && isWhole(index),
    );
  const keyed = [child, ...indexes].find((candidate) => startsWith(candidate, key.columns));
  const ranges: Range[] = keyed
    ? values.map((value) => value.encode(key.columns, keyed.key)).map((lower) => ({ lower, upper: prefixEnd(lower) }))
    : [{}];
  return writer.withLatest(keyed ?? child, async (tree: Tree) => {
    for await (const batch of storedRows(keyed ?? child).read(
      ranges.map((range) => tree.scan(range)),
      running.engine.tuning.batchRows,
    )) {
      await running.pause();
      await visit(rowsOf(batch).map((row) => row.slice(0, child.columns.length)));
    }
  });
}
