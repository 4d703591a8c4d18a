/** What relations and their operators have done, and what they hold. */

import type { Catalog } from '../../catalog/catalog.ts';
import { type Definition, homeOf, isRelation, isStored } from '../../catalog/definition.ts';
import type { Dataflow } from '../../executor/dataflow.ts';
import { quoteIdentifier } from '../../functions/strings/quote.ts';
import { type Description, describeAll } from '../../planner/explain/explain.ts';
import { operatorName } from '../../planner/explain/title.ts';
import { restore } from '../../planner/stored.ts';
import type { StreamPlan } from '../../planner/stream-plan.ts';
import { listOf, type Row } from '../../types/datum.ts';
import { viewContext } from '../context.ts';
import type { Engine } from '../engine.ts';
import type { Runner } from '../steps/runner.ts';
import { rowsTable } from '../tables.ts';

const descriptions = new WeakMap<Catalog, WeakMap<Dataflow, Map<number, Description>>>();

/** Of one operator, or of all. Entries that a merge will cancel are counted until it does. */
export function stateBytes({ lsm }: Engine, { state, division }: Runner, operator?: number): number {
  const parts = [...state.parts, ...division.parts].filter((part) => (operator ?? part.operator) === part.operator);
  const tables = [...new Set(parts.map(({ table }) => table))];
  return sumOf(parts, ({ dirtyBytes }) => dirtyBytes) + sumOf(tables, (table) => lsm.published(table).entryBytes);
}

export function operatorRows(engine: Engine, runner: Runner): Row[] {
  const { catalog } = engine.stepper.published;
  // The step under way has replaced it, and its new plan may read what is not published yet.
  if (homeOf(runner.definition) !== homeOf(catalog.get(runner.id))) return [];
  const described = describedIn(catalog, runner);
  return runner.dataflow.vertices.map(({ node, rowsIn, rowsOut, busyMs }) => {
    const { title, keeps = null } = described.get(node.id) as Description;
    return [
      catalog.displayName(runner.definition),
      node.id,
      operatorName(node),
      rowsIn,
      rowsOut,
      stateBytes(engine, runner, node.id),
      busyMs,
      listOf(node.inputs),
      title,
      keeps,
    ];
  });
}

export function relationRows({ stepper: { network, published }, lsm }: Engine, relation: Definition): Row[] {
  if (!isRelation(relation) || relation.kind === 'system table') return [];
  const { catalog } = published;
  const { id, kind } = relation;
  const vertices = network.runners.get(id)?.dataflow.vertices;
  const reads = vertices?.filter(({ node }) => node.kind === 'read');
  const hasChanges = kind === 'source' || kind === 'table';
  const inputs = relation.dependsOn.map((input) => catalog.get(input)).filter((input) => feeds(input, relation));
  return [
    [
      id,
      catalog.displayName(relation),
      [catalog.get(relation.schema).name, relation.name].map(quoteIdentifier).join('.'),
      kind,
      ('connection' in relation && relation.connection?.options.connector) || null,
      listOf(inputs.map((input) => input.id)),
      reads ? sumOf(reads, ({ rowsOut }) => rowsOut) : null,
      hasChanges ? network.totals.changesOf(id) : (vertices?.at(-1)?.rowsOut ?? null),
      vertices ? sumOf(vertices, ({ busyMs }) => busyMs) : null,
      isStored(relation) ? lsm.published(rowsTable(homeOf(relation))).entryBytes : null,
    ],
  ];
}

/** A table also depends on those that its foreign keys refer to. */
function feeds(input: Definition, relation: Definition): boolean {
  return relation.kind === 'table' ? input.id === relation.replicaOf?.source : isRelation(input);
}

/** By its definition's plan. The dataflow of a view that was replaced still names the drafts that it was built from. */
function describedIn(catalog: Catalog, { dataflow, definition }: Runner): Map<number, Description> {
  const known = descriptions.get(catalog) ?? new WeakMap();
  const described =
    known.get(dataflow) ??
    describeAll(restore<StreamPlan>(definition.plan).nodes, {
      catalog,
      context: viewContext(definition.timeZone),
      isMaintained: true,
    });
  descriptions.set(catalog, known.set(dataflow, described));
  return described;
}

function sumOf<T>(items: readonly T[], figure: (item: T) => number): number {
  return items.reduce((sum, item) => sum + figure(item), 0);
}
