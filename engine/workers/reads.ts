/**
 * How a worker reads stored state. The LSM has one reader, the main thread, and so one cache and one view of faults.
 * The reads that an operator starts together travel together.
 *
 *   read:    string of JSON: table | flags | int32 hash | varint limit | blob lower | blob upper
 *   result:  1 if there may be more, else 0 | blob of entries, in the order of the scan
 */

import type { StoredTable } from '../../executor/state/state.ts';
import { Cursor } from '../../storage/lsm/cursor.ts';
import { ENTRY_HEADER_BYTES, EntryWriter, endAt, keyEndAt } from '../../storage/lsm/entry.ts';
import { type BlockFeed, Lane, type Range } from '../../storage/lsm/lane.ts';
import { inOrder } from '../../storage/lsm/run.ts';
import type { TableId } from '../../storage/lsm/tree.ts';
import { ByteReader, ByteWriter, NO_BYTES } from '../../types/bytes.ts';
import { type Deferred, deferred, forEach, overlapped, type Soon } from '../../types/deferred.ts';

const [IS_GET, IS_REVERSE, HAS_HASH] = [1, 2, 4];
/** Most scans want the few entries of a key, or the first few of many. One that goes on gets longer pages. */
const FIRST_PAGE_ENTRIES = 64;
const MAX_PAGE_ENTRIES = 4096;
const MAX_PAGE_BYTES = 256 * 1024;

interface Page {
  readonly entries: Buffer;
  readonly hasMore: boolean;
}

/** The worker's side. */
export class RemoteReads {
  readonly #ask: (reads: Buffer) => Promise<Buffer>;
  #reads = new ByteWriter();
  #pages: Deferred<Page>[] = [];

  constructor(ask: (reads: Buffer) => Promise<Buffer>) {
    this.#ask = ask;
  }

  table(table: TableId, isEmpty: boolean): StoredTable {
    const name = JSON.stringify(table);
    return {
      isEmpty,
      scan: (range = {}) =>
        new Cursor(isEmpty ? [] : [new Lane(0, range, this.#blocks(name, range))], range.reverse ?? false, false),
      get: (range) =>
        isEmpty
          ? undefined
          : this.#page(name, range, IS_GET, 1).then(({ entries }) => {
              const lane = new Lane(0, {}, inOrder(entries));
              return lane.advance() ? lane : undefined;
            }),
    };
  }

  *#blocks(name: string, whole: Range): BlockFeed {
    let range = whole;
    for (let limit = FIRST_PAGE_ENTRIES; ; limit = Math.min(MAX_PAGE_ENTRIES, limit * 4)) {
      const { entries: bytes, hasMore } = (yield this.#page(name, range, 0, limit)) as Page;
      const { entries } = inOrder(bytes);
      const last = entries[entries.length - 1];
      yield { bytes, entries: range.reverse ? entries.reverse() : entries };
      if (!hasMore) return;
      const key = bytes.subarray(last + ENTRY_HEADER_BYTES, keyEndAt(bytes, last));
      range = range.reverse ? { ...range, upper: key } : { ...range, lower: Buffer.concat([key, Buffer.of(0)]) };
    }
  }

  #page(name: string, { lower, upper, reverse, hash }: Range, flags: number, limit: number): Promise<Page> {
    const out = this.#reads;
    out.string(name);
    out.byte(flags | (reverse ? IS_REVERSE : 0) | (hash === undefined ? 0 : HAS_HASH));
    out.int32(hash ?? 0);
    out.varint(limit);
    for (const bound of [lower, upper]) out.blob(bound ?? NO_BYTES);
    const page = deferred<Page>();
    if (this.#pages.push(page) === 1) queueMicrotask(() => this.#send());
    return page.promise;
  }

  #send(): void {
    const [reads, pages] = [this.#reads.written(), this.#pages];
    this.#reads = new ByteWriter();
    this.#pages = [];
    this.#ask(reads).then(
      (results) => {
        const input = new ByteReader(results);
        for (const page of pages) page.resolve({ hasMore: input.byte() === 1, entries: input.blob() });
      },
      (cause: unknown) => {
        for (const page of pages) page.reject(cause);
      },
    );
  }
}

/** The main thread's side. */
export async function answerReads(reads: Buffer, tree: (table: TableId) => StoredTable): Promise<Buffer> {
  const input = new ByteReader(reads);
  const starts: (() => Soon<Page>)[] = [];
  const tables = new Map<string, StoredTable>();
  while (input.remaining > 0) {
    const [name, flags, hash, limit] = [input.string(), input.byte(), input.int32(), input.varint()];
    // Every key of state starts with its key group, so no bound is empty.
    const [lower, upper] = [input.blob(), input.blob()].map((bound) => (bound.length > 0 ? bound : undefined));
    const range = { lower, upper, reverse: (flags & IS_REVERSE) !== 0, hash: flags & HAS_HASH ? hash : undefined };
    const table = tables.get(name) ?? tree(JSON.parse(name) as TableId);
    tables.set(name, table);
    starts.push(() => (flags & IS_GET ? getPage(table, range) : scanPage(table, range, limit)));
  }
  const pages = new Array<Page>(starts.length);
  await overlapped(starts.length, (i) => {
    const keep = (page: Page): void => {
      pages[i] = page;
    };
    return after(starts[i](), keep);
  });
  const out = new ByteWriter();
  for (const { hasMore, entries } of pages) {
    out.byte(Number(hasMore));
    out.blob(entries);
  }
  return out.written();
}

function after<T, U>(value: Soon<T>, use: (value: T) => U): Soon<U> {
  return value instanceof Promise ? value.then(use) : use(value);
}

function getPage(table: StoredTable, range: Range): Soon<Page> {
  return after(table.get(range), (lane) => ({
    entries: lane ? lane.bytes.subarray(lane.entry, endAt(lane.bytes, lane.entry)) : NO_BYTES,
    hasMore: false,
  }));
}

function scanPage(table: StoredTable, range: Range, limit: number): Soon<Page> {
  const writer = new EntryWriter();
  let left = limit;
  const hasRoom = (): boolean => left > 0 && writer.out.length < MAX_PAGE_BYTES;
  const scanning = forEach(table.scan(range), ({ bytes, entry, weight }) => {
    writer.copy(bytes, entry, weight);
    left--;
    return hasRoom();
  });
  return after(scanning, () => ({ entries: writer.out.written(), hasMore: !hasRoom() }));
}
