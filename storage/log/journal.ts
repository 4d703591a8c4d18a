/**
 * A new log object costs a folder store two syncs and a change of its directory. A journal is one object that is
 * written in place, for one sync of data alone. It holds the records that log objects do not have yet.
 *
 * A writer:
 *   1. Creates its journal, and then some log object. Whoever goes on to fence it has read that, and so finds the journal.
 *   2. Writes records, syncs, and then reads the seal. If that is set, the records do not count as stored.
 * A successor sets the seal, then reads the records, and puts them into its fence.
 *
 *   header J | seal: one byte | zeros up to 4096 | a tail | zeros, or what is left of earlier tails
 */

import { ByteReader, ByteWriter } from '../../types/bytes.ts';
import { messageOf } from '../../types/errors.ts';
import { Corruption, readHeader, writeHeader } from '../frame.ts';
import { padded } from '../manifest.ts';
import type { OpenObject, Store } from '../store.ts';
import { encodeLog, encodeRecord, type TailWriter, type Writer } from './format.ts';
import { decodeLeftover, type Leftover } from './tail.ts';

export const JOURNALS = 'journals';

const JOURNAL_BYTES = 1024 * 1024;
const SEAL_AT = 7;
/** The seal has a page to itself, which the writer never writes. */
const TAIL_AT = 4096;
/** No frame starts with these. */
const END_MARK = Buffer.alloc(4);

function journalName({ epoch, id }: Writer): string {
  return `${JOURNALS}/${padded(epoch)}-${id}`;
}

function journalOf(tail: Buffer): Buffer {
  const out = new ByteWriter(Buffer.alloc(TAIL_AT + tail.length));
  writeHeader('journal', out);
  tail.copy(out.bytes, TAIL_AT);
  return out.bytes;
}

export class Journal {
  readonly #store: Store;
  readonly #name: string;
  readonly #warn: (message: string) => void;
  #opening: Promise<void> | undefined;
  #object: OpenObject | undefined;
  #state: 'unknown' | 'known' | 'spent' = 'unknown';
  #end = TAIL_AT;

  constructor(store: Store, writer: Writer, warn: (message: string) => void) {
    this.#store = store;
    this.#name = journalName(writer);
    this.#warn = warn;
  }

  /** Call it before a log object is created, and call its result afterwards. */
  announce(): () => void {
    const exists = this.#object !== undefined;
    return () => {
      if (exists && this.#state === 'unknown') this.#state = 'known';
    };
  }

  /** As a tail's. It takes nothing until it has been made and announced, and nothing after it has been sealed. */
  async append(writer: TailWriter, records: readonly Buffer[], fresh: boolean): Promise<boolean> {
    this.#opening ??= this.#open().catch((error: unknown) => this.#giveUp(error));
    const object = this.#object;
    const start = fresh ? TAIL_AT : this.#end;
    const size = records.reduce((sum, { length }) => sum + length, 0);
    if (!object || this.#state !== 'known' || start + size > JOURNAL_BYTES) return false;
    const marked = [...records, END_MARK];
    const bytes = fresh ? encodeLog('tail', writer, marked) : Buffer.concat(marked);
    this.#end = start + bytes.length - END_MARK.length;
    try {
      await object.write(start, bytes);
      if ((await object.byteAt(SEAL_AT)) === 0) return true;
      this.#state = 'spent';
    } catch (error) {
      this.#giveUp(error);
    }
    return false;
  }

  async close(): Promise<void> {
    this.#state = 'spent';
    await this.#opening;
    await this.#object?.close();
  }

  /** A page more than the records may fill leaves room for a tail's header. */
  async #open(): Promise<void> {
    await this.#store.create(this.#name, journalOf(Buffer.alloc(JOURNAL_BYTES)));
    this.#object = await this.#store.openInPlace?.(this.#name);
  }

  #giveUp(error: unknown): void {
    this.#state = 'spent';
    this.#warn(`commits will be slower until the next start, as the journal cannot be written: ${messageOf(error)}`);
  }
}

/** The names of the journals of this epoch and earlier ones. */
export async function listJournals(store: Store, epoch = Infinity): Promise<string[]> {
  return (await store.list(JOURNALS)).filter((name) => Number.parseInt(name.slice(JOURNALS.length + 1), 10) <= epoch);
}

export async function seal(store: Store, name: string): Promise<void> {
  const object = await store.openInPlace?.(name);
  await object?.write(SEAL_AT, Buffer.of(1)).finally(() => object.close());
}

/**
 * Its writer may be starting it afresh meanwhile, so the records end where their steps stop following one another.
 * A copy was written whole, and must reach the step in its name.
 */
export async function readJournal(store: Store, name: string): Promise<Leftover | undefined> {
  const bytes = await store.get(name);
  if (!bytes) return undefined;
  readHeader('journal', new ByteReader(bytes), name);
  const left = decodeLeftover(bytes.subarray(TAIL_AT), name);
  const gap = left?.records.findIndex(({ step }, i) => step !== left.records[0].step + i) ?? -1;
  if (gap >= 0) left?.records.splice(gap);
  const [, , , lastStep] = name.split('-');
  if (lastStep !== undefined && left?.records.at(-1)?.step !== Number(lastStep))
    throw new Corruption(name, 'some of its records cannot be read');
  return left;
}

/** An object for another store. It is named by its last step, so that the name never stands for other bytes. */
export function copyOfJournal({ writer, records }: Leftover): [name: string, bytes: Buffer] {
  const name = `${journalName(writer)}-${records[0]?.step}-${records.at(-1)?.step}`;
  return [name, journalOf(encodeLog('tail', writer, records.map(encodeRecord)))];
}
