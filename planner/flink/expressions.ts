/** Translates expressions to Flink's SQL. One that could give another answer there is refused by name. */

import type { TextContext } from '../../types/codec.ts';
import { codecOf } from '../../types/codecs.ts';
import { UNIX_EPOCH_DAY, UNIX_EPOCH_MICROS } from '../../types/datetime/calendar.ts';
import type { SqlArray } from '../../types/datum.ts';
import type { SqlError } from '../../types/errors.ts';
import { and, type Comparison, type Constant, compare, constant, type Expr, functionOf, or } from '../expr.ts';
import { fingerprint } from '../fingerprint.ts';
import { showExpr } from '../show-expr.ts';
import { intervalIn } from '../time/shift.ts';
import { columnsIn } from '../walk.ts';
import { translateCall } from './functions.ts';
import { translateCast } from './numbers.ts';
import {
  cast,
  commonForm,
  decimal,
  FORMS,
  type Form,
  failuresIf,
  formOf,
  refusal,
  textLiteral,
  type Value,
  wholeLiteral,
  widened,
} from './value.ts';

export interface Scope {
  /** By the id of the column. */
  readonly columns: ReadonlyMap<number, Value>;
  /** By their fingerprints: expressions that the relation has computed in a way of its own. */
  readonly known?: ReadonlyMap<string, Value>;
  readonly context: TextContext;
}

/** The first and the last year that Flink's side can read and write, in days since 1970. */
const DAYS = { least: -719_162n, most: 2_932_896n };

export function refusalOf(expr: Expr, { context }: Pick<Scope, 'context'>): SqlError {
  const hint = 'Leave it out here, and compute it in a view that reads this one.';
  return refusal(`the expression ${showExpr(expr, context)}`, hint);
}

export function translate(expr: Expr, scope: Scope): Value {
  const value = (expr.kind === 'call' && scope.known?.get(fingerprint(expr))) || translateKind(expr, scope);
  if (!value) throw refusalOf(expr, scope);
  const used = [...columnsIn([expr]).keys()];
  const isOfWindow = value.isOfWindow || (used.length > 0 && used.every((id) => scope.columns.get(id)?.isOfWindow));
  return { ...value, isOfWindow: isOfWindow || areKnown(expr, scope) };
}

/** Whether it uses columns only by way of what is known of the window. */
function areKnown(expr: Expr, scope: Scope): boolean {
  if (!scope.known || expr.kind !== 'call') return false;
  const operands = expr.args.filter(({ kind }) => kind !== 'constant');
  return scope.known.has(fingerprint(expr)) || (operands.length > 0 && operands.every((arg) => areKnown(arg, scope)));
}

/** Each sees only the rows that pass those before it. */
export function translateConditions(conditions: readonly Expr[], scope: Scope): Value {
  return lazily(
    conditions.map((condition) => translate(condition, scope)),
    'AND',
    'IS TRUE',
  );
}

function translateKind(expr: Expr, scope: Scope): Value | undefined {
  const operands = (): Value[] => expr.args.map((arg) => translate(arg, scope));
  const strictly = (values: readonly Value[], result: Value | undefined): Value | undefined =>
    result && { ...result, failures: [...values, result].flatMap(({ failures = [] }) => failures) };
  switch (expr.kind) {
    case 'column':
      return scope.columns.get(expr.id);
    case 'constant':
      return literal(expr, scope);
    case 'call': {
      // An interval is no value of its own there, so a function takes it from the expression.
      const values = expr.args.map((arg) => (intervalIn(arg) ? { sql: '', form: FORMS.null } : operandOf(arg, scope)));
      const call = { name: functionOf(expr.fn).name, expr, values, timeZone: scope.context.timeZone };
      return strictly(values, translateCall(call));
    }
    case 'cast': {
      const values = operands();
      return strictly(values, translateCast(values[0], expr.args[0].type, expr.type, scope.context.timeZone));
    }
    case 'compare': {
      const values = operands();
      return strictly(values, comparison(expr.op, values[0], values[1]));
    }
    case 'quantified': {
      const [left, list] = expr.args;
      const elements = list.kind === 'constant' ? (list.value as SqlArray | null)?.elements : undefined;
      if (!elements?.length || list.type.kind !== 'array' || !('op' in expr.test)) return undefined;
      const [{ op }, { element }] = [expr.test, list.type];
      return translate(
        (expr.all ? and : or)(elements.map((each) => compare(op, left, constant(each, element)))),
        scope,
      );
    }
    case 'and':
      return lazily(operands(), 'AND', 'IS NOT FALSE');
    case 'or':
      return lazily(operands(), 'OR', 'IS NOT TRUE');
    case 'not':
    case 'isNull': {
      const [{ sql, failures }] = operands();
      return { sql: expr.kind === 'not' ? `(NOT ${sql})` : `(${sql} IS NULL)`, form: FORMS.bool, failures };
    }
    case 'case':
      return choice(operands());
    case 'coalesce':
      return firstPresent(operands());
    default:
      return undefined;
  }
}

