/**
 * Runs compactions in the background, a few at a time. Small layers have a job of their own: each checkpoint adds one
 * to every table that has changed, and they would pile up behind long jobs.
 */

import { SqlError, SqlState } from '../../types/errors.ts';
import { type Compaction, chooseCompactions } from './compaction.ts';
import type { FileTracker } from './file-tracker.ts';
import type { Filer } from './filer.ts';
import { filesIn, type Layer, layerBytes, type Segment } from './segment.ts';
import type { TableId, Tree } from './tree.ts';

const MAX_LONG_JOBS = 2;
/** Of a memtable. */
const SMALL_SHARE = 0.25;
/** Past this many layers in a table, writers wait. */
const MAX_LAYERS = 30;
/** Past this many, work that can wait should. */
const STRAINED_LAYERS = 18;

export interface CompactorOptions {
  readonly trees: Map<TableId, Tree>;
  readonly filer: Filer;
  readonly files: FileTracker;
  /** The layers of other files are left as they are. */
  readonly mayRewrite?: (file: string) => boolean;
  /** These have been replaced in `trees`. */
  readonly onReplaced: (layers: readonly Layer[]) => void;
  readonly onFailure: (cause: unknown) => void;
  readonly warn: (message: string) => void;
}

export class Compactor {
  readonly #options: CompactorOptions;
  /** Each with its inputs. */
  readonly #jobs = new Map<readonly Compaction[], Promise<void>>();
  /** Files that a compaction could not read. The layers that use them are left as they are. */
  readonly #damaged = new Set<string>();
  #quick: readonly Compaction[] = [];
  #mostLayers = 0;
  #isClosed = false;

  constructor(options: CompactorOptions) {
    this.#options = options;
  }

  get isIdle(): boolean {
    return this.#jobs.size === 0;
  }

  /** Some table has too many layers, and a job is under way. */
  get isBehind(): boolean {
    return this.#mostLayers > MAX_LAYERS && !this.isIdle;
  }

  get isStrained(): boolean {
    return this.#mostLayers > STRAINED_LAYERS && !this.isIdle;
  }

  /** Call it when layers have changed. */
  review(): void {
    const { trees } = this.#options;
    this.#mostLayers = [...trees.values()].reduce((most, { layers }) => Math.max(most, layers.length), 0);
    if (this.#isClosed) return;
    const long = [...this.#jobs.keys()].filter((job) => job !== this.#quick);
    if (long.length < MAX_LONG_JOBS) {
      // Freeing space can take long and can wait, so it leaves the other job to keeping layers few.
      const mayFree = !long.flat().some(({ frees }) => frees);
      const chosen = chooseCompactions(trees, this.#availability(), mayFree);
      void this.#start(chosen.filter(({ layers, frees }) => frees || !layers.every(this.#isSmall)));
    }
    if (this.#jobs.has(this.#quick)) return;
    const isAvailable = this.#availability();
    this.#quick = chooseCompactions(trees, (layer) => this.#isSmall(layer) && isAvailable(layer), false);
    void this.#start(this.#quick);
  }

  /** Merges all the layers that a table has now, unless they are small together. */
  async consolidate(table: TableId): Promise<void> {
    const layers = (): readonly Layer[] => this.#options.trees.get(table)?.layers ?? [];
    const isBusy = (): boolean => [...this.#jobs.keys()].flat().some((compaction) => compaction.table === table);
    while (layers().length > 1 && !this.#isSmall(layers().flat()) && !this.#isClosed) {
      if (!isBusy()) return this.#start([{ table, layers: layers(), isBottom: true, frees: true }]);
      await Promise.race(this.#jobs.values());
    }
  }

  async settled(): Promise<void> {
    while (!this.isIdle) await Promise.race(this.#jobs.values());
  }

  async keepUp(): Promise<void> {
    while (this.isBehind) await Promise.race(this.#jobs.values());
  }

  close(): void {
    this.#isClosed = true;
  }

  readonly #isSmall = (layer: Layer): boolean => layerBytes(layer) <= this.#options.filer.memtableBytes * SMALL_SHARE;

  #availability(): (layer: Layer) => boolean {
    const busy = new Set([...this.#jobs.keys()].flat().flatMap(({ layers }) => layers));
    const isBarred = ({ file }: Segment): boolean =>
      this.#damaged.has(file) || this.#options.mayRewrite?.(file) === false;
    return (layer) => !busy.has(layer) && !layer.some(isBarred);
  }

  async #start(chosen: readonly Compaction[]): Promise<void> {
    if (chosen.length === 0) return;
    const job = this.#run(chosen).catch(this.#options.onFailure);
    this.#jobs.set(chosen, job);
    await job;
  }

  async #run(chosen: readonly Compaction[]): Promise<void> {
    const { trees, filer, files, onReplaced } = this.#options;
    const { release } = files.hold();
    let merged: Layer[][];
    try {
      const filings = chosen.map((compaction) => ({ ...compaction, runs: [] }));
      merged = await filer.file(filings, (name) => files.add(name));
    } catch (error) {
      return this.#setAside(error, chosen);
    } finally {
      release();
      this.#jobs.delete(chosen);
    }
    for (const [i, { table, layers }] of chosen.entries()) {
      const tree = trees.get(table);
      const at = tree?.layers.indexOf(layers[0]) ?? 0;
      if (tree) trees.set(table, tree.with(tree.runs, tree.layers.toSpliced(at, layers.length, ...merged[i])));
    }
    onReplaced(chosen.flatMap(({ layers }) => layers));
  }

  /** Damage must not stop the whole database, or nobody could ever drop the table that has it. */
  #setAside(error: unknown, chosen: readonly Compaction[]): void {
    if (!(error instanceof SqlError) || error.code !== SqlState.dataCorrupted) throw error;
    const file = [...filesIn(chosen.flatMap(({ layers }) => layers))].find((name) => error.message.includes(name));
    if (file === undefined) throw error;
    this.#damaged.add(file);
    this.#options.warn(`cannot compact: ${error.message}`);
  }
}
