/**
 * The log's tail on the local disk. It holds the records that were acknowledged under
 * `synchronous_commit = local` before the store had them.
 */

import * as fileSystem from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { Corruption } from '../frame.ts';
import { decodeLog, encodeLog, type LogRecord, type TailWriter } from './format.ts';

export interface Leftover {
  readonly writer: TailWriter;
  readonly records: LogRecord[];
}

type OnBreak = (cause: Corruption) => void;

export interface Tail {
  /** What an earlier process left, up to anything that does not decode, of which `onBreak` hears. */
  read(onBreak?: OnBreak): Promise<Leftover | undefined>;
  /** Keeps what was left under another name, for a person to look at. Returns that name. */
  setAside(suffix: string): Promise<string>;
  /** Adds encoded records durably. With `fresh`, or on the first call, they replace all that it held. */
  append(writer: TailWriter, records: readonly Buffer[], fresh: boolean): Promise<void>;
  close(): Promise<void>;
}

/** As much of `node:fs/promises` as the tail uses. */
export interface Disk {
  mkdir(path: string, options: { recursive: true }): Promise<unknown>;
  open(path: string, flags: 'a' | 'r'): Promise<DiskFile>;
  readFile(path: string): Promise<Buffer>;
  rename(from: string, to: string): Promise<void>;
}

export interface DiskFile {
  truncate(length: number): Promise<void>;
  appendFile(bytes: Buffer): Promise<void>;
  datasync(): Promise<void>;
  sync(): Promise<void>;
  close(): Promise<void>;
}

export function decodeLeftover(bytes: Buffer, name: string, onBreak?: OnBreak): Leftover | undefined {
  let left: Leftover | undefined;
  try {
    const { writer, records } = decodeLog<TailWriter>('tail', bytes, name);
    left = { writer, records: [] };
    for (const record of records) left.records.push(record);
  } catch (error) {
    // A torn end was never synced, and so never acknowledged. Damage looks the same.
    if (!(error instanceof Corruption)) throw error;
    if (bytes.length > 0) onBreak?.(error);
  }
  return left;
}

export function fileTail(folder: string, disk: Disk = fileSystem): Tail {
  const path = join(folder, 'tail');
  let handle: DiskFile | undefined;

  async function create(): Promise<DiskFile> {
    await disk.mkdir(folder, { recursive: true });
    const created = await disk.open(path, 'a');
    for (const above of [folder, dirname(folder)]) {
      const opened = await disk.open(above, 'r');
      await opened.sync().finally(() => opened.close());
    }
    return created;
  }

  return {
    async read(onBreak) {
      try {
        return decodeLeftover(await disk.readFile(path), path, onBreak);
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error;
        return undefined;
      }
    },
    async setAside(suffix) {
      await disk.rename(path, `${path}.${suffix}`);
      return `${path}.${suffix}`;
    },
    async append(writer, records, fresh) {
      const replace = fresh || !handle;
      handle ??= await create();
      if (replace) await handle.truncate(0);
      await handle.appendFile(replace ? encodeLog('tail', writer, records) : Buffer.concat(records));
      await handle.datasync();
    },
    async close() {
      await handle?.close();
    },
  };
}
