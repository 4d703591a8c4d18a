/** CREATE INDEX. An index is a dataflow that copies the rows of its relation, in the order of its own key. */

import type { IndexStmt } from 'libpg-query';
import type { Index, MaterializedView, Table } from '../../catalog/definition.ts';
import { isFilledFromOutside } from '../../catalog/definition.ts';
import { storedRows } from '../../executor/stored-rows.ts';
import type { IndexExpressions } from '../../planner/access.ts';
import { comparable } from '../../planner/bind/coerce.ts';
import { bindCondition } from '../../planner/bind/expression.ts';
import { scanOf } from '../../planner/bind/relation.ts';
import type { Ordering } from '../../planner/bind/scope.ts';
import { consume, expect, mistake, nameOf, required, strings } from '../../planner/bind/syntax.ts';
import { bindIndexKey, positionalScope } from '../../planner/bind/target.ts';
import { conjuncts, type Expr, hasSubquery, isHarmless } from '../../planner/expr.ts';
import { lower } from '../../planner/lower.ts';
import { compute, filter } from '../../planner/plan.ts';
import { fold } from '../../planner/rewrite/fold.ts';
import { showExpr } from '../../planner/show-expr.ts';
import { restore, store } from '../../planner/stored.ts';
import { substitute } from '../../planner/walk.ts';
import { SqlState, unsupported } from '../../types/errors.ts';
import { viewContext } from '../context.ts';
import { TableWriter } from '../transactions/table-writer.ts';
import { claimName, definition, dependenciesOf, generatedName, isImmutable } from './define.ts';
import { inPieces } from './pieces.ts';
import type { Command, Running } from './statement.ts';

/** They ask for text in the order of its bytes, which is the only order that it has here. */
const BYTE_ORDER_CLASSES = /^(text|varchar|bpchar)_(pattern_)?ops$/;

export interface IndexRequest {
  readonly on: Table | MaterializedView;
  readonly name?: string;
  /** For a name that has to be made up. */
  readonly suffix: string;
  readonly ifNotExists?: boolean;
  /** These and the conditions know the relation's columns by position. */
  readonly keys: readonly Ordering[];
  readonly conditions: readonly Expr[];
  readonly unique: boolean;
  readonly constraint?: Index['constraint'];
  readonly comment?: string;
  readonly dependsOn: readonly number[];
  readonly sql: string;
}

export function createIndex(node: IndexStmt, sql: string): Command {
  return definition('CREATE INDEX', async (running) => {
    // Every index holds all the columns, and is built without stopping writers, so INCLUDE and CONCURRENTLY ask for nothing more.
    consume(
      node,
      'CREATE INDEX',
      'idxname',
      'relation',
      'accessMethod',
      'indexParams',
      'indexIncludingParams',
      'whereClause',
      'unique',
      'concurrent',
      'if_not_exists',
    );
    if (node.accessMethod !== 'btree' && node.accessMethod !== 'hash')
      throw unsupported(`an index USING ${node.accessMethod}`);
    const context = viewContext(running.call.timeZone);
    const binder = running.binder(context);
    const on = binder.relation(nameOf(required(node.relation)));
    if (on.kind !== 'table' && on.kind !== 'materialized view')
      throw mistake(SqlState.wrongObjectType, `cannot create index on ${on.kind} "${on.name}"`);
    running.access.requireOwner(on);

    const scope = positionalScope(binder, on, 'index expressions');
    const checked = (expr: Expr): Expr => {
      if (!isImmutable(expr)) {
        throw mistake(SqlState.invalidObjectDefinition, 'functions in index expression must be marked IMMUTABLE');
      }
      if (hasSubquery(expr)) throw unsupported('a SQL function in an index');
      if (on.kind !== 'table' && !isHarmless(fold(expr, context)))
        throw unsupported('an expression that can fail in an index on a materialized view');
      return fold(expr, context);
    };
    for (const included of node.indexIncludingParams ?? []) bindIndexKey(scope, included);
    const keys = (node.indexParams ?? []).map((param) => {
      const {
        ordering,
        nulls_ordering: nulls,
        opclass,
      } = consume(expect(param, 'IndexElem'), 'an index', 'name', 'expr', 'ordering', 'nulls_ordering', 'opclass');
      const operators = strings(opclass).at(-1);
      if (operators && !BYTE_ORDER_CLASSES.test(operators)) throw unsupported(`operator class "${operators}"`);
      const descending = ordering === 'SORTBY_DESC';
      const nullsFirst = nulls === 'SORTBY_NULLS_FIRST' || (nulls !== 'SORTBY_NULLS_LAST' && descending);
      return { expr: checked(comparable(binder, bindIndexKey(scope, param), 'ordering')), descending, nullsFirst };
    });
    if (node.unique && on.kind !== 'table') checkAlwaysUnique(on, keys);
    const conditions = node.whereClause
      ? conjuncts(bindCondition({ ...scope, clause: 'index predicates' }, node.whereClause, 'WHERE')).map(checked)
      : [];
    const dependsOn = await dependenciesOf(running, binder);
    await addIndex(running, {
      on,
      name: node.idxname,
      suffix: 'idx',
      ifNotExists: node.if_not_exists,
      keys,
      conditions,
      unique: node.unique ?? false,
      dependsOn,
      sql,
    });
  });
}