/** `to_timestamp(ms / 1000.0)` is the usual way to a time. That quotient is exact, though its scale varies by row. */
function operandOf(expr: Expr, scope: Scope): Value {
  const quotient = expr.kind === 'cast' && expr.type.kind === 'float8' ? expr.args[0] : undefined;
  const [dividend, divisor] = quotient?.kind === 'call' && functionOf(quotient.fn).name === '/' ? quotient.args : [];
  const isExact =
    dividend?.kind === 'cast' &&
    formOf(dividend.args[0].type)?.kind === 'whole' &&
    divisor.type.kind === 'numeric' &&
    /^10{0,6}(\.0+)?$/.test(showExpr(divisor, scope.context));
  if (!isExact) return translate(expr, scope);
  const { sql, failures } = translate(dividend, scope);
  return { sql: cast(`${sql} / ${translate(divisor, scope).sql}`, FORMS.float), form: FORMS.float, failures };
}

function literal({ value, type }: Constant, { context }: Scope): Value | undefined {
  const form = formOf(type);
  if (value === null) return { sql: cast('NULL', form ?? FORMS.null), form: form ?? FORMS.null };
  if (type.kind === 'numeric') {
    const text = codecOf(type).format(value, context);
    const [, whole, fraction = ''] = /^-?0*(\d*)(?:\.(\d+))?$/.exec(text) ?? [];
    const own = whole === undefined ? undefined : decimal(Math.max(1, whole.length + fraction.length), fraction.length);
    return own && { sql: cast(text, own), form: own };
  }
  const sql = form && literalOf(value as string | number | bigint | boolean, form);
  return sql ? { sql, form } : undefined;
}

function literalOf(value: string | number | bigint | boolean, { kind }: Form): string | undefined {
  if (typeof value === 'string') return textLiteral(value);
  if (typeof value === 'boolean') return value ? 'TRUE' : 'FALSE';
  if (typeof value === 'number' && !Number.isFinite(value)) return undefined;
  if (kind === 'float') return Object.is(value, -0) ? undefined : cast(`'${value}'`, FORMS.float);
  if (kind === 'whole') return wholeLiteral(value);
  const [origin, perDay] = kind === 'date' ? [UNIX_EPOCH_DAY, 1n] : [UNIX_EPOCH_MICROS, 86_400_000_000n];
  const since1970 = BigInt(value) - BigInt(origin);
  return since1970 / perDay >= DAYS.least && since1970 / perDay <= DAYS.most ? wholeLiteral(since1970) : undefined;
}

/** Java orders some characters, NaN and -0 in other ways than PostgreSQL. */
function comparison(op: Comparison, left: Value, right: Value): Value | undefined {
  const form = commonForm([left, right], 'comparison');
  if (!form) return undefined;
  const [a, b] = [widened(left, form), widened(right, form)];
  const isOwn = form.kind === 'float' || (form.kind === 'text' && !['=', '<>', 'same'].includes(op));
  if (op === 'same') return isOwn ? undefined : { sql: `(${a} IS NOT DISTINCT FROM ${b})`, form: FORMS.bool };
  return { sql: isOwn ? `(freshet_compare(${a}, ${b}) ${op} 0)` : `(${a} ${op} ${b})`, form: FORMS.bool };
}

/** `goesOn` is the test of an operand after which the next is computed. */
function lazily(values: readonly Value[], operator: string, goesOn: string): Value {
  const tests = values.map(({ sql }) => `${sql} ${goesOn}`);
  return {
    sql: values.length > 0 ? `(${values.map(({ sql }) => sql).join(` ${operator} `)})` : 'TRUE',
    form: FORMS.bool,
    failures: values.flatMap((value, i) => failuresIf(tests.slice(0, i), value)),
  };
}

/** When, then, and so on, and else. */
function choice(values: readonly Value[]): Value | undefined {
  const isResult = (i: number): boolean => i % 2 === 1 || i === values.length - 1;
  const form = commonForm(
    values.filter((_, i) => isResult(i)),
    'result',
  );
  if (!form) return undefined;
  const parts = values.map((value, i) =>
    isResult(i) ? `${i % 2 === 1 ? 'THEN' : 'ELSE'} ${widened(value, form)}` : `WHEN ${value.sql}`,
  );
  const reached = (i: number): string[] =>
    values.slice(0, i).flatMap(({ sql }, k) => (isResult(k) ? [] : `${sql} IS ${k === i - 1 ? '' : 'NOT '}TRUE`));
  return {
    sql: `CASE ${parts.join(' ')} END`,
    form,
    failures: values.flatMap((value, i) => failuresIf(reached(i), value)),
  };
}

function firstPresent(values: readonly Value[]): Value | undefined {
  const form = commonForm(values, 'result');
  const absent = values.map(({ sql }) => `${sql} IS NULL`);
  return (
    form && {
      sql: `COALESCE(${values.map((value) => widened(value, form)).join(', ')})`,
      form,
      failures: values.flatMap((value, i) => failuresIf(absent.slice(0, i), value)),
    }
  );
}
