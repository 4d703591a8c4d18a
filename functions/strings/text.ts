/** Measuring, cutting and changing text. char loses its padding when it becomes text, so few functions need it. */

import type { Int64 } from '../../types/datum.ts';
import { SqlError, SqlState } from '../../types/errors.ts';
import { checkInt4 } from '../../types/integer.ts';
import { withoutPadding } from '../../types/text.ts';
import { type Builtin, type OnBytes, scalar } from '../definition.ts';
import {
  advance,
  characterCount,
  codePointAt,
  lower,
  positionOf,
  retreat,
  upper,
  widthAt,
  widthBefore,
} from './characters.ts';
import { checkResultSize, concatenate } from './size.ts';
import * as utf8 from './utf8.ts';

const TOTAL = { total: true };

function negativeLength(): SqlError {
  return new SqlError(SqlState.substringError, 'negative substring length not allowed');
}

/** What `substring` skips and takes. Positions before the first count towards the length. */
export function substringRange(start: number, length: number): [skipped: number, taken: number] {
  if (length < 0) throw negativeLength();
  return [Math.max(start - 1, 0), Math.max(length + Math.min(start - 1, 0), 0)];
}

/** How much `overlay` keeps of the start, and the position from which it keeps the rest. */
export function overlayRange(start: number, length: number): [kept: number, resume: number] {
  if (start <= 0) throw negativeLength();
  return [start - 1, checkInt4(start + length)];
}

function substring(text: string, start: number, length = Infinity): string {
  const [skipped, taken] = substringRange(start, length);
  const from = advance(text, 0, skipped);
  return taken >= text.length ? text.slice(from) : text.slice(from, advance(text, from, taken));
}

const substringOnBytes: OnBytes = () => {
  const result = new utf8.Slice();
  return (bytes: Buffer, start: number, end: number, first: number, length = Infinity) => {
    const [skipped, taken] = substringRange(first, length);
    const from = utf8.skipCharacters(bytes, start, end, skipped);
    return result.of(bytes, from, utf8.skipCharacters(bytes, from, end, taken));
  };
};

function overlay(text: string, insert: string, start: number, length = characterCount(insert)): string {
  const [kept, resume] = overlayRange(start, length);
  return concatenate(left(text, kept) + insert, substring(text, resume));
}

function position(text: string, sought: string): number {
  const offset = text.indexOf(sought);
  return offset < 0 ? 0 : positionOf(text, offset);
}

function left(text: string, count: number): string {
  return text.slice(0, count < 0 ? Math.max(retreat(text, -count), 0) : advance(text, 0, count));
}

const leftOnBytes: OnBytes = () => {
  const result = new utf8.Slice();
  return (bytes: Buffer, start: number, end: number, count: number) => {
    const kept = count < 0 ? utf8.countCharacters(bytes, start, end) + count : count;
    return result.of(bytes, start, utf8.skipCharacters(bytes, start, end, kept));
  };
};

function right(text: string, count: number): string {
  return text.slice(count < 0 ? advance(text, 0, -count) : Math.max(retreat(text, count), 0));
}

function trimStart(text: string, characters = ' '): string {
  let start = 0;
  while (start < text.length && characters.includes(text.slice(start, start + widthAt(text, start)))) {
    start += widthAt(text, start);
  }
  return text.slice(start);
}

function trimEnd(text: string, characters = ' '): string {
  let end = text.length;
  while (end > 0 && characters.includes(text.slice(end - widthBefore(text, end), end))) end -= widthBefore(text, end);
  return text.slice(0, end);
}

export const TRIMS = {
  ltrim: trimStart,
  rtrim: trimEnd,
  btrim: (text: string, characters = ' '): string => trimEnd(trimStart(text, characters), characters),
};

function padding(join: (text: string, fill: string) => string) {
  return (text: string, length: number, fill = ' '): string => {
    const missing = length - characterCount(text);
    if (missing <= 0 || fill === '') return left(text, Math.max(length, 0));
    const fillLength = characterCount(fill);
    return join(text, repeat(fill, Math.floor(missing / fillLength)) + left(fill, missing % fillLength));
  };
}

const padStart = padding((text, fill) => concatenate(fill, text));
const padEnd = padding(concatenate);

function repeat(text: string, count: number): string {
  checkResultSize(text.length * count);
  return text.repeat(Math.max(count, 0));
}

function replace(text: string, from: string, to: string): string {
  if (from === '') return text;
  const parts = text.split(from);
  checkResultSize(text.length + (parts.length - 1) * (to.length - from.length));
  return parts.join(to);
}

