/**
 * Turns COPY's input into batches. However the input is cut into pieces, it gives the same rows and the same
 * first error. Text and the commonest spellings of numbers and times go from bytes to columns with no string between.
 */

import { isUtf8 } from 'node:buffer';
import { BACKSLASH, POINT } from '../../connectors/formats/ascii.ts';
import { allocateInput } from '../../connectors/formats/decoder.ts';
import { scalarReader, verbatimBytes } from '../../connectors/formats/scalars.ts';
import { BATCH_ROWS, type Batch, unitWeights } from '../../types/batch.ts';
import { NO_BYTES, viewOf } from '../../types/bytes.ts';
import type { TextContext } from '../../types/codec.ts';
import { codecOf } from '../../types/codecs.ts';
import { js, Program } from '../../types/codegen.ts';
import { type Column, NULL, newColumn, type TextColumn } from '../../types/column.ts';
import { SqlError } from '../../types/errors.ts';
import { decodeUtf8 } from '../../types/text.ts';
import type { Field, SqlType } from '../../types/type.ts';
import { Fields } from './fields.ts';
import { badFormat, LineFinder, UNFINISHED } from './lines.ts';
import { type CopyOptions, forced } from './options.ts';

const MAX_QUOTED_BYTES = 100;

/** Rows, and the line on which each ends. */
export interface Decoded {
  readonly batch: Batch;
  readonly lines: readonly number[];
}

/** Stores a value if it can do so without the type's codec, and says whether it did. */
type Shortcut = (bytes: Buffer, view: DataView, start: number, stop: number, column: Column, row: number) => boolean;

function shortcutOf(type: SqlType, timeZone: string): Shortcut {
  const maxBytes = verbatimBytes(type);
  if (maxBytes !== undefined) {
    return (bytes, _, start, stop, column, row) => {
      if (stop - start > maxBytes) return false;
      (column as TextColumn).setBytes(row, bytes, start, stop);
      return true;
    };
  }
  const program = new Program();
  const read = scalarReader(program, type, timeZone, js`column.numbers`);
  if (!read) return () => false;
  return program.build(js`(bytes, view, start, stop, column, row) => { let end; ${read} return end === stop; }`);
}

/** Says where in the input an error arose, unless it says so already. */
export function atLine(error: unknown, table: string, line: number, more = ''): unknown {
  if (!(error instanceof SqlError) || error.fields.context !== undefined) return error;
  return new SqlError(error.code, error.message, { ...error.fields, context: `COPY ${table}, line ${line}${more}` });
}

function quoted(bytes: Buffer, start: number, end: number): string {
  const shown = bytes.toString('utf8', start, Math.min(end, start + MAX_QUOTED_BYTES));
  return `: "${shown}${end - start > MAX_QUOTED_BYTES ? '...' : ''}"`;
}

export class CopyDecoder {
  readonly #table: string;
  readonly #columns: readonly Field[];
  readonly #options: CopyOptions;
  readonly #context: TextContext;
  readonly #shortcuts: readonly Shortcut[];
  readonly #neverNull: readonly boolean[];
  readonly #nullIfQuoted: readonly boolean[];
  readonly #lines: LineFinder;
  readonly #fields: Fields;
  /** The start of a line whose end has not come. */
  #rest = NO_BYTES;
  #waiting: Buffer[] = [];
  #waitingBytes = 0;
  #awaitsHeader: boolean;
  #hasEnded = false;

  constructor(table: string, columns: readonly Field[], options: CopyOptions, context: TextContext) {
    this.#table = table;
    this.#columns = columns;
    this.#options = options;
    this.#context = context;
    this.#shortcuts = columns.map(({ type }) => shortcutOf(type, context.timeZone));
    this.#neverNull = forced(options, 'force_not_null', columns);
    this.#nullIfQuoted = forced(options, 'force_null', columns);
    this.#lines = new LineFinder(options);
    this.#fields = new Fields(options, columns.length);
    this.#awaitsHeader = options.header !== false;
  }

