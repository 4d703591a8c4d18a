/**
 * A key is some columns of a row as bytes that sort as SQL sorts them. Rows that SQL finds equal (or both NULL)
 * have equal keys, and no key is a prefix of another. Equality, order and hashing all come from these bytes.
 */

import type { ByteWriter } from './bytes.ts';
import { codecOf } from './codecs.ts';
import { compiled, joinSource, js, Program, type Source } from './codegen.ts';
import { type Column, NULL, PLAIN } from './column.ts';
import type { Datum } from './datum.ts';
import {
  ASCENDING,
  DESCENDING,
  invertFrom,
  NULL_FIRST,
  NULL_LAST,
  writeOrderedNumber,
  writeOrderedText,
} from './ordered.ts';
import type { SqlType } from './type.ts';

export interface Direction {
  readonly descending?: boolean;
  readonly nullsFirst?: boolean;
}

export interface KeyPart extends Direction {
  readonly column: number;
}

export type KeyWriter = (columns: readonly Column[], row: number, out: ByteWriter) => void;

const INTEGER_KEYS = new Set(['int2', 'int4', 'int8', 'date', 'time', 'timestamp', 'timestamptz', 'enum']);
const TEXT_KEYS = new Set(['text', 'varchar', 'unknown', 'uuid']);

/** Its key is `writeOrderedInteger` of its value, and JavaScript's own operators compare its values. */
export function hasIntegerKey(type: SqlType): boolean {
  return INTEGER_KEYS.has(type.kind);
}

/** Its key is `writeOrderedText` of its bytes. */
export function hasTextKey(type: SqlType): boolean {
  return TEXT_KEYS.has(type.kind);
}

export function ascending(columns: readonly number[]): KeyPart[] {
  return columns.map((column) => ({ column }));
}

/** One part of a key, from a value. `keyWriter` writes the same bytes from columns. */
export function writeKeyPart(type: SqlType, value: Datum, direction: Direction, out: ByteWriter): void {
  if (value === null) {
    out.byte(direction.nullsFirst ? NULL_FIRST : NULL_LAST);
    return;
  }
  const start = out.length;
  codecOf(type).writeKey(value, out);
  if (direction.descending) invertFrom(start, out);
}

/** `types` are those of all the columns. */
export function keyWriter(types: readonly SqlType[], parts: readonly KeyPart[]): KeyWriter {
  return compiled(['key', parts, parts.map(({ column }) => types[column])], () => compileKeyWriter(types, parts));
}

function compileKeyWriter(types: readonly SqlType[], parts: readonly KeyPart[]): KeyWriter {
  const program = new Program();
  const blocks = parts.map(
    (part) => js`{
      const column = columns[${part.column}], tag = column.tags[row], start = out.length;
      if (tag === ${NULL}) out.byte(${part.nullsFirst ? NULL_FIRST : NULL_LAST});
      else ${writePresent(types[part.column], part, program)}
    }`,
  );
  return program.build(js`(columns, row, out) => { ${joinSource(blocks, js` `)} }`);
}

function writePresent(type: SqlType, { descending }: Direction, program: Program): Source {
  const write = hasTextKey(type)
    ? js`${program.bind(writeOrderedText)}(column.bytes, column.starts[row], column.ends[row], out);`
    : js`${program.bind(codecOf(type))}.writeKey(column.get(row), out);`;
  const general = js`{ ${write} ${descending ? js`${program.bind(invertFrom)}(start, out);` : js``} }`;
  if (!hasIntegerKey(type)) return general;
  const order = descending ? DESCENDING : ASCENDING;
  return js`if (tag === ${PLAIN}) ${program.bind(writeOrderedNumber)}(column.numbers[row], ${order}, out); else ${general}`;
}
