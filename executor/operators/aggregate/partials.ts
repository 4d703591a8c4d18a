/**
 * Pre-aggregation. A partial stands for all the rows of one group in a batch: it is the first of them, with their
 * total weight, and with a further column that holds the stored form of each accumulator.
 */

import { typesOf } from '../../../catalog/definition.ts';
import type { CallContext } from '../../../functions/definition.ts';
import { isAccumulated } from '../../../planner/keeping.ts';
import type { NodeOf, StreamNode } from '../../../planner/stream-plan.ts';
import { type Batch, gather } from '../../../types/batch.ts';
import { ByteWriter } from '../../../types/bytes.ts';
import { TextColumn } from '../../../types/column.ts';
import { KeyIndex } from '../../state/key-index.ts';
import { rowKeys } from '../../state/row-keys.ts';
import { accumulatorOf } from './aggregators.ts';
import { filteredWeights } from './filters.ts';

/** Where an aggregate takes them. */
export const PARTIALS_PORT = 1;

export function takesPartials(node: StreamNode, input: StreamNode): node is NodeOf<'aggregate'> {
  return node.kind === 'aggregate' && node.calls.every((call) => isAccumulated(call, input));
}

export function preAggregator(
  { groups, calls }: NodeOf<'aggregate'>,
  input: StreamNode,
  context: CallContext,
): (batch: Batch) => Batch {
  const keys = rowKeys(typesOf(input), groups);
  const weightsOf = filteredWeights(calls);
  return (batch) => {
    const index = new KeyIndex();
    const slots = keys.fill(batch).byRow(index.slots(keys.packed));
    const { count } = index;
    const [firsts, weights] = [new Int32Array(count), new Float64Array(count)];
    for (let row = batch.length - 1; row >= 0; row--) {
      firsts[slots[row]] = row;
      weights[slots[row]] += batch.weights[row];
    }
    const accumulators = weightsOf(batch).map((filtered, i) => {
      const accumulator = accumulatorOf(calls[i], context);
      const args = calls[i].args.map(({ id }) => batch.columns[id]);
      accumulator.reserve(count);
      accumulator.update(slots, args, filtered, batch.length);
      return accumulator;
    });
    const [states, out] = [new TextColumn(count), new ByteWriter()];
    for (let slot = 0; slot < count; slot++) {
      states.starts[slot] = out.length;
      for (const accumulator of accumulators) accumulator.write(slot, out);
      states.ends[slot] = out.length;
    }
    states.bytes = out.written();
    return { length: count, columns: [...gather(batch, firsts, count).columns, states], weights };
  };
}
