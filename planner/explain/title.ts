/** What an operator does, in one line. */

import type { Catalog } from '../../catalog/catalog.ts';
import type { KeyPart } from '../../types/key.ts';
import type { Field } from '../../types/type.ts';
import type { Expr } from '../expr.ts';
import { bare } from '../properties.ts';
import { nameOf, showExpr } from '../show-expr.ts';
import type { Access, StreamNode } from '../stream-plan.ts';
import { labelled, type Naming, UNNAMED } from './labels.ts';

const MAX_SHOWN_ROWS = 3;

export function operatorName(node: StreamNode): string {
  const word = node.kind === 'sweep' ? node.mode : node.kind;
  const name = word === 'topN' ? 'Top-N' : word === 'asof' ? 'ASOF join' : word[0].toUpperCase() + word.slice(1);
  return 'type' in node ? `${name} (${node.type})` : name;
}

/** `given` are the labels of the columns of its inputs, of which the first has `leftWidth`. */
export function titleOf(
  node: StreamNode,
  given: readonly string[],
  leftWidth: number,
  { catalog, context }: Naming,
): string {
  const list = (exprs: readonly Expr[], separator = ', '): string =>
    exprs.map((expr) => showExpr(labelled(expr, given), context)).join(separator);
  const names = (positions: readonly number[]): string => positions.map((position) => given[position]).join(', ');
  const clause = (word: string, text: string | number | undefined): string =>
    text === '' || text === undefined ? '' : ` ${word} ${text}`;
  const ordering = (order: readonly KeyPart[]): string =>
    clause('order by', order.map((key) => showKey(key, given)).join(', '));
  const title = operatorName(node);
  switch (node.kind) {
    case 'read': {
      const relation = catalog.find(node.relation);
      const using = node.access ? showAccess(node.access, node.relation, catalog, list) : '';
      return `${title} ${relation ? `${relation.kind} ${catalog.displayName(relation)}` : 'given rows'} (${node.columns.map(({ name }) => name).join(', ')})${using}`;
    }
    case 'port':
      return node.port === 0 ? 'Previous round' : `Input ${node.port + 1} of the recursion`;
    case 'values':
      return node.rows.length > MAX_SHOWN_ROWS
        ? `${title} (${node.rows.length} rows)`
        : `${title} ${node.rows.map((row) => `(${list(row)})`).join(', ')}`;
    case 'filter':
      return `${title} ${list(node.conditions, ' AND ')}`;
    case 'project': {
      const alias = (expr: Expr, { name }: Field): string =>
        name === UNNAMED || bare(expr).kind === 'column' ? '' : ` AS ${name}`;
      return `${title} ${node.exprs.map((expr, i) => list([expr]) + alias(expr, node.columns[i])).join(', ')}`.trim();
    }
    case 'expand':
      return `${title} ${node.calls.map(({ fn, args }) => `${nameOf(fn)}(${list(args)})`).join(', ')}`;
    case 'join':
    case 'asof':
    case 'threshold': {
      const pair = (left: number, op: string, right: number): string =>
        `${given[left]} ${op} ${given[leftWidth + right]}`;
      const keys = node.keys
        .map((key) => pair(key.left, key.matchesNull ? 'IS NOT DISTINCT FROM' : '=', key.right))
        .join(' AND ');
      return (
        title +
        clause('at', node.kind === 'join' && node.atProcessTime ? 'process time' : '') +
        clause('on', keys) +
        clause('where', node.kind === 'join' ? list(node.conditions, ' AND ') : pair(node.left, node.op, node.right)) +
        clause('looking up', node.kind === 'join' ? node.lookup && catalog.get(node.lookup.relation).name : undefined)
      );
    }
    case 'aggregate': {
      const calls = node.calls.map(({ fn, args, distinct, filter }) => {
        const call = `${nameOf(fn)}(${distinct ? 'DISTINCT ' : ''}${list(args) || '*'})`;
        return call + clause('filter', filter && list([filter]));
      });
      return `${title} ${calls.join(', ')}`.trim() + clause('by', names(node.groups));
    }
    case 'topN':
      return (
        title +
        clause('by', names(node.partition)) +
        ordering(node.order) +
        clause('limit', node.limit) +
        clause('offset', node.offset || undefined) +
        (node.withTies ? ' with ties' : '') +
        (node.leaders === 'numbered' ? ', numbered' : '')
      );
    case 'window':
      return `${title} ${node.calls.map(({ fn, args }) => `${nameOf(fn)}(${list(args)})`).join(', ')}${clause('by', names(node.partition))}${ordering(node.order)}`;
    case 'session':
      return title + clause('by', names(node.partition)) + clause('gap', `${node.gap / 1e6} s`);
    case 'numbering':
      return (
        title +
        clause('by', names(node.partition)) +
        ordering(node.order) +
        clause('in blocks of', node.block.size > 1 ? node.block.size : '')
      );
    case 'sweep': {
      const [{ column, horizon }] = node.limits ?? [];
      return `${title} ${node.mode === 'hold' ? 'until' : 'when'} ${'clock' in horizon ? list([horizon.clock]) : 'the watermark'} passes ${given[column]}`;
    }
    case 'sort':
      return title + ordering(node.order).replace('order ', '');
    case 'limit':
      return `${title} ${node.limit ?? 'all'}${clause('offset', node.offset || undefined)}`;
    case 'recursive':
      return `${title} ${node.distinct ? 'UNION' : 'UNION ALL'}`;
    case 'union':
    case 'negate':
      return title;
  }
}

function showKey({ column, descending = false, nullsFirst = false }: KeyPart, labels: readonly string[]): string {
  const key = descending ? `${labels[column]} DESC` : labels[column];
  return nullsFirst === descending ? key : `${key} NULLS ${nullsFirst ? 'FIRST' : 'LAST'}`;
}

function showAccess(
  { relation, prefixes, lower, upper, reverse }: Access,
  of: number,
  catalog: Catalog,
  list: (exprs: readonly Expr[]) => string,
): string {
  const keys =
    prefixes.length > MAX_SHOWN_ROWS
      ? `${prefixes.length} keys`
      : prefixes
          .filter((prefix) => prefix.length > 0)
          .map((prefix) => `(${list(prefix)})`)
          .join(', ');
  const parts = [
    keys && `at ${keys}`,
    lower && `from ${list([lower.value])}`,
    upper && `to ${list([upper.value])}`,
    reverse && 'backwards',
  ];
  return [
    ` using ${relation === of ? 'its key' : `index ${catalog.get(relation).name}`}`,
    ...parts.filter(Boolean),
  ].join(' ');
}
