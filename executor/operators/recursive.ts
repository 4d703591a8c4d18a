/**
 * WITH RECURSIVE. Every row carries the round in which it is made, and the body makes round n + 1 from round n,
 * so nothing supports itself, even through a cycle. A step settles the rounds in order, and feeds only the changes
 * of each to the body. Deletes therefore need nothing special.
 */

import { typesOf } from '../../catalog/definition.ts';
import type { NodeOf } from '../../planner/stream-plan.ts';
import { type Batch, select } from '../../types/batch.ts';
import type { ValueColumn } from '../../types/column.ts';
import { SqlError, SqlState } from '../../types/errors.ts';
import { ascending } from '../../types/key.ts';
import { RowCollector, type RowWriter, rowWriter } from '../../types/row.ts';
import { Dataflow } from '../dataflow.ts';
import { Changes } from '../state/changes.ts';
import type { Member } from '../state/members.ts';
import { type Multiset, openMultiset } from '../state/multiset.ts';
import { Packed } from '../state/packed.ts';
import { type RowKeys, rowKeys } from '../state/row-keys.ts';
import { compareRows, rowStart, sortedRowWriter } from '../state/sorted-row.ts';
import { type Operator, type OperatorContext, type Output, silently } from './operator.ts';

const CANDIDATES = 0;
const CHOSEN = 1;

/** Rows past these bounds become errors, which go away with the input that caused them. */
const MAX_ROUNDS = { view: 10_000, once: 1_000_000 };
const MAX_COPIES = 2 ** 32;

function divergence(bound: string): SqlError {
  const hint = 'Add a condition that ends the recursion, or use UNION where the data has cycles.';
  return new SqlError(SqlState.programLimitExceeded, `recursive query does not converge: ${bound}`, { hint });
}

export class Recursive implements Operator {
  /** Half of a change might make a cycle that the whole does not. */
  readonly needsWholeStep = true;
  readonly #node: NodeOf<'recursive'>;
  readonly #context: OperatorContext;
  readonly #body: Dataflow;
  readonly #writeRow: RowWriter;
  readonly #decoded: RowCollector;
  /** Keyed by all but the round. */
  readonly #keys: RowKeys;
  readonly #members: Packed;
  /** Each way in which each row has been made, earliest round first. */
  readonly #candidates: Multiset;
  /** For UNION: the one that counts. */
  readonly #chosen: Multiset;
  /** By round: the changes to its candidates, and for UNION also the rows that may have to move into it. */
  readonly #pending = new Map<number, { readonly changes: Changes; readonly movers: Batch[] }>();
  #bytesThisStep = 0;

  constructor(node: NodeOf<'recursive'>, context: OperatorContext) {
    const types = typesOf(node);
    this.#node = node;
    this.#context = context;
    this.#body = new Dataflow(node.body, { ...context, once: false }, (batch) => this.#schedule(batch));
    this.#writeRow = rowWriter(types);
    this.#decoded = new RowCollector(types);
    this.#keys = rowKeys(types, [...types.keys()].slice(1));
    this.#members = new Packed(sortedRowWriter(types, ascending([0])));
    this.#candidates = openMultiset(context.state(node), CANDIDATES);
    this.#chosen = openMultiset(context.state(node), CHOSEN);
  }

