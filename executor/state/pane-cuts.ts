/**
 * Where the new panes of one view start and end, in memory that its workers share. Each opens panes as its own rows
 * call for them, and in the LSM those of one family must not overlap.
 */

import { assert } from '../../types/errors.ts';
import type { Stretch } from './state.ts';

/** Panes double in width away from the horizon, so a family has some dozens at most. */
const MAX_CUTS = 65_536;
const FIELDS = 3;
const HEADER_BYTES = 8;
const [LOCK, COUNT] = [0, 1];

export class PaneCuts {
  readonly memory: SharedArrayBuffer;
  readonly #header: Int32Array;
  /** For each cut: its family, from, to. */
  readonly #cuts: Float64Array;

  constructor(memory = new SharedArrayBuffer(HEADER_BYTES + MAX_CUTS * FIELDS * Float64Array.BYTES_PER_ELEMENT)) {
    this.memory = memory;
    this.#header = new Int32Array(memory, 0, 2);
    this.#cuts = new Float64Array(memory, HEADER_BYTES);
  }

  /** The pane for `time`: one that has been cut already, or else as much of `wanted` as is free. */
  agree(family: number, time: number, wanted: Stretch, horizon: number): Stretch {
    const header = this.#header;
    while (Atomics.compareExchange(header, LOCK, 0, 1) !== 0) Atomics.wait(header, LOCK, 1);
    try {
      return this.#cut(family, time, wanted, horizon);
    } finally {
      Atomics.store(header, LOCK, 0);
      Atomics.notify(header, LOCK);
    }
  }

  #cut(family: number, time: number, wanted: Stretch, horizon: number): Stretch {
    const cuts = this.#cuts;
    let { from, to } = wanted;
    let end = this.#header[COUNT] * FIELDS;
    let free = end;
    for (let at = 0; at < end; at += FIELDS) {
      if (cuts[at] !== family) continue;
      const other = { from: cuts[at + 1], to: cuts[at + 2] };
      if (other.to <= horizon) free = at;
      if (other.to <= time) from = Math.max(from, other.to);
      else if (other.from > time) to = Math.min(to, other.from);
      else return other;
    }
    if (free === end) end += FIELDS;
    assert(end <= cuts.length, 'a view has few panes');
    cuts.set([family, from, to], free);
    this.#header[COUNT] = end / FIELDS;
    return { from, to };
  }
}
