/** Turns runs and layers into new layers, in the files of one store. */

import { assert, SqlError, SqlState } from '../../types/errors.ts';
import { type Store, StoreUnavailable } from '../store.ts';
import type { Merge } from './merge.ts';
import type { Run } from './run.ts';
import { type Layer, layerBytes } from './segment.ts';

const MAX_SEGMENT_BYTES = 8 * 1024 * 1024;
const MAX_FILE_BYTES = 32 * 1024 * 1024;

export interface FilerOptions {
  readonly store: Store;
  /** Names that nobody else uses: a number and `.sst` are added to it. */
  readonly filePrefix: () => string;
  readonly memtableBytes: number;
  readonly merge: Merge;
}

/** Both lists are newest first. */
export interface Filing {
  readonly runs: readonly Run[];
  readonly layers: readonly Layer[];
  /** Nothing older lies beneath. */
  readonly isBottom: boolean;
  /** The old files must fall out of use. */
  readonly frees?: boolean;
}

export class Filer {
  readonly memtableBytes: number;
  readonly #options: FilerOptions;
  readonly #segmentBytes: number;
  #fileCount = 0;
  #isClosed = false;

  constructor(options: FilerOptions) {
    this.memtableBytes = options.memtableBytes;
    this.#options = options;
    this.#segmentBytes = Math.min(MAX_SEGMENT_BYTES, Math.ceil(options.memtableBytes / 2));
  }

  owns(file: string): boolean {
    return file.startsWith(this.#options.filePrefix());
  }

  /** Returns one layer for each filing, or none where nothing is left. `onFile` hears of each file before it exists. */
  async file(filings: readonly Filing[], onFile: (name: string) => void): Promise<Layer[][]> {
    const joined = filings.map((filing) => this.#joined(filing));
    const merged = await this.#mergeAndRefetch(
      filings.filter((_, i) => !joined[i]),
      onFile,
    );
    return joined.map((layer) => [layer ?? (merged.shift() as Layer)].filter(({ length }) => length > 0));
  }

  close(): void {
    this.#isClosed = true;
  }

  /** Layers that do not overlap, as after a load in key order, are one already. Small segments are still rewritten. */
  #joined({ runs, layers, frees }: Filing): Layer | undefined {
    if (frees || runs.length > 0) return undefined;
    const ordered = layers.toSorted((a, b) => (a[0].lower < b[0].lower ? -1 : 1));
    const areApart = ordered.slice(1).every((next, i) => {
      const upper = ordered[i].at(-1)?.upper;
      return upper !== undefined && upper <= next[0].lower;
    });
    const segments = ordered.flat();
    return areApart && layerBytes(segments) * 4 >= segments.length * this.#segmentBytes ? segments : undefined;
  }

  /** Bytes may be damaged on their way from the store, so a file that fails a checksum is fetched once more. */
  async #mergeAndRefetch(filings: readonly Filing[], onFile: (name: string) => void): Promise<Layer[]> {
    const refetched = new Set<string>();
    for (;;) {
      try {
        return await this.#merge(filings, onFile);
      } catch (error) {
        if (!(error instanceof SqlError) || error.code !== SqlState.dataCorrupted) throw error;
        // Only the code and the message of an error come back from the merge thread.
        const damaged = filings.flatMap(({ layers }) => layers.flat()).find(({ file }) => error.message.includes(file));
        if (!damaged) throw error;
        await this.#options.store.evict?.(damaged.file, 0, damaged.fileBytes);
        if (refetched.has(damaged.file) || this.#isClosed) throw error;
        refetched.add(damaged.file);
      }
    }
  }

  async #merge(filings: readonly Filing[], onFile: (name: string) => void): Promise<Layer[]> {
    if (filings.length === 0) return [];
    const { store, filePrefix, memtableBytes, merge } = this.#options;
    if (this.#isClosed) throw new StoreUnavailable(store, 'the database has stopped');
    const tasks = filings.map(({ runs, layers, isBottom }) => ({
      runs: runs.map((run) => run.bytes),
      layers,
      isBottom,
    }));
    return merge(
      { tasks, segmentBytes: this.#segmentBytes, fileBytes: Math.min(MAX_FILE_BYTES, memtableBytes) },
      {
        read: (...range) => store.read(...range),
        write: async (bytes) => {
          const name = `${filePrefix()}${this.#fileCount++}.sst`;
          onFile(name);
          assert(await store.create(name, bytes), `nobody else writes ${name}`);
          return name;
        },
      },
    );
  }
}
