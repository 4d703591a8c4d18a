/**
 * The log-structured merge tree: named tables of bytes. Writes go to runs in memory; a flush turns all
 * runs into one new layer for each table; compaction merges layers. Nothing here is durable until a manifest
 * names the layers that a flush returned.
 */

import { messageOf } from '../../types/errors.ts';
import type { Store } from '../store.ts';
import { BlockCache, type CacheBounds, type Files } from './block-cache.ts';
import { Compactor, type CompactorOptions } from './compactor.ts';
import { FileTracker, type Hold } from './file-tracker.ts';
import { Filer, type FilerOptions } from './filer.ts';
import { Overflow } from './overflow.ts';
import type { Run } from './run.ts';
import { filesIn, type Layer, type Segment } from './segment.ts';
import { namesUnder, pushRun, runBytes, type TableId, Tree } from './tree.ts';

const SCRATCH_PREFIX = 'files/scratch-';
/** With no background work under way, this much is flushed already, which leaves a checkpoint less to wait for. */
const EARLY_FLUSH_BYTES = 12 * 1024 * 1024;

/** The layers of every table that has any. */
export type Version = readonly (readonly [table: TableId, layers: readonly Layer[]])[];

export interface LsmOptions extends FilerOptions {
  readonly version: Version;
  /** For what queries spill. It starts empty, and need not survive the process. */
  readonly scratch: Store;
  /** Runs are flushed at this size, and writers wait at twice it. */
  readonly memtableBytes: number;
  readonly cacheBounds: CacheBounds;
  /** While the store is away, what writers add could only pile up in memory. The result resolves when it is back. */
  readonly outage?: () => Promise<void> | undefined;
  readonly mayRewrite?: CompactorOptions['mayRewrite'];
  /** Background work has failed, or has changed the version. */
  readonly onFailure: (cause: unknown) => void;
  readonly onCompacted: () => void;
  readonly warn: (message: string) => void;
}

export interface Snapshot {
  tree(table: TableId): Tree;
  release(): void;
}

export class Lsm {
  readonly files = new FileTracker();
  readonly cache: BlockCache;
  readonly empty: Tree;
  /** The size of the files that flushes have stored. */
  flushedBytes = 0;
  readonly #options: LsmOptions;
  readonly #filer: Filer;
  readonly #scratch: Filer;
  readonly #compactor: Compactor;
  readonly #trees = new Map<TableId, Tree>();
  /** Tables that have been dropped, and whose trees a flush still needs. */
  readonly #dropping = new Set<TableId>();
  /** For each table, its newest runs: those that no flush has taken yet. */
  #fresh = new Map<TableId, readonly Run[]>();
  #freshBytes = 0;
  #flushingBytes = 0;
  /** Between `begin` and `publish`: the tables that have changed, as they were before. */
  #unpublished: { readonly before: Map<TableId, Tree>; readonly hold: Hold } | undefined;
  #flushes: Promise<unknown> = Promise.resolve();

