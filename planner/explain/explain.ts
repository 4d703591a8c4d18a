/** A stream plan as text: a tree of operators, and for a view what each one keeps. */

import { growingNodes } from '../growth.ts';
import { bare } from '../properties.ts';
import type { StreamNode } from '../stream-plan.ts';
import { keeps } from './keeps.ts';
import { labelsOf, type Naming } from './labels.ts';
import { titleOf } from './title.ts';

export interface Explaining extends Naming {
  /** The plan belongs to a view or a sink, so its operators keep state. */
  readonly isMaintained: boolean;
}

export interface Description {
  readonly title: string;
  /** Its state, if it has any and is maintained. */
  readonly keeps?: string;
}

export function explain(nodes: readonly StreamNode[], explaining: Explaining): string[] {
  const all = withBodies(nodes);
  const byId = new Map(all.map((node) => [node.id, node]));
  const uses = all.flatMap((node) => node.inputs);
  const descriptions = describeAll(nodes, explaining);

  const shown = new Set<number>();
  function lines(node: StreamNode): string[] {
    if (shown.has(node.id)) return [`Shared #${node.id}`];
    shown.add(node.id);
    const inputs = node.inputs.flatMap((id) => byId.get(id) ?? []);
    const isShared = uses.indexOf(node.id) !== uses.lastIndexOf(node.id);
    if (!isShared && onlyPicksColumns(node)) return lines(inputs[0]);

    const { title, keeps } = descriptions.get(node.id) as Description;
    const children = [...inputs, ...(node.kind === 'recursive' ? node.body.slice(-1) : [])];
    const indented = children.flatMap((child) => lines(child).map((line, i) => (i === 0 ? '  -> ' : '     ') + line));
    return [title + (isShared ? ` [shared #${node.id}]` : ''), ...(keeps ? [`  keeps: ${keeps}`] : []), ...indented];
  }
  return lines(nodes[nodes.length - 1]);
}

/** By the id of each node. */
export function describeAll(nodes: readonly StreamNode[], explaining: Explaining): Map<number, Description> {
  const all = withBodies(nodes);
  const byId = new Map(all.map((node) => [node.id, node]));
  const growing = explaining.isMaintained ? growingNodes(nodes, explaining.catalog) : new Set();
  const isQualified = all.filter(({ kind }) => kind === 'read').length > 1;

  const labels = new Map<number, readonly string[]>();
  const given = (node: StreamNode): string[] => node.inputs.flatMap((id) => labels.get(id) ?? []);
  for (const node of all) labels.set(node.id, labelsOf(node, given(node), isQualified, explaining));

  function descriptionOf(node: StreamNode): Description {
    const inputs = node.inputs.flatMap((id) => byId.get(id) ?? []);
    const kept = explaining.isMaintained ? keeps(node, inputs) : undefined;
    const warning = growing.has(node.id) ? '; grows without bound, because a source feeds it' : '';
    const limited = node.kind === 'sweep' ? [] : (node.limits ?? []);
    const times = limited.map(
      ({ port, column }) => labels.get(node.kind === 'session' ? node.id : node.inputs[port])?.[column],
    );
    const expiry = times.length > 0 ? `, until the watermark passes ${times.join(' and ')}` : '';
    return {
      title: titleOf(node, given(node), inputs[0]?.columns.length, explaining),
      keeps: kept && `${kept}${expiry}${warning}`,
    };
  }
  return new Map(all.map((node) => [node.id, descriptionOf(node)]));
}

function withBodies(nodes: readonly StreamNode[]): StreamNode[] {
  return nodes.flatMap((node) => (node.kind === 'recursive' ? [...withBodies(node.body), node] : [node]));
}

function onlyPicksColumns(node: StreamNode): boolean {
  return node.kind === 'project' && node.exprs.every((expr) => bare(expr).kind === 'column');
}
