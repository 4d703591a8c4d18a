/**
 * The ASOF join. Both sides are kept in order by key, arranged so that a left row's match is the last right row before
 * it. A change on the right therefore revises only the left rows between it and the next right row.
 */

import { typesOf } from '../../../catalog/definition.ts';
import type { NodeOf } from '../../../planner/stream-plan.ts';
import { type Batch, split } from '../../../types/batch.ts';
import { prefixEnd } from '../../../types/bytes.ts';
import { RowCollector } from '../../../types/row.ts';
import { timeKey } from '../../state/agenda.ts';
import { isBelow, type Member, type Members, takeWhile } from '../../state/members.ts';
import { type Multiset, openMultiset } from '../../state/multiset.ts';
import { Packed } from '../../state/packed.ts';
import { Pending } from '../../state/pending.ts';
import { type RowKeys, rowKeys } from '../../state/row-keys.ts';
import { compareRows, haveSameKey, rowStart, sortedRowWriter } from '../../state/sorted-row.ts';
import { JoinKeys, LEFT, RIGHT, verdicts } from '../matching.ts';
import type { Operator, OperatorContext } from '../operator.ts';
import { Reminders } from './reminders.ts';

const REMINDERS = 2;

function keyOf(member: Member): Buffer {
  return member.bytes.subarray(member.start, rowStart(member));
}

/** No key is all `ff`, which stands for NULL. */
function past(key: Buffer): Buffer {
  return prefixEnd(key) as Buffer;
}

async function firstOf(members: Members): Promise<Member | undefined> {
  return (await members.next()) ? members.current() : undefined;
}

export class AsOf implements Operator {
  readonly #node: NodeOf<'asof'>;
  readonly #context: OperatorContext;
  readonly #isStrict: boolean;
  /** The match is later than the left row, so both sides are kept latest first. */
  readonly #looksAhead: boolean;
  /** These are by port. */
  readonly #keys: readonly JoinKeys[];
  readonly #members: readonly Packed[];
  readonly #sets: readonly Multiset[];
  readonly #output: readonly RowCollector[];
  readonly #timed: readonly number[][];
  readonly #nulls: Buffer;
  /** They wait for the step's end, so that a pair that arrives together is emitted once. */
  readonly #newLeft: Batch[] = [];
  readonly #newRight: Pending;
  readonly #reminders: Reminders | undefined;

