/**
 * SESSION. Its state is what it has emitted: each row with its session, by key, in the order of the sessions' ends.
 * When a step ends it takes the sessions that changes reach, works them out afresh, and emits the difference.
 * So sessions merge and split alike.
 */

import { typesOf } from '../../../catalog/definition.ts';
import type { NodeOf } from '../../../planner/stream-plan.ts';
import { type Batch, select, split } from '../../../types/batch.ts';
import { type ByteWriter, viewOf } from '../../../types/bytes.ts';
import { type Column, NULL, ValueColumn } from '../../../types/column.ts';
import { SqlError, SqlState } from '../../../types/errors.ts';
import { BEGINNING, END, timeAt } from '../../../types/event-time.ts';
import { ascending, keyWriter } from '../../../types/key.ts';
import { RowCollector, type RowWriter, rowWriter } from '../../../types/row.ts';
import { timeKey } from '../../state/agenda.ts';
import { type Member, takeWhile } from '../../state/members.ts';
import { type Multiset, openMultiset } from '../../state/multiset.ts';
import { Packed } from '../../state/packed.ts';
import { type Pane, Panes } from '../../state/panes.ts';
import { Pending } from '../../state/pending.ts';
import { type RowKeys, rowKeys } from '../../state/row-keys.ts';
import { rowEndAt, rowStart, sortedBy } from '../../state/sorted-row.ts';
import { NOTHING, type Operator, type OperatorContext, type Output } from '../operator.ts';
import { expiringOf } from './paned.ts';

/** After each row come four doubles: its first and last time, and its session's start and end. */
const TIMES_BYTES = 32;
const [FIRST, LAST, START, FINISH] = [0, 8, 16, 24];

const OUT_OF_RANGE = new SqlError(
  SqlState.datetimeFieldOverflow,
  'the time of a session must lie between the years 1715 and 2285',
);

/** A row of the input: as it was last emitted, if it was, and how often it occurs now. */
interface Item {
  readonly member: Member;
  readonly emitted: number;
  weight: number;
}

/** One key's place in one pane. */
interface Shelf extends Pane<Multiset> {
  readonly slot: number;
}

function timeOf({ bytes, end }: Member, field: number): number {
  return viewOf(bytes).getFloat64(rowEndAt(bytes, end) - TIMES_BYTES + field);
}

export class Session implements Operator {
  readonly #node: NodeOf<'session'>;
  readonly #context: OperatorContext;
  readonly #keys: RowKeys;
  readonly #members: Packed;
  readonly #pending: Pending;
  readonly #panes: Panes<Multiset>;
  readonly #rows: RowCollector;
  /** The start and the end for each of `#rows`. */
  readonly #bounds: [number[], number[]] = [[], []];

  constructor(node: NodeOf<'session'>, context: OperatorContext) {
    const types = typesOf(context.inputs[0]);
    const [start, end] = [types.length, types.length + 1];
    const writeRow = rowWriter(types);
    const member = (order: number, times: readonly number[]): RowWriter =>
      sortedBy(
        keyWriter(typesOf(node), ascending([order])),
        (columns: readonly Column[], row: number, out: ByteWriter) => {
          writeRow(columns, row, out);
          for (const position of times) out.float64(timeAt(columns[position], row));
        },
      );
    const { first, last } = node;
    this.#node = node;
    this.#context = context;
    this.#keys = rowKeys(types, node.partition);
    this.#members = new Packed(member(end, [first, last, start, end]));
    this.#pending = new Pending(rowKeys(types, node.partition), member(first, [first, last, first, last]));
    this.#panes = new Panes(context.state(node), 0, expiringOf(node, context), (space) => openMultiset(space, 0));
    this.#rows = new RowCollector(types);
  }

  get heldBytes(): number {
    return this.#pending.bytes;
  }

  push(_: number, batch: Batch): Output {
    const { first, last, gap } = this.#node;
    const hasSession = (row: number): boolean => {
      if (batch.columns[first].tags[row] === NULL) return false;
      if (timeAt(batch.columns[first], row) > BEGINNING && timeAt(batch.columns[last], row) < END - gap) return true;
      this.#context.fail(OUT_OF_RANGE, batch.weights[row], () => '');
      return false;
    };
    this.#pending.add(select(batch, hasSession));
    return NOTHING;
  }

