/**
 * Window functions. Rows are kept in order by partition. When a step ends, each cluster of changes is taken with
 * the rows within its reach. That slice is computed as it was and as it is, and the difference is emitted.
 */

import { typesOf } from '../../../catalog/definition.ts';
import type { NodeOf } from '../../../planner/stream-plan.ts';
import { type Batch, select, split } from '../../../types/batch.ts';
import { newColumn } from '../../../types/column.ts';
import { forEach } from '../../../types/deferred.ts';
import { SqlError } from '../../../types/errors.ts';
import { RowCollector, type RowWriter, rowWriter } from '../../../types/row.ts';
import { Changes } from '../../state/changes.ts';
import type { Member } from '../../state/members.ts';
import { type Multiset, openMultiset } from '../../state/multiset.ts';
import { type RowKeys, rowKeys } from '../../state/row-keys.ts';
import { compareRows, haveSameKey, rowStart, sortedRowWriter } from '../../state/sorted-row.ts';
import { type Operator, type OperatorContext, type Output, silently } from '../operator.ts';
import type { Slice } from './frames.ts';
import { evaluator, NO_PREFIX, type Prefix } from './functions.ts';
import { type Partition, Prefixes } from './prefixes.ts';
import { isRunning, Reach } from './reach.ts';

const ROWS = 0;
const SLOT_BYTES = 4;

/** The members of a slice before and after some changes. */
interface Cluster {
  readonly old: Member[];
  readonly now: Member[];
  readonly changes: Member[];
}

export class Window implements Operator {
  readonly #node: NodeOf<'window'>;
  readonly #context: OperatorContext;
  readonly #keys: RowKeys;
  readonly #writeMember: RowWriter;
  readonly #writeOutput: RowWriter;
  readonly #rows: Multiset;
  readonly #reach: Reach;
  readonly #prefixes: Prefixes | undefined;
  readonly #input: RowCollector;
  readonly #output: RowCollector;
  /** Each is the slot of its partition, then a member. */
  readonly #changes = new Changes();
  readonly #partitions = new Map<number, Partition>();

  constructor(node: NodeOf<'window'>, context: OperatorContext) {
    const types = typesOf(context.inputs[0]);
    this.#node = node;
    this.#context = context;
    this.#keys = rowKeys(types, node.partition);
    this.#writeMember = sortedRowWriter(types, node.order);
    this.#writeOutput = rowWriter(typesOf(node));
    this.#rows = openMultiset(context.state(node), ROWS);
    this.#reach = new Reach(node, types);
    this.#prefixes =
      !context.once && node.calls.some(isRunning) ? new Prefixes(node, context, types, this.#rows) : undefined;
    this.#input = new RowCollector(types);
    this.#output = new RowCollector(typesOf(node));
  }

  get heldBytes(): number {
    return this.#changes.bytes;
  }

  push(_: number, batch: Batch): Output {
    return silently(this.#take(batch));
  }

  async *finish(): AsyncGenerator<Batch> {
    const byPartition = new Map<number, Member[]>();
    for (const change of this.#changes.drain()) {
      const slot = change.bytes.readInt32BE(change.start);
      const member = { ...change, start: change.start + SLOT_BYTES };
      byPartition.get(slot)?.push(member) ?? byPartition.set(slot, [member]);
    }
    for (const [slot, changes] of byPartition) {
      if (this.#context.once) {
        yield* split(this.#compute(this.#slice(changes), undefined, 1), this.#context.batchRows);
        continue;
      }
      for (let from = 0; from < changes.length; ) {
        const cluster = await this.#cluster(slot, changes, from);
        from += cluster.changes.length;
        for (const { bytes, start, weight } of await this.#revise(slot, cluster)) {
          this.#output.add(bytes, start, weight);
          if (this.#output.isFull(this.#context.batchRows)) yield this.#output.take();
        }
      }
    }
    this.#partitions.clear();
    yield this.#output.take();
  }

  async #take(batch: Batch): Promise<void> {
    const slots = this.#rows.slots(this.#keys.fill(batch));
    await this.#rows.load(slots);
    const partitionOf = await this.#prefixes?.partitions(this.#keys, slots);
    for (let row = 0; row < batch.length; row++) {
      if (partitionOf && !this.#partitions.has(slots[row])) this.#partitions.set(slots[row], partitionOf(row));
      this.#changes.add(batch.weights[row], (out) => {
        out.int32(slots[row]);
        this.#writeMember(batch.columns, row, out);
      });
    }
  }

  /** Starts at `changes[from]`, and takes in each later change that it meets before it is out of reach. */
  async #cluster(slot: number, changes: readonly Member[], from: number): Promise<Cluster> {
    const first = changes[from];
    const bound = first.bytes.subarray(first.start, first.end);
    const earlier: Member[] = [];
    const back = this.#reach.walk(first, false);
    await forEach(
      this.#rows.descending(slot, bound),
      (members) => back(members.current()) && earlier.push(members.current()) > 0,
    );

    const cluster: Cluster = { old: earlier.toReversed(), now: earlier.reverse(), changes: [] };
    let next = from;
    let onward = back;
    const takeChange = (stored: number): void => {
      const change = changes[next++];
      cluster.changes.push(change);
      if (stored + change.weight > 0) cluster.now.push({ ...change, weight: stored + change.weight });
      onward = this.#reach.walk(change, true);
    };
    let isAtEnd = true;
    await forEach(this.#rows.ascending(slot, bound), (members) => {
      const member = members.current();
      while (next < changes.length && compareRows(changes[next], member) < 0) takeChange(0);
      if (next < changes.length && compareRows(changes[next], member) === 0) takeChange(member.weight);
      else if (onward(member)) cluster.now.push(member);
      else isAtEnd = false;
      return isAtEnd && cluster.old.push(member) > 0;
    });
    while (isAtEnd && next < changes.length) takeChange(0);
    return cluster;
  }

