/**
 * A plan is made cheaper by what its inputs promise: that they only grow, that no row comes late, that a key is unique.
 * This works out what that means for the readers of a view that is replaced.
 */

import type { Dataflowing, MaterializedView } from '../catalog/definition.ts';
import { methodOf } from './plan.ts';
import { restore } from './stored.ts';
import { readsOf, type StreamNode, type StreamPlan } from './stream-plan.ts';

/** The difference between the old rows and the new that a reader can be given. */
export type Tolerance = 'any' | 'additions' | 'none';

export function readsRelation({ plan }: Dataflowing, relation: number): boolean {
  return readsOf(restore<StreamPlan>(plan)).some((node) => node.relation === relation);
}

export function toleranceOf(reader: Dataflowing, view: MaterializedView): Tolerance {
  const { nodes } = restore<StreamPlan>(reader.plan);
  /** The nodes that get the view's changes, and of those the ones that pass them on. Being looked up is not that. */
  const [below, fed] = [[] as StreamNode[], new Map<number, StreamNode>()];
  for (const node of nodes) {
    if (node.kind === 'read' ? node.relation !== view.id : !node.inputs.some((id) => fed.has(id))) continue;
    below.push(node);
    if (node.kind !== 'join' || !node.atProcessTime || fed.has(node.inputs[0])) fed.set(node.id, node);
  }
  const showsThem = fed.has(nodes[nodes.length - 1].id);
  const isTimed =
    [...fed.values()].some(({ limits }) => limits?.some(({ horizon }) => 'frontier' in horizon)) ||
    (showsThem && isRead(reader) && hasTiming(reader));
  if ((isTimed && hasTiming(view)) || below.some((node) => node.kind === 'read' && node.ignoresExpiry)) return 'none';
  const promisesOn = showsThem && (reader.kind === 'sink' || isRead(reader)) && reader.appendOnly;
  const exploits = below.some((node) => !takesRetractions(node) && node.inputs.some((id) => fed.get(id)?.appendOnly));
  return promisesOn || exploits ? 'additions' : 'any';
}

/** The first promise of the old definition that the new one does not make, as far as it matters to the reader. */
export function brokenPromise(reader: Dataflowing, old: MaterializedView, now: MaterializedView): string | undefined {
  const tolerance = toleranceOf(reader, old);
  // A subquery of at most one row is planned without its check.
  const goesByKey = old.key.length === 0 || (reader.kind === 'sink' ? !!reader.targetKey : isRead(reader));
  const isWithinOldKey = now.key.every(({ column }) => old.key.some((part) => part.column === column));
  if (goesByKey && old.keyIsUnique && !(now.keyIsUnique && isWithinOldKey))
    return `that no two rows have the same (${old.key.map(({ column }) => old.columns[column].name).join(', ')})`;
  if (old.retention !== now.retention) return 'its retention';
  if (tolerance !== 'any' && old.appendOnly && !now.appendOnly) return 'that no row is ever changed or deleted';
  const frontiers = (view: MaterializedView): string =>
    JSON.stringify(Object.keys(old.timing ?? {}).map((position) => view.timing?.[Number(position)]?.frontier));
  return tolerance === 'none' && frontiers(old) !== frontiers(now) ? 'its watermark' : undefined;
}

/** Others may be planned on what it promises in turn. */
function isRead(reader: Dataflowing): reader is MaterializedView {
  return reader.kind === 'materialized view' && !reader.isTransient;
}

function hasTiming({ timing = {} }: MaterializedView): boolean {
  return Object.keys(timing).length > 0;
}

/** Even if it was planned for an input that only grows. */
function takesRetractions(node: StreamNode): boolean {
  if (node.kind === 'aggregate') return node.calls.every(({ fn }) => methodOf(fn).kind !== 'extreme');
  return ['filter', 'project', 'expand', 'union'].includes(node.kind);
}
