/**
 * Keeps what is written to and read from `files/` on the local disk. Other names, and `get`, go to the store.
 *
 * Objects are fetched and kept in aligned pieces, so neighbouring small reads cost one request. A run of missing
 * pieces is fetched in one request too, and whoever needs a piece that is on its way waits for that request.
 * A piece is always a prefix of its aligned range: it is shorter where the object ends. The exception is an object
 * that we write ourselves: its first piece is all of it, since reads are cheaper from few files.
 */

import { createHash } from 'node:crypto';
import type { Soon } from '../../types/deferred.ts';
import { MissingObject, type Store } from '../store.ts';
import { isNeverReused } from './names.ts';
import { PieceFolder } from './piece-folder.ts';

/** S3 sends this much in less time than it takes to start answering. */
export const PIECE_BYTES = 256 * 1024;

/** A piece leaves the cache all at once, so none may be a large part of it. */
const MAX_PIECE_SHARE = 1 / 32;

/** Warming leaves room for what is read on demand, and fetches this much in a request. */
const MAX_WARMED_SHARE = 0.8;
const WARMING_BYTES = 16 * PIECE_BYTES;

export interface DiskCacheOptions {
  readonly folder: string;
  readonly maxBytes: number;
}

/** A store that can read past the end of an object, which saves the cache a request for the last piece. */
export interface RangeStore extends Store {
  /** Like `read`, but returns fewer bytes where the object ends. `length` is above zero. */
  readUpTo(name: string, offset: number, length: number): Promise<Buffer>;
}

/** Closing the result closes `store`. */
export async function withDiskCache(store: Store, { folder, maxBytes }: DiskCacheOptions): Promise<Store> {
  const pieces = new PieceFolder(folder, maxBytes);
  await pieces.load();
  return new CachedStore(store, pieces, maxBytes);
}

/** The share of one piece in a read. */
interface Part {
  readonly key: string;
  /** Where the piece starts in its object. */
  readonly pieceStart: number;
  /** Where `target` starts in the piece. */
  readonly offset: number;
  readonly target: Buffer;
}

class CachedStore implements Store {
  readonly location: string;
  readonly #store: Store | RangeStore;
  readonly #pieces: PieceFolder;
  /** Pieces on their way, by key. Each stays here until it is on the disk. */
  readonly #fetches = new Map<string, Promise<Buffer>>();
  /** By name: the key of the first piece. */
  readonly #firstKeys = new Map<string, string>();
  readonly #maxBytes: number;

  constructor(store: Store, pieces: PieceFolder, maxBytes: number) {
    this.location = store.location;
    this.#store = store;
    this.#pieces = pieces;
    this.#maxBytes = maxBytes;
  }

  get(name: string): Promise<Buffer | undefined> {
    return this.#store.get(name);
  }

  list(folder: string): Promise<string[]> {
    return this.#store.list(folder);
  }

