/** Runs compactions in the background, a few at a time, so that a long one does not let new layers pile up. */

import { SqlError, SqlState } from '../../types/errors.ts';
import { type Compaction, chooseCompactions } from './compaction.ts';
import type { FileTracker } from './file-tracker.ts';
import type { Filer } from './filer.ts';
import { filesIn, type Layer } from './segment.ts';
import type { TableId, Tree } from './tree.ts';

const MAX_JOBS = 2;
/** Past this many layers in a table, writers wait. */
const MAX_LAYERS = 30;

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
  #isClosed = false;

  constructor(options: CompactorOptions) {
    this.#options = options;
  }

  get isIdle(): boolean {
    return this.#jobs.size === 0;
  }

  /** Call it when layers have changed. */
  review(): void {
    if (this.#jobs.size >= MAX_JOBS || this.#isClosed) return;
    const busy = new Set([...this.#jobs.keys()].flat().flatMap(({ layers }) => layers));
    const isAvailable = (layer: Layer): boolean =>
      !busy.has(layer) &&
      !layer.some(({ file }) => this.#damaged.has(file) || this.#options.mayRewrite?.(file) === false);
    // Freeing space can take long and can wait, so it leaves the other job to keeping layers few.
    const isFreeing = [...this.#jobs.keys()].flat().some(({ frees }) => frees);
    const chosen = chooseCompactions(this.#options.trees, isAvailable, !isFreeing);
    if (chosen.length > 0) void this.#start(chosen);
  }

  /** Merges all the layers that a table has now. */
  async consolidate(table: TableId): Promise<void> {
    const isBusy = (): boolean => [...this.#jobs.keys()].flat().some((compaction) => compaction.table === table);
    while (isBusy() && !this.#isClosed) await Promise.race(this.#jobs.values());
    const layers = this.#options.trees.get(table)?.layers ?? [];
    if (layers.length > 1 && !this.#isClosed) await this.#start([{ table, layers, isBottom: true, frees: true }]);
  }

  async settled(): Promise<void> {
    while (!this.isIdle) await Promise.race(this.#jobs.values());
  }

  /** Waits while some table has too many layers. */
  async keepUp(): Promise<void> {
    const { trees } = this.#options;
    while (!this.isIdle && [...trees.values()].some(({ layers }) => layers.length > MAX_LAYERS))
      await Promise.race(this.#jobs.values());
  }

  close(): void {
    this.#isClosed = true;
  }

  #start(chosen: readonly Compaction[]): Promise<void> {
    const job = this.#run(chosen).catch(this.#options.onFailure);
    this.#jobs.set(chosen, job);
    return job;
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
