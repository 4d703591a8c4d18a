/**
 * The hash join:  Δ(L ⋈ R) = ΔL ⋈ R + (L + ΔL) ⋈ ΔR,  a batch at a time.
 *
 * Every type but `inner` also tells whether each left row has a match. With no further conditions that is whether
 * the right side has its key. With some, or if rows expire, a third table counts each left row's pairs.
 */

import { typesOf } from '../../catalog/definition.ts';
import type { NodeOf } from '../../planner/stream-plan.ts';
import { type Batch, EMPTY, gather, gatherWeights } from '../../types/batch.ts';
import { rowWriter } from '../../types/row.ts';
import { type Selector, selector } from '../expr/kernels.ts';
import { gatherIntegers } from '../state/arrays.ts';
import { type Multiset, openMultiset } from '../state/multiset.ts';
import { Packed } from '../state/packed.ts';
import { Panes } from '../state/panes.ts';
import type { RowKeys } from '../state/row-keys.ts';
import { openRowSet, type RowSet } from '../state/row-set.ts';
import { changedVerdicts, JoinKeys, LEFT, mixedVerdicts, RIGHT, verdicts } from './matching.ts';
import { NOTHING, type Operator, type OperatorContext, type Output } from './operator.ts';
import { Pairing } from './pairing.ts';
import { expiringOf } from './time/paned.ts';

const PAIR_COUNTS = 2;

interface Side {
  readonly keys: JoinKeys;
  readonly panes: Panes<Shelf>;
}

/** The rows of one side, in one pane. */
interface Shelf {
  readonly rows: RowSet;
  readonly pairing: Pairing;
  readonly pairCounts: Multiset | undefined;
}

/** Pairs that pass the conditions. */
interface Matches {
  readonly pairs: Batch;
  /** For each, its row in the batch that was pushed, and the weight of its stored row. */
  readonly rows: Int32Array;
  readonly storedWeights: Float64Array;
}

export class Join implements Operator {
  readonly #node: NodeOf<'join'>;
  readonly #sides: readonly [Side, Side];
  readonly #leftWidth: number;
  readonly #leftRows: Packed;
  readonly #conditions: Selector | undefined;
  /** The keys alone tell whether a left row has a match, and each side is one shelf. */
  readonly #goesByKeys: boolean;
  /** In a query that runs once, the right side is whole before the first left row comes. */
  readonly #once: boolean;

  constructor(node: NodeOf<'join'>, context: OperatorContext) {
    this.#node = node;
    this.#once = context.once;
    this.#conditions = node.conditions.length > 0 ? selector(node.conditions, context) : undefined;
    this.#goesByKeys = node.type !== 'inner' && !this.#conditions && !node.limits;
    const side = (name: 'left' | 'right', port: number): Side => {
      const input = context.inputs[port];
      const types = typesOf(input);
      const countsPairs = port === LEFT && node.type !== 'inner' && !this.#goesByKeys && !context.once;
      const panes = new Panes(context.state(node), port, expiringOf(node, context, port), (space) => {
        // Rows that hold only their key are mostly equal, and must be merged or their pairs would multiply.
        const rows = openRowSet(space, port, types, input.appendOnly && types.length > node.keys.length);
        const pairCounts = countsPairs ? openMultiset(space, PAIR_COUNTS) : undefined;
        return { rows, pairing: new Pairing(rows, types, context.batchRows), pairCounts };
      });
      return { keys: new JoinKeys(node, name, input), panes };
    };
    this.#sides = [side('left', LEFT), side('right', RIGHT)];
    this.#leftWidth = context.inputs[LEFT].columns.length;
    this.#leftRows = new Packed(rowWriter(typesOf(context.inputs[LEFT])));
  }

