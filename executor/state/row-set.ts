/** The rows of one side of a join, by key, in no particular order. */

import type { Batch } from '../../types/batch.ts';
import type { Soon } from '../../types/deferred.ts';
import { type RowWriter, rowWriter } from '../../types/row.ts';
import type { SqlType } from '../../types/type.ts';
import { openMultiset } from './multiset.ts';
import { Packed } from './packed.ts';
import type { RowKeys } from './row-keys.ts';
import { RowLog } from './row-log.ts';
import type { StateSpace } from './state.ts';

export interface RowWalk {
  /** Moves to the next row, or at first to the first. Returns whether there is one. */
  next(): Soon<boolean>;
  readonly bytes: Buffer;
  readonly start: number;
  readonly weight: number;
  /** Tells rows in memory apart, and is zero for the others. */
  readonly node: number;
}

export interface RowSet {
  slots(keys: RowKeys): Int32Array;
  /** As `slots`, but a key that is known to have no rows may get -1, which only `load` takes. */
  probe(keys: RowKeys): Int32Array;
  /** Walks are cheaper afterwards. */
  load(slots: Int32Array): Soon<void>;
  add(slots: Int32Array, batch: Batch): void;
  /** The set must not change during the walk. */
  walk(slot: number): RowWalk;
}

/**
 * Both forms are the same in the LSM. A log is cheaper, but cannot take a row back or merge equal ones.
 * Keep no slot from one batch to the next.
 */
export function openRowSet(space: StateSpace, part: number, types: readonly SqlType[], asLog: boolean): RowSet {
  const write: RowWriter = rowWriter(types);
  if (asLog) return space.open(part, (backing) => new RowLog(backing, space.residentEntries, write), 'batch');
  const multiset = openMultiset(space, part, 'batch');
  const encoded = new Packed(write);
  return {
    slots: (keys) => multiset.slots(keys),
    probe: (keys) => multiset.probe(keys),
    load: (slots) => multiset.load(slots),
    add: (slots, batch) => multiset.addAll(slots, encoded.fill(batch), batch.weights),
    walk: (slot) => multiset.ascending(slot),
  };
}
