/** Keeps files open between reads, since opening one costs more than a small read of it. */

import { closeSync, fstatSync, openSync, readFileSync } from 'node:fs';

/** Connections, the log and the store need descriptors too, and cannot do without as we can. */
export const MAX_KEPT_FILES = Math.min(1024, Math.ceil(descriptorLimit() / 8));
/** All are closed this often, so that an idle server holds none, and none that another process has deleted. */
const KEEP_MS = 5000;

export interface OpenFile {
  readonly descriptor: number;
  /** The reads under way, and one more while it is kept. */
  users: number;
  slowReads: number;
  /** Its size, once that has been asked for. */
  bytes?: number;
}

/** Each file that it hands out must be released. */
export class OpenFiles {
  /** By path. */
  readonly #kept = new Map<string, OpenFile>();
  #timer: NodeJS.Timeout | undefined;

  /** The size of the files that have been read of late. */
  get keptBytes(): number {
    let bytes = 0;
    for (const file of this.#kept.values()) bytes += file.bytes ??= sizeOf(file);
    return bytes;
  }

  once(path: string): OpenFile {
    try {
      return { descriptor: openSync(path, 'r'), users: 1, slowReads: 0 };
    } catch (error) {
      if (!isOutOfDescriptors(error) || this.#kept.size === 0) throw error;
      this.forgetAll();
      return this.once(path);
    }
  }

  /** Returns nothing if the file cannot be opened. */
  kept(path: string): OpenFile | undefined {
    const file = this.#kept.get(path) ?? this.#keep(path);
    if (file) file.users++;
    return file;
  }

  release(file: OpenFile): void {
    if (--file.users === 0) closeSync(file.descriptor);
  }

  forget(path: string): void {
    const file = this.#kept.get(path);
    this.#kept.delete(path);
    if (file) this.release(file);
  }

  forgetAll(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    for (const path of this.#kept.keys()) this.forget(path);
  }

  #keep(path: string): OpenFile | undefined {
    if (this.#kept.size === MAX_KEPT_FILES) this.forgetAll();
    let file: OpenFile;
    try {
      file = this.once(path);
    } catch {
      return undefined;
    }
    this.#kept.set(path, file);
    this.#timer ??= setTimeout(() => this.forgetAll(), KEEP_MS).unref();
    return file;
  }
}

/** Whoever reads a file that has failed will find that out. */
function sizeOf({ descriptor }: OpenFile): number {
  try {
    return fstatSync(descriptor).size;
  } catch {
    return 0;
  }
}

export function isOutOfDescriptors(error: unknown): boolean {
  const { code } = error as NodeJS.ErrnoException;
  return code === 'EMFILE' || code === 'ENFILE';
}

/** How many files the process may have open. Only Linux says; elsewhere, a low guess. */
function descriptorLimit(): number {
  const guess = 1024;
  try {
    return Number(/^Max open files +(\d+)/m.exec(readFileSync('/proc/self/limits', 'latin1'))?.[1] ?? guess);
  } catch {
    return guess;
  }
}
