/**
 * GROUP BY. Batches only update state. When the step ends, each group that it touched retracts the row that it
 * last emitted and inserts its new one, unless the two are the same.
 */

import { typesOf } from '../../../catalog/definition.ts';
import { methodOf } from '../../../planner/plan.ts';
import type { NodeOf } from '../../../planner/stream-plan.ts';
import { type Batch, gather, pickColumns, rowAt, select, unitWeights } from '../../../types/batch.ts';
import { ByteReader, ByteWriter } from '../../../types/bytes.ts';
import { type Column, newColumn, TextColumn } from '../../../types/column.ts';
import type { Row } from '../../../types/datum.ts';
import { SqlError } from '../../../types/errors.ts';
import { RowCollector, type RowWriter, rowWriter } from '../../../types/row.ts';
import type { SqlType } from '../../../types/type.ts';
import { projector, strictly } from '../../expr/kernels.ts';
import { gatherIntegers, NumberSet, withRoom } from '../../state/arrays.ts';
import { GroupTable, type Kept } from '../../state/group-table.ts';
import { type RowKeys, rowKeys } from '../../state/row-keys.ts';
import { type Operator, type OperatorContext, type Output, silently } from '../operator.ts';
import { type Aggregator, createAggregator } from './aggregators.ts';
import { Emitted } from './emitted.ts';
import { filteredWeights } from './filters.ts';
import { PARTIALS_PORT } from './partials.ts';

const GROUPS = 0;

/** The first byte of what a group has emitted. Its results follow, or else the code and message of its error. */
const ROW = 0;
const ERROR = 1;

/** Groups that this step has touched, with the values of their grouping columns. */
interface Touched {
  readonly slots: Int32Array;
  readonly keys: Batch;
}

export class Aggregate implements Operator {
  readonly #node: NodeOf<'aggregate'>;
  readonly #context: OperatorContext;
  readonly #keys: RowKeys;
  readonly #groups: GroupTable;
  readonly #emitted: Kept<Emitted>;
  readonly #aggregators: readonly Aggregator[];
  readonly #directs: readonly (((keys: Batch) => Batch) | undefined)[];
  readonly #resultTypes: readonly SqlType[];
  readonly #writeResults: RowWriter;
  readonly #old: RowCollector;
  readonly #isTouched = new NumberSet();
  #touched: Touched[] = [];
  /** It serves batch after batch, and so stays in the processor's cache. */
  #firsts = new Int32Array(0);
  readonly #weightsOf: (batch: Batch) => Float64Array[];

