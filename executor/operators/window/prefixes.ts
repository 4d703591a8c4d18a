/**
 * Running calls (ranks, and aggregates from the first row on) depend on all the rows before a slice, which are
 * not read. Their slices go to the end of the partition, so what comes before is the whole less the slice:
 * totals are kept for each partition, and the values under a min or a max are kept in order.
 */

import type { Accumulator, AggregateMethod } from '../../../functions/definition.ts';
import { methodOf, type WindowCall } from '../../../planner/plan.ts';
import type { NodeOf } from '../../../planner/stream-plan.ts';
import type { Batch } from '../../../types/batch.ts';
import { ByteReader, ByteWriter, compareBytes } from '../../../types/bytes.ts';
import type { Datum } from '../../../types/datum.ts';
import { forEach } from '../../../types/deferred.ts';
import { keyWriter } from '../../../types/key.ts';
import { RowCollector } from '../../../types/row.ts';
import { type SqlType, Types } from '../../../types/type.ts';
import { GroupTable, type Kept } from '../../state/group-table.ts';
import type { Member } from '../../state/members.ts';
import { type Multiset, openMultiset } from '../../state/multiset.ts';
import { Packed } from '../../state/packed.ts';
import type { RowKeys } from '../../state/row-keys.ts';
import { rowEndAt, rowStart, rowStartAt, sortedBy, sortedRowWriter } from '../../state/sorted-row.ts';
import type { OperatorContext } from '../operator.ts';
import { accumulate, callOf, isAggregate } from './aggregates.ts';
import type { Slice } from './frames.ts';
import type { Prefix } from './functions.ts';
import { isRunning } from './reach.ts';

const TOTALS = 1;

/** The slots of one partition: in the operator's rows, in the totals, and for each call that keeps values. */
export interface Partition {
  readonly rows: number;
  readonly totals: number;
  readonly values: readonly number[];
}

interface Tracker {
  readonly total?: { readonly kept: Kept<Accumulator>; create(): Accumulator };
  /** Each member is a value's key, then its whole row as the operator keeps it. */
  readonly ranked?: { readonly values: Multiset; readonly members: Packed };
}

export class Prefixes {
  readonly #calls: readonly WindowCall[];
  readonly #rows: Multiset;
  readonly #totals: GroupTable;
  readonly #groupCounts: Kept<Accumulator>;
  readonly #trackers: readonly Tracker[];
  readonly #decoded: RowCollector;

  constructor(node: NodeOf<'window'>, context: OperatorContext, types: readonly SqlType[], rows: Multiset) {
    const space = context.state(node);
    const counting = methodOf('count()') as Extract<AggregateMethod, { kind: 'accumulate' }>;
    this.#calls = node.calls;
    this.#rows = rows;
    this.#decoded = new RowCollector(types);
    this.#totals = space.open(TOTALS, (backing) => new GroupTable(backing));
    this.#groupCounts = this.#totals.keep(() =>
      counting.create({ args: [], result: Types.int8, context: context.call }),
    );
    this.#trackers = node.calls.map((call, i): Tracker => {
      const method = isRunning(call) && isAggregate(call) ? methodOf(call.fn) : undefined;
      if (method?.kind === 'accumulate') {
        const create = (): Accumulator => method.create(callOf(call, context.call));
        return { total: { kept: this.#totals.keep(create), create } };
      }
      if (method?.kind !== 'extreme') return {};
      const writeValue = keyWriter(types, [{ column: call.args[0].id, descending: method.descending }]);
      const members = new Packed(sortedBy(writeValue, sortedRowWriter(types, node.order)));
      return { ranked: { values: openMultiset(space, TOTALS + 1 + i), members } };
    });
  }

  async partitions(keys: RowKeys, rows: Int32Array): Promise<(row: number) => Partition> {
    const totals = await this.#totals.slots(keys);
    const values = this.#trackers.map(({ ranked }) => ranked?.values.slots(keys));
    return (row) => ({ rows: rows[row], totals: totals[row], values: values.map((slots) => slots?.[row] ?? 0) });
  }

  /** For each call, what comes before `old`, which is the rest of the partition from `boundary` on. */
  async before(partition: Partition, old: Slice, boundary: Member): Promise<Prefix[]> {
    const rows = this.#totals.rows[partition.totals] - old.rows.length;
    const groups = Number(this.#groupCounts.current.result(partition.totals)) - (old.groupStarts.length - 1);
    const prefixes: Prefix[] = [];
    for (const [i, call] of this.#calls.entries()) {
      const { total, ranked } = this.#trackers[i];
      let extra: Partial<Prefix> = {};
      if (rows > 0 && total) extra = { state: stateWithout(total, partition.totals, call, old.rows) };
      else if (rows > 0 && ranked)
        extra = { value: await this.#bestBefore(ranked.values, partition.values[i], call, boundary) };
      else if (rows > 0 && call.fn === 'first_value' && isRunning(call))
        extra = { value: await this.#first(partition, call) };
      prefixes.push({ rows, groups, ...extra });
    }
    return prefixes;
  }

  update(partition: Partition, changes: Batch, old: Slice, now: Slice): void {
    const { totals } = partition;
    this.#totals.markDirty(totals);
    this.#totals.rows[totals] += now.rows.length - old.rows.length;
    // This is right whenever it matters: a slice for dense_rank starts where a group does.
    this.#groupCounts.current.update(
      Int32Array.of(totals),
      [],
      Float64Array.of(now.groupStarts.length - old.groupStarts.length),
      1,
    );
    for (const [i, call] of this.#calls.entries()) {
      const { total, ranked } = this.#trackers[i];
      if (total) accumulate(total.kept.current, totals, call, changes, 1);
      if (!ranked) continue;
      const weights = changes.weights.map((weight, row) =>
        row < changes.length && (!call.filter || changes.columns[call.filter.id].get(row)) ? weight : 0,
      );
      ranked.values.addAll(
        new Int32Array(changes.length).fill(partition.values[i]),
        ranked.members.fill(changes),
        weights,
      );
    }
  }

  /** It passes over no more values than the slice has rows. */
  async #bestBefore(values: Multiset, slot: number, call: WindowCall, boundary: Member): Promise<Datum> {
    let best: Datum = null;
    await forEach(values.ascending(slot), (member) => {
      const [start, end] = [rowStart(member), rowEndAt(member.bytes, member.end)];
      if (compareBytes(member.bytes, start, end, boundary.bytes, boundary.start, boundary.end) >= 0) return true;
      best = this.#argumentAt(member.bytes, rowStartAt(member.bytes, start, end), call);
      return false;
    });
    return best;
  }

  async #first(partition: Partition, call: WindowCall): Promise<Datum> {
    const [first] = await this.#rows.firsts(Int32Array.of(partition.rows));
    return first ? this.#argumentAt(first.bytes, rowStart(first), call) : null;
  }

  #argumentAt(bytes: Buffer, start: number, call: WindowCall): Datum {
    this.#decoded.add(bytes, start, 1);
    return this.#decoded.take().columns[call.args[0].id].get(0);
  }
}

function stateWithout(
  { kept, create }: NonNullable<Tracker['total']>,
  slot: number,
  call: WindowCall,
  rows: Batch,
): Buffer {
  const [whole, rest] = [new ByteWriter(), new ByteWriter()];
  const scratch = create();
  kept.current.write(slot, whole);
  scratch.reserve(1);
  scratch.read(0, new ByteReader(whole.written()));
  accumulate(scratch, 0, call, rows, -1);
  scratch.write(0, rest);
  return rest.written();
}
