/**
 * A store in a local folder: one file for each object. Several processes may use the folder at once.
 *
 * An object is made in this order, so that after a crash it is there whole or not at all:
 *   1. Write a temporary file, and sync it.
 *   2. Link it under the object's name. Unlike a rename, this fails if the name is taken.
 *   3. Sync the object's folder, and those above it that this process has not synced yet.
 *
 * Each call is a trip to the thread pool, and a commit waits for all of this, so the rest is done beside those steps.
 * A sync that fails is never tried again on the same file.
 */

import { randomUUID } from 'node:crypto';
import { type FileHandle, link, mkdir, open, readdir, readFile, rm, stat, unlink } from 'node:fs/promises';
import { dirname, join, resolve, sep } from 'node:path';
import type { Soon } from '../../types/deferred.ts';
import { messageOf, SqlError, SqlState } from '../../types/errors.ts';
import { isDiskFull, MissingObject, type OpenObject, type Store, StoreUnavailable } from '../store.ts';
import { FileReads } from './file-reads.ts';
import { isOnLocalDisk, openInPlace } from './in-place.ts';
import { checkName, isNeverReused, prefixOf } from './names.ts';

const TEMPORARY_FOLDER = '.unfinished';
const MAX_CREATE_ATTEMPTS = 4;

export interface FolderOptions {
  /** The store may be another process's, so its temporary files are left alone. */
  readonly isGuest?: boolean;
}

/** Makes the folder if there is none. */
export async function openFolderStore(path: string, { isGuest }: FolderOptions = {}): Promise<Store> {
  const root = resolve(path);
  try {
    const firstMade = await mkdir(root, { recursive: true });
    if (firstMade !== undefined) for (const folder of foldersAbove(root, dirname(firstMade))) await syncFolder(folder);
  } catch (error) {
    throw new SqlError(SqlState.ioError, `cannot use ${root} as a store: ${messageOf(error)}`);
  }
  // Clears what a crash left. A live writer that loses its file starts again.
  if (!isGuest) await rm(join(root, TEMPORARY_FOLDER), { recursive: true, force: true }).catch(() => {});
  return new FolderStore(root, await isOnLocalDisk(root));
}

class FolderStore implements Store {
  readonly location: string;
  readonly isLocal: boolean;
  readonly #files = new FileReads();
  /** Folders that are known to survive a crash. A database has a handful. */
  readonly #durableFolders = new Set<string>();

  constructor(root: string, isLocal: boolean) {
    this.location = root;
    this.isLocal = isLocal;
  }

  get(name: string): Promise<Buffer | undefined> {
    return this.#unlessMissing(readFile(this.#pathOf(name)));
  }

