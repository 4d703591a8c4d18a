/** What a built-in function, operator, cast or aggregate consists of. One definition serves views and queries. */

import type { ByteReader, ByteWriter } from '../types/bytes.ts';
import type { TextContext } from '../types/codec.ts';
import type { Column } from '../types/column.ts';
import type { Datum, Int64, Row } from '../types/datum.ts';
import type { ScalarKind, SqlType } from '../types/type.ts';
import type { Introspection } from './catalog/introspection.ts';
import type { SessionActions } from './session.ts';

/**
 * A parameter or result, as in PostgreSQL's catalog. `any` takes whatever it is given. The other `any...`
 * patterns of one call must agree, by PostgreSQL's rules for polymorphic types.
 */
export type TypePattern =
  | ScalarKind
  | `${ScalarKind}[]`
  | 'any'
  | 'record'
  | 'anyelement'
  | 'anynonarray'
  | 'anyarray'
  | 'anyenum'
  | 'anycompatible'
  | 'anycompatiblearray';

/** All that a function may know besides its arguments. Only a stable or volatile one may go beyond `timeZone`. */
export interface CallContext extends TextContext {
  /** The timestamptz at this instant, where `now` is the start of the transaction. */
  clock(): Int64;
  /** Uniform in [0, 1). */
  random(): number;
  /** The value of a setting as SHOW prints it, if there is such a setting. */
  setting(name: string): string | undefined;
  /** Given only to a statement that is running. */
  readonly session?: SessionActions;
  /** Likewise: the timestamptz at which it began. */
  readonly statementStart?: Int64;
  /** Likewise. The statement waits that long once the batch at hand is done. */
  readonly sleep?: (ms: number) => void;
  readonly catalog?: Introspection;
}

/** One use of a function, with its types settled. */
export interface Call {
  readonly args: readonly SqlType[];
  readonly result: SqlType;
  readonly context: CallContext;
}

export interface Signature {
  /** An operator is a function named by its symbol, with one or two parameters. */
  readonly name: string;
  readonly params: readonly TypePattern[];
  /** Lets callers write `name => value`. */
  readonly paramNames?: readonly string[];
  /** The text forms of the defaults of the last parameters. */
  readonly defaults?: readonly string[];
  /** The last parameter may be repeated, and the implementation gets each argument on its own. */
  readonly variadic?: boolean;
  readonly returns: TypePattern | ((args: readonly SqlType[]) => SqlType);
}

/** Its parameters have the forms in `datum.ts`. */
export type Implementation<Result = Datum> = (...args: never[]) => Result;

interface Callable<Result> extends Signature {
  /** Unless this is set, a NULL argument gives NULL (or no rows), and the implementation is not called. */
  readonly takesNulls?: boolean;
  /**
   * Left out if the result depends on the arguments and the time zone alone (a view stores its zone).
   * `stable`: the same throughout a statement. Views refuse both kinds.
   */
  readonly volatility?: 'stable' | 'volatile';
  /** Set if no arguments can make it throw, so that the planner may move it below filters and joins. */
  readonly total?: boolean;
  /** It may have to wait for another session, and start its statement over: no rows are sent until all are made. */
  readonly waits?: boolean;
  /** Called once for each use, so it is the place for work that depends only on types. */
  bind(call: Call): Implementation<Result>;
}

export interface Utf8 {
  readonly bytes: Buffer;
  readonly start: number;
  readonly end: number;
}

/**
 * Makes, for one use, a twin of a function that takes each text as three arguments: a buffer, a start and an end.
 * A text that it returns may lie in an argument's buffer, and lasts until it is next called.
 */
export type OnBytes = () => Implementation<Utf8 | number | boolean>;

export interface ScalarFunction extends Callable<Datum> {
  readonly kind: 'scalar';
  /** It is used where all the text arguments are at hand as UTF-8. */
  readonly onBytes?: OnBytes;
}

/** Returns rows, lazily. If its result is a record, each row is a `Row`, which FROM spreads over columns. */
export interface TableFunction extends Callable<Iterable<Datum>> {
  readonly kind: 'table';
  /** The name of the column in FROM, if the result is not a record and the name is not the function's. */
  readonly columnName?: string;
}

