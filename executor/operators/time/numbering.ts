/**
 * `row_number()` over rows that only arrive, in the order of their time. Of the rows that the watermark has passed it
 * keeps just a count, so its state does not grow with the stream. A new row renumbers only those after it.
 */

import { typesOf } from '../../../catalog/definition.ts';
import type { NodeOf } from '../../../planner/stream-plan.ts';
import { type Batch, split } from '../../../types/batch.ts';
import { ValueColumn } from '../../../types/column.ts';
import { timeAt } from '../../../types/event-time.ts';
import { RowCollector } from '../../../types/row.ts';
import { timeKey } from '../../state/agenda.ts';
import { GroupTable } from '../../state/group-table.ts';
import { isBelow, type Member, takeWhile } from '../../state/members.ts';
import { type Multiset, openMultiset } from '../../state/multiset.ts';
import { Pending } from '../../state/pending.ts';
import { type RowKeys, rowKeys } from '../../state/row-keys.ts';
import { compareRows, rowStart, sortedRowWriter } from '../../state/sorted-row.ts';
import { NOTHING, type Operator, type OperatorContext, type Output } from '../operator.ts';
import { Reminders } from './reminders.ts';

const [ROWS, TOTALS, DROPPED, REMINDERS] = [0, 1, 2, 3];

export class Numbering implements Operator {
  readonly #node: NodeOf<'numbering'>;
  readonly #context: OperatorContext;
  readonly #keys: RowKeys;
  readonly #pending: Pending;
  readonly #rows: Multiset;
  /** By partition: how many rows it has had, and how many of those are no longer kept. */
  readonly #totals: GroupTable;
  readonly #dropped: GroupTable;
  readonly #reminders: Reminders;
  readonly #timed: readonly number[];
  readonly #output: RowCollector;
  /** For each row of the output: its number, and which of `#closers` ends its block, or -1. */
  readonly #numbers: number[] = [];
  readonly #closings: number[] = [];
  readonly #closers: RowCollector;

  constructor(node: NodeOf<'numbering'>, context: OperatorContext) {
    const types = typesOf(context.inputs[0]);
    const space = context.state(node);
    this.#node = node;
    this.#context = context;
    this.#keys = rowKeys(types, node.partition);
    this.#pending = new Pending(rowKeys(types, node.partition), sortedRowWriter(types, node.order));
    this.#rows = openMultiset(space, ROWS);
    [this.#totals, this.#dropped] = [TOTALS, DROPPED].map((part) =>
      space.open(part, (backing) => new GroupTable(backing)),
    );
    this.#timed = [...node.partition, node.order[0].column];
    this.#reminders = new Reminders(
      space,
      REMINDERS,
      this.#timed.map((position) => types[position]),
      context.horizons[0],
    );
    this.#output = new RowCollector(types);
    this.#closers = new RowCollector(types);
  }

  push(_: number, batch: Batch): Output {
    this.#pending.add(batch);
    this.#reminders.add(batch, this.#timed, this.#rows.slots(this.#keys.fill(batch)));
    return NOTHING;
  }

  async *finish(): AsyncGenerator<Batch> {
    const { batchRows } = this.#context;
    for (const { samples, changes } of this.#pending.drain()) {
      const slots = this.#rows.slots(this.#keys.fill(samples));
      const [totalSlots] = await Promise.all([this.#totals.slots(this.#keys), this.#rows.load(slots)]);
      for (let row = 0; row < samples.length; row++) {
        await this.#insert(slots[row], totalSlots[row], changes(row));
        if (this.#output.length >= batchRows) yield* this.#flush();
      }
    }
    yield* this.#flush();
    for await (const keys of this.#reminders.due(batchRows)) await this.#trim(keys);
  }

  /** How many rows of its block come before the row with this number. */
  #placeOf(number: number): number {
    const { size, shift } = this.#node.block;
    return (number + shift) % size;
  }

  async #insert(slot: number, totalSlot: number, added: readonly Member[]): Promise<void> {
    // The rows after the first new one, and those before it in its block.
    let before = this.#totals.rows[totalSlot];
    const tail = await takeWhile(this.#rows.descending(slot), (member) => {
      if (compareRows(member, added[0]) < 0 && this.#placeOf(before + 1) === 0) return false;
      before -= member.weight;
      return true;
    });
    const old = copiesOf(tail.reverse());
    const now = [...old, ...copiesOf(added)].sort(compareRows);
    const closerAt = (rows: readonly Member[], i: number): Member | undefined =>
      rows[i + this.#node.block.size - 1 - this.#placeOf(before + i + 1)];
    const isSame = (a?: Member, b?: Member): boolean => a === b || (!!a && !!b && compareRows(a, b) === 0);
    for (let i = 0; i < now.length; i++) {
      if (isSame(old[i], now[i]) && isSame(closerAt(old, i), closerAt(now, i))) continue;
      if (old[i]) this.#emit(old[i], -1, before + i + 1, closerAt(old, i));
      this.#emit(now[i], 1, before + i + 1, closerAt(now, i));
    }
    for (const { bytes, start, end, weight } of added) this.#rows.add(slot, bytes, start, end, weight);
    this.#totals.rows[totalSlot] = before + now.length;
    this.#totals.markDirty(totalSlot);
  }

  #emit(member: Member, weight: number, number: number, closer: Member | undefined): void {
    this.#output.add(member.bytes, rowStart(member), weight);
    this.#numbers.push(number);
    this.#closings.push(closer ? this.#closers.length : -1);
    if (closer) this.#closers.add(closer.bytes, rowStart(closer), 1);
  }

  #flush(): Output {
    const rows = this.#output.take();
    const times = this.#closers.take().columns[this.#node.order[0].column];
    const [numbers, closings] = [new ValueColumn(rows.length), new ValueColumn(rows.length)];
    numbers.numbers.set(this.#numbers.splice(0));
    closings.numbers.set(this.#closings.splice(0).map((closer) => (closer < 0 ? Infinity : timeAt(times, closer))));
    return split({ ...rows, columns: [...rows.columns, numbers, closings] }, this.#context.batchRows);
  }

  /** Drops the whole blocks that lie below the horizon. */
  async #trim(keys: RowKeys): Promise<void> {
    const bound = timeKey(this.#context.horizons[0].to);
    const [slots, droppedSlots] = [this.#rows.slots(keys), await this.#dropped.slots(keys)];
    for (const [i, slot] of slots.entries()) {
      const passed = copiesOf(await takeWhile(this.#rows.ascending(slot), (member) => isBelow(member, bound)));
      const dropped = this.#dropped.rows[droppedSlots[i]];
      const count = passed.length - this.#placeOf(dropped + passed.length + 1);
      if (count <= 0) continue;
      this.#rows.remove(slot, passed.slice(0, count));
      this.#dropped.rows[droppedSlots[i]] += count;
      this.#dropped.markDirty(droppedSlots[i]);
    }
  }
}

/** Each with a weight of one. */
function copiesOf(members: readonly Member[]): Member[] {
  return members.flatMap((member) =>
    member.weight === 1 ? member : Array<Member>(member.weight).fill({ ...member, weight: 1 }),
  );
}