  /** Takes more input, and gives the rows that are ready. Whatever follows an end-of-copy marker is dropped. */
  *decode(chunks: readonly Buffer[], isLast: boolean): Generator<Decoded> {
    for (const chunk of chunks) {
      this.#waiting.push(chunk);
      this.#waitingBytes += chunk.length;
    }
    // A long line is scanned again only when it has doubled.
    if (!isLast && this.#waitingBytes < this.#rest.length) return;
    const input = Buffer.concat([this.#rest, ...this.#waiting.splice(0)]);
    this.#waitingBytes = 0;
    let whole = input.length;
    while (!isLast && whole > 0 && input[whole - 1] >= 0x80) whole--;
    const isValid = isUtf8(input.subarray(0, whole)) && !input.includes(0);
    this.#fields.reset(allocateInput(input.length));
    this.#lines.next = 0;
    for (;;) {
      const decoded = this.#decodeBatch(input, isValid, isLast);
      if (decoded.batch.length > 0) yield decoded;
      if (decoded.batch.length < BATCH_ROWS) break;
    }
    this.#rest = this.#hasEnded ? NO_BYTES : input.subarray(this.#lines.next);
  }

  #decodeBatch(input: Buffer, isValid: boolean, isLast: boolean): Decoded {
    const finder = this.#lines;
    const capacity = Math.min(BATCH_ROWS, input.length - finder.next);
    const columns = this.#columns.map(({ type }) => newColumn(type, capacity));
    const view = viewOf(this.#fields.bytes);
    const lines: number[] = [];
    try {
      while (lines.length < capacity && finder.next < input.length && !this.#hasEnded) {
        const start = finder.next;
        const end = finder.find(input, start, input.length, isLast);
        if (end === UNFINISHED) break;
        if (!isValid) decodeUtf8(input.subarray(start, finder.next));
        // psql before 18 sends the marker in CSV too.
        this.#hasEnded = end - start === 2 && input[start] === BACKSLASH && input[start + 1] === POINT;
        if (this.#hasEnded || !this.#split(input, start, end)) continue;
        this.#convert(columns, lines.length, view);
        lines.push(finder.number);
      }
    } catch (error) {
      throw atLine(error, this.#table, finder.number);
    }
    return { batch: { length: lines.length, columns, weights: unitWeights(lines.length) }, lines };
  }

  /** Returns false for the header. */
  #split(input: Buffer, start: number, end: number): boolean {
    const isHeader = this.#awaitsHeader;
    this.#awaitsHeader = false;
    if (isHeader && this.#options.header !== 'match') return false;
    const fields = this.#fields;
    const columns = this.#columns;
    try {
      fields.split(input, start, end);
      if (isHeader) this.#checkHeader();
      else if (fields.count < columns.length)
        throw badFormat(`missing data for column "${columns[fields.count].name}"`);
      else if (fields.count > columns.length && (columns.length > 0 || end > start))
        throw badFormat('extra data after last expected column');
    } catch (error) {
      throw atLine(error, this.#table, this.#lines.number, quoted(input, start, end));
    }
    return !isHeader;
  }

  #checkHeader(): void {
    const [fields, { length }] = [this.#fields, this.#columns];
    if (fields.count !== length) {
      const got = fields.count > length ? `more than ${length}` : fields.count;
      throw badFormat(`wrong number of fields in header line: got ${got}, expected ${length}`);
    }
    for (const [index, { name }] of this.#columns.entries()) {
      if (fields.text(index) === name) continue;
      const contrast = `got "${fields.text(index)}", expected "${name}"`;
      throw badFormat(`column name mismatch in header line field ${index + 1}: ${contrast}`);
    }
  }

  #convert(columns: readonly Column[], row: number, view: DataView): void {
    const fields = this.#fields;
    const { bytes, starts, ends, nulls } = fields;
    for (let index = 0; index < columns.length; index++) {
      const column = columns[index];
      const start = starts[index];
      const end = ends[index];
      const isNull = nulls[index]
        ? !this.#neverNull[index]
        : this.#nullIfQuoted[index] && this.#options.nullText.compare(bytes, start, end) === 0;
      if (isNull) column.tags[row] = NULL;
      else if (!this.#shortcuts[index](bytes, view, start, end, column, row)) {
        const { name, type } = this.#columns[index];
        try {
          column.set(row, codecOf(type).parse(fields.text(index), this.#context));
        } catch (error) {
          throw atLine(error, this.#table, this.#lines.number, `, column ${name}${quoted(bytes, start, end)}`);
        }
      }
    }
  }
}
