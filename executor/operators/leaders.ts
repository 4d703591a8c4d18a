/**
 * The first N rows of each partition, over an input that only grows. A row that falls out can never come back, so the
 * rows that it keeps are those that it has emitted, and most rows are turned away on their sort key alone.
 */

import { typesOf } from '../../catalog/definition.ts';
import type { NodeOf } from '../../planner/stream-plan.ts';
import { type Batch, gather, split } from '../../types/batch.ts';
import { ByteWriter, compareBytes } from '../../types/bytes.ts';
import { TextColumn, ValueColumn } from '../../types/column.ts';
import { forEach } from '../../types/deferred.ts';
import { keyWriter } from '../../types/key.ts';
import { RowCollector, type RowWriter } from '../../types/row.ts';
import { withRoom } from '../state/arrays.ts';
import { type Multiset, openMultiset } from '../state/multiset.ts';
import { Packed } from '../state/packed.ts';
import { type RowKeys, rowKeys } from '../state/row-keys.ts';
import { compareRows, rowStart, sortedRowWriter } from '../state/sorted-row.ts';
import type { Operator, OperatorContext } from './operator.ts';

const ROWS = 0;
const KEPT = -1;

/** A sorted row, or for a row of the batch that has not been encoded yet, its sort key. */
interface Entrant {
  bytes: Buffer;
  start: number;
  keyEnd: number;
  end: number;
  /** Its row in the batch, or `KEPT`. */
  readonly row: number;
  /** How many of its copies are among the first, and the number of the first of those: now, and before this batch. */
  weight: number;
  rank: number;
  readonly oldWeight: number;
  readonly oldRank: number;
}

/** Changes, each with its row's number if those are emitted. */
interface Numbered<T> {
  readonly rows: T;
  readonly ranks: number[];
}

interface Entered extends Numbered<number[]> {
  readonly weights: number[];
  readonly slots: number[];
}

export class Leaders implements Operator {
  readonly #limit: number;
  readonly #isNumbered: boolean;
  readonly #batchRows: number;
  readonly #partitions: RowKeys;
  readonly #sortKeys: Packed;
  readonly #writeSorted: RowWriter;
  readonly #kept: Multiset;
  readonly #revised: Numbered<RowCollector>;
  /** The rows of the batch that have got in. They are stored together, just before they are emitted. */
  readonly #entered: Entered = { rows: [], ranks: [], weights: [], slots: [] };
  readonly #members: Packed;
  readonly #encoded = new ByteWriter();
  /** The batch's rows of each slot form a list, last row first. Both hold a row plus one. */
  #heads = new Int32Array(0);
  #next = new Int32Array(0);

  constructor(node: NodeOf<'topN'>, context: OperatorContext) {
    const types = typesOf(context.inputs[0]);
    this.#limit = node.limit ?? Infinity;
    this.#isNumbered = node.leaders === 'numbered';
    this.#batchRows = context.batchRows;
    this.#partitions = rowKeys(types, node.partition);
    this.#sortKeys = new Packed(keyWriter(types, node.order));
    this.#writeSorted = sortedRowWriter(types, node.order);
    this.#members = new Packed(this.#writeSorted);
    this.#kept = openMultiset(context.state(node), ROWS);
    this.#revised = { rows: new RowCollector(types), ranks: [] };
  }

  async *push(_: number, batch: Batch): AsyncGenerator<Batch> {
    const slots = this.#kept.slots(this.#partitions.fill(batch));
    await this.#kept.load(slots);
    this.#sortKeys.fill(batch);
    this.#encoded.length = 0;
    for (const slot of this.#group(slots)) {
      const old: Entrant[] = [];
      let held = 0;
      const walking = forEach(this.#kept.ascending(slot), (member) => {
        const { bytes, start, end, weight } = member;
        const rank = held + 1;
        old.push({
          bytes,
          start,
          keyEnd: rowStart(member),
          end,
          row: KEPT,
          weight,
          rank,
          oldWeight: weight,
          oldRank: rank,
        });
        held += weight;
        return true;
      });
      if (walking) await walking;
      this.#settle(slot, old, this.#contest(slot, old, held, batch));
      if (this.#revised.rows.isFull(this.#batchRows)) yield* this.#take(batch);
    }
    yield* this.#take(batch);
  }

  /** Nothing waits for the end of a step, but an operator with state must be there to be relieved of it. */
  finish(): Batch[] {
    return [];
  }

