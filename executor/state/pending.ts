/** The changes of one step, gathered by key and put in order, for an operator that deals with a key's all at once. */

import { type Batch, gather } from '../../types/batch.ts';
import type { RowWriter } from '../../types/row.ts';
import type { Member } from './members.ts';
import { Multiset } from './multiset.ts';
import { Packed } from './packed.ts';
import type { RowKeys } from './row-keys.ts';

export interface PendingKeys {
  /** One of the changes of each key, to make that key from. */
  readonly samples: Batch;
  /** Those of the key of a sample, without any that cancel. */
  changes(row: number): Member[];
}

export class Pending {
  readonly #keys: RowKeys;
  readonly #members: Packed;
  #set = new Multiset(undefined, Infinity);
  #samples: Batch[] = [];
  #keyCount = 0;

  constructor(keys: RowKeys, writeMember: RowWriter) {
    this.#keys = keys;
    this.#members = new Packed(writeMember);
  }

  get bytes(): number {
    return this.#set.bytes;
  }

  add(batch: Batch): void {
    const slots = this.#set.slots(this.#keys.fill(batch));
    this.#set.addAll(slots, this.#members.fill(batch), batch.weights);
    const firsts = new Int32Array(batch.length);
    const known = this.#keyCount;
    for (let row = 0; row < batch.length; row++)
      if (slots[row] === this.#keyCount) firsts[this.#keyCount++ - known] = row;
    if (this.#keyCount > known) this.#samples.push(gather(batch, firsts, this.#keyCount - known));
  }

  /** It is empty afterwards. */
  drain(): PendingKeys[] {
    const set = this.#set;
    let nextSlot = 0;
    const drained = this.#samples.map((samples) => {
      const firstSlot = nextSlot;
      nextSlot += samples.length;
      return { samples, changes: (row: number) => membersOf(set, firstSlot + row) };
    });
    if (drained.length > 0) this.#set = new Multiset(undefined, Infinity);
    this.#samples = [];
    this.#keyCount = 0;
    return drained;
  }
}

function membersOf(set: Multiset, slot: number): Member[] {
  const found: Member[] = [];
  for (const members = set.ascending(slot); members.next(); ) found.push(members.current());
  return found;
}
