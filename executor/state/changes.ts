/** Changes to byte strings that are gathered, and then read in order with their weights summed. */

import { ENTRY_HEADER_BYTES, EntryWriter, keyEndAt, weightAt } from '../../storage/lsm/entry.ts';
import { Run } from '../../storage/lsm/run.ts';
import type { Batch } from '../../types/batch.ts';
import type { ByteWriter } from '../../types/bytes.ts';
import type { RowWriter } from '../../types/row.ts';
import type { Member } from './members.ts';

export class Changes {
  #writer = new EntryWriter();

  get bytes(): number {
    return this.#writer.out.length;
  }

  add(weight: number, write: (out: ByteWriter) => void): void {
    this.#writer.begin();
    write(this.#writer.out);
    this.#writer.add(0, weight);
  }

  addAll({ length, columns, weights }: Batch, write: RowWriter): void {
    const writer = this.#writer;
    for (let row = 0; row < length; row++) {
      writer.begin();
      write(columns, row, writer.out);
      writer.add(0, weights[row]);
    }
  }

  /** Those that do not cancel. It is empty afterwards. */
  drain(): Member[] {
    if (this.bytes === 0) return [];
    const { bytes, entries } = new Run(this.#writer.out.written()).sorted;
    this.#writer = new EntryWriter();
    const members: Member[] = [];
    for (const entry of entries)
      members.push({
        bytes,
        start: entry + ENTRY_HEADER_BYTES,
        end: keyEndAt(bytes, entry),
        weight: weightAt(bytes, entry),
      });
    return members;
  }
}
