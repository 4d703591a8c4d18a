/**
 * Operator state is a write-back cache of tables in the LSM, keyed `key group | key | ...`.
 * A cache is written back or emptied only after its operator's `finish`, so slots stay valid until then.
 */

import type { Run } from '../../storage/lsm/run.ts';
import type { Tree } from '../../storage/lsm/tree.ts';

export type StoredTable = Pick<Tree, 'isEmpty' | 'get' | 'scan'>;

/** One table of the LSM, or the scratch space of a query. State that must stay in memory has none. */
export interface Backing {
  tree(): StoredTable;
  write(run: Run): void;
}

export interface StateCache {
  /** The memory that it takes. */
  readonly bytes: number;
  /** Roughly, what `writeBack` would write. */
  readonly dirtyBytes: number;
  /** It holds every key of its table, so a new key costs no read. */
  readonly isComplete: boolean;
  writeBack(): void;
  /** Forgets everything. Call `writeBack` first. */
  evict(): void;
}

/** How long the owner of a cache keeps slots. A query that runs once can spill only what is kept for a batch. */
export type SlotLife = 'batch' | 'step';

/** Gives one operator its state. */
export interface StateSpace {
  /** `part` tells the operator's tables apart, and is stored: it must never come to mean anything else. */
  open<T extends StateCache>(part: number, create: (backing: Backing | undefined) => T, slotLife?: SlotLife): T;
  /** A key with more stored entries than this is read in pieces, and not loaded. */
  readonly residentEntries: number;
  /** The stretch of a new pane for `time`. It is the one wanted, unless another worker has cut one there. */
  cut(family: number, time: number, wanted: Stretch, horizon: number): Stretch;
  /** A further space for the rows of one stretch of time. `family` is stored as `part` is. */
  pane(family: number, stretch: Stretch): PaneSpace;
  /** Those that held something at the last checkpoint. */
  storedPanes(family: number): Stretch[];
}

/** The times from `from` up to, but not including, `to`. */
export interface Stretch {
  readonly from: number;
  readonly to: number;
}

export interface PaneSpace extends StateSpace {
  /** Frees all its state at once, in memory and in the store. */
  drop(): void;
}

/** State that is never stored. */
export function transientSpace(
  open: StateSpace['open'] = (_, create) => create(undefined),
  residentEntries = Infinity,
): PaneSpace {
  const space: PaneSpace = {
    residentEntries,
    open,
    cut: (_family, _time, wanted) => wanted,
    pane: () => space,
    storedPanes: () => [],
    drop() {},
  };
  return space;
}
