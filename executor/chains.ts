/**
 * The parts of a plan that can be divided among workers. A chain starts with an operator that treats each key on its
 * own, and goes on for as long as the rows that one worker makes are all that the next operator needs for their keys.
 */

import type { StreamNode } from '../planner/stream-plan.ts';
import { takesPartials } from './operators/aggregate/partials.ts';

export interface Chain {
  /** Each feeds the next, and nothing else. */
  readonly nodes: readonly StreamNode[];
  /** For each input of the first: its node, and the columns whose hash says which worker gets a row. */
  readonly inputs: readonly { readonly node: StreamNode; readonly key: readonly number[] }[];
}

/** For each column of a chain's key, the positions in some node's output that still hold it. */
type Placement = readonly (readonly number[])[];

export function chainsOf(nodes: readonly StreamNode[]): Chain[] {
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const consumers = new Map(nodes.map(({ id }): [number, StreamNode[]] => [id, []]));
  for (const node of nodes) for (const input of node.inputs) consumers.get(input)?.push(node);
  const taken = new Set<StreamNode>();
  return nodes.flatMap((head) => {
    const keys = keysOf(head);
    if (taken.has(head) || keys.length === 0 || keys[0].length === 0) return [];
    const inputs = head.inputs.map((id, port) => ({ node: byId.get(id) as StreamNode, key: keys[port] }));
    const members = [head];
    let placement = placementAfterHead(head, inputs);
    for (;;) {
      const [next, other] = consumers.get(members[members.length - 1].id) as StreamNode[];
      if (!next || other || !canFollow(next, placement)) return [{ nodes: members, inputs }];
      placement = placementAfter(next, placement);
      members.push(next);
      taken.add(next);
    }
  });
}

/** The chain as a plan of its own, with a leaf for each input, in their order, and then one for any partials. */
export function planOf({ nodes: [head, ...rest], inputs }: Chain): StreamNode[] {
  const ports = takesPartials(head, inputs[0].node) ? [inputs[0], inputs[0]] : inputs;
  const leaves = ports.map(
    ({ node: { columns, appendOnly } }, port): StreamNode => ({
      kind: 'port',
      port,
      id: -1 - port,
      inputs: [],
      columns,
      appendOnly,
    }),
  );
  return [...leaves, { ...head, inputs: leaves.map(({ id }) => id) }, ...rest];
}

/**
 * By port, if it can be divided by them. A join at process time spools its step, which only the main thread can.
 * Numbering, and an ASOF join that trims its rows, keep one agenda for all their keys.
 */
function keysOf(node: StreamNode): readonly (readonly number[])[] {
  switch (node.kind) {
    case 'aggregate':
      return [node.groups];
    case 'topN':
    case 'window':
    case 'session':
      return [node.partition];
    case 'join':
    case 'threshold':
    case 'asof':
      if (node.kind === 'join' ? node.atProcessTime : node.kind === 'asof' && node.limits) return [];
      return [node.keys.map(({ left }) => left), node.keys.map(({ right }) => right)];
    default:
      return [];
  }
}

function canFollow(node: StreamNode, placement: Placement): boolean {
  if (node.kind === 'filter' || node.kind === 'project' || node.kind === 'expand') return true;
  const keys = keysOf(node);
  return keys.length === 1 && placement.every((positions) => positions.some((position) => keys[0].includes(position)));
}

function placementAfterHead(head: StreamNode, [left, right]: Chain['inputs']): Placement {
  const own = left.key.map((position) => [position]);
  if (!right) return placementAfter(head, own);
  // Any other kind of join pads the right columns with NULL, or leaves them out.
  const isInner = 'type' in head && head.type === 'inner';
  return isInner ? own.map((positions, i) => [...positions, left.node.columns.length + right.key[i]]) : own;
}

/** All but these two pass their input's columns on where they were. */
function placementAfter(node: StreamNode, placement: Placement): Placement {
  if (node.kind !== 'aggregate' && node.kind !== 'project') return placement;
  const origins =
    node.kind === 'aggregate' ? node.groups : node.exprs.map((expr) => (expr.kind === 'column' ? expr.id : -1));
  return placement.map((positions) => [...origins.keys()].filter((i) => positions.includes(origins[i])));
}