/** A view cannot refuse a row, so its query must rule duplicates out. */
export function checkAlwaysUnique({ key, keyIsUnique, columns }: MaterializedView, keys: readonly Ordering[]): void {
  const isIndexed = (position: number): boolean =>
    keys.some(({ expr }) => expr.kind === 'column' && expr.id === position);
  if (keyIsUnique && key.every(({ column }) => isIndexed(column))) return;
  const known = key.map(({ column }) => columns[column].name).join(', ');
  throw unsupported("a unique index that a materialized view's query does not guarantee", {
    hint: `Leave out UNIQUE${keyIsUnique ? `, or include (${known})` : ''}. REFRESH does not need it.`,
  });
}

export async function addIndex(running: Running, request: IndexRequest): Promise<void> {
  const { on, keys, conditions, unique, sql } = request;
  const words = keys.map(({ expr }) => (expr.kind === 'column' ? expr.name : 'expr'));
  const name =
    request.name ??
    generatedName(
      [on.name, ...words],
      request.suffix,
      (taken) => running.catalog.objectNamed(on.schema, taken) !== undefined,
    );
  const identity = await claimName(running, { schema: running.catalog.get(on.schema).name, name }, request.ifNotExists);
  if (!identity) return;

  const index: Index = {
    ...identity,
    ...indexOver(running, on, keys, conditions),
    kind: 'index',
    sql,
    unique,
    constraint: request.constraint,
    comment: request.comment,
    partOf: on.id,
    dependsOn: [...new Set([on.id, ...request.dependsOn])],
    keyIsUnique: false,
    timeZone: running.call.timeZone,
  };
  running.transaction.edit({ put: index });
  if (on.kind === 'table' && (unique || ![...keys.map(({ expr }) => expr), ...conditions].every(isHarmless)))
    await checkRows(running, on, index);
}

/** The parts of an index that follow from the columns of its relation. */
export function indexOver(
  { catalog, call }: Running,
  on: Table | MaterializedView,
  keys: readonly Ordering[],
  conditions: readonly Expr[],
): Pick<Index, 'columns' | 'key' | 'expressions' | 'plan'> {
  const computed = keys.map(({ expr }) => expr).filter((expr) => expr.kind !== 'column');
  const scan = scanOf(on);
  const overScan = (expr: Expr): Expr => substitute(expr, new Map(scan.columns.entries()));
  const rows = compute(filter(scan, conditions.map(overScan)), [...scan.columns, ...computed.map(overScan)]);
  return {
    columns: [
      ...on.columns.map(({ name, type, notNull, hidden }) => ({ name, type, notNull, hidden })),
      ...computed.map((expr) => ({ name: showExpr(expr, call), type: expr.type, hidden: true })),
    ],
    key: keys.map(({ expr, descending, nullsFirst }) => ({
      column: expr.kind === 'column' ? expr.id : on.columns.length + computed.indexOf(expr),
      descending,
      nullsFirst,
    })),
    expressions: store({ keys: keys.map(({ expr }) => expr), conditions } satisfies IndexExpressions),
    plan: store(lower({ ...rows, order: [] }, { catalog })),
  };
}

/** The reverse. */
export function partsOfIndex({ key, expressions }: Index): Pick<IndexRequest, 'keys' | 'conditions'> {
  const { keys, conditions } = restore<IndexExpressions>(expressions);
  const ordered = key.map(({ descending = false, nullsFirst = false }, i) => ({
    expr: keys[i],
    descending,
    nullsFirst,
  }));
  return { keys: ordered, conditions };
}

/**
 * An index that can refuse rows must accept those that are there. Writers are kept out until it is built,
 * and the transaction gets a copy of it, against which its own later writes are checked.
 */
async function checkRows(running: Running, table: Table, index: Index): Promise<void> {
  if (isFilledFromOutside(table))
    throw unsupported('an index that could refuse rows, on a table that a connector fills,');
  await running.lockObject(table.id, 'exclusive');
  const writer = new TableWriter(running, table);
  await writer.withLatest(table, async (tree) => {
    const present = storedRows(table).read([tree.scan()], running.engine.tuning.batchRows);
    for await (const { batches } of inPieces(running, present)) {
      const rows = await writer.rowsFor(index, batches);
      if (!index.unique) continue;
      await writer.stage(index, rows);
      await writer.checkUnique(index, rows, true);
    }
  });
}
