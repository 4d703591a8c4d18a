/**
 * Streaming clauses that lie inside PostgreSQL's queries. They are blanked out before the statement is parsed, and
 * then noted in its tree by their locations. None of their words is reserved: each rule asks for enough context
 * that valid PostgreSQL never meets it.
 */

import { SqlError, SqlState, unsupported } from '../types/errors.ts';
import type { Cursor, Stretch } from './cursor.ts';
import type { CreateView, Join, Syntax } from './statement.ts';

export interface Extension extends Stretch {
  readonly kind: 'asof' | 'process time' | 'emit';
  readonly location: number;
}

/** A name that follows one of these is an operand, a relation or an alias after AS. */
const BEFORE_A_NAME = new Set('as from join only using on and or not like ilike to collate'.split(' '));
const JOIN_WORDS = new Set('join inner left right full'.split(' '));

/** PostgreSQL reads `a ASOF JOIN b` as a plain join with an alias, and some of our options as its own. */
export function mayHideExtension(text: string): boolean {
  return /\basof\b/i.test(text) || (/\b(connector|retention)\b/i.test(text) && /\bcreate\b/i.test(text));
}

export function findExtensions(cursor: Cursor): Extension[] {
  const found: Extension[] = [];
  let patternAt: number | undefined;
  for (let from = 0; from < cursor.last; from++) {
    const { word, start: location } = cursor.token(from);
    if (word === 'asof' && isAsofJoin(cursor, from)) {
      found.push({ kind: 'asof', from, to: from + 1, location });
    } else if (word === 'emit' && cursor.has(from + 1, 'on', 'window', 'close')) {
      if (from + 4 < cursor.last && !cursor.has(from + 4, 'with')) throw cursor.syntaxError(from + 4);
      found.push({ kind: 'emit', from, to: from + 4, location });
    } else if (word === 'for' && cursor.has(from + 1, 'system_time', 'as', 'of')) {
      if (!cursor.has(from + 4, 'proctime', '(', ')'))
        throw unsupported('FOR SYSTEM_TIME as of anything but PROCTIME()', {
          location,
          hint: 'For event time, use ASOF JOIN.',
        });
      found.push({ kind: 'process time', from, to: from + 7, location });
    } else if (word === 'match_recognize' && cursor.has(from + 1, '(')) {
      patternAt = location;
    } else if (patternAt !== undefined && isDefinition(cursor, from)) {
      throw unsupported('MATCH_RECOGNIZE', {
        location: patternAt,
        hint: 'Compare neighbouring rows with lag() and lead().',
      });
    }
  }
  return found;
}

/** MATCH_RECOGNIZE may be the name of an alias or a function. No query of PostgreSQL's has `) DEFINE x AS`. */
function isDefinition(cursor: Cursor, at: number): boolean {
  return cursor.has(at - 1, ')', 'define') && cursor.token(at + 1).kind !== 'symbol' && cursor.has(at + 2, 'as');
}

/** Between a relation and a join. An alias called `asof` can stand there too, but only after AS or in quotes. */
function isAsofJoin(cursor: Cursor, at: number): boolean {
  if (!JOIN_WORDS.has(cursor.token(at + 1).word) || cursor.has(at - 3, 'at', 'time', 'zone')) return false;
  const { kind, word } = cursor.token(at - 1);
  return kind === 'symbol' ? word === ')' || word === ']' : !BEFORE_A_NAME.has(word) || cursor.has(at - 2, '.');
}

export function noteExtensions(syntax: Syntax, extensions: readonly Extension[]): Syntax {
  const parts = extensions.length > 0 ? partsOf(syntax) : [];
  const joins = parts.flatMap((part) => ('JoinExpr' in part ? [part.JoinExpr as Join] : []));
  for (const { kind, location } of extensions) {
    const misplaced = (message: string): SqlError => new SqlError(SqlState.syntaxError, message, { location });
    if (kind === 'emit') {
      const owner = parts.find(isMaintained) as CreateView | undefined;
      if (!owner) throw misplaced('EMIT ON WINDOW CLOSE is only for a materialized view or a sink');
      owner.emitsOnClose = true;
      continue;
    }
    const join = kind === 'asof' ? joinAround(joins, location) : joinOfRelationBefore(joins, parts, location);
    if (!join || join.point)
      throw misplaced(
        kind === 'asof'
          ? 'ASOF must come before a JOIN'
          : 'FOR SYSTEM_TIME must follow the table on the right of a JOIN',
      );
    join.point = { kind, location };
  }
  return syntax;
}

function isMaintained(part: object): boolean {
  return (
    ('kind' in part && part.kind === 'createSink') ||
    ('into' in part && 'objtype' in part && part.objtype === 'OBJECT_MATVIEW')
  );
}

/** Every object in a tree. */
function partsOf(tree: unknown, found: object[] = []): object[] {
  if (typeof tree !== 'object' || tree === null) return found;
  found.push(tree);
  for (const part of Object.values(tree)) partsOf(part, found);
  return found;
}

function locationsIn(parts: readonly object[]): number[] {
  return parts.flatMap((part) => ('location' in part && Number(part.location) > 0 ? [Number(part.location)] : []));
}

/** The join with all of its left side before `location`, and all of its right side after. */
function joinAround(joins: readonly Join[], location: number): Join | undefined {
  return joins.find(
    ({ larg, rarg }) =>
      locationsIn(partsOf(larg)).every((at) => at < location) &&
      locationsIn(partsOf(rarg)).every((at) => at > location),
  );
}

function joinOfRelationBefore(joins: readonly Join[], parts: readonly object[], location: number): Join | undefined {
  const nearest = locationsIn(parts).reduce((best, at) => (at < location ? Math.max(best, at) : best), 0);
  return joins.find(({ rarg }) => rarg !== undefined && 'RangeVar' in rarg && rarg.RangeVar.location === nearest);
}