  constructor(node: NodeOf<'asof'>, context: OperatorContext) {
    const space = context.state(node);
    const sides = ['left', 'right'] as const;
    const types = context.inputs.map(typesOf);
    this.#node = node;
    this.#context = context;
    this.#isStrict = !node.op.endsWith('=');
    this.#looksAhead = node.op.startsWith('<');
    const writers = sides.map((side, port) =>
      sortedRowWriter(types[port], [{ column: node[side], descending: this.#looksAhead }]),
    );
    this.#keys = sides.map((side, port) => new JoinKeys(node, side, context.inputs[port], [node[side]]));
    this.#members = writers.map((write) => new Packed(write));
    this.#sets = [LEFT, RIGHT].map((part) => openMultiset(space, part));
    this.#output = types.map((own) => new RowCollector(own));
    this.#timed = sides.map((side) => [...node.keys.map((key) => key[side]), node[side]]);
    this.#nulls = Buffer.alloc(types[RIGHT].length);
    this.#newRight = new Pending(
      rowKeys(
        types[RIGHT],
        node.keys.map((key) => key.right),
      ),
      writers[RIGHT],
    );
    const [horizon] = context.horizons;
    this.#reminders =
      horizon &&
      new Reminders(
        space,
        REMINDERS,
        this.#timed[LEFT].map((position) => types[LEFT][position]),
        horizon,
      );
  }

  async *push(port: number, batch: Batch): AsyncGenerator<Batch> {
    const { keyed, unmatchable } = this.#keys[port].split(batch);
    this.#reminders?.add(keyed, this.#timed[port], this.#sets[port].slots(this.#keys[port].current));
    if (port === RIGHT) return this.#newRight.add(keyed);
    if (unmatchable) yield* verdicts(this.#node, unmatchable, false);
    this.#newLeft.push(keyed);
    if (this.#context.once) yield* this.finish();
  }

  async *finish(): AsyncGenerator<Batch> {
    for (const { samples, changes } of this.#newRight.drain()) {
      const slots = await this.#slots(this.#keys[RIGHT].current.fill(samples));
      for (let row = 0; row < samples.length; row++)
        yield* this.#changeRight(slots[LEFT][row], slots[RIGHT][row], changes(row));
    }
    for (const batch of this.#newLeft.splice(0)) {
      await this.#changeLeft(batch);
      yield* this.#flush();
    }
    yield* this.#flush();
    for await (const keys of this.#reminders?.due(this.#context.batchRows) ?? []) {
      const slots = await this.#slots(keys);
      for (let i = 0; i < keys.length; i++) await this.#trim(slots[LEFT][i], slots[RIGHT][i]);
    }
  }

  /** By port. */
  async #slots(keys: RowKeys): Promise<Int32Array[]> {
    const slots = this.#sets.map((set) => set.slots(keys));
    await Promise.all(this.#sets.map((set, port) => set.load(slots[port])));
    return slots;
  }

  /** Where the left rows start that a right row can match. */
  #reachOf(right: Member): Buffer {
    return this.#isStrict ? past(keyOf(right)) : keyOf(right);
  }

  async #changeLeft(batch: Batch): Promise<void> {
    const slots = await this.#slots(this.#keys[LEFT].current.fill(batch));
    const members = this.#members[LEFT].fill(batch);
    for (let row = 0; row < batch.length; row++) {
      const left = {
        bytes: members.bytes,
        start: members.offsets[row],
        end: members.offsets[row + 1],
        weight: batch.weights[row],
      };
      const bound = this.#isStrict ? keyOf(left) : past(keyOf(left));
      this.#emit(left, await firstOf(this.#sets[RIGHT].descending(slots[RIGHT][row], bound)), left.weight);
    }
    if (!this.#context.once) this.#sets[LEFT].addAll(slots[LEFT], members, batch.weights);
  }

  async *#changeRight(leftSlot: number, slot: number, changes: readonly Member[]): AsyncGenerator<Batch> {
    const [left, right] = this.#sets;
    const times = this.#context.once
      ? []
      : changes.filter((change, i) => i === 0 || !haveSameKey(change, changes[i - 1]));
    const matchAt = (time: Member): Promise<Member | undefined> => firstOf(right.descending(slot, past(keyOf(time))));
    const stretches: { time: Member; old: Member | undefined; until: Buffer | undefined }[] = [];
    for (const [i, time] of times.entries()) {
      if (!(await left.ascending(leftSlot, this.#reachOf(time)).next())) break;
      const ends = [await firstOf(right.ascending(slot, past(keyOf(time)))), times[i + 1]].flatMap((next) =>
        next ? [this.#reachOf(next)] : [],
      );
      stretches.push({ time, old: await matchAt(time), until: ends.sort(Buffer.compare)[0] });
    }
    for (const { bytes, start, end, weight } of changes) right.add(slot, bytes, start, end, weight);
    for (const { time, old, until } of stretches) {
      const now = await matchAt(time);
      if (old && now ? compareRows(old, now) === 0 : old === now) continue;
      for (
        const rows = left.ascending(leftSlot, this.#reachOf(time));
        (await rows.next()) && (!until || isBelow(rows, until));
      ) {
        this.#emit(rows, old, -rows.weight);
        this.#emit(rows, now, rows.weight);
        if (this.#output[LEFT].length >= this.#context.batchRows) yield* this.#flush();
      }
    }
  }

  #emit(left: Member, right: Member | undefined, weight: number): void {
    if (!right && this.#node.type === 'inner') return;
    this.#output[LEFT].add(left.bytes, rowStart(left), weight);
    this.#output[RIGHT].add(right?.bytes ?? this.#nulls, right ? rowStart(right) : 0, weight);
  }

  #flush(): Iterable<Batch> {
    const [left, right] = this.#output.map((rows) => rows.take());
    return split({ ...left, columns: [...left.columns, ...right.columns] }, this.#context.batchRows);
  }

  /** Drops the left rows whose match is final, and the right rows that can be no further row's match. */
  async #trim(leftSlot: number, slot: number): Promise<void> {
    const [left, right] = this.#sets;
    const all = (members: Members): Promise<Member[]> => takeWhile(members, () => true);
    const horizon = timeKey(this.#context.horizons[0].to);
    if (!this.#looksAhead) {
      left.remove(leftSlot, await all(left.descending(leftSlot, horizon)));
      right.remove(slot, (await all(right.descending(slot, horizon))).slice(1));
      return;
    }
    const passed = await all(right.ascending(slot, past(Buffer.from(horizon.map((byte) => ~byte)))));
    if (passed.length > 0) left.remove(leftSlot, await all(left.ascending(leftSlot, this.#reachOf(passed[0]))));
    right.remove(slot, passed);
  }
}