  async read(name: string, offset: number, length: number): Promise<Buffer> {
    const path = this.#pathOf(name);
    const bytes = await this.#unlessMissing(this.#files.read(path, offset, length));
    // Reading nothing succeeds at any offset, so it says nothing of the file's size.
    const end = length > 0 ? offset + (bytes?.length ?? 0) : ((await this.#unlessMissing(stat(path)))?.size ?? 0);
    if (bytes === undefined || end < offset + length) throw new MissingObject(this, name);
    return bytes;
  }

  lend<T>(name: string, offset: number, length: number, use: (bytes: Buffer) => T): Soon<T | undefined> {
    return isNeverReused(name) && length > 0 ? this.#files.lend(this.#pathOf(name), offset, length, use) : undefined;
  }

  async create(name: string, bytes: Buffer): Promise<boolean> {
    const path = this.#pathOf(name);
    for (let attempt = 0; attempt < MAX_CREATE_ATTEMPTS; attempt++) {
      // Another process can remove the temporary file, or the object that was in the way.
      const holdsBytes = await this.#unlessMissing(this.#tryCreate(path, bytes));
      if (holdsBytes !== undefined) return holdsBytes;
    }
    throw new StoreUnavailable(this, `files keep disappearing while "${name}" is written`);
  }

  async #tryCreate(path: string, bytes: Buffer): Promise<boolean> {
    const temporary = join(this.location, TEMPORARY_FOLDER, randomUUID());
    const folder = dirname(path);
    const isNewFolder = !this.#durableFolders.has(folder);
    if (isNewFolder) await mkdir(folder, { recursive: true });
    const [above, file] = [open(folder, 'r'), createFile(temporary)];
    const [closeAbove, closeFile] = [above, file].map(closerOf);
    const removeFile = (): Promise<unknown> => Promise.all([closeFile(), unlink(temporary).catch(() => {})]);
    let removed: Promise<unknown> | undefined;
    try {
      await writeSynced(await file, bytes);
      const holdsBytes = await linkOrCompare(temporary, path, bytes);
      removed = removeFile();
      // Also after a collision: the winner may have died before it synced, and our caller will act on what it found.
      await (await above).sync();
      if (isNewFolder) for (const each of foldersAbove(path, this.location).slice(1)) await syncFolder(each);
      this.#durableFolders.add(folder);
      return holdsBytes;
    } finally {
      void closeAbove();
      await (removed ?? removeFile());
    }
  }

  openInPlace(name: string): Promise<OpenObject | undefined> {
    return this.#unlessMissing(openInPlace(this.#pathOf(name)));
  }

  async list(folder: string): Promise<string[]> {
    const prefix = prefixOf(folder);
    const entries = await this.#unlessMissing(readdir(join(this.location, prefix), { withFileTypes: true }));
    const objects = (entries ?? []).filter((entry) => !entry.isDirectory() && !entry.name.startsWith('.'));
    return objects.map((entry) => prefix + entry.name);
  }

  async delete(names: readonly string[]): Promise<void> {
    const paths = names.map((name) => this.#pathOf(name));
    for (const path of paths) {
      await this.#unlessMissing(unlink(path));
      this.#files.forget(path);
    }
    for (const folder of new Set(paths.map(dirname))) await this.#unlessMissing(syncFolder(folder));
  }

  async close(): Promise<void> {
    this.#files.close();
  }

  #pathOf(name: string): string {
    return this.location + sep + checkName(name);
  }

  /** The result of `work`, or `undefined` if its file does not exist. Any other failure gets a SQLSTATE. */
  async #unlessMissing<T>(work: Promise<T>): Promise<T | undefined> {
    try {
      return await work;
    } catch (error) {
      const code = codeOf(error);
      if (code === 'ENOENT') return undefined;
      if (code === 'EMFILE' || code === 'ENFILE') throw new StoreUnavailable(this, messageOf(error));
      if (isDiskFull(error)) throw new StoreUnavailable(this, 'its disk is full', SqlState.diskFull);
      throw new SqlError(SqlState.ioError, `could not access the store ${this.location}: ${messageOf(error)}`);
    }
  }
}

function codeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException).code;
}

/** From the folder of `path` up to `top`, which is one of them. */
function foldersAbove(path: string, top: string): string[] {
  const folder = dirname(path);
  return folder.length <= top.length ? [folder] : [folder, ...foldersAbove(folder, top)];
}

function createFile(path: string): Promise<FileHandle> {
  return open(path, 'wx').catch(async (error: unknown) => {
    if (codeOf(error) !== 'ENOENT') throw error;
    await mkdir(dirname(path), { recursive: true });
    return open(path, 'wx');
  });
}

/** A failure to open is for whoever uses the file. A failure to close loses nothing that has been synced. */
function closerOf(opening: Promise<FileHandle>): () => Promise<void> {
  const opened = opening.catch(() => undefined);
  return () => opened.then((file) => file?.close()).catch(() => {});
}

async function writeSynced(file: FileHandle, bytes: Buffer): Promise<void> {
  await file.writeFile(bytes);
  await file.datasync().catch((error: NodeJS.ErrnoException) => {
    // Some file systems look for room only now. Another try writes another file, so it is as if the write had failed.
    throw Object.assign(error, { syscall: 'write' });
  });
}

/** Returns whether `path` now holds `bytes`. */
async function linkOrCompare(temporary: string, path: string, bytes: Buffer): Promise<boolean> {
  try {
    await link(temporary, path);
    return true;
  } catch (error) {
    if (codeOf(error) !== 'EEXIST') throw error;
    return bytes.equals(await readFile(path));
  }
}

async function syncFolder(path: string): Promise<void> {
  const folder = await open(path, 'r');
  try {
    await folder.sync();
  } finally {
    await folder.close();
  }
}
