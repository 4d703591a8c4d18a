/** Statements that tell about objects and plans: EXPLAIN, SHOW SOURCES and its kin, and SHOW CREATE. */

import type { ExplainStmt, Node } from 'libpg-query';
import type { CreateView, Syntax } from '../../parser/statement.ts';
import type { Binder } from '../../planner/bind/binder.ts';
import { bindDelete, bindInsert, bindUpdate } from '../../planner/bind/modify.ts';
import { describeKind, expect, match, mistake, nameOf, required } from '../../planner/bind/syntax.ts';
import { explain } from '../../planner/explain/explain.ts';
import type { Query } from '../../planner/plan.ts';
import type { ViewOptions } from '../../planner/plan-view.ts';
import { SqlState, unsupported } from '../../types/errors.ts';
import { Types } from '../../types/type.ts';
import { explainView, planMaintained } from './materialized-view.ts';
import { Reading } from './reading.ts';
import { bindTopQuery, queryOf } from './select.ts';
import { type Command, listing, type Running } from './statement.ts';

const PLAN_COLUMNS = [{ name: 'QUERY PLAN', type: Types.text }];

function explaining(lines: (running: Running) => string[]): Command {
  return listing(PLAN_COLUMNS, 'EXPLAIN', (running) => lines(running).map((line) => [line]));
}

export function explainMaintained(query: Node | undefined, options: ViewOptions): Command {
  return explaining((running) =>
    explain(planMaintained(running, query, options).plan.nodes, {
      catalog: running.catalog,
      context: running.call,
      isMaintained: true,
    }),
  );
}

function queryIn(binder: Binder, node: Node): Query {
  if ('SelectStmt' in node) return queryOf(bindTopQuery(binder, node.SelectStmt));
  if ('InsertStmt' in node) return bindInsert(binder, node.InsertStmt).rows;
  if ('UpdateStmt' in node) return bindUpdate(binder, node.UpdateStmt).rows;
  if ('DeleteStmt' in node) return bindDelete(binder, node.DeleteStmt).rows;
  throw unsupported(`EXPLAIN ${describeKind(node)}`);
}

export function explainStatement(binder: Binder, { query: node, options = [] }: ExplainStmt): Command {
  for (const { defname = '', location } of options.map((option) => expect(option, 'DefElem'))) {
    if (defname !== 'verbose' && defname !== 'costs')
      throw unsupported(`EXPLAIN ${defname.toUpperCase()}`, { location });
  }
  const view = match(node, 'CreateTableAsStmt');
  if (view?.objtype === 'OBJECT_MATVIEW') return explaining((running) => explainView(running, view as CreateView));
  const query = queryIn(binder, required(view?.query ?? node));
  return explaining((running) => {
    const { plans, close } = new Reading(running, [query]);
    close();
    return explain(plans[0].nodes, { catalog: running.catalog, context: running.call, isMaintained: false });
  });
}

export function showObjects({ object }: Extract<Syntax, { kind: 'showObjects' }>): Command {
  return listing([{ name: 'name', type: Types.text }], 'SHOW', ({ catalog }) => {
    const names = catalog
      .all()
      .filter(({ kind }) => kind === object)
      .map((found) => catalog.displayName(found));
    return names.sort().map((name) => [name]);
  });
}

export function showCreate({ object, name }: Extract<Syntax, { kind: 'showCreate' }>): Command {
  const columns = ['name', 'create_sql'].map((column) => ({ name: column, type: Types.text }));
  return listing(columns, 'SHOW', (running) => {
    const relation = running.binder().relation(nameOf(name));
    if (relation.kind !== object)
      throw mistake(SqlState.wrongObjectType, `"${relation.name}" is not a ${object}`, name.location);
    // A connector's options may hold a password.
    if ('connection' in relation) running.access.requireOwner(relation);
    return [[running.catalog.displayName(relation), relation.sql]];
  });
}