  constructor(node: NodeOf<'aggregate'>, context: OperatorContext) {
    const space = context.state(node);
    const groups = space.open(GROUPS, (backing) => new GroupTable(backing));
    const tieColumns = [
      ...new Set(
        node.calls.filter(({ fn }) => methodOf(fn).kind === 'collect').flatMap(({ args }) => args.map(({ id }) => id)),
      ),
    ];
    this.#node = node;
    this.#context = context;
    this.#keys = rowKeys(typesOf(context.inputs[0]), node.groups);
    this.#groups = groups;
    this.#weightsOf = filteredWeights(node.calls);
    this.#emitted = groups.keep(() => new Emitted());
    this.#aggregators = node.calls.map((call, i) =>
      createAggregator(call, { ...context, groups, space, part: GROUPS + 1 + i, tieColumns }),
    );
    this.#directs = node.calls.map(({ direct }) =>
      direct.length > 0 ? projector(direct, strictly(context.call)) : undefined,
    );
    this.#resultTypes = node.calls.map(({ column }) => column.type);
    this.#writeResults = rowWriter(this.#resultTypes);
    this.#old = new RowCollector(this.#resultTypes);
  }

  push(port: number, batch: Batch): Output {
    return silently(port === PARTIALS_PORT ? this.#absorb(batch) : this.#update(batch));
  }

  async *finish(): AsyncGenerator<Batch> {
    const touched = this.#touched;
    this.#touched = [];
    this.#isTouched.drain();
    for (const { slots, keys } of touched) {
      const errors = new Map<number, SqlError>();
      const results = await this.#results(slots, keys, errors);
      const rows = { length: slots.length, columns: [...keys.columns, ...results], weights: unitWeights(slots.length) };
      if (!this.#context.once) {
        yield* this.#changes(slots, keys, rows, errors);
        continue;
      }
      for (const error of errors.values()) this.#context.fail(error, 1, () => '');
      yield select(rows, (row) => !errors.has(row));
    }
  }

  async #update(batch: Batch): Promise<void> {
    const keys = this.#keys.fill(batch);
    const slots = await this.#groups.slots(keys);
    this.#count(batch, slots);
    for (const [i, weights] of this.#weightsOf(batch).entries()) {
      const updating = this.#aggregators[i].update({ batch, keys, slots, weights });
      if (updating) await updating;
    }
  }

  async #absorb(partials: Batch): Promise<void> {
    const slots = await this.#groups.slots(this.#keys.fill(partials));
    const { bytes, starts } = partials.columns.at(-1) as TextColumn;
    this.#count(partials, slots);
    for (let row = 0; row < partials.length; row++) {
      const input = new ByteReader(bytes, starts[row]);
      for (const aggregator of this.#aggregators) aggregator.absorb?.(slots[row], input);
    }
  }

  #count(batch: Batch, slots: Int32Array): void {
    const count = this.#touch(batch, slots);
    if (count === 0) return;
    const keys = gather(pickColumns(batch, this.#node.groups), this.#firsts, count);
    // Text that is gathered would keep its whole input buffer alive until the step ends.
    const columns = keys.columns.map((column) => (column instanceof TextColumn ? column.compacted() : column));
    this.#touched.push({ slots: gatherIntegers(slots, this.#firsts, count), keys: { ...keys, columns } });
  }

  /** Counts the rows, and lists in `#firsts` those that are the first of their group in this step. Returns how many. */
  #touch({ length, weights }: Batch, slots: Int32Array): number {
    this.#firsts = withRoom(this.#firsts, length);
    const [{ rows }, firsts] = [this.#groups, this.#firsts];
    let count = 0;
    for (let row = 0; row < length; row++) {
      rows[slots[row]] += weights[row];
      if (this.#isTouched.add(slots[row])) firsts[count++] = row;
    }
    return count;
  }

  async #results(slots: Int32Array, keys: Batch, errors: Map<number, SqlError>): Promise<Column[]> {
    const columns = this.#resultTypes.map((type) => newColumn(type, slots.length));
    for (const [i, aggregator] of this.#aggregators.entries()) {
      const resultOf = await aggregator.results(slots);
      const direct = this.#directs[i];
      for (let row = 0; row < slots.length; row++) {
        if (this.#groups.rows[slots[row]] === 0) continue;
        try {
          columns[i].set(
            row,
            resultOf(row, direct ? rowAt(direct(gather(keys, Int32Array.of(row), 1)), 0) : NO_VALUES),
          );
        } catch (error) {
          if (!(error instanceof SqlError)) throw error;
          errors.set(row, error);
        }
      }
    }
    return columns;
  }

  #changes(slots: Int32Array, keys: Batch, rows: Batch, errors: ReadonlyMap<number, SqlError>): Batch[] {
    const emitted = this.#emitted.current;
    const results = rows.columns.slice(keys.columns.length);
    const [retracted, inserted] = [new Int32Array(slots.length), new Int32Array(slots.length)];
    const [out, input] = [new ByteWriter(), new ByteReader()];
    let insertions = 0;
    for (let row = 0; row < slots.length; row++) {
      const slot = slots[row];
      const error = errors.size > 0 ? errors.get(row) : undefined;
      this.#groups.markDirty(slot);
      out.length = 0;
      if (this.#groups.rows[slot] !== 0) out.byte(error ? ERROR : ROW);
      if (error) for (const text of [error.code, error.message]) out.string(text);
      else if (out.length > 0) this.#writeResults(results, row, out);
      if (emitted.equals(slot, out.bytes, out.length)) continue;

      if (emitted.open(slot, input)) {
        retracted[this.#old.length] = row;
        if (input.byte() === ROW) this.#old.add(input.bytes, input.position, -1);
        else this.#context.fail(new SqlError(input.string(), input.string()), -1, () => '');
      }
      emitted.set(slot, out.bytes, 0, out.length);
      if (error) this.#context.fail(error, 1, () => '');
      else if (out.length > 0) inserted[insertions++] = row;
    }
    const old = this.#old.take();
    return [
      { ...old, columns: [...gather(keys, retracted, old.length).columns, ...old.columns] },
      insertions === rows.length ? rows : gather(rows, inserted, insertions),
    ];
  }
}

const NO_VALUES: Row = [];