  async read(name: string, offset: number, length: number): Promise<Buffer> {
    if (!isNeverReused(name) || length === 0) return this.#store.read(name, offset, length);
    const firstKey = this.#firstKey(name);
    const kept = this.#pieces.has(firstKey, offset + length) && (await this.#pieces.read(firstKey, offset, length));
    if (kept) return kept;
    const bytes = Buffer.allocUnsafe(length);
    const parts = this.#split(name, offset, bytes);
    const isAbsent = ({ key, offset, target }: Part) =>
      !this.#fetches.has(key) && !this.#pieces.has(key, offset + target.length);
    for (let first = 0; first < parts.length; first++) {
      let end = first;
      while (end < parts.length && isAbsent(parts[end])) end++;
      if (end > first) this.#fetch(name, parts.slice(first, end));
    }
    await Promise.all(parts.map((part) => this.#fill(name, part)));
    return bytes;
  }

  lend<T>(name: string, offset: number, length: number, use: (bytes: Buffer) => T): Soon<T | undefined> {
    if (!isNeverReused(name) || length === 0) return undefined;
    const firstKey = this.#firstKey(name);
    if (this.#pieces.has(firstKey, offset + length)) return this.#pieces.lend(firstKey, offset, length, use);
    const index = Math.floor(offset / PIECE_BYTES);
    return this.#pieces.lend(this.#keyOf(name, index), offset - index * PIECE_BYTES, length, use);
  }

  async evict(name: string, offset: number, length: number): Promise<void> {
    const firstKey = this.#firstKey(name);
    if (this.#pieces.has(firstKey, offset + 1)) await this.#pieces.drop(firstKey);
    for (let index = Math.floor(offset / PIECE_BYTES); index * PIECE_BYTES < offset + length; index++)
      await this.#pieces.drop(this.#keyOf(name, index));
  }

  async warm(sizes: ReadonlyMap<string, number>, isWanted: () => boolean): Promise<void> {
    let room = this.#maxBytes * MAX_WARMED_SHARE;
    for (const [name, size] of sizes) {
      room -= size;
      for (let offset = 0; offset < size && room >= 0 && isWanted(); offset += WARMING_BYTES) {
        const end = Math.min(size, offset + WARMING_BYTES);
        if (!this.#has(name, offset, end)) await this.read(name, offset, end - offset);
      }
    }
  }

  /** `start` is that of a piece. */
  #has(name: string, start: number, end: number): boolean {
    if (this.#pieces.has(this.#firstKey(name), end)) return true;
    for (let at = start; at < end; at += PIECE_BYTES)
      if (!this.#pieces.has(this.#keyOf(name, at / PIECE_BYTES), Math.min(PIECE_BYTES, end - at))) return false;
    return true;
  }

  async #fill(name: string, part: Part): Promise<void> {
    const { key, offset, target } = part;
    const kept = !this.#fetches.has(key) && (await this.#pieces.read(key, offset, target.length));
    if (kept) return void kept.copy(target);
    const end = offset + target.length;
    let piece = await (this.#fetches.get(key) ?? this.#fetch(name, [part])[0]);
    // Without `readUpTo`, a last piece reaches only as far as the read that asked for it.
    if (piece.length < end && !('readUpTo' in this.#store)) piece = await this.#fetch(name, [part])[0];
    if (piece.length < end) throw new MissingObject(this, name);
    piece.copy(target, 0, offset, end);
  }

  /** Starts one request for the pieces of `parts`, which follow one another. */
  #fetch(name: string, parts: readonly Part[]): Promise<Buffer>[] {
    const start = parts[0].pieceStart;
    const last = parts[parts.length - 1];
    const needed = last.pieceStart + last.offset + last.target.length - start;
    const download = this.#download(name, start, parts.length * PIECE_BYTES, needed);
    return parts.map(({ key, pieceStart }) => {
      const fetch = download
        .then(async (bytes) => {
          const piece = bytes.subarray(pieceStart - start, pieceStart - start + PIECE_BYTES);
          await this.#pieces.write(key, piece);
          return piece;
        })
        .finally(() => this.#fetches.get(key) === fetch && this.#fetches.delete(key));
      this.#fetches.set(key, fetch);
      return fetch;
    });
  }

  async #download(name: string, start: number, wanted: number, needed: number): Promise<Buffer> {
    const store = this.#store;
    if ('readUpTo' in store) return store.readUpTo(name, start, wanted);
    // Coming back empty rather than failing keeps one read past the end from failing those that share its request.
    for (const length of new Set([wanted, needed])) {
      try {
        return await store.read(name, start, length);
      } catch (error) {
        if (!(error instanceof MissingObject)) throw error;
      }
    }
    return Buffer.alloc(0);
  }

  async create(name: string, bytes: Buffer): Promise<boolean> {
    const holdsBytes = await this.#store.create(name, bytes);
    if (!holdsBytes || !isNeverReused(name)) return holdsBytes;
    if (bytes.length <= this.#maxBytes * MAX_PIECE_SHARE) await this.#pieces.write(this.#firstKey(name), bytes);
    else for (const { key, target } of this.#split(name, 0, bytes)) await this.#pieces.write(key, target);
    return true;
  }

  async delete(names: readonly string[]): Promise<void> {
    await this.#store.delete(names);
    await this.forget(names);
  }

  async forget(names: readonly string[]): Promise<void> {
    const objects = new Set(names.filter(isNeverReused).map((name) => objectOf(this.#firstKey(name))));
    for (const name of names) this.#firstKeys.delete(name);
    if (objects.size === 0) return;
    const isDoomed = (key: string) => objects.has(objectOf(key));
    await Promise.allSettled([...this.#fetches].filter(([key]) => isDoomed(key)).map(([, fetch]) => fetch));
    await this.#pieces.delete(isDoomed);
  }

  async close(): Promise<void> {
    await this.#store.close();
    await Promise.allSettled(this.#fetches.values());
    this.#pieces.close();
  }

  /** Cuts `bytes`, which lie at `offset` in the object, at the boundaries of pieces. */
  #split(name: string, offset: number, bytes: Buffer): Part[] {
    const parts: Part[] = [];
    for (let done = 0; done < bytes.length; ) {
      const index = Math.floor((offset + done) / PIECE_BYTES);
      const pieceStart = index * PIECE_BYTES;
      const target = bytes.subarray(done, pieceStart + PIECE_BYTES - offset);
      parts.push({ key: this.#keyOf(name, index), pieceStart, offset: offset + done - pieceStart, target });
      done += target.length;
    }
    return parts;
  }

  #keyOf(name: string, index: number): string {
    return `${objectOf(this.#firstKey(name))}-${index}`;
  }

  #firstKey(name: string): string {
    let key = this.#firstKeys.get(name);
    if (key === undefined) {
      // The folder may have served another store before.
      key = `${createHash('sha256').update(`${this.location}/${name}`).digest('hex').slice(0, 32)}-0`;
      this.#firstKeys.set(name, key);
    }
    return key;
  }
}

function objectOf(key: string): string {
  return key.slice(0, key.indexOf('-'));
}
