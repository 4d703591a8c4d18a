/**
 * Rows in order of time, each handed back once: in the step in which the horizon passes it. Those of the step at hand
 * are sorted all at once when it ends, and are stored only if they are not due yet.
 */

import type { Batch } from '../../types/batch.ts';
import { ByteWriter, NO_BYTES } from '../../types/bytes.ts';
import { forEach } from '../../types/deferred.ts';
import { BEGINNING, END, timeAt } from '../../types/event-time.ts';
import { writeOrderedInteger } from '../../types/ordered.ts';
import { RowCollector, type RowWriter } from '../../types/row.ts';
import type { SqlType } from '../../types/type.ts';
import { Changes } from './changes.ts';
import { isBelow, type Member, Merged } from './members.ts';
import { type Multiset, openMultiset } from './multiset.ts';
import { type Expiring, Panes } from './panes.ts';
import { rowKeys } from './row-keys.ts';
import { rowStart, sortedRowWriter } from './sorted-row.ts';
import type { StateSpace } from './state.ts';

const ONE_ROW: Batch = { length: 1, columns: [], weights: Float64Array.of(1) };

/** The bytes that sorted rows of this time start with. */
export function timeKey(time: number): Buffer {
  const out = new ByteWriter(9);
  writeOrderedInteger(time, out);
  return out.written();
}

/** The rows of one pane. */
interface Shelf {
  readonly stored: Multiset;
  readonly added: Changes;
}

export class Agenda {
  /** No row that is still to be handed back is earlier. */
  nextDue = BEGINNING;
  readonly #expiring: Expiring;
  readonly #panes: Panes<Shelf>;
  readonly #noKey = rowKeys([], []).fill(ONE_ROW);
  readonly #write: RowWriter;
  readonly #rows: RowCollector;

  constructor(space: StateSpace, family: number, types: readonly SqlType[], expiring: Expiring) {
    this.#expiring = expiring;
    this.#panes = new Panes(space, family, expiring, (own) => ({ stored: openMultiset(own, 0), added: new Changes() }));
    this.#write = sortedRowWriter(types, [{ column: expiring.column }]);
    this.#rows = new RowCollector(types);
  }

  /** No row is below the horizon. */
  add(batch: Batch): void {
    this.nextDue = Math.min(this.nextDue, earliest(batch, this.#expiring.column));
    for (const [{ added }, rows] of this.#panes.split(batch)) added.addAll(rows, this.#write);
  }

  /** Call it once in each `finish`, and add nothing meanwhile. Until then, no checkpoint would hold the added rows. */
  async *due(maxRows: number): AsyncGenerator<Batch> {
    const { column, horizon } = this.#expiring;
    const rows = this.#rows;
    const bound = timeKey(horizon.to);
    const isAnyDue = horizon.to > Math.max(horizon.from, this.nextDue);
    const passed = this.#panes.all.map(({ state }) => this.#storeFrom(isAnyDue ? bound : NO_BYTES, state));
    if (isAnyDue) {
      const from = horizon.from > BEGINNING ? timeKey(horizon.from) : undefined;
      let ahead: Member | undefined;
      for (const [i, { state }] of this.#panes.all.entries()) {
        const merged = new Merged(state.stored.ascending(this.#slotIn(state), from), passed[i]);
        for (let isFull = true; isFull && !ahead; ) {
          await forEach(merged, ({ current }) => {
            if (isBelow(current, bound)) rows.add(current.bytes, rowStart(current), current.weight);
            else ahead = current;
            return !ahead && rows.length < maxRows;
          });
          isFull = rows.length === maxRows;
          if (isFull) yield rows.take();
        }
        if (ahead) break;
      }
      yield rows.take();
      if (ahead) rows.add(ahead.bytes, rowStart(ahead), 1);
      this.nextDue = earliest(rows.take(), column);
    }
    this.#panes.expire();
  }

  #slotIn({ stored }: Shelf): number {
    return stored.slots(this.#noKey)[0];
  }

  /** Stores the added rows from `bound` on, and returns the others. */
  #storeFrom(bound: Buffer, shelf: Shelf): Member[] {
    const added = shelf.added.drain();
    const later = added.splice(added.findLastIndex((member) => isBelow(member, bound)) + 1);
    if (later.length === 0) return added;
    const slot = this.#slotIn(shelf);
    for (const { bytes, start, end, weight } of later) shelf.stored.add(slot, bytes, start, end, weight);
    return added;
  }
}

function earliest({ length, columns }: Batch, column: number): number {
  let time = END;
  for (let row = 0; row < length; row++) time = Math.min(time, timeAt(columns[column], row));
  return time;
}
