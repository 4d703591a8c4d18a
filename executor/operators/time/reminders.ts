/** For state that is trimmed key by key: names each key again once the horizon has passed the rows that it was given. */

import { type Batch, pickColumns, select } from '../../../types/batch.ts';
import { timeAt } from '../../../types/event-time.ts';
import type { SqlType } from '../../../types/type.ts';
import { Agenda } from '../../state/agenda.ts';
import { type RowKeys, rowKeys } from '../../state/row-keys.ts';
import type { StateSpace, Stretch } from '../../state/state.ts';

export class Reminders {
  readonly #agenda: Agenda;
  readonly #keys: RowKeys;

  /** `types` are those of the key's columns, and then of the time. */
  constructor(space: StateSpace, family: number, types: readonly SqlType[], horizon: Stretch) {
    const column = types.length - 1;
    this.#agenda = new Agenda(space, family, types, { column, horizon });
    this.#keys = rowKeys(types, [...types.keys()].slice(0, column));
  }

  /** `positions` are those of the key and the time, and `slots` tell the rows' keys apart. */
  add(batch: Batch, positions: readonly number[], slots: Int32Array): void {
    const times = batch.columns[positions[positions.length - 1]];
    const latest = new Map<number, number>();
    for (let row = 0; row < batch.length; row++) {
      const best = latest.get(slots[row]);
      if (batch.weights[row] > 0 && (best === undefined || timeAt(times, row) > timeAt(times, best)))
        latest.set(slots[row], row);
    }
    this.#agenda.add(select(pickColumns(batch, positions), (row) => latest.get(slots[row]) === row));
  }

  async *due(maxRows: number): AsyncGenerator<RowKeys> {
    for await (const batch of this.#agenda.due(maxRows)) if (batch.length > 0) yield this.#keys.fill(batch);
  }
}