  async *push(port: number, batch: Batch): AsyncGenerator<Batch> {
    const { keyed, unmatchable } = this.#sides[port].keys.split(batch);
    if (port === RIGHT) {
      yield* this.#pushRight(keyed);
      return;
    }
    if (unmatchable) yield* verdicts(this.#node, unmatchable, false);
    yield* this.#pushLeft(keyed);
    if (!this.#once) this.#store(LEFT, keyed);
  }

  finish(): Output {
    for (const { panes } of this.#sides) panes.expire();
    return NOTHING;
  }

  get #emitsPairs(): boolean {
    return this.#node.type === 'inner' || this.#node.type === 'left';
  }

  async *#pushLeft(batch: Batch): AsyncGenerator<Batch> {
    const [left, right] = this.#sides;
    if (this.#goesByKeys && !this.#emitsPairs) {
      const { rows, pairing } = right.panes.all[0].state;
      const found = await pairing.haveRows(rows.probe(left.keys.current));
      yield* mixedVerdicts(this.#node, batch, (row) => found[row] === 1);
      return;
    }
    const pairWeights = new Float64Array(batch.length);
    for (const { state } of right.panes.all) {
      for await (const { pairs, rows } of this.#matches(LEFT, batch, state)) {
        for (let i = 0; i < pairs.length; i++) pairWeights[rows[i]] += pairs.weights[i];
        yield this.#emitsPairs ? pairs : EMPTY;
      }
    }
    if (this.#node.type === 'inner') return;
    this.#shelve(LEFT, { ...batch, weights: pairWeights }, ({ pairCounts }, keys, rows) =>
      pairCounts?.addAll(pairCounts.slots(keys), this.#leftRows.fill(rows), rows.weights),
    );
    yield* mixedVerdicts(this.#node, batch, (row) => pairWeights[row] !== 0);
  }

  async *#pushRight(batch: Batch): AsyncGenerator<Batch> {
    const [left, right] = this.#sides;
    for (const { state } of this.#once || (this.#goesByKeys && !this.#emitsPairs) ? [] : left.panes.all) {
      const { pairCounts } = state;
      const countSlots = pairCounts?.slots(right.keys.current);
      for await (const matches of this.#matches(RIGHT, batch, state)) {
        if (pairCounts && countSlots) yield* await this.#recount(matches, pairCounts, countSlots);
        yield this.#emitsPairs ? matches.pairs : EMPTY;
      }
    }
    if (this.#goesByKeys && !this.#once) yield* this.#storeWatchingKeys(batch);
    else this.#store(RIGHT, batch);
  }

  #store(port: number, batch: Batch): void {
    this.#shelve(port, batch, ({ rows }, keys, part) => rows.add(rows.slots(keys), part));
  }

  /** Hands each shelf its part of the batch whose keys are current. They are so again afterwards. */
  #shelve(port: number, batch: Batch, put: (shelf: Shelf, keys: RowKeys, part: Batch) => void): void {
    const { keys, panes } = this.#sides[port];
    const parts = panes.split(batch);
    for (const [shelf, part] of parts) put(shelf, part === batch ? keys.current : keys.current.fill(part), part);
    if (parts.some(([, part]) => part !== batch)) keys.current.fill(batch);
  }

  /** It yields even when no pair passes, so that a long search can be interrupted. */
  async *#matches(port: number, batch: Batch, other: Shelf): AsyncGenerator<Matches> {
    for await (const { length, rows, stored } of other.pairing.pairs(
      other.rows.probe(this.#sides[port].keys.current),
    )) {
      const own = isInPlace(rows, length) ? batch.columns : batch.columns.map((column) => column.gather(rows, length));
      const columns = port === LEFT ? [...own, ...stored.columns] : [...stored.columns, ...own];
      const pairs = { length, columns, weights: pairedWeights(batch.weights, rows, stored) };
      const passed = new Int32Array(this.#conditions ? length : 0);
      const count = this.#conditions?.(pairs, passed) ?? length;
      if (count === length) {
        yield { pairs, rows, storedWeights: stored.weights };
      } else {
        const kept = passed.subarray(0, count);
        yield {
          pairs: gather(pairs, kept, count),
          rows: gatherIntegers(rows, kept, count),
          storedWeights: gatherWeights(stored.weights, kept, count),
        };
      }
    }
  }

  /** Counts pairs that a change on the right has made or unmade, and revises the left rows whose count leaves or reaches zero. */
  async #recount(
    { pairs, rows, storedWeights }: Matches,
    pairCounts: Multiset,
    countSlots: Int32Array,
  ): Promise<Batch[]> {
    const { length, weights } = pairs;
    const left = { length, columns: pairs.columns.slice(0, this.#leftWidth), weights: storedWeights };
    const slots = rows.slice(0, length).map((row) => countSlots[row]);
    const before = await pairCounts.addCounting(slots, this.#leftRows.fill(left), weights);
    // One row can gain and lose its match within a batch, so the changes must stay in order.
    const changes: Batch[] = [];
    const flips = [...slots.keys()].filter((i) => before[i] === 0 || before[i] + weights[i] === 0);
    for (let from = 0, to = 0; from < flips.length; from = to) {
      const gains = before[flips[from]] === 0;
      while (to < flips.length && (before[flips[to]] === 0) === gains) to++;
      changes.push(
        ...changedVerdicts(this.#node, gather(left, Int32Array.from(flips.slice(from, to)), to - from), gains),
      );
    }
    return changes;
  }

  /** Stores right rows, and revises the left rows of each key that the right side gains or loses. */
  async *#storeWatchingKeys(batch: Batch): AsyncGenerator<Batch> {
    const [left, right] = this.#sides.map(({ panes }) => panes.all[0].state);
    const { current: keys } = this.#sides[RIGHT].keys;
    const slots = right.rows.slots(keys);
    const before = await right.pairing.haveRows(slots);
    this.#store(RIGHT, batch);
    const after = await right.pairing.haveRows(slots);
    const leftSlots = left.rows.slots(keys);
    for (const gains of [false, true]) {
      const flipped = new Set(leftSlots.filter((_, row) => after[row] - before[row] === (gains ? 1 : -1)));
      for await (const { stored } of left.pairing.pairs(Int32Array.from(flipped)))
        yield* changedVerdicts(this.#node, stored, gains);
    }
  }
}

/** Whether pair `i` is of row `i`, as when every row has one match. */
function isInPlace(rows: Int32Array, length: number): boolean {
  for (let i = 0; i < length; i++) if (rows[i] !== i) return false;
  return true;
}

function pairedWeights(weights: Float64Array, rows: Int32Array, stored: Batch): Float64Array {
  const paired = new Float64Array(stored.length);
  for (let i = 0; i < paired.length; i++) paired[i] = weights[rows[i]] * stored.weights[i];
  return paired;
}