  /** Returns each slot once. */
  #group(slots: Int32Array): number[] {
    const distinct: number[] = [];
    this.#next = withRoom(this.#next, slots.length);
    for (let row = 0; row < slots.length; row++) {
      const slot = slots[row];
      if (slot >= this.#heads.length) this.#heads = withRoom(this.#heads, slot + 1);
      if (this.#heads[slot] === 0) distinct.push(slot);
      this.#next[row] = this.#heads[slot];
      this.#heads[slot] = row + 1;
    }
    return distinct;
  }

  /** The first rows, in order, of the old ones and the batch's. Those that have fallen out are left with no weight. */
  #contest(slot: number, old: readonly Entrant[], oldCount: number, batch: Batch): Entrant[] {
    const { bytes, offsets } = this.#sortKeys;
    const first = old.slice();
    let count = oldCount;
    for (let row = this.#heads[slot] - 1; row >= 0; row = this.#next[row] - 1) {
      const start = offsets[row];
      const keyEnd = offsets[row + 1];
      const last = count === this.#limit ? first[first.length - 1] : undefined;
      if (last && compareBytes(bytes, start, keyEnd, last.bytes, last.start, last.keyEnd) > 0) continue;
      const weight = batch.weights[row];
      const entrant = { bytes, start, keyEnd, end: keyEnd, row, weight, rank: 0, oldWeight: 0, oldRank: 0 };
      this.#insert(entrant, first, batch);
      for (count += weight; count > this.#limit; ) {
        const loser = first[first.length - 1];
        const lost = Math.min(loser.weight, count - this.#limit);
        loser.weight -= lost;
        count -= lost;
        if (loser.weight === 0) first.pop();
      }
    }
    this.#heads[slot] = 0;
    return first;
  }

  #insert(entrant: Entrant, first: Entrant[], batch: Batch): void {
    let low = 0;
    for (let high = first.length; low < high; ) {
      const middle = (low + high) >>> 1;
      const other = first[middle];
      const order =
        compareBytes(entrant.bytes, entrant.start, entrant.keyEnd, other.bytes, other.start, other.keyEnd) ||
        compareRows(this.#encode(entrant, batch), this.#encode(other, batch));
      if (order < 0) high = middle;
      else low = middle + 1;
    }
    for (let at = first.push(entrant) - 1; at > low; at--) first[at] = first[at - 1];
    first[low] = entrant;
  }

  #encode(entrant: Entrant, { columns }: Batch): Entrant {
    if (entrant.end > entrant.keyEnd) return entrant;
    const out = this.#encoded;
    const start = out.length;
    this.#writeSorted(columns, entrant.row, out);
    entrant.keyEnd += start - entrant.start;
    entrant.start = start;
    entrant.end = out.length;
    entrant.bytes = out.bytes;
    return entrant;
  }

  /** The old rows are read before the state changes, as that may move their bytes. */
  #settle(slot: number, old: readonly Entrant[], first: readonly Entrant[]): void {
    let rank = 1;
    for (const entrant of first) {
      entrant.rank = rank;
      rank += entrant.weight;
    }
    for (const entrant of old) this.#revise(entrant);
    for (const { bytes, start, end, weight, oldWeight } of old)
      if (weight !== oldWeight) this.#kept.add(slot, bytes, start, end, weight - oldWeight);
    for (const entrant of first) {
      if (entrant.row === KEPT) continue;
      const { weight, row } = entrant;
      const { rows, ranks, weights, slots } = this.#entered;
      for (let copy = 0; copy < (this.#isNumbered ? weight : 1); copy++) {
        rows.push(row);
        slots.push(slot);
        ranks.push(entrant.rank + copy);
        weights.push(this.#isNumbered ? 1 : weight);
      }
    }
  }

  #revise({ bytes, keyEnd, weight, rank, oldWeight, oldRank }: Entrant): void {
    const { rows, ranks } = this.#revised;
    if (!this.#isNumbered) {
      if (weight !== oldWeight) rows.add(bytes, keyEnd, weight - oldWeight);
    } else if (weight !== oldWeight || rank !== oldRank) {
      for (let copy = 0; copy < oldWeight + weight; copy++) {
        rows.add(bytes, keyEnd, copy < oldWeight ? -1 : 1);
        ranks.push(copy < oldWeight ? oldRank + copy : rank + copy - oldWeight);
      }
    }
  }

  *#take(batch: Batch): Generator<Batch> {
    const [revised, { rows, ranks, weights, slots }] = [this.#revised, this.#entered];
    if (revised.rows.length > 0) yield* this.#numbered(revised.rows.take(), revised.ranks.splice(0));
    if (rows.length === 0) return;
    const entered = gather(batch, new Int32Array(rows), rows.length);
    entered.weights.set(weights);
    for (const column of entered.columns) if (column instanceof TextColumn) column.prefetch(entered.length);
    this.#kept.addAll(new Int32Array(slots), this.#members.fill(entered), entered.weights);
    rows.length = weights.length = slots.length = 0;
    yield* this.#numbered(entered, ranks.splice(0));
  }

  #numbered(batch: Batch, ranks: readonly number[]): Iterable<Batch> {
    if (!this.#isNumbered) return split(batch, this.#batchRows);
    const column = new ValueColumn(batch.length);
    column.numbers.set(ranks);
    return split({ ...batch, columns: [...batch.columns, column] }, this.#batchRows);
  }
}