  /** Applies a cluster's changes, and returns those of the output, retractions first. */
  async #revise(slot: number, { old, now, changes }: Cluster): Promise<Member[]> {
    const [before, after] = [this.#slice(old), this.#slice(now)];
    const partition = this.#partitions.get(slot);
    const boundary = old.length > 0 && compareRows(old[0], changes[0]) < 0 ? old[0] : changes[0];
    const prefixes = partition && (await this.#prefixes?.before(partition, before, boundary));
    const difference = new Changes();
    for (const [slice, sign] of [
      [before, -1],
      [after, 1],
    ] as const) {
      const { length, columns } = this.#compute(slice, prefixes, sign);
      for (let row = 0; row < length; row++) difference.add(sign, (out) => this.#writeOutput(columns, row, out));
    }
    for (const { bytes, start, end, weight } of changes) this.#rows.add(slot, bytes, start, end, weight);
    if (partition) {
      for (const change of changes) this.#input.add(change.bytes, rowStart(change), change.weight);
      this.#prefixes?.update(partition, this.#input.take(), before, after);
    }
    return difference.drain().sort((a, b) => Math.sign(a.weight) - Math.sign(b.weight));
  }

  #slice(members: readonly Member[]): Slice {
    const groups: number[] = [];
    const groupStarts: number[] = [];
    members.forEach((member, i) => {
      if (i === 0 || !haveSameKey(members[i - 1], member)) groupStarts.push(groups.length);
      for (let copy = 0; copy < member.weight; copy++) {
        this.#input.add(member.bytes, rowStart(member), 1);
        groups.push(groupStarts.length - 1);
      }
    });
    return { rows: this.#input.take(), groups, groupStarts: [...groupStarts, groups.length] };
  }

  /** The rows of the slice with their results. Those that fail are reported with `sign` as their weight. */
  #compute(slice: Slice, prefixes: readonly Prefix[] | undefined, sign: number): Batch {
    const { rows } = slice;
    const failed = new Set<number>();
    const results = this.#node.calls.map((call, i) => {
      const column = newColumn(call.column.type, rows.length);
      const valueAt = evaluator(call, slice, prefixes?.[i] ?? NO_PREFIX, this.#node.order[0] ?? {}, this.#context.call);
      for (let row = 0; row < rows.length; row++) {
        try {
          column.set(row, valueAt(row));
        } catch (error) {
          if (!(error instanceof SqlError)) throw error;
          this.#context.fail(error, sign, () => '');
          failed.add(row);
        }
      }
      return column;
    });
    return select({ ...rows, columns: [...rows.columns, ...results] }, (row) => !failed.has(row));
  }
}