  async *finish(): AsyncGenerator<Batch> {
    for (const { samples, changes } of this.#pending.drain()) {
      const panes = this.#panes.all.map((pane) => ({ pane, slots: pane.state.slots(this.#keys.fill(samples)) }));
      await Promise.all(panes.map(({ pane, slots }) => pane.state.load(slots)));
      for (let row = 0; row < samples.length; row++) {
        const shelves = panes.map(({ pane: { from, to, state }, slots }) => ({ from, to, state, slot: slots[row] }));
        const own = changes(row);
        for (let next = 0; next < own.length; ) next = await this.#revise(shelves, own, next);
        if (this.#rows.length >= this.#context.batchRows) yield* this.#flush();
      }
      yield* this.#flush();
    }
    this.#panes.expire();
  }

  /** Takes changes from `from` on, and sessions, for as long as they reach one another. Returns the first change that it left. */
  async #revise(shelves: readonly Shelf[], changes: readonly Member[], from: number): Promise<number> {
    const { gap } = this.#node;
    const items = new Map<string, Item>();
    const identity = (member: Member): string =>
      member.bytes.toString('latin1', rowStart(member), rowEndAt(member.bytes, member.end) - TIMES_BYTES);
    /** The sessions that end at or before `taken` have been dealt with. */
    let taken = timeOf(changes[from], FIRST);
    let reach = taken + 1;
    let next = from;
    while (next < changes.length && timeOf(changes[next], FIRST) < reach) {
      for (; next < changes.length && timeOf(changes[next], FIRST) < reach; next++)
        reach = Math.max(reach, timeOf(changes[next], LAST) + gap);
      for (const { state, slot, to } of shelves) {
        if (to <= taken + 1) continue;
        for (const member of await takeWhile(
          state.ascending(slot, timeKey(taken + 1)),
          (stored) => timeOf(stored, START) < reach,
        )) {
          items.set(identity(member), { member, emitted: member.weight, weight: member.weight });
          taken = timeOf(member, FINISH);
        }
      }
      reach = Math.max(reach, taken);
    }
    for (const member of changes.slice(from, next)) {
      const key = identity(member);
      const item = items.get(key) ?? { member, emitted: 0, weight: 0 };
      item.weight += member.weight;
      items.set(key, item);
    }
    this.#regroup([...items.values()]);
    return next;
  }

  #regroup(items: readonly Item[]): void {
    const retract = ({ member, emitted }: Item): void =>
      this.#emit(member, -emitted, timeOf(member, START), timeOf(member, FINISH));
    for (const item of items) if (item.weight === 0) retract(item);
    const rows = items
      .filter(({ weight }) => weight !== 0)
      .sort((a, b) => timeOf(a.member, FIRST) - timeOf(b.member, FIRST));
    for (let from = 0, to = 0; from < rows.length; from = to) {
      const start = timeOf(rows[from].member, FIRST);
      let end = start + 1;
      for (; to < rows.length && timeOf(rows[to].member, FIRST) < end; to++)
        end = Math.max(end, timeOf(rows[to].member, LAST) + this.#node.gap);
      for (const item of rows.slice(from, to)) {
        const stays = timeOf(item.member, START) === start && timeOf(item.member, FINISH) === end;
        if (!stays) retract(item);
        this.#emit(item.member, stays ? item.weight - item.emitted : item.weight, start, end);
      }
    }
  }

  #emit(member: Member, weight: number, start: number, end: number): void {
    if (weight === 0) return;
    this.#rows.add(member.bytes, rowStart(member), weight);
    this.#bounds[0].push(start);
    this.#bounds[1].push(end);
  }

  #flush(): Output {
    const rows = this.#rows.take();
    if (rows.length === 0) return NOTHING;
    const bounds = this.#bounds.map((times) => {
      const column = new ValueColumn(rows.length);
      column.numbers.set(times.splice(0));
      return column;
    });
    const batch = { ...rows, columns: [...rows.columns, ...bounds] };
    for (const [set, part] of this.#context.once ? [] : this.#panes.split(batch))
      set.addAll(set.slots(this.#keys.fill(part)), this.#members.fill(part), part.weights);
    return split(batch, this.#context.batchRows);
  }
}
