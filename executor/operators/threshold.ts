/**
 * A semi, anti or mark join on an inequality, such as `price > (SELECT avg(price) ...)`. A left row has a match
 * just when it is beyond the nearest right value under its key: the threshold. Left rows are kept in order,
 * so when the threshold moves, only those between its old and new place are read.
 */

import { typesOf } from '../../catalog/definition.ts';
import type { NodeOf } from '../../planner/stream-plan.ts';
import type { Batch } from '../../types/batch.ts';
import { compareBytes, prefixEnd } from '../../types/bytes.ts';
import { keyWriter } from '../../types/key.ts';
import { RowCollector } from '../../types/row.ts';
import { type Multiset, openMultiset } from '../state/multiset.ts';
import { Packed } from '../state/packed.ts';
import { rowStart, sortedRowWriter } from '../state/sorted-row.ts';
import { changedVerdicts, JoinKeys, LEFT, mixedVerdicts, RIGHT, verdicts } from './matching.ts';
import type { Operator, OperatorContext } from './operator.ts';

/** Left rows from these bytes on have a match. This one is above every row. */
const NEVER = Buffer.of(0xff);

export class Threshold implements Operator {
  readonly #node: NodeOf<'threshold'>;
  readonly #context: OperatorContext;
  readonly #keys: readonly JoinKeys[];
  readonly #members: readonly Packed[];
  readonly #left: Multiset;
  readonly #right: Multiset;
  readonly #rows: RowCollector;
  /** For the right keys that have changed in this step: the threshold by which their left rows were last judged. */
  readonly #moved = new Map<number, { readonly leftSlot: number; readonly from: Buffer }>();

  constructor(node: NodeOf<'threshold'>, context: OperatorContext) {
    const [left, right] = context.inputs;
    const descending = node.op.startsWith('<');
    this.#node = node;
    this.#context = context;
    this.#keys = [new JoinKeys(node, 'left', left, [node.left]), new JoinKeys(node, 'right', right, [node.right])];
    this.#members = [
      new Packed(sortedRowWriter(typesOf(left), [{ column: node.left, descending }])),
      new Packed(keyWriter(typesOf(right), [{ column: node.right, descending }])),
    ];
    this.#left = openMultiset(context.state(node), LEFT);
    this.#right = openMultiset(context.state(node), RIGHT);
    this.#rows = new RowCollector(typesOf(left));
  }

  async *push(port: number, batch: Batch): AsyncGenerator<Batch> {
    const { once } = this.#context;
    const { keyed, unmatchable } = this.#keys[port].split(batch);
    const keys = this.#keys[port].current;
    const members = this.#members[port].fill(keyed);
    const slots = this.#right.slots(keys);
    const thresholds = port === RIGHT && once ? new Map<number, Buffer>() : await this.#thresholds(slots);
    const judgedBy = (slot: number): Buffer => this.#moved.get(slot)?.from ?? (thresholds.get(slot) as Buffer);

    if (port === RIGHT) {
      if (!once)
        for (const [row, leftSlot] of this.#left.slots(keys).entries())
          this.#moved.set(slots[row], { leftSlot, from: judgedBy(slots[row]) });
      this.#right.addAll(slots, members, keyed.weights);
      return;
    }
    if (!once) this.#left.addAll(this.#left.slots(keys), members, keyed.weights);
    if (unmatchable) yield* verdicts(this.#node, unmatchable, false);
    yield* mixedVerdicts(this.#node, keyed, (row) => {
      const threshold = judgedBy(slots[row]);
      return (
        compareBytes(members.bytes, members.offsets[row], members.offsets[row + 1], threshold, 0, threshold.length) >= 0
      );
    });
  }

  async *finish(): AsyncGenerator<Batch> {
    const moved = [...this.#moved];
    this.#moved.clear();
    const thresholds = await this.#thresholds(Int32Array.from(moved, ([slot]) => slot));
    for (const gains of [false, true]) {
      for (const [slot, { leftSlot, from }] of moved) {
        const to = thresholds.get(slot) as Buffer;
        const [low, high] = gains ? [to, from] : [from, to];
        if (low.compare(high) >= 0) continue;
        const members = this.#left.ascending(leftSlot, low);
        while (
          (await members.next()) &&
          compareBytes(members.bytes, members.start, members.end, high, 0, high.length) < 0
        ) {
          this.#rows.add(members.bytes, rowStart(members), members.weight);
          if (this.#rows.isFull(this.#context.batchRows)) yield* changedVerdicts(this.#node, this.#rows.take(), gains);
        }
      }
      yield* changedVerdicts(this.#node, this.#rows.take(), gains);
    }
  }

  async #thresholds(slots: Int32Array): Promise<Map<number, Buffer>> {
    const distinct = Int32Array.from(new Set(slots));
    const isStrict = !this.#node.op.endsWith('=');
    const thresholds = (await this.#right.firsts(distinct)).map((nearest) => {
      const key = nearest && Buffer.from(nearest.bytes.subarray(nearest.start, nearest.end));
      return key && isStrict ? prefixEnd(key) : key;
    });
    return new Map(Array.from(distinct, (slot, i) => [slot, thresholds[i] ?? NEVER]));
  }
}
