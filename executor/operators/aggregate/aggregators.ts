/** The ways to keep one aggregate call up to date for all groups, from the cheapest to the most general. */

import { typesOf } from '../../../catalog/definition.ts';
import type { Accumulator, Call, CallContext, Occurrence } from '../../../functions/definition.ts';
import { isAccumulated } from '../../../planner/keeping.ts';
import { type AggregateCall, methodOf } from '../../../planner/plan.ts';
import { type Batch, batchOf, rowsOf } from '../../../types/batch.ts';
import type { ByteReader } from '../../../types/bytes.ts';
import { codecOf } from '../../../types/codecs.ts';
import { NULL } from '../../../types/column.ts';
import type { Datum, Row } from '../../../types/datum.ts';
import { forEach, type Soon } from '../../../types/deferred.ts';
import { assert } from '../../../types/errors.ts';
import { ascending, type KeyPart, type KeyWriter, keyWriter } from '../../../types/key.ts';
import { RowCollector, rowWriter } from '../../../types/row.ts';
import { withRoom } from '../../state/arrays.ts';
import type { GroupTable, Kept } from '../../state/group-table.ts';
import type { Member } from '../../state/members.ts';
import { type Multiset, openMultiset } from '../../state/multiset.ts';
import { Packed } from '../../state/packed.ts';
import type { RowKeys } from '../../state/row-keys.ts';
import { haveSameKey, rowStart, sortedBy, sortedRowWriter } from '../../state/sorted-row.ts';
import type { StateSpace } from '../../state/state.ts';
import { Tally } from '../../state/tally.ts';
import type { OperatorContext } from '../operator.ts';
import { BestSoFar } from './best-so-far.ts';

/** A batch with its groups. `weights` are zero for the rows that the call's FILTER leaves out. */
export interface Grouped {
  readonly batch: Batch;
  readonly keys: RowKeys;
  readonly slots: Int32Array;
  readonly weights: Float64Array;
}

/** The result for the group at an index, given the call's direct arguments. It may throw a `SqlError`. */
export type Results = (index: number, direct: Row) => Datum;

export interface Aggregator {
  update(input: Grouped): Soon<void>;
  /** Only if `isAccumulated`. */
  absorb?(slot: number, input: ByteReader): void;
  /** `slots` have all been updated in this step. */
  results(slots: Int32Array): Soon<Results>;
}

export interface AggregatorContext extends OperatorContext {
  readonly groups: GroupTable;
  readonly space: StateSpace;
  /** The call's own part of the operator's state. */
  readonly part: number;
  /** What orders the rows of calls with no ORDER BY. They share it, so that their results line up. */
  readonly tieColumns: readonly number[];
}

function useOf(call: AggregateCall, context: CallContext): Call {
  return { args: [...call.direct, ...call.args].map((arg) => arg.type), result: call.column.type, context };
}

/** Not for a call that collects. */
export function accumulatorOf(call: AggregateCall, context: CallContext): Accumulator {
  const method = methodOf(call.fn);
  assert(method.kind !== 'collect', 'the call has an accumulator');
  if (method.kind === 'extreme') return new BestSoFar(call.args[0].type, method.descending);
  return method.create(useOf(call, context));
}

export function createAggregator(call: AggregateCall, context: AggregatorContext): Aggregator {
  const method = methodOf(call.fn);
  const create = (): Accumulator => accumulatorOf(call, context.call);
  if (isAccumulated(call, context.inputs[0])) return accumulating(call, context.groups.keep(create));
  switch (method.kind) {
    case 'collect':
      return collecting(call, context, method.bind(useOf(call, context.call)));
    case 'extreme':
      return ranked(call, context, method.descending);
    case 'accumulate': {
      // An accumulator that was given 1.0 cannot be relieved of 1.00.
      const isLoose = call.args.some((arg) => codecOf(arg.type).loose) && !call.fn.startsWith('count(');
      return isLoose
        ? collecting(call, context, afresh(call, create))
        : deduplicating(call, context, accumulating(call, context.groups.keep(create)));
    }
  }
}

function accumulating({ args }: AggregateCall, kept: Kept<Accumulator>): Aggregator {
  return {
    update: ({ batch, slots, weights }) =>
      kept.current.update(
        slots,
        args.map(({ id }) => batch.columns[id]),
        weights,
        batch.length,
      ),
    absorb: (slot, input) => kept.current.absorb(slot, input),
    results: (slots) => (index) => kept.current.result(slots[index]),
  };
}

