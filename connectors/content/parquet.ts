/**
 * Reads Parquet by offset. Its rows are taken to be spread evenly over its bytes, so any offset is a position, and
 * the end of a file is known without opening it.
 */

import { BATCH_ROWS, type Batch, bytesOf } from '../../types/batch.ts';
import { SqlError, SqlState } from '../../types/errors.ts';
import type { LineReject } from '../formats/decoder.ts';
import { damaged, type ReadBytes } from '../formats/parquet/chunk.ts';
import type { ParquetFormat, ParquetScan } from '../formats/parquet/scan.ts';
import { Bookmarks, type Content, type Piece, type Span } from './content.ts';

/** A request for few bytes gets few rows. */
const MIN_ROW_BYTES = 8;

export class ParquetReader {
  readonly #format: ParquetFormat;
  readonly #bookmarks = new Bookmarks<ParquetScan>();

  constructor(format: ParquetFormat) {
    this.#format = format;
  }

  /** Nothing, if the file is still being written. */
  async read(content: Content, { from, limit, maxBytes, takeTail }: Span): Promise<Piece | undefined> {
    const { version, size } = content;
    if (from.size !== undefined && from.size !== size) {
      throw new SqlError(SqlState.objectNotInPrerequisiteState, 'it changed in size after it had been read from');
    }
    const read: ReadBytes = (start, end) => {
      if (!(start >= 0 && start <= end && end <= size)) throw damaged('a column lies outside the file');
      return content.read(start, end);
    };
    const scan = this.#bookmarks.take(version, from.offset) ?? (await this.#format.open(size, read));
    if (!scan) {
      if (content.state === 'growing' && !takeTail) return undefined;
      const message = 'it does not end as Parquet does: it is in another format, cut short, or still being written';
      throw new SqlError(SqlState.dataCorrupted, message);
    }
    const rowsBefore = (offset: number): number => Number((BigInt(offset) * BigInt(scan.rowCount)) / BigInt(size));
    const strideRows = Math.min(BATCH_ROWS, Math.ceil(maxBytes / MIN_ROW_BYTES));
    const strideBytes = Math.max(1, Math.floor((strideRows * size) / scan.rowCount));
    await scan.skipTo(rowsBefore(from.offset), read);

    const batches: Batch[] = [];
    const rejects: LineReject[] = [];
    let { offset } = from;
    for (let bytes = 0; offset < limit && bytes < maxBytes; ) {
      offset = Math.min(limit, offset + strideBytes);
      for (const end = rowsBefore(offset); scan.row < end; ) {
        const rows = await scan.next(end, read);
        if (rows.batch.length > 0) batches.push(rows.batch);
        rejects.push(...rows.rejects);
        bytes += rows.rejects.reduce((sum, { message }) => sum + message.length, bytesOf(rows.batch));
      }
    }
    if (offset < size) this.#bookmarks.put(version, offset, scan);
    return { to: { offset }, batches, rejects };
  }

  close(): void {
    this.#bookmarks.clear();
  }
}
