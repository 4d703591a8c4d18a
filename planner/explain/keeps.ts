/** What an operator of a view keeps, in words. */

import { isTrimmed, valueKeepers } from '../keeping.ts';
import { nameOf } from '../show-expr.ts';
import type { StreamNode } from '../stream-plan.ts';

export function keeps(node: StreamNode, [input]: readonly StreamNode[]): string | undefined {
  switch (node.kind) {
    case 'join': {
      if (node.atProcessTime) return 'the rows of the right input';
      const counts = node.type !== 'inner' && (node.conditions.length > 0 || node.limits !== undefined);
      return `the rows of both inputs${counts ? ', and the number of matches of each left row' : ''}`;
    }
    case 'threshold':
      return 'the left rows in order, and the right values';
    case 'asof':
      return 'the rows of both inputs, in order';
    case 'session':
      return 'every input row, by session';
    case 'numbering':
      return 'a count for each partition, and its rows';
    case 'sweep':
      return node.mode === 'hold'
        ? 'the rows that it has not let through yet'
        : 'the rows that it has not taken back yet';
    case 'aggregate': {
      const keepers = valueKeepers(node, input).map(({ fn }) => nameOf(fn));
      const rows = node.groups.length > 0 ? 'one row for each group' : 'one row';
      return keepers.length > 0 ? `${rows}, and every value of ${keepers.join(', ')}` : rows;
    }
    case 'topN':
      if (!isTrimmed(node, input)) return 'every input row, in order';
      return `the first ${node.offset + (node.limit ?? 0)} rows of each partition`;
    case 'window':
      return 'every input row, in order';
    case 'recursive':
      return 'every row, with the rounds that make it';
    default:
      return undefined;
  }
}
