/** Repeats each row for the results of table functions. A call that fails midway keeps the rows that it gave. */

import { typesOf } from '../../catalog/definition.ts';
import { columnAt, functionOf } from '../../planner/expr.ts';
import type { NodeOf } from '../../planner/stream-plan.ts';
import { type Batch, gather } from '../../types/batch.ts';
import { newColumn } from '../../types/column.ts';
import type { Datum } from '../../types/datum.ts';
import { projector, reportFailure } from '../expr/kernels.ts';
import type { Operator, OperatorContext } from './operator.ts';

/** For each row. Batches start by this guess, and grow by it. */
const GUESSED_RESULTS = 8;

export function expand(node: NodeOf<'expand'>, context: OperatorContext): Operator {
  const passed = context.inputs[0].columns.map(({ name, type }, i) => columnAt(i, name, type));
  const args = node.calls.flatMap((call) => call.args);
  const withArgs = projector([...passed, ...args], context);
  const resultTypes = typesOf(node).slice(passed.length);

  let nextArg = passed.length;
  const calls = node.calls.map((call) => {
    const definition = functionOf(call.fn);
    const run = definition.bind({ args: call.args.map((arg) => arg.type), result: call.type, context: context.call });
    const positions = call.args.map(() => nextArg++);
    return (batch: Batch, row: number): Iterator<Datum> => {
      const values = positions.map((position) => batch.columns[position].get(row));
      const results =
        !definition.takesNulls && values.includes(null) ? [] : (run(...(values as never[])) as Iterable<Datum>);
      return results[Symbol.iterator]();
    };
  });

  /** Puts the next result of each call into `values`. Returns whether any had one. */
  function advance(running: readonly Iterator<Datum>[], values: Datum[]): boolean {
    let hasAny = false;
    for (let i = 0; i < running.length; i++) {
      const step = running[i].next();
      values[i] = step.done ? null : step.value;
      hasAny ||= !step.done;
    }
    return hasAny;
  }

  function* push(_: number, input: Batch): Generator<Batch> {
    const batch = withArgs(input);
    const own = { ...batch, columns: batch.columns.slice(0, passed.length) };
    const values: Datum[] = [];
    let sources = new Int32Array(Math.min(context.batchRows, batch.length * GUESSED_RESULTS));
    let results = resultTypes.map((type) => newColumn(type, sources.length));
    let count = 0;
    function taken(): Batch {
      const { length, columns, weights } = gather(own, sources, count);
      return { length, weights, columns: [...columns, ...results] };
    }
    for (let row = 0; row < batch.length; row++) {
      let running: Iterator<Datum>[] | undefined;
      for (let ordinal = 1; ; ordinal++) {
        try {
          running ??= calls.map((call) => call(batch, row));
          if (!advance(running, values)) break;
        } catch (error) {
          reportFailure(context, args, batch, row, error);
          break;
        }
        values[calls.length] = ordinal;
        for (let i = 0; i < results.length; i++) results[i].set(count, values[i]);
        sources[count++] = row;
        if (count < sources.length) continue;
        yield taken();
        sources = new Int32Array(Math.min(context.batchRows, count * GUESSED_RESULTS));
        results = resultTypes.map((type) => newColumn(type, sources.length));
        count = 0;
      }
    }
    yield taken();
  }

  return { push };
}
