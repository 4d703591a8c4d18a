/** Reads files by range. Each file is a partition, and its offsets are bytes. */

import { SqlError, SqlState } from '../../types/errors.ts';
import type { Chunk, Position, ReadRequest, Source } from '../connector.ts';
import { MAX_OPEN_PARTITIONS } from '../content/content.ts';
import type { ContentReader } from '../content/reader.ts';
import type { FileInfo } from './disk.ts';
import { DiskContent, Moved } from './disk-content.ts';
import { list } from './glob.ts';
import { firstPathOf, Partitions, rewritten } from './partitions.ts';
import { FINGERPRINT_BYTES, type FilePosition } from './position.ts';
import { ReadAhead } from './read-ahead.ts';
import { Watcher } from './watcher.ts';

export class FileSource implements Source {
  readonly maxOpenPartitions = MAX_OPEN_PARTITIONS;
  readonly #pattern: string;
  readonly #reader: ContentReader;
  readonly #partitions = new Partitions();
  readonly #readAhead = new ReadAhead();
  readonly #watcher = new Watcher();
  #root = '/';
  #files: ReadonlyMap<string, FileInfo> = new Map();
  #known: ReadonlyMap<string, FilePosition> = new Map();

  constructor(pattern: string, reader: ContentReader) {
    this.#pattern = pattern;
    this.#reader = reader;
  }

  async discover(known: ReadonlyMap<string, Position>): Promise<Map<string, number>> {
    const { files, root, folders } = await list(this.#pattern);
    this.#watcher.follow(folders, files.length);
    this.#root = root;
    this.#known = known as ReadonlyMap<string, FilePosition>;
    this.#files = await this.#partitions.assign(files, this.#known);
    return new Map([...this.#files].map(([partition, file]) => [partition, file.size]));
  }

  async read(request: ReadRequest): Promise<Chunk> {
    const chunk = await this.#readUnlessMoved(request);
    if (chunk) return chunk;
    // The file may only have been renamed since it was listed.
    await this.discover(this.#known);
    const retried = await this.#readUnlessMoved(request);
    if (retried) return retried;
    const file = this.#files.get(request.partition);
    if (file) throw rewritten(file.path, 'truncated');
    throw new SqlError(SqlState.undefinedFile, `file "${request.partition}" no longer exists`);
  }

  #readUnlessMoved(request: ReadRequest): Promise<Chunk | undefined> {
    return this.#read(request).catch((error: unknown) => (error instanceof Moved ? undefined : Promise.reject(error)));
  }

  async #read(request: ReadRequest): Promise<Chunk> {
    const { partition } = request;
    const from = request.from?.offset ? (request.from as FilePosition) : undefined;
    const nothing: Chunk = { to: request.from ?? { offset: 0 }, batches: [], rejects: [] };
    if (nothing.to.offset >= request.end) return nothing;
    const file = this.#files.get(partition);
    if (!file || file.size < request.end) throw new Moved();

    const content = new DiskContent(file, this.#root, firstPathOf(partition), this.#readAhead);
    const chunk = await this.#reader.read(content, request, this.#known.get(partition));
    if (from && (await content.checksumBefore(from.offset)) !== from.tail) throw rewritten(file.path, 'replaced');
    if (!chunk) return nothing;
    const { offset } = chunk.to;
    const hasHead = from && from.offset >= FINGERPRINT_BYTES;
    const to: FilePosition = {
      ...chunk.to,
      head: hasHead ? from.head : await content.checksumBefore(Math.min(offset, FINGERPRINT_BYTES)),
      tail: await content.checksumBefore(offset),
      path: file.path,
      identity: file.identity,
      size: file.size,
    };
    return { ...chunk, to };
  }

  watch(wake: () => void): void {
    this.#watcher.listen(wake);
  }

  async close(): Promise<void> {
    this.#watcher.close();
    this.#reader.close();
    await this.#readAhead.close();
  }
}
