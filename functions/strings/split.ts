/** Splitting text at a delimiter. */

import { listOf } from '../../types/datum.ts';
import { SqlError, SqlState } from '../../types/errors.ts';
import { type Builtin, type OnBytes, scalar, type TypePattern } from '../definition.ts';
import { Slice, search } from './utf8.ts';

/** A negative `field` counts from the end. */
function splitPart(text: string, delimiter: string, field: number): string {
  if (field === 0) throw new SqlError(SqlState.invalidParameterValue, 'field position must not be zero');
  if (delimiter === '') return Math.abs(field) === 1 ? text : '';
  if (field < 0) return text.split(delimiter).at(field) ?? '';
  let start = 0;
  for (let left = field - 1; left > 0; left--) {
    const found = text.indexOf(delimiter, start);
    if (found < 0) return '';
    start = found + delimiter.length;
  }
  const end = text.indexOf(delimiter, start);
  return end < 0 ? text.slice(start) : text.slice(start, end);
}

const splitPartOnBytes: OnBytes = () => {
  const result = new Slice();
  return (bytes: Buffer, start: number, end: number, delimiter: Buffer, from: number, to: number, field: number) => {
    if (field <= 0 || from === to) {
      const part = Buffer.from(
        splitPart(bytes.toString('utf8', start, end), delimiter.toString('utf8', from, to), field),
      );
      return result.of(part, 0, part.length);
    }
    let at = start;
    for (let left = field - 1; left > 0 && at < end; left--)
      at = Math.min(end, search(bytes, at, end, delimiter, from, to) + to - from);
    return result.of(bytes, at, search(bytes, at, end, delimiter, from, to));
  };
};

/** A NULL delimiter splits between characters, and an empty one nowhere. */
function fields(text: string | null, delimiter: string | null, nullText: string | null = null): (string | null)[] {
  if (text === null || text === '') return [];
  const parts = delimiter === null ? [...text] : delimiter === '' ? [text] : text.split(delimiter);
  return parts.map((part) => (part === nullText ? null : part));
}

const fieldArray = (...args: Parameters<typeof fields>) => (args[0] === null ? null : listOf(fields(...args)));

const SIGNATURES: readonly (readonly TypePattern[])[] = [
  ['text', 'text'],
  ['text', 'text', 'text'],
];

export const splitFunctions: readonly Builtin[] = [
  scalar('split_part', ['text', 'text', 'int4'], 'text', splitPart, { onBytes: splitPartOnBytes }),
  ...SIGNATURES.flatMap((params): Builtin[] => [
    scalar('string_to_array', params, 'text[]', fieldArray, { takesNulls: true, total: true }),
    {
      kind: 'table',
      name: 'string_to_table',
      params,
      returns: 'text',
      takesNulls: true,
      total: true,
      bind: () => fields,
    },
  ]),
];
