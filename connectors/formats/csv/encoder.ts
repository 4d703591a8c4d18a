/** One row to one CSV record. Values have their SQL text, but booleans are spelled out. NULL is an empty field. */

import { batchOf } from '../../../types/batch.ts';
import { ByteWriter, viewOf } from '../../../types/bytes.ts';
import { codecOf } from '../../../types/codecs.ts';
import { type Column, NULL, PLAIN, TextColumn } from '../../../types/column.ts';
import type { Value } from '../../../types/datum.ts';
import { type Field, type SqlType, Types } from '../../../types/type.ts';
import { booleanOption, type Options, refuseUnknown } from '../../options.ts';
import { CR, LF, QUOTE, SPACE, TAB } from '../ascii.ts';
import { type FileEncoder, lineFile, type RowEncoder } from '../encoder.ts';
import { recordContext } from '../values.ts';
import { numberWriter } from '../writers.ts';
import { DEFAULT_DELIMITER, delimiterOf, occursInNumbers } from './syntax.ts';

type FieldWriter = (column: Column, row: number, out: ByteWriter) => void;

/** Passes four bytes at a time over those that surely need no quotes. */
function plainEnd(view: DataView, start: number, end: number, delimiter: number): number {
  const delimiters = Math.imul(delimiter, 0x01010101);
  let at = start;
  for (; at + 4 <= end; at += 4) {
    const word = view.getInt32(at, true);
    const quote = word ^ 0x22222222;
    const delimited = word ^ delimiters;
    // Each term has a top bit set if a byte is below the one subtracted: a control character, a quote, the delimiter.
    const found =
      ((word - 0x0e0e0e0e) & ~word) | ((quote - 0x01010101) & ~quote) | ((delimited - 0x01010101) & ~delimited);
    if ((found & 0x80808080) !== 0) break;
  }
  return at;
}

function writeText(bytes: Buffer, start: number, end: number, delimiter: number, out: ByteWriter): void {
  let needsQuotes = start === end || bytes[start] === SPACE || bytes[start] === TAB;
  for (let at = plainEnd(viewOf(bytes), start, end, delimiter); at < end && !needsQuotes; at++) {
    const byte = bytes[at];
    needsQuotes = byte === delimiter || byte === QUOTE || byte === LF || byte === CR;
  }
  if (!needsQuotes) {
    out.range(bytes, start, end);
    return;
  }
  out.byte(QUOTE);
  for (let at = start; at < end; at++) {
    if (bytes[at] === QUOTE) out.byte(QUOTE);
    out.byte(bytes[at]);
  }
  out.byte(QUOTE);
}

function fieldWriter(type: SqlType, timeZone: string, delimiter: number): FieldWriter {
  const fast = occursInNumbers(delimiter) ? undefined : numberWriter(type, timeZone, 'sql');
  const codec = codecOf(type);
  const context = recordContext(timeZone);
  const text = new ByteWriter();
  return (column, row, out) => {
    if (column instanceof TextColumn) writeText(column.bytes, column.starts[row], column.ends[row], delimiter, out);
    else if (column.tags[row] !== PLAIN || !fast?.(column.numbers[row], out)) {
      const value = column.get(row) as Value;
      text.length = 0;
      text.utf8(type.kind === 'bool' ? String(value) : codec.format(value, context));
      writeText(text.bytes, 0, text.length, delimiter, out);
    }
  };
}

function csvEncoder(fields: readonly Field[], timeZone: string, delimiter = DEFAULT_DELIMITER): RowEncoder {
  const writers = fields.map(({ type }) => fieldWriter(type, timeZone, delimiter));
  return (columns, row, out) => {
    for (let index = 0; index < writers.length; index++) {
      if (index > 0) out.byte(delimiter);
      if (columns[index].tags[row] !== NULL) writers[index](columns[index], row, out);
    }
  };
}

export function csvFiles(fields: readonly Field[], timeZone: string, options: Options): () => FileEncoder {
  refuseUnknown(options, ['delimiter', 'without_header'], 'ENCODE CSV in a sink');
  const delimiter = delimiterOf(options);
  const encode = csvEncoder(fields, timeZone, delimiter);
  if (booleanOption(options, 'without_header')) return () => lineFile(encode);
  const titles = fields.map(({ name }) => ({ name, type: Types.text }));
  const names = batchOf(
    titles.map(({ type }) => type),
    [titles.map(({ name }) => name)],
  );
  const header = lineFile(csvEncoder(titles, timeZone, delimiter)).write(names);
  return () => lineFile(encode, header);
}