function translate(text: string, from: string, to: string): string {
  const targets = [...to];
  const replacements = new Map<string, string>();
  for (const [i, character] of [...from].entries()) {
    if (!replacements.has(character)) replacements.set(character, targets[i] ?? '');
  }
  return Array.from(text, (character) => replacements.get(character) ?? character).join('');
}

function initcap(text: string): string {
  return text.replace(/[A-Za-z0-9]+/g, (word) => word[0].toUpperCase() + word.slice(1).toLowerCase());
}

function character(code: number): string {
  if (code < 0) throw new SqlError(SqlState.invalidParameterValue, 'character number must be positive');
  const refuse = (message: string): SqlError => new SqlError(SqlState.programLimitExceeded, message);
  if (code === 0) throw refuse('null character not permitted');
  if (code > 0x10ffff) throw refuse(`requested character too large for encoding: ${code}`);
  if (code >= 0xd800 && code <= 0xdfff) throw refuse(`requested character not valid for encoding: ${code}`);
  return String.fromCodePoint(code);
}

/** A negative number is shown in two's complement. */
function inRadix(radix: number, bits: number): (value: Int64) => string {
  return (value) => BigInt.asUintN(bits, BigInt(value)).toString(radix);
}

const byteCount = (text: string): number => Buffer.byteLength(text);

export const textFunctions: readonly Builtin[] = [
  ...['length', 'char_length', 'character_length'].flatMap((name) => [
    scalar(name, ['text'], 'int4', characterCount, { ...TOTAL, onBytes: () => utf8.countCharacters }),
    scalar(name, ['bpchar'], 'int4', (text: string) => characterCount(withoutPadding(text)), TOTAL),
  ]),
  scalar('octet_length', ['text'], 'int4', byteCount, TOTAL),
  scalar('octet_length', ['bpchar'], 'int4', byteCount, TOTAL),
  scalar('bit_length', ['text'], 'int4', (text: string) => 8 * byteCount(text), TOTAL),
  scalar('lower', ['text'], 'text', lower, { ...TOTAL, onBytes: utf8.changingCase('A') }),
  scalar('upper', ['text'], 'text', upper, { ...TOTAL, onBytes: utf8.changingCase('a') }),
  scalar('initcap', ['text'], 'text', initcap, TOTAL),
  ...['substring', 'substr'].flatMap((name) => [
    scalar(name, ['text', 'int4'], 'text', substring, { ...TOTAL, onBytes: substringOnBytes }),
    scalar(name, ['text', 'int4', 'int4'], 'text', substring, { onBytes: substringOnBytes }),
  ]),
  scalar('overlay', ['text', 'text', 'int4'], 'text', overlay),
  scalar('overlay', ['text', 'text', 'int4', 'int4'], 'text', overlay),
  ...['position', 'strpos'].map((name) =>
    scalar(name, ['text', 'text'], 'int4', position, { ...TOTAL, onBytes: () => utf8.position }),
  ),
  ...['starts_with', '^@'].map((name) =>
    scalar(name, ['text', 'text'], 'bool', (text: string, prefix: string) => text.startsWith(prefix), {
      ...TOTAL,
      onBytes: () => utf8.startsWith,
    }),
  ),
  scalar('left', ['text', 'int4'], 'text', left, { ...TOTAL, onBytes: leftOnBytes }),
  scalar('right', ['text', 'int4'], 'text', right, TOTAL),
  ...Object.entries(TRIMS).flatMap(([name, trim]) => [
    scalar(name, ['text'], 'text', trim, TOTAL),
    scalar(name, ['text', 'text'], 'text', trim, TOTAL),
  ]),
  ...Object.entries({ lpad: padStart, rpad: padEnd }).flatMap(([name, pad]) => [
    scalar(name, ['text', 'int4'], 'text', pad),
    scalar(name, ['text', 'int4', 'text'], 'text', pad),
  ]),
  scalar('repeat', ['text', 'int4'], 'text', repeat),
  scalar('replace', ['text', 'text', 'text'], 'text', replace, { onBytes: utf8.replacing }),
  scalar('reverse', ['text'], 'text', (text: string) => [...text].reverse().join(''), TOTAL),
  scalar('translate', ['text', 'text', 'text'], 'text', translate, TOTAL),
  scalar('ascii', ['text'], 'int4', (text: string) => (text === '' ? 0 : codePointAt(text, 0)), TOTAL),
  scalar('chr', ['int4'], 'text', character),
  ...Object.entries({ to_bin: 2, to_oct: 8, to_hex: 16 }).flatMap(([name, radix]) => [
    scalar(name, ['int4'], 'text', inRadix(radix, 32), TOTAL),
    scalar(name, ['int8'], 'text', inRadix(radix, 64), TOTAL),
  ]),
];
