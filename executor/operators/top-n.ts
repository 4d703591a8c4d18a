/**
 * The first rows of each partition. All rows are kept in order, and so are those last emitted. When a step ends,
 * the two are compared for each partition that it touched. If the input only grows, what falls out is forgotten.
 */

import { typesOf } from '../../catalog/definition.ts';
import { isTrimmed } from '../../planner/keeping.ts';
import type { NodeOf } from '../../planner/stream-plan.ts';
import type { Batch } from '../../types/batch.ts';
import { forEach, type Soon } from '../../types/deferred.ts';
import { RowCollector } from '../../types/row.ts';
import { NumberSet, withRoom } from '../state/arrays.ts';
import type { Member } from '../state/members.ts';
import { type Multiset, openMultiset } from '../state/multiset.ts';
import { Packed } from '../state/packed.ts';
import { type RowKeys, rowKeys } from '../state/row-keys.ts';
import { compareRows, haveSameKey, rowStart, sortedRowWriter } from '../state/sorted-row.ts';
import { type Operator, type OperatorContext, type Output, silently } from './operator.ts';

const ROWS = 0;
const EMITTED = 1;

export class TopN implements Operator {
  readonly #node: NodeOf<'topN'>;
  readonly #context: OperatorContext;
  readonly #keys: RowKeys;
  readonly #members: Packed;
  readonly #rows: Multiset;
  readonly #emitted: Multiset | undefined;
  readonly #output: RowCollector;
  readonly #touched = new NumberSet();
  /** By slot of `#rows`. */
  #emittedSlots = new Int32Array(0);

  constructor(node: NodeOf<'topN'>, context: OperatorContext) {
    const types = typesOf(node);
    this.#node = node;
    this.#context = context;
    this.#keys = rowKeys(types, node.partition);
    this.#members = new Packed(sortedRowWriter(types, node.order));
    this.#rows = openMultiset(context.state(node), ROWS);
    this.#emitted = context.once ? undefined : openMultiset(context.state(node), EMITTED);
    this.#output = new RowCollector(types);
  }

  push(_: number, batch: Batch): Output {
    return silently(this.#take(batch));
  }

  async #take(batch: Batch): Promise<void> {
    const slots = this.#rows.slots(this.#keys.fill(batch));
    const emittedSlots = this.#emitted?.slots(this.#keys) ?? slots;
    await Promise.all([this.#rows.load(slots), this.#emitted?.load(emittedSlots)]);
    this.#rows.addAll(slots, this.#members.fill(batch), batch.weights);
    for (let row = 0; row < batch.length; row++) {
      if (!this.#touched.add(slots[row])) continue;
      this.#emittedSlots = withRoom(this.#emittedSlots, slots[row] + 1);
      this.#emittedSlots[slots[row]] = emittedSlots[row];
    }
    if (!isTrimmed(this.#node, this.#context.inputs[0])) return;
    for (const slot of new Set(slots)) {
      const beyond: Member[] = [];
      const walking = this.#walk(slot, [], beyond);
      if (walking) await walking;
      this.#rows.remove(slot, beyond);
    }
  }

  async *finish(): AsyncGenerator<Batch> {
    const output = this.#output;
    for (const slot of this.#touched.drain()) {
      const emittedSlot = this.#emittedSlots[slot];
      const wanted: Member[] = [];
      const old: Member[] = [];
      const walking = this.#walk(slot, wanted);
      if (walking) await walking;
      const reading =
        this.#emitted && forEach(this.#emitted.ascending(emittedSlot), (members) => old.push(members.current()) > 0);
      if (reading) await reading;
      for (const change of difference(old, wanted)) {
        output.add(change.bytes, rowStart(change), change.weight);
        this.#emitted?.add(emittedSlot, change.bytes, change.start, change.end, change.weight);
        if (output.isFull(this.#context.batchRows)) yield output.take();
      }
    }
    yield output.take();
  }

  /** Finds the rows to emit. It goes on past them only to fill `beyond`. */
  #walk(slot: number, wanted: Member[], beyond?: Member[]): Soon<void> {
    const { offset, limit = Infinity, withTies } = this.#node;
    let rank = 0;
    let last: Member | undefined;
    return forEach(this.#rows.ascending(slot), (members) => {
      const member = members.current();
      const isWithin = rank < offset + limit && limit > 0;
      if (!isWithin && !(withTies && last && haveSameKey(last, member)))
        return beyond !== undefined && beyond.push(member) > 0;
      const weight = Math.min(rank + member.weight, withTies ? Infinity : offset + limit) - Math.max(rank, offset);
      if (weight > 0) wanted.push(weight === member.weight ? member : { ...member, weight });
      rank += member.weight;
      last = member;
      return true;
    });
  }
}

/** The changes that turn one sorted list into another, retractions first. */
function difference(old: readonly Member[], wanted: readonly Member[]): readonly Member[] {
  if (old.length === 0) return wanted;
  const retractions: Member[] = [];
  const insertions: Member[] = [];
  for (let i = 0, j = 0; i < old.length || j < wanted.length; ) {
    const order = i === old.length ? 1 : j === wanted.length ? -1 : compareRows(old[i], wanted[j]);
    const member = order < 0 ? old[i] : wanted[j];
    const weight = (order >= 0 ? wanted[j++].weight : 0) - (order <= 0 ? old[i++].weight : 0);
    if (weight !== 0) (weight < 0 ? retractions : insertions).push({ ...member, weight });
  }
  return [...retractions, ...insertions];
}
