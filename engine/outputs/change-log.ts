/**
 * The changes of a sink or a view, by step, kept in the LSM until they have been delivered or are old enough.
 * An entry's key is its step, as a double, and then a sorted row. So the changes of one step cancel by themselves.
 * The log is cut into stretches, each a table, and a stretch is dropped whole.
 */

import { sortedBy } from '../../executor/state/sorted-row.ts';
import { ENTRY_HEADER_BYTES, EntryWriter } from '../../storage/lsm/entry.ts';
import type { Lsm } from '../../storage/lsm/lsm.ts';
import { Run } from '../../storage/lsm/run.ts';
import { type Batch, bytesOf } from '../../types/batch.ts';
import { type KeyPart, type KeyWriter, keyWriter } from '../../types/key.ts';
import { RowCollector, type RowWriter, rowWriter } from '../../types/row.ts';
import type { SqlType } from '../../types/type.ts';
import { changeLogTable } from '../tables.ts';
import { type ChangeReading, readChanges, type SteppedChanges } from './changes.ts';

const STEP_BYTES = 8;
/** While its first stretches are still needed, a log starts another only when the last has grown to this. */
const STRETCH_BYTES = 64 * 1024 * 1024;
const MIN_STRETCHES = 4;

interface Stretch {
  readonly first: number;
  last: number;
  /** When its first and its last change were made. */
  readonly firstAt: number;
  lastAt: number;
  isClosed: boolean;
}

/** Stored as JSON. */
export interface ChangeLogProgress {
  stretches: Stretch[];
  /** It holds every change after this step. */
  holdsAfter: number;
  /** For a sink: its target has all up to this step. */
  delivered: number;
  /** Once the target has been reached: the last step committed to it. Those after, up to `delivered`, changed nothing. */
  committed?: number;
  /** A step that the target has had from another history of this database. Our own steps come to pass that number. */
  foreignStep?: number;
  /** For a log without a key: how many changes it has been given. A snapshot is one step, which may span restarts. */
  count?: number;
}

export function emptyLog(holdsAfter: number): ChangeLogProgress {
  return { stretches: [], holdsAfter, delivered: 0 };
}

function stepKey(step: number): Buffer {
  const key = Buffer.alloc(STEP_BYTES);
  key.writeDoubleBE(step);
  return key;
}

export class ChangeLog {
  readonly progress: ChangeLogProgress;
  readonly #lsm: Lsm;
  readonly #owner: number;
  readonly #types: readonly SqlType[];
  readonly #writeRow: RowWriter;

  /** Without a key, a step's changes are kept in the order in which they came, and so do not cancel. */
  constructor(
    lsm: Lsm,
    owner: number,
    types: readonly SqlType[],
    key: readonly KeyPart[] | undefined,
    progress: ChangeLogProgress,
  ) {
    const writeCount: KeyWriter = (_columns, _row, out) => {
      progress.count = (progress.count ?? 0) + 1;
      out.float64(progress.count);
    };
    this.progress = progress;
    this.#lsm = lsm;
    this.#owner = owner;
    this.#types = types;
    this.#writeRow = sortedBy(key ? keyWriter(types, key) : writeCount, rowWriter(types));
  }

  /** The step of its last change. */
  get last(): number {
    return this.progress.stretches.at(-1)?.last ?? 0;
  }

  /** When the oldest stretch with a change after `step` was begun. */
  oldestAt(step: number): number | undefined {
    return this.progress.stretches.find(({ last }) => last > step)?.firstAt;
  }

  /** Steps never go back. */
  write(batch: Batch, step: number, at: number): void {
    const { length, columns, weights } = batch;
    const { stretches } = this.progress;
    const open = stretches.at(-1);
    if (!open || (open.isClosed && open.last < step))
      stretches.push({ first: step, last: step, firstAt: at, lastAt: at, isClosed: false });
    const stretch = Object.assign(stretches[stretches.length - 1], { last: step, lastAt: at });
    const entries = new EntryWriter(bytesOf(batch) + length * (ENTRY_HEADER_BYTES + 2 * STEP_BYTES));
    for (let row = 0; row < length; row++) {
      entries.begin();
      entries.out.float64(step);
      this.#writeRow(columns, row, entries.out);
      entries.add(0, weights[row]);
    }
    this.#lsm.write(changeLogTable(this.#owner, stretch.first), new Run(entries.out.written()));
  }

  /**
   * The changes after one step, up to another that has been published. Past `maxBytes` it stops at the end of a
   * step. It returns the step that it has reached.
   */
  async *read(
    after: number,
    through: number,
    reading: Omit<ChangeReading, 'rows'>,
    maxBytes = Infinity,
  ): AsyncGenerator<SteppedChanges, number> {
    const tables = this.progress.stretches
      .filter(({ first, last }) => last > after && first <= through)
      .map(({ first }) => changeLogTable(this.#owner, first));
    const snapshot = this.#lsm.snapshot(tables);
    const range = { lower: stepKey(after + 1), upper: stepKey(through + 1) };
    let [reached, last, size] = [through, after, 0];
    try {
      yield* readChanges(
        tables.map((table) => snapshot.tree(table).scan(range)),
        ({ bytes, keyStart, keyEnd }) => {
          const step = bytes.readDoubleBE(keyStart);
          if (step > last && size > maxBytes) reached = last;
          else [last, size] = [step, size + keyEnd - keyStart];
          return step > reached ? undefined : [step, keyStart + STEP_BYTES];
        },
        { ...reading, rows: new RowCollector(this.#types) },
      );
    } finally {
      snapshot.release();
    }
    return reached;
  }

  /** Drops the stretches that are spent, and closes the last if it is `oldAt` or older. Call it between steps. */
  trim(isSpent: (stretch: Readonly<Stretch>) => boolean, oldAt: number): void {
    const { stretches } = this.progress;
    for (; stretches.length > 0 && isSpent(stretches[0]); stretches.shift()) {
      this.#lsm.drop(changeLogTable(this.#owner, stretches[0].first));
      this.progress.holdsAfter = stretches[0].last;
    }
    const open = stretches.at(-1);
    if (!open) return;
    const isLarge = this.#lsm.tree(changeLogTable(this.#owner, open.first)).entryBytes >= STRETCH_BYTES;
    open.isClosed ||= isLarge || (stretches.length <= MIN_STRETCHES && open.firstAt <= oldAt);
  }
}