  push(port: number, batch: Batch): Output {
    return silently(port === 0 ? Promise.resolve(this.#schedule(batch)) : this.#feed(port, batch));
  }

  async *finish(): AsyncGenerator<Batch> {
    await this.#body.finish();
    for (let round = 0; this.#pending.size > 0; round++) {
      if (!this.#pending.has(round)) round = Math.min(...this.#pending.keys());
      const { changes, movers } = this.#roundAt(round);
      this.#pending.delete(round);
      const batches = [...this.#batchesOf(changes.drain())];
      for await (const batch of this.#node.distinct ? this.#choose(round, batches, movers) : this.#count(batches)) {
        await this.#feed(0, batch);
        yield batch;
      }
      await this.#body.finish();
    }
    this.#bytesThisStep = 0;
  }

  async #feed(port: number, batch: Batch): Promise<void> {
    for (const node of this.#node.body)
      if (node.kind === 'port' && node.port === port) await this.#body.push(node, batch);
  }

  #roundAt(round: number): { readonly changes: Changes; readonly movers: Batch[] } {
    const pending = this.#pending.get(round) ?? { changes: new Changes(), movers: [] };
    this.#pending.set(round, pending);
    return pending;
  }

  #schedule({ length, columns, weights }: Batch): void {
    const { once, workBytes } = this.#context;
    const maxRounds = once ? MAX_ROUNDS.once : MAX_ROUNDS.view;
    for (let row = 0; row < length; row++) {
      const round = (columns[0] as ValueColumn).numbers[row];
      if (round > maxRounds) {
        this.#context.fail(divergence(`it needs more than ${maxRounds} rounds`), weights[row], () => '');
        continue;
      }
      const { changes } = this.#roundAt(round);
      const before = changes.bytes;
      changes.add(weights[row], (out) => this.#writeRow(columns, row, out));
      this.#bytesThisStep += changes.bytes - before;
    }
    if (this.#bytesThisStep > workBytes) throw divergence('its rows have outgrown the memory allowed');
  }

  *#batchesOf(rows: readonly Member[]): Generator<Batch> {
    for (const { bytes, start, weight } of rows) {
      this.#decoded.add(bytes, start, weight);
      if (this.#decoded.isFull(this.#context.batchRows)) yield this.#decoded.take();
    }
    if (this.#decoded.length > 0) yield this.#decoded.take();
  }

  /** UNION ALL passes every change on, unless its row's copies multiply without end. */
  async *#count(batches: readonly Batch[]): AsyncGenerator<Batch> {
    const counted = (copies: number): number => (copies > MAX_COPIES ? 0 : copies);
    for (const batch of batches) {
      const slots = this.#candidates.slots(this.#keys.fill(batch));
      const before = await this.#candidates.addCounting(slots, this.#members.fill(batch), batch.weights);
      const weights = before.map((old, row) => {
        const now = old + batch.weights[row];
        const excess = Number(now > MAX_COPIES) - Number(old > MAX_COPIES);
        if (excess !== 0)
          this.#context.fail(divergence(`a row is made more than ${MAX_COPIES} times`), excess, () => '');
        return counted(now) - counted(old);
      });
      yield select({ ...batch, weights }, (row) => weights[row] !== 0);
    }
  }

  /** UNION keeps each row in the earliest round that makes it. All earlier rounds are settled. */
  async *#choose(round: number, changed: readonly Batch[], movers: readonly Batch[]): AsyncGenerator<Batch> {
    for (const batch of changed)
      this.#candidates.addAll(this.#candidates.slots(this.#keys.fill(batch)), this.#members.fill(batch), batch.weights);
    for (const batch of [...changed, ...movers]) {
      const [candidateSlots, chosenSlots] = [
        this.#candidates.slots(this.#keys.fill(batch)),
        this.#chosen.slots(this.#keys),
      ];
      const [bests, currents] = [await this.#candidates.firsts(candidateSlots), await this.#chosen.firsts(chosenSlots)];
      const revisions: (readonly [slot: number, member: Member])[] = [];
      const seen = new Set<number>();
      for (const [row, slot] of chosenSlots.entries()) {
        const [best, current] = [bests[row], currents[row]];
        if (seen.has(slot) || (best && current && compareRows(best, current) === 0)) continue;
        seen.add(slot);
        const isBestHere = best !== undefined && roundOf(best) === round;
        if (current && (isBestHere || roundOf(current) === round)) revisions.push([slot, { ...current, weight: -1 }]);
        if (isBestHere) revisions.push([slot, { ...best, weight: 1 }]);
        else if (best && roundOf(best) > round)
          this.#roundAt(roundOf(best)).movers.push(...this.#batchesOf([asRow(best)]));
      }
      revisions.sort(([, a], [, b]) => a.weight - b.weight);
      const output = [...this.#batchesOf(revisions.map(([, member]) => asRow(member)))];
      for (const [slot, { bytes, start, end, weight }] of revisions) this.#chosen.add(slot, bytes, start, end, weight);
      yield* output;
    }
  }
}

function asRow(member: Member): Member {
  return { ...member, start: rowStart(member) };
}

/** The round is the first column: an int32 behind its form. */
function roundOf(member: Member): number {
  return member.bytes.readInt32BE(rowStart(member) + 1);
}
