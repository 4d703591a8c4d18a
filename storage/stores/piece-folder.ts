/**
 * Pieces of objects, kept as files in a folder of bounded size. One process uses the folder at a time.
 * Nothing is synced and no failure is reported: whatever is lost, torn or unreadable is a miss.
 *
 * A file is named `object-index-length-serial`, so that listing the folder is all it takes to start. Serial
 * numbers only grow, so a file is never written twice. It holds the piece in sectors, each with its own
 * checksum, so that a small read checks little more than it needs:
 *
 *   sector (4 KiB, the last one shorter) | CRC-32 of the sector, seeded by the file's name and its number | ...
 */

import { mkdir, readdir, unlink, writeFile } from 'node:fs/promises';
import { sep } from 'node:path';
import { crc32 } from 'node:zlib';
import type { Soon } from '../../types/deferred.ts';
import { FileReads } from './file-reads.ts';
import { isOutOfDescriptors } from './open-files.ts';

const SECTOR_BYTES = 4 * 1024;
const CHECKSUM_BYTES = 4;
const FRAME_BYTES = SECTOR_BYTES + CHECKSUM_BYTES;
/** A large piece is written this much at a time. */
const WRITE_BYTES = 128 * SECTOR_BYTES;
/** Files take up whole blocks of the disk. */
const DISK_BLOCK_BYTES = 4096;

const FILE_NAME = /^([\da-f]{32}-\d+)-(\d+)-(\d+)$/;

interface Piece {
  readonly path: string;
  readonly length: number;
  /** The CRC-32 of its file's name. */
  readonly seed: number;
}

/** Pieces go by a key: 32 hexadecimal digits for the object, a hyphen, and an index. */
export class PieceFolder {
  readonly #folder: string;
  readonly #maxBytes: number;
  readonly #files = new FileReads();
  /** Least recently used first. */
  readonly #pieces = new Map<string, Piece>();
  /** Counts the files that are still being written too. */
  #usedBytes = 0;
  #nextSerial = 0;

  constructor(folder: string, maxBytes: number) {
    this.#folder = folder;
    this.#maxBytes = maxBytes;
  }

  /** Takes over what an earlier process kept. Files that are not pieces are left alone. */
  async load(): Promise<void> {
    const found = (await readdir(this.#folder).catch(() => [])).flatMap((file) => {
      const [, key, length, serial] = FILE_NAME.exec(file) ?? [];
      return key === undefined ? [] : [{ key, file, length: Number(length), serial: Number(serial) }];
    });
    for (const { key, file, length, serial } of found.sort((a, b) => a.serial - b.serial)) {
      this.#nextSerial = serial + 1;
      this.#usedBytes += diskBytes(length);
      await this.#adopt(key, this.#piece(file, length));
    }
    await this.#evict();
  }

