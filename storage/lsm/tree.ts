/**
 * All of one table at one moment: runs in memory over layers in files. A tree never changes,
 * so holding one is a snapshot, and a transaction sees its own writes by putting runs on top of one.
 */

import type { Soon } from '../../types/deferred.ts';
import type { BlockCache } from './block-cache.ts';
import { mayContain, prefetchLines } from './bloom.ts';
import { Cursor } from './cursor.ts';
import { EntryWriter, kindAt, PUT } from './entry.ts';
import { blocksOf, Lane, type Range } from './lane.ts';
import type { LayerFilter } from './layer-filter.ts';
import { Run } from './run.ts';
import { type Layer, layerBytes, segmentsBetween } from './segment.ts';

/** Merging happens on the caller's thread, so only small runs are merged. */
const MAX_MERGED_RUN_BYTES = 1024 * 1024;
/** What a scan may hold of all its layers together. No layer gets more than one of so many parts. */
const READ_AHEAD_BLOCKS = 384;
const MIN_READ_AHEAD_PARTS = 4;

export type TableId = number | string;

export class Tree {
  /** Both newest first. */
  readonly runs: readonly Run[];
  readonly layers: readonly Layer[];
  readonly #cache: BlockCache;
  /** By layer. */
  #filters: readonly LayerFilter[] | undefined;

  constructor(runs: readonly Run[], layers: readonly Layer[], cache: BlockCache) {
    this.runs = runs;
    this.layers = layers;
    this.#cache = cache;
  }

  get isEmpty(): boolean {
    return this.runs.length === 0 && this.layers.length === 0;
  }

  /** The size of its entries, counting those that a merge would cancel. */
  get entryBytes(): number {
    return runBytes(this.runs) + this.layers.reduce((sum, layer) => sum + layerBytes(layer), 0);
  }

  with(runs: readonly Run[], layers: readonly Layer[] = this.layers): Tree {
    return new Tree(runs, layers, this.#cache);
  }

  scan(range: Range = {}, keepDeletes = false): Cursor {
    return new Cursor(this.#lanes(range), range.reverse ?? false, keepDeletes);
  }

  /** The PUT of the one key in `range`, if it has one. Nothing older than that is read. */
  get(range: Range): Soon<Lane | undefined> {
    const lanes = this.#lanes(range);
    const from = (age: number): Soon<Lane | undefined> => {
      const lane = lanes[age];
      const settle = (found: boolean): Soon<Lane | undefined> =>
        !found ? from(age + 1) : kindAt(lane.bytes, lane.entry) === PUT ? lane : undefined;
      const moved = lane?.advance();
      return moved instanceof Promise ? moved.then(settle) : lane && settle(moved);
    };
    return from(0);
  }

  #lanes(range: Range): Lane[] {
    const { hash } = range;
    const cache = this.#cache;
    const lanes: Lane[] = [];
    for (const run of this.runs)
      if (hash === undefined || run.mayContain(hash)) lanes.push(new Lane(lanes.length, range, run.sorted));
    if (this.layers.length === 0) return lanes;
    const [lower, upper] = [range.lower?.toString('latin1'), range.upper?.toString('latin1')];
    const maxReadBlocks = Math.ceil(READ_AHEAD_BLOCKS / Math.max(MIN_READ_AHEAD_PARTS, this.layers.length));
    this.#filters ??= this.layers.map((layer) => cache.filter(layer));
    const blooms = hash === undefined ? [] : this.#filters.map((filter) => filter.over(lower, upper));
    prefetchLines(blooms, hash ?? 0);
    for (let age = 0; age < this.layers.length; age++) {
      if (hash !== undefined && !mayContain(blooms[age], hash)) continue;
      const segments = segmentsBetween(this.layers[age], lower, upper);
      lanes.push(new Lane(lanes.length, range, blocksOf(segments, range, cache, maxReadBlocks)));
    }
    return lanes;
  }
}

/** What follows `prefix` in the names of the tables that start with it. */
export function namesUnder(prefix: string, tables: Iterable<TableId>): string[] {
  return [...tables].flatMap((table) =>
    typeof table === 'string' && table.startsWith(prefix) ? [table.slice(prefix.length)] : [],
  );
}

export function runBytes(runs: readonly Run[]): number {
  return runs.reduce((sum, run) => sum + run.bytes.length, 0);
}

/** Puts `run` before `runs`, merging it with those of about its size, so that many small writes make few runs. */
export function pushRun(run: Run, runs: readonly Run[]): Run[] {
  let bytes = run.bytes.length;
  let count = 0;
  for (const { length } of runs.map((older) => older.bytes)) {
    if (length > bytes * 2 || bytes + length > MAX_MERGED_RUN_BYTES) break;
    bytes += length;
    count++;
  }
  if (count === 0) return [run, ...runs];
  const merged = mergedEntries([run, ...runs.slice(0, count)]);
  const rest = runs.slice(count);
  return merged.length === 0 ? rest : [new Run(merged, true), ...rest];
}

/** The entries of `runs`, which are newest first, in order and without those that cancel. */
export function mergedEntries(runs: readonly Run[]): Buffer {
  const cursor = new Cursor(
    runs.map((source, age) => new Lane(age, {}, source.sorted)),
    false,
    true,
  );
  const merged = new EntryWriter(runBytes(runs));
  while (cursor.next()) merged.copy(cursor.bytes, cursor.entry, cursor.weight);
  return merged.out.written();
}
