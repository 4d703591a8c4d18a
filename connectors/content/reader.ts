/** Makes chunks of files and objects alike: it tells what each holds, and adds the columns that INCLUDE asks for. */

import type { Batch } from '../../types/batch.ts';
import { TextColumn } from '../../types/column.ts';
import { SqlError } from '../../types/errors.ts';
import { type SqlType, Types } from '../../types/type.ts';
import type { Chunk, ReadRequest, Source, SourceColumn, SourceSpec } from '../connector.ts';
import { type Encoding, refuseUnlessPlain } from '../formats/formats.ts';
import { parquetFormat } from '../formats/parquet/scan.ts';
import { SURVEY_BYTES, TextFormat } from '../formats/text-format.ts';
import type { Content, Piece, Place, Span } from './content.ts';
import { GzipReader, inflateStart, isGzip } from './gzip.ts';
import { ParquetReader } from './parquet.ts';
import { readPlain } from './plain.ts';

export const METADATA: Readonly<Record<string, SqlType>> = { file: Types.text };

const MAX_READ_BYTES = 64 * 1024 * 1024;
/** Enough for a header, as a rule. A read goes on by itself if it is not. */
const PROBE_BYTES = 4096;

export class ContentReader {
  readonly #columns: readonly SourceColumn[];
  readonly #format: TextFormat | ParquetReader;
  readonly #gzip = new GzipReader();

  /** Refuses formats and options that it does not know. */
  constructor(spec: SourceSpec, encoding: Encoding) {
    refuseUnlessPlain(encoding);
    const record = { ...spec, columns: spec.columns.filter(({ include }) => include === undefined) };
    this.#columns = spec.columns;
    this.#format =
      encoding.encode === 'parquet'
        ? new ParquetReader(parquetFormat(record, encoding.options))
        : new TextFormat(record, encoding);
  }

  /** `furthest` is the furthest place that any reader has reached. Nothing, if there is nothing to take yet. */
  async read(content: Content, request: ReadRequest, furthest: Place | undefined): Promise<Chunk | undefined> {
    const from: Place = request.from?.offset ? request.from : { offset: 0 };
    const cut = furthest?.cuts?.find((at) => at > from.offset && at <= request.end);
    const maxBytes = Math.min(Math.max(1, Math.ceil(request.maxBytes)), MAX_READ_BYTES);
    const wanted = this.#columns.flatMap(({ include }, i) =>
      include === undefined ? (request.wanted?.[i] ?? true) : [],
    );
    const { takeTail, isAlone } = request;
    const span = { from, limit: cut ?? request.end, isCut: cut !== undefined, maxBytes, takeTail, wanted, isAlone };
    const format = this.#format;
    const reading =
      format instanceof TextFormat ? this.#readText(format, content, span, furthest) : format.read(content, span);
    const piece = await reading.catch((error: unknown) => {
      throw error instanceof SqlError
        ? new SqlError(error.code, `${content.title}: ${error.message}`, error.fields)
        : error;
    });
    return (
      piece && {
        to: piece.to,
        batches: piece.batches.map((batch) => this.#withIncluded(batch, content)),
        rejects: piece.rejects.map(({ line, ...reject }) => ({ ...reject, position: `${content.name}:${line}` })),
      }
    );
  }

  async #readText(
    format: TextFormat,
    content: Content,
    span: Span,
    furthest: Place | undefined,
  ): Promise<Piece | undefined> {
    let { settled = {}, inflated } = span.from.offset > 0 ? span.from : (furthest ?? span.from);
    if (span.from.offset === 0 && !furthest?.offset) {
      const start = await content.read(0, Math.min(content.size, SURVEY_BYTES));
      inflated = isGzip(start) ? 0 : undefined;
      settled = format.survey(isGzip(start) ? inflateStart(start) : start);
    }
    const decoder = format.decoder(settled);
    const piece = await (inflated === undefined
      ? readPlain(content, span, decoder, content.ahead?.(decoder, format.recipe(settled)))
      : this.#gzip.read(content, span, decoder));
    return piece && Object.keys(settled).length > 0 ? { ...piece, to: { ...piece.to, settled } } : piece;
  }

  #withIncluded(batch: Batch, { origin }: Content): Batch {
    if (batch.columns.length === this.#columns.length) return batch;
    const name = new TextColumn(batch.length, Buffer.from(origin));
    name.ends.fill(name.bytes.length);
    let next = 0;
    return {
      ...batch,
      columns: this.#columns.map(({ include }) => (include === undefined ? batch.columns[next++] : name)),
    };
  }

  close(): void {
    this.#gzip.close();
    if (this.#format instanceof ParquetReader) this.#format.close();
  }
}

/** Reads up to the first record of the first `count` partitions, which finds what is wrong with each as a whole. */
export async function probe(source: Source, count = Infinity): Promise<void> {
  try {
    for (const [partition, end] of [...(await source.discover(new Map()))].slice(0, count)) {
      const request = { partition, end, maxBytes: PROBE_BYTES, takeTail: true };
      let chunk = await source.read(request);
      for (let reached = 0; chunk.to.offset > reached && chunk.batches.length + chunk.rejects.length === 0; ) {
        reached = chunk.to.offset;
        chunk = await source.read({ ...request, from: chunk.to });
      }
    }
  } finally {
    await source.close();
  }
}
