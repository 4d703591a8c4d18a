/** The messages that carry COPY's data. Each direction goes only as fast as its receiver. Both count what they carry. */

import type { Copy } from '../engine/api.ts';
import type { Batch } from '../types/batch.ts';
import type { ByteReader } from '../types/bytes.ts';
import type { TextColumn } from '../types/column.ts';
import { SqlError, SqlState } from '../types/errors.ts';
import { MAX_MESSAGE_BYTES } from '../types/limits.ts';
import { COPY_DONE, copyResponse } from './backend.ts';
import { violation } from './frontend.ts';
import { Disconnected, type Inbox } from './inbox.ts';
import type { Outbox } from './outbox.ts';

const COPY_DATA = 'd'.charCodeAt(0);

/** If it fails, the client's remaining data is dropped, like any that comes outside COPY. */
export function copyIn(
  inbox: Inbox,
  outbox: Outbox,
  columnCount: number,
  load: Required<Copy>['load'],
): Promise<number> {
  outbox.add(copyResponse('in', columnCount));
  outbox.flush();
  return load(dataFrom(inbox));
}

async function bodyFrom(inbox: Inbox): Promise<ByteReader> {
  try {
    return await inbox.body(MAX_MESSAGE_BYTES);
  } catch (cause) {
    throw cause instanceof SqlError ? new Disconnected(cause) : cause;
  }
}

async function* dataFrom(inbox: Inbox): AsyncGenerator<Buffer> {
  for (;;) {
    const type = await inbox.type();
    const body = await bodyFrom(inbox);
    const bytes = body.take(body.remaining);
    if (type === 'd') yield bytes;
    else if (type === 'c') return;
    else if (type === 'f') {
      throw new SqlError(SqlState.queryCanceled, `COPY from stdin failed: ${bytes.toString().split('\0')[0]}`);
    }
    // A client may have sent Flush and Sync before it learned that its statement was a COPY.
    else if (type !== 'H' && type !== 'S') {
      const code = type.charCodeAt(0).toString(16).toUpperCase().padStart(2, '0');
      throw new Disconnected(violation(`unexpected message type 0x${code} during COPY from stdin`));
    }
  }
}

/** Clients count on a message for each line. */
export async function copyOut(outbox: Outbox, columnCount: number, lines: AsyncIterable<Batch>): Promise<number> {
  outbox.add(copyResponse('out', columnCount));
  let count = 0;
  for await (const { length, columns } of lines) {
    const { bytes, starts, ends } = columns[0] as TextColumn;
    for (let row = 0; row < length; ) {
      for (const { writer } = outbox; row < length && !outbox.isFull; row++) {
        writer.byte(COPY_DATA);
        writer.int32(4 + ends[row] - starts[row]);
        writer.range(bytes, starts[row], ends[row]);
      }
      await outbox.room();
    }
    count += length;
  }
  outbox.add(COPY_DONE);
  return count;
}
