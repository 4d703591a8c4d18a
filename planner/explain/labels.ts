/** What to call the columns of a plan's nodes. */

import type { Catalog } from '../../catalog/catalog.ts';
import type { TextContext } from '../../types/codec.ts';
import { type Expr, withArgs } from '../expr.ts';
import { bare } from '../properties.ts';
import { showExpr } from '../show-expr.ts';
import type { StreamNode } from '../stream-plan.ts';

const MAX_LABEL_LENGTH = 60;
export const UNNAMED = '?column?';

/** What it takes to write relations and values as text. */
export interface Naming {
  readonly catalog: Catalog;
  readonly context: TextContext;
}

/** A column with no name goes by its expression. `given` are those of the inputs. */
export function labelsOf(
  node: StreamNode,
  given: readonly string[],
  isQualified: boolean,
  { catalog, context }: Naming,
): string[] {
  const names = node.columns.map(({ name }) => name);
  switch (node.kind) {
    case 'read': {
      const relation = isQualified ? catalog.find(node.relation) : undefined;
      return relation ? names.map((name) => `${relation.name}.${name}`) : names;
    }
    case 'project':
      return node.exprs.map((expr, i) => {
        if (names[i] !== UNNAMED && bare(expr).kind !== 'column') return names[i];
        const text = showExpr(labelled(expr, given), context, true);
        return text.length > MAX_LABEL_LENGTH ? `${text.slice(0, MAX_LABEL_LENGTH)}...` : text;
      });
    case 'aggregate':
      return [...node.groups.map((group) => given[group]), ...names.slice(node.groups.length)];
    case 'union':
    case 'recursive':
      return names.map((name, i) => (name === UNNAMED ? given[i] : name));
    default:
      return names.map((name, i) =>
        'type' in node && node.type === 'mark' && i === names.length - 1 ? name : (given[i] ?? name),
      );
  }
}

export function labelled(expr: Expr, labels: readonly string[]): Expr {
  return expr.kind === 'column' ? { ...expr, name: labels[expr.id] } : withArgs(expr, (arg) => labelled(arg, labels));
}