  /** Returns nothing on a miss. */
  async read(key: string, offset: number, length: number): Promise<Buffer | undefined> {
    const piece = this.#use(key, offset + length);
    if (piece === undefined) return undefined;
    const extent = framesOf(piece, offset, length);
    let bytes: Buffer | undefined;
    try {
      const frames = await this.#files.read(piece.path, extent.start, extent.length);
      if (frames.length === extent.length && areIntact(piece, frames, offset))
        bytes = unframed(frames.subarray(offset % SECTOR_BYTES), offset, length);
    } catch (error) {
      // That says nothing against the piece.
      if (isOutOfDescriptors(error)) return undefined;
    }
    if (!bytes && this.#pieces.get(key) === piece) await this.drop(key);
    return bytes;
  }

  /** See `Store.lend`, whose caller checks the bytes. So it reads no more of a sector than is asked for. */
  lend<T>(key: string, offset: number, length: number, use: (bytes: Buffer) => T): Soon<T | undefined> {
    const piece = this.#use(key, offset + length);
    if (piece === undefined) return undefined;
    const start = placeOf(offset);
    const end = placeOf(offset + length - 1) + 1;
    return this.#files.lend(piece.path, start, end - start, (frames) => use(unframed(frames, offset, length)));
  }

  has(key: string, length: number): boolean {
    return (this.#pieces.get(key)?.length ?? 0) >= length;
  }

  async write(key: string, bytes: Buffer): Promise<void> {
    const size = diskBytes(bytes.length);
    if (bytes.length === 0 || size > this.#maxBytes) return;
    const file = `${key}-${bytes.length}-${this.#nextSerial++}`;
    const piece = this.#piece(file, bytes.length);
    this.#usedBytes += size;
    const isKept = (await this.#evict()) && (await this.#writeFile(piece, bytes));
    await (isKept ? this.#adopt(key, piece) : this.#remove(piece));
  }

  async drop(key: string): Promise<void> {
    const piece = this.#pieces.get(key);
    this.#pieces.delete(key);
    if (piece !== undefined) await this.#remove(piece);
  }

  async delete(isDoomed: (key: string) => boolean): Promise<void> {
    for (const key of [...this.#pieces.keys()].filter(isDoomed)) await this.drop(key);
  }

  close(): void {
    this.#files.close();
  }

  #use(key: string, length: number): Piece | undefined {
    const piece = this.#pieces.get(key);
    if (piece === undefined || piece.length < length) return undefined;
    this.#pieces.delete(key);
    this.#pieces.set(key, piece);
    return piece;
  }

  #piece(file: string, length: number): Piece {
    return { path: this.#folder + sep + file, length, seed: crc32(file) };
  }

  async #writeFile(piece: Piece, bytes: Buffer): Promise<boolean> {
    const write = () => writeFile(piece.path, framed(piece, bytes));
    try {
      await write().catch(() => mkdir(this.#folder, { recursive: true }).then(write));
      return true;
    } catch {
      // The disk may be full. Giving up the oldest piece lets newer ones in, and leaves room for the log.
      const [oldest] = this.#pieces.keys();
      if (oldest !== undefined) await this.drop(oldest);
      return false;
    }
  }

  async #adopt(key: string, piece: Piece): Promise<void> {
    const replaced = this.drop(key);
    this.#pieces.set(key, piece);
    await replaced;
  }

  /** Returns whether the folder is within its size. It is not if writes under way fill it on their own. */
  async #evict(): Promise<boolean> {
    for (const key of this.#pieces.keys()) {
      if (this.#usedBytes <= this.#maxBytes) break;
      await this.drop(key);
    }
    return this.#usedBytes <= this.#maxBytes;
  }

  async #remove(piece: Piece): Promise<void> {
    this.#usedBytes -= diskBytes(piece.length);
    await unlink(piece.path).catch(() => {});
    this.#files.forget(piece.path);
  }
}

/** The contents of a piece's file. Each part overwrites the last. */
function* framed(piece: Piece, bytes: Buffer): Generator<Buffer> {
  const frames = Buffer.allocUnsafe(fileBytes(Math.min(bytes.length, WRITE_BYTES)));
  for (let start = 0; start < bytes.length; start += WRITE_BYTES) {
    let length = 0;
    for (let at = start; at < Math.min(start + WRITE_BYTES, bytes.length); at += SECTOR_BYTES) {
      const content = bytes.subarray(at, at + SECTOR_BYTES);
      length += content.copy(frames, length);
      length = frames.writeUInt32BE(checksum(piece, at / SECTOR_BYTES, content), length);
    }
    yield frames.subarray(0, length);
  }
}

/** The whole sectors in a piece's file that hold `length` bytes at `offset` in the piece. */
function framesOf(piece: Piece, offset: number, length: number): { start: number; length: number } {
  const start = Math.floor(offset / SECTOR_BYTES) * FRAME_BYTES;
  const end = Math.ceil((offset + length) / SECTOR_BYTES) * FRAME_BYTES;
  return { start, length: Math.min(end, fileBytes(piece.length)) - start };
}

function areIntact(piece: Piece, frames: Buffer, offset: number): boolean {
  for (let sector = Math.floor(offset / SECTOR_BYTES), at = 0; at < frames.length; sector++, at += FRAME_BYTES) {
    const end = Math.min(at + FRAME_BYTES, frames.length) - CHECKSUM_BYTES;
    if (frames.readUInt32BE(end) !== checksum(piece, sector, frames.subarray(at, end))) return false;
  }
  return true;
}

/** The bytes at `offset` in a piece, with which `frames` starts. They are moved together within it. */
function unframed(frames: Buffer, offset: number, length: number): Buffer {
  const first = SECTOR_BYTES - (offset % SECTOR_BYTES);
  for (let to = first, at = first + CHECKSUM_BYTES; to < length; to += SECTOR_BYTES, at += FRAME_BYTES)
    frames.copyWithin(to, at, at + Math.min(SECTOR_BYTES, length - to));
  return frames.subarray(0, length);
}

/** Where a byte of a piece lies in its file. */
function placeOf(offset: number): number {
  return offset + Math.floor(offset / SECTOR_BYTES) * CHECKSUM_BYTES;
}

function fileBytes(length: number): number {
  return length + Math.ceil(length / SECTOR_BYTES) * CHECKSUM_BYTES;
}

function diskBytes(length: number): number {
  return Math.ceil(fileBytes(length) / DISK_BLOCK_BYTES) * DISK_BLOCK_BYTES;
}

function checksum(piece: Piece, sector: number, bytes: Buffer): number {
  return crc32(bytes, (piece.seed + sector) >>> 0);
}
