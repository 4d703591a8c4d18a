/** Tells whether two expressions, or lists or records of them, are written the same way. */

import type { SqlType } from '../types/type.ts';
import type { Expr } from './expr.ts';
import { idsOf, type Plan } from './plan.ts';
import { store } from './stored.ts';
import { freeColumns } from './walk.ts';

/** Only for these does it matter whether a cast is explicit: it then cuts a value that is too long. */
function hasLength(type: SqlType): boolean {
  return 'length' in (type.kind === 'array' ? type.element : type);
}

/** The same text for those that are. */
export function fingerprint(value: unknown): string {
  const numbers = new Map<number, number>();
  function canonical(part: unknown, inSubquery: ReadonlySet<number> | undefined): unknown {
    if (Array.isArray(part)) return part.map((item) => canonical(item, inSubquery));
    if (typeof part !== 'object' || part === null) return part;
    const node = part as Expr | Plan;
    if (node.kind === 'constant') return node;
    if (node.kind === 'shared') return [node.share.id, node.sources, canonical(node.columns, inSubquery)];
    if (node.kind === 'column') {
      // The columns that a subquery makes for itself differ between two copies of it.
      if (!inSubquery || inSubquery.has(node.id)) return node.id;
      if (!numbers.has(node.id)) numbers.set(node.id, numbers.size);
      return [numbers.get(node.id)];
    }
    const free = inSubquery ?? (node.kind === 'subquery' ? idsOf(freeColumns(node.plan)) : undefined);
    return Object.entries(node)
      .filter(([key]) => key !== 'explicit' || (node.kind === 'cast' && hasLength(node.type)))
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .map(([key, field]) => [key, key === 'type' ? field : canonical(field, free)]);
  }
  return store(canonical(value, undefined));
}