/** Passes a value on only when it first enters its group, and when it finally leaves. */
function deduplicating({ args }: AggregateCall, context: AggregatorContext, inner: Aggregator): Aggregator {
  const { space, part, groups } = context;
  const types = args.map(({ type }) => type);
  const seen = space.open(part, (backing) => new Tally(backing, space.residentEntries, types), 'batch');
  let turns = new Float64Array(0);
  return {
    async update(input) {
      const { batch, keys, slots, weights } = input;
      turns = withRoom(turns, batch.length);
      const values = { length: batch.length, columns: args.map(({ id }) => batch.columns[id]), weights };
      await seen.add(keys, { slots, generation: groups.generation }, values, turns);
      return inner.update({ ...input, weights: turns });
    },
    results: (slots) => inner.results(slots),
  };
}

/** The arguments of every row, in order, by group. */
class Arguments {
  readonly rows: Multiset;
  readonly #members: Packed;
  /** By the slot of the group. */
  #slots = new Int32Array(0);

  constructor(context: AggregatorContext, members: Packed) {
    this.rows = openMultiset(context.space, context.part);
    this.#members = members;
  }

  update({ batch, keys, slots, weights }: Grouped): void {
    const own = this.rows.slots(keys);
    for (let row = 0; row < batch.length; row++) {
      this.#slots = withRoom(this.#slots, slots[row] + 1);
      this.#slots[slots[row]] = own[row];
    }
    this.rows.addAll(own, this.#members.fill(batch), weights);
  }

  slotsOf(groups: Int32Array): Int32Array {
    return groups.map((slot) => this.#slots[slot]);
  }
}

/** min or max under retraction. */
function ranked({ args: [arg] }: AggregateCall, context: AggregatorContext, descending: boolean): Aggregator {
  const values = new Arguments(
    context,
    new Packed(sortedRowWriter(typesOf(context.inputs[0]), [{ column: arg.id, descending }], [arg.id])),
  );
  const decoded = new RowCollector([arg.type]);
  return {
    update(input) {
      const { tags } = input.batch.columns[arg.id];
      values.update({
        ...input,
        weights: input.weights.subarray(0, input.batch.length).map((weight, row) => (tags[row] === NULL ? 0 : weight)),
      });
    },
    async results(slots) {
      const rows = Array.from(await values.rows.firsts(values.slotsOf(slots)), (first) => {
        if (first) decoded.add(first.bytes, rowStart(first), 1);
        return first ? decoded.length - 1 : undefined;
      });
      const [column] = decoded.take().columns;
      return (index) => (rows[index] === undefined ? null : column.get(rows[index]));
    },
  };
}

type Finish = (rows: readonly Occurrence[], direct: Row) => Datum;

function collecting(call: AggregateCall, context: AggregatorContext, finish: Finish): Aggregator {
  const types = typesOf(context.inputs[0]);
  const positions = call.args.map(({ id }) => id);
  // A query that runs once keeps the order of arrival, as PostgreSQL does. A view has none to keep.
  const keepsArrival = context.once && !call.distinct;
  const ties = call.distinct ? positions : keepsArrival ? [] : context.tieColumns;
  const order: KeyPart[] = [...call.order.map((key) => ({ ...key, column: key.column.id })), ...ascending(ties)];
  const writeOrder = keyWriter(types, order);
  let arrivals = 0;
  const writeKey: KeyWriter = (columns, row, out) => {
    writeOrder(columns, row, out);
    if (keepsArrival) out.int32(arrivals++);
  };
  const values = new Arguments(context, new Packed(sortedBy(writeKey, rowWriter(types, positions))));
  const decoded = new RowCollector(call.args.map((arg) => arg.type));

  return {
    update: (input) => values.update(input),
    async results(groups) {
      const slots = values.slotsOf(groups);
      await values.rows.load(slots);
      const batches: Batch[] = [];
      for (const slot of slots) {
        let last: Member | undefined;
        await forEach(values.rows.ascending(slot), (member) => {
          if (!call.distinct) decoded.add(member.bytes, rowStart(member), member.weight);
          else if (!last || !haveSameKey(last, member)) decoded.add(member.bytes, rowStart(member), 1);
          last = member.current();
          return true;
        });
        batches.push(decoded.take());
      }
      return (index, direct) =>
        finish(
          rowsOf(batches[index]).map((args, row) => ({ args, count: batches[index].weights[row] })),
          direct,
        );
    },
  };
}

function afresh({ args }: AggregateCall, create: () => Accumulator): Finish {
  return (rows) => {
    const { columns, weights, length } = batchOf(
      args.map((arg) => arg.type),
      rows.map((row) => row.args),
    );
    const accumulator = create();
    accumulator.reserve(1);
    accumulator.update(new Int32Array(length), columns, weights, length);
    return accumulator.result(0);
  };
}