  constructor(options: LsmOptions) {
    this.#options = options;
    this.#filer = new Filer(options);
    this.#scratch = new Filer({ ...options, store: options.scratch, filePrefix: () => SCRATCH_PREFIX });
    const storeOf = (file: string): Store => (this.#scratch.owns(file) ? options.scratch : options.store);
    const files: Files = {
      read: (file, offset, length) => storeOf(file).read(file, offset, length),
      lend: (file, offset, length, use) => storeOf(file).lend?.(file, offset, length, use),
      evict: async (file, offset, length) => storeOf(file).evict?.(file, offset, length),
    };
    this.cache = new BlockCache(files, options.cacheBounds);
    this.empty = new Tree([], [], this.cache);
    this.#compactor = new Compactor({
      ...options,
      trees: this.#trees,
      filer: this.#filer,
      files: this.files,
      onReplaced: (layers) => {
        this.cache.forget(layers);
        this.#settle();
        options.onCompacted();
      },
    });
    for (const [table, layers] of options.version) this.#trees.set(table, this.empty.with([], layers));
    this.files.update(filesOf(options.version));
  }

  /** Compaction is near to making all writers wait. */
  get isStrained(): boolean {
    return this.#compactor.isStrained;
  }

  /** The table with every write so far. Its files are safe until `publish`. */
  tree(table: TableId): Tree {
    return this.#trees.get(table) ?? this.empty;
  }

  namesUnder(prefix: string): string[] {
    return namesUnder(prefix, this.#trees.keys()).filter((name) => !this.#dropping.has(prefix + name));
  }

  /** The table as of the last `publish`. To read it across an `await`, take a snapshot. */
  published(table: TableId): Tree {
    return this.#unpublished?.before.get(table) ?? this.tree(table);
  }

  /** Some tables, or all, as of the last `publish`. */
  snapshot(tables: Iterable<TableId> = [...this.#trees.keys(), ...(this.#unpublished?.before.keys() ?? [])]): Snapshot {
    const trees = new Map<TableId, Tree>();
    for (const table of tables) trees.set(table, this.published(table));
    const { release } = this.files.hold(this.#unpublished?.hold.since);
    return { tree: (table) => trees.get(table) ?? this.empty, release };
  }

  /** Hides the writes that follow from snapshots, until `publish` shows them all at once. */
  begin(): void {
    this.#unpublished = { before: new Map(), hold: this.files.hold() };
  }

  publish(): void {
    this.#unpublished?.hold.release();
    this.#unpublished = undefined;
  }

  write(table: TableId, run: Run): void {
    if (run.bytes.length === 0) return;
    this.#unpublished?.before.set(table, this.published(table));
    const tree = this.tree(table);
    const before = this.#fresh.get(table) ?? [];
    const after = pushRun(run, before);
    this.#fresh.set(table, after);
    this.#freshBytes += runBytes(after) - runBytes(before);
    this.#trees.set(table, tree.with([...after, ...tree.runs.slice(before.length)]));
  }

  /** Adds layers of ADDs that are in the store already. Nobody may flush until it resolves. */
  async adopt(table: TableId, layers: readonly Layer[]): Promise<void> {
    // A flush under way has promised a version without them.
    await this.#flushes;
    await this.#compactor.keepUp();
    this.#unpublished?.before.set(table, this.published(table));
    const tree = this.tree(table);
    this.#trees.set(table, tree.with(tree.runs, [...layers, ...tree.layers]));
    this.#settle();
  }

  /** Its files are in the store, so that `adopt` can take them. */
  durableOverflow(): Overflow {
    return new Overflow(this.#filer, (name) => this.files.add(name), this.files.hold().release);
  }

  scratchOverflow(): Overflow {
    const { scratch, warn } = this.#options;
    const names: string[] = [];
    const release = (): void =>
      void scratch.delete(names.splice(0)).catch((error) => warn(`cannot delete a scratch file: ${messageOf(error)}`));
    return new Overflow(this.#scratch, (name) => names.push(name), release);
  }

  /** The table must not be written again. */
  drop(table: TableId): void {
    this.#unpublished?.before.set(table, this.published(table));
    this.#freshBytes -= runBytes(this.#fresh.get(table) ?? []);
    this.#fresh.delete(table);
    this.#dropping.add(table);
    // A flush under way has promised a version from before the drop.
    this.#flushes = this.#flushes.then(() => {
      this.cache.forget(this.tree(table).layers);
      this.#trees.delete(table);
      this.#dropping.delete(table);
    });
    this.#flushes.catch(this.#options.onFailure);
  }

  /** Writers call this now and then. It starts a flush if one is due, and waits while background work is behind. */
  async makeRoom(): Promise<void> {
    const { memtableBytes, outage } = this.#options;
    const away = outage?.();
    if (away) await away;
    if (this.#compactor.isBehind) await this.#compactor.keepUp();
    const isIdle = this.#flushingBytes === 0 && this.#compactor.isIdle;
    if (this.#freshBytes < Math.min(memtableBytes, isIdle ? EARLY_FLUSH_BYTES : Infinity)) return;
    if (this.#flushingBytes >= memtableBytes) await this.#flushes;
    this.flush().catch(this.#options.onFailure);
  }

  /** Resolves with a version that holds exactly what had been written when it was called. */
  flush(): Promise<Version> {
    const fresh = [...this.#fresh].filter(([, runs]) => runs.length > 0);
    const bytes = this.#freshBytes;
    const tables = [...this.#trees];
    this.#fresh = new Map();
    this.#freshBytes = 0;
    this.#flushingBytes += bytes;
    const { release } = this.files.hold();

    const flushed = this.#flushes.then(async () => {
      const filings = fresh.map(([table, runs]) => ({
        runs,
        layers: [],
        isBottom: this.#trees.get(table)?.layers.length === 0,
      }));
      const added = await this.#filer.file(filings, (name) => this.files.add(name));
      for (const [i, [table, runs]] of fresh.entries()) {
        const tree = this.#trees.get(table);
        if (tree) this.#trees.set(table, tree.with(tree.runs.slice(0, -runs.length), [...added[i], ...tree.layers]));
      }
      for (const { start, end } of added.flat(2)) this.flushedBytes += end - start;
      this.#flushingBytes -= bytes;
      this.#settle();
      return tables.map(([table]) => [table, this.tree(table).layers] as const).filter(([, all]) => all.length > 0);
    });
    this.#flushes = flushed;
    return flushed.finally(release);
  }

  /** Forgets all that it holds, for another version. What is cached of the segments that both have is kept. Nobody may write meanwhile. */
  async rebase(version: Version): Promise<void> {
    await this.#flushes;
    await this.#compactor.settled();
    const nameOf = ({ file, start }: Segment): string => `${file} ${start}`;
    const old = new Map(
      [...this.#trees.values()].flatMap(({ layers }) => layers.flat()).map((each) => [nameOf(each), each]),
    );
    for (const table of [...this.#trees.keys(), ...version.map(([table]) => table)])
      this.#unpublished?.before.set(table, this.published(table));
    this.#trees.clear();
    this.#fresh.clear();
    this.#freshBytes = 0;
    function known(segment: Segment): Segment {
      const found = old.get(nameOf(segment)) ?? segment;
      old.delete(nameOf(segment));
      return found;
    }
    for (const [table, layers] of version)
      this.#trees.set(
        table,
        this.empty.with(
          [],
          layers.map((layer) => layer.map(known)),
        ),
      );
    this.cache.forget([[...old.values()]]);
    this.#settle();
  }

  /** Reads indexes and filters ahead of need, for as long as they fit with room to spare. */
  async warm(isWanted: () => boolean): Promise<void> {
    let room = this.#options.cacheBounds.indexBytes / 2;
    for (const segment of [...this.#trees.values()].flatMap(({ layers }) => layers.flat())) {
      room -= segment.end - segment.indexStart;
      if (room < 0 || !isWanted()) return;
      await this.cache.index(segment);
    }
  }

  /** Afterwards, no scan spends time on entries that had been flushed and cancel each other. */
  consolidate(table: TableId): Promise<void> {
    return this.#compactor.consolidate(table);
  }

  /** Starts no more background work. */
  close(): void {
    for (const part of [this.#compactor, this.#filer, this.#scratch]) part.close();
  }

  #settle(): void {
    this.files.update(filesIn([...this.#trees.values()].flatMap((tree) => tree.layers)));
    this.#compactor.review();
  }
}

export function filesOf(version: Version): Set<string> {
  return filesIn(version.flatMap(([, layers]) => layers));
}
