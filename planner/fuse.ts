/** Last savings on a view's stream plan, where it shows that two operators do the work of one. */

import { store } from './stored.ts';
import type { StreamNode } from './stream-plan.ts';

const STATELESS: readonly StreamNode['kind'][] = ['read', 'port', 'values', 'filter', 'project', 'expand', 'union'];

export function fuse(nodes: readonly StreamNode[]): StreamNode[] {
  return inUse(withNumberedLeaders(inUse(withoutTwins(nodes))));
}

/** A subquery that is written twice keeps its state once. */
function withoutTwins(nodes: readonly StreamNode[]): StreamNode[] {
  const firsts = new Map<string, number>();
  /** By id: the first node that computes the same, and the node that its users are to read. */
  const [twins, heirs] = [new Map<number, number>(), new Map<number, number>()];
  return nodes.map((node) => {
    const { id, inputs } = node;
    const work = store({ ...node, id: undefined, inputs: inputs.map((input) => twins.get(input)) });
    const first = firsts.get(work) ?? id;
    firsts.set(work, first);
    twins.set(id, first);
    heirs.set(id, STATELESS.includes(node.kind) ? id : first);
    return { ...node, inputs: inputs.map((input) => heirs.get(input) as number) };
  });
}

/** A Top-N that knows its rows' places needs no window to number them. */
function withNumberedLeaders(nodes: readonly StreamNode[]): StreamNode[] {
  const byId = new Map(nodes.map((node) => [node.id, node]));
  return nodes.map((node) => {
    if (node.kind !== 'window' || node.calls.length !== 1 || node.calls[0].fn !== 'row_number') return node;
    const input = byId.get(node.inputs[0]) as StreamNode;
    if (input.kind !== 'topN' || input.leaders !== 'plain') return node;
    const [own, below] = [node, input].map(({ partition, order, limits }) => store([partition, order, limits]));
    return own === below ? { ...input, id: node.id, columns: node.columns, leaders: 'numbered' } : node;
  });
}

function inUse(nodes: readonly StreamNode[]): StreamNode[] {
  const used = new Set([nodes[nodes.length - 1].id]);
  for (const { id, inputs } of nodes.toReversed()) if (used.has(id)) for (const input of inputs) used.add(input);
  return nodes.filter(({ id }) => used.has(id));
}