/**
 * The running state of one aggregate for many groups, each known by a small number: its slot.
 * The state must depend only on the rows now in the group, whatever came and went, and in whatever order.
 */
export interface Accumulator {
  /** Makes the slots below `count` exist. New ones hold no rows. */
  reserve(count: number): void;
  /** Adds row `i` of `args` to `slots[i]`, `weights[i]` times. A weight may be negative or zero. Never throws. */
  update(slots: Int32Array, args: readonly Column[], weights: Float64Array, length: number): void;
  /** May throw a `SqlError`, as on overflow. */
  result(slot: number): Datum;
  /** The stored form of a slot, which knows its own length. `read` replaces what the slot held. */
  write(slot: number, out: ByteWriter): void;
  read(slot: number, input: ByteReader): void;
  /** Adds the rows that a stored form stands for to those of the slot. */
  absorb(slot: number, input: ByteReader): void;
  /** Roughly, the memory in use. */
  readonly bytes: number;
}

/** A row of arguments, and how many times it occurs. */
export interface Occurrence {
  readonly args: Row;
  readonly count: number;
}

export type AggregateMethod =
  /** Takes a row back as cheaply as it adds one. */
  | { readonly kind: 'accumulate'; create(call: Call): Accumulator }
  /** The first value that is not NULL, in the order of its type: min and max. */
  | { readonly kind: 'extreme'; readonly descending: boolean }
  /**
   * Computed afresh from all of the group's rows (perhaps none), NULLs included, sorted as the call asks.
   * `direct` holds the direct arguments of an ordered-set aggregate, and `args` the others.
   */
  | { readonly kind: 'collect'; bind(call: Call): (rows: readonly Occurrence[], direct: Row) => Datum };

export interface AggregateFunction extends Signature {
  readonly kind: 'aggregate';
  /** Set if it is called WITHIN GROUP: how many of `params` come before that clause. */
  readonly directParams?: number;
  readonly method: AggregateMethod;
}

export type Builtin = ScalarFunction | TableFunction | AggregateFunction;

/** Where a cast may be used unasked. Each level includes those before it. */
export type Coercion = 'implicit' | 'assignment' | 'explicit';

/** A cast between two scalar types. It ignores modifiers, which are applied afterwards. */
export interface Cast {
  readonly from: ScalarKind;
  readonly to: ScalarKind;
  readonly coercion: Coercion;
  readonly total?: boolean;
  bind(context: CallContext): Implementation;
}

/** The functions and casts of one subject, under the heading that the manual gives them. */
export interface Family {
  readonly title: string;
  readonly functions: readonly Builtin[];
  readonly casts?: readonly Cast[];
}

type Traits = Partial<
  Pick<ScalarFunction, 'paramNames' | 'defaults' | 'variadic' | 'takesNulls' | 'volatility' | 'total' | 'onBytes'>
>;

/** A scalar function that needs to know nothing about its call. */
export function scalar(
  name: string,
  params: readonly TypePattern[],
  returns: Signature['returns'],
  implementation: Implementation,
  traits: Traits = {},
): ScalarFunction {
  return contextual(name, params, returns, () => implementation, traits);
}

/** A scalar function that depends on its types or its context. */
export function contextual(
  name: string,
  params: readonly TypePattern[],
  returns: Signature['returns'],
  bind: ScalarFunction['bind'],
  traits: Traits = {},
): ScalarFunction {
  return { kind: 'scalar', name, params, returns, bind, ...traits };
}

/** A cast that needs no context, and refuses some values. */
export function partialCast(from: ScalarKind, to: ScalarKind, coercion: Coercion, convert: Implementation): Cast {
  return { from, to, coercion, bind: () => convert };
}

/** A cast that needs no context, and never throws. */
export function totalCast(from: ScalarKind, to: ScalarKind, coercion: Coercion, convert: Implementation): Cast {
  return { ...partialCast(from, to, coercion, convert), total: true };
}
