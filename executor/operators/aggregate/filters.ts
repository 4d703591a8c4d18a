/** The weights with which the calls of an aggregate take a batch: zero for the rows that a FILTER leaves out. */

import type { AggregateCall } from '../../../planner/plan.ts';
import type { Batch } from '../../../types/batch.ts';
import { PLAIN, type ValueColumn } from '../../../types/column.ts';
import { withRoom } from '../../state/arrays.ts';

/** By call. The arrays serve batch after batch, and so stay in the processor's cache. */
export function filteredWeights(calls: readonly AggregateCall[]): (batch: Batch) => Float64Array[] {
  const byColumn = new Map(calls.flatMap(({ filter }) => (filter ? [[filter.id, new Float64Array(0)] as const] : [])));
  return ({ length, weights, columns }) => {
    for (const [column, before] of byColumn) {
      const { tags, numbers } = columns[column] as ValueColumn;
      const passed = withRoom(before, length);
      for (let row = 0; row < length; row++) passed[row] = tags[row] === PLAIN ? weights[row] * numbers[row] : 0;
      byColumn.set(column, passed);
    }
    return calls.map(({ filter }) => (filter && byColumn.get(filter.id)) ?? weights);
  };
}
