/**
 * State that expires is kept apart by time, in panes, so that it is freed a whole pane at a time with no deletes.
 * A pane is about as wide as it is far from the horizon when it is made. So there are few, however far the times
 * spread, and expired state is never much more than live state. No answer depends on where they are cut.
 */

import { type Batch, gather } from '../../types/batch.ts';
import { type Column, PLAIN, type ValueColumn } from '../../types/column.ts';
import { BEGINNING, END, timeAt } from '../../types/event-time.ts';
import type { StateSpace, Stretch } from './state.ts';

/** About a second. */
const MIN_WIDTH_MICROS = 2 ** 20;

export interface Pane<T> extends Stretch {
  readonly state: T;
}

export interface Expiring {
  /** The position of the time in the batches that are split. */
  readonly column: number;
  readonly horizon: Stretch;
  /** The narrowest pane, for times that are not in microseconds. A power of two. */
  readonly minWidth?: number;
}

export class Panes<T> {
  /** In order of time. */
  all: readonly (Pane<T> & { drop(): void })[];
  readonly #open: (stretch: Stretch) => Pane<T> & { drop(): void };
  readonly #cut: (time: number, wanted: Stretch, horizon: number) => Stretch;
  readonly #expiring: Expiring | undefined;

  /** Without `expiring` there is one pane, for all time, in `space` itself. */
  constructor(space: StateSpace, family: number, expiring: Expiring | undefined, create: (space: StateSpace) => T) {
    this.#expiring = expiring;
    this.#cut = (time, wanted, horizon) => space.cut(family, time, wanted, horizon);
    this.#open = (stretch) => {
      const own = space.pane(family, stretch);
      return { ...stretch, state: create(own), drop: own.drop };
    };
    this.all = expiring
      ? space
          .storedPanes(family)
          .sort((a, b) => a.from - b.from)
          .map(this.#open)
      : [{ from: BEGINNING, to: END + 1, state: create(space), drop() {} }];
  }

  /** The rows of each pane. Those below the horizon are left out. */
  split(batch: Batch): [state: T, rows: Batch][] {
    if (!this.#expiring) return [[this.all[0].state, batch]];
    const column = batch.columns[this.#expiring.column];
    const floor = this.#expiring.horizon.from;
    const only = batch.length > 0 && this.all.find(({ to }) => timeAt(column, 0) < to);
    if (only && areWithin(column, batch.length, Math.max(floor, only.from), only.to)) return [[only.state, batch]];
    const parts = new Map<Pane<T>, { rows: Int32Array; count: number }>();
    let pane: Pane<T> | undefined;
    let part: { rows: Int32Array; count: number } = { rows: new Int32Array(0), count: 0 };
    for (let row = 0; row < batch.length; row++) {
      const time = timeAt(column, row);
      if (time < floor) continue;
      if (!pane || time < pane.from || time >= pane.to) {
        pane = this.#paneAt(time, floor);
        part = parts.get(pane) ?? { rows: new Int32Array(batch.length - row), count: 0 };
        parts.set(pane, part);
      }
      part.rows[part.count++] = row;
    }
    return Array.from(parts, ([{ state }, { rows, count }]) => [
      state,
      count === batch.length ? batch : gather(batch, rows, count),
    ]);
  }

  /** Call it last in `finish`. */
  expire(): void {
    const horizon = this.#expiring?.horizon.to ?? BEGINNING;
    for (const pane of this.all) if (pane.to <= horizon) pane.drop();
    this.all = this.all.filter(({ to }) => to > horizon);
  }

  #paneAt(time: number, horizon: number): Pane<T> {
    const next = this.all.findIndex(({ to }) => time < to);
    const index = next < 0 ? this.all.length : next;
    const [before, after] = [this.all[index - 1], this.all[index]];
    if (after && after.from <= time) return after;
    // Before there is a watermark, the panes widen away from those that came first.
    const origin = horizon > BEGINNING ? horizon : before ? this.all[0].from : (this.all.at(-1)?.to ?? time);
    const width =
      2 ** Math.floor(Math.log2(Math.max(this.#expiring?.minWidth ?? MIN_WIDTH_MICROS, Math.abs(time - origin))));
    const start = Math.floor(time / width) * width;
    const wanted = {
      from: Math.max(start, before?.to ?? BEGINNING),
      to: Math.min(start + width, after?.from ?? END + 1),
    };
    const pane = this.#open(this.#cut(time, wanted, horizon));
    this.all = this.all.toSpliced(index, 0, pane);
    return pane;
  }
}

function areWithin(column: Column, length: number, from: number, to: number): boolean {
  const { tags, numbers } = column as ValueColumn;
  for (let row = 0; row < length; row++)
    if (tags[row] !== PLAIN || numbers[row] < from || numbers[row] >= to) return false;
  return true;
}
