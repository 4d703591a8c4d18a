/** The drafts that build a transaction's replacements while it is still uncommitted, and those of their inputs that it has made. */

import type { Catalog } from '../../../catalog/catalog.ts';
import {
  type ColumnDefinition,
  commonPositions,
  type Dataflowing,
  type Definition,
  hasDataflow,
  homeOf,
  isFilledFromOutside,
  type MaterializedView,
  type Relation,
} from '../../../catalog/definition.ts';
import { restore, store } from '../../../planner/stored.ts';
import { PLAN_VERSION, type StreamNode, type StreamPlan } from '../../../planner/stream-plan.ts';
import { unsupported } from '../../../types/errors.ts';
import { sameType } from '../../../types/type.ts';

/** Each comes after those that it reads. `edited` is the transaction's catalog. */
export function draftsOf(replacements: readonly Dataflowing[], edited: Catalog, committed: Catalog): Definition[] {
  const drafts = new Map<number, Definition>();

  /** Returns the id under which it can be read until the commit. */
  function provide(object: Definition, positions: readonly number[] = []): number {
    const old = committed.find(object.id);
    const id = homeOf(object);
    if (old && homeOf(old) === id) {
      const widened = 'columns' in object && widenedFor(positions, object, old as Relation);
      if (widened) drafts.set(object.id, widened);
      return object.id;
    }
    if (!drafts.has(id)) drafts.set(id, hasDataflow(object) ? draftOfDataflow(object) : draftOfInput(object));
    return id;
  }

  function draftOfDataflow(object: Dataflowing): Dataflowing {
    const plan = restore<StreamPlan>(object.plan);
    const nodes = plan.nodes.map((node) =>
      node.kind === 'read' ? { ...node, relation: provide(edited.get(node.relation), node.positions) } : node,
    );
    const dependsOn = [...new Set(nodes.flatMap((node) => (node.kind === 'read' ? node.relation : [])))];
    const draft = { of: object.id };
    return { ...object, id: homeOf(object), home: undefined, plan: store({ ...plan, nodes }), dependsOn, draft };
  }

  function draftOfInput(object: Definition): Definition {
    if (object.kind === 'table' && object.replicaOf) throw needsCommit(object);
    const secrets = object.dependsOn.map((id) => edited.get(id)).filter(({ kind }) => kind === 'secret');
    return { ...object, dependsOn: secrets.map((secret) => provide(secret)), draft: {} };
  }

  for (const replacement of replacements) provide(replacement);
  return [...drafts.values()];
}

/** A table's added columns hold their usual values until the commit, and its lock keeps others from writing to it. */
function widenedFor(positions: readonly number[], now: Relation, old: Relation): Definition | undefined {
  const isKept = (i: number): boolean => isStoredAlike(now.columns[i], old.columns[i]);
  if (positions.every(isKept)) return undefined;
  if (old.kind !== 'table' || isFilledFromOutside(old) || ![...old.columns.keys()].every(isKept))
    throw needsCommit(now);
  return { ...old, columns: [...old.columns, ...now.columns.slice(old.columns.length)], draft: { hides: old } };
}

function isStoredAlike(a: ColumnDefinition, b: ColumnDefinition | undefined): boolean {
  return b !== undefined && a.place === b.place && sameType(a.type, b.type);
}

function needsCommit({ kind, name }: Definition): Error {
  return unsupported(`replacing a view over ${kind} "${name}" in the transaction that makes this change to it`, {
    hint: 'Commit the change first.',
  });
}

/** The rows of the draft of `now`, less those of `old`, in the columns that both have. */
export function differenceOf(id: number, old: MaterializedView, now: MaterializedView): MaterializedView {
  const positions = commonPositions(old.columns, now.columns);
  const columns = positions.map((position) => old.columns[position]);
  const common = { columns, appendOnly: false };
  const nodes: StreamNode[] = [
    { ...common, id: 0, inputs: [], kind: 'read', relation: homeOf(now), positions },
    { ...common, id: 1, inputs: [], kind: 'read', relation: old.id, positions },
    { ...common, id: 2, inputs: [1], kind: 'negate' },
    { ...common, id: 3, inputs: [0, 2], kind: 'union' },
  ];
  return {
    ...common,
    kind: 'materialized view',
    id,
    schema: now.schema,
    name: now.name,
    sql: '',
    query: '',
    key: [],
    keyIsUnique: false,
    onError: 'skip',
    timeZone: now.timeZone,
    plan: store({ version: PLAN_VERSION, nodes }),
    dependsOn: [homeOf(now), old.id],
    draft: { of: old.id },
  };
}
