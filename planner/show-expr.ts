/** An expression as text, for plans and messages. */

import { quoteLiteral } from '../functions/strings/quote.ts';
import type { TextContext } from '../types/codec.ts';
import { codecOf } from '../types/codecs.ts';
import { formatType } from '../types/modifiers.ts';
import { typeName } from '../types/type.ts';
import type { Expr } from './expr.ts';
import { bare } from './properties.ts';

/** A function without its parameters. */
export function nameOf(fn: string): string {
  return fn.replace(/\(.*$/, '');
}

/** As SQL, where it can be. */
export function showExpr(outer: Expr, context: TextContext, isOperand = false): string {
  const expr = bare(outer);
  const all = (separator: string, areOperands = true): string =>
    expr.args.map((arg) => showExpr(arg, context, areOperands)).join(separator);
  const grouped = (text: string): string => (isOperand ? `(${text})` : text);
  switch (expr.kind) {
    case 'column':
      return expr.name;
    case 'constant': {
      if (expr.value === null || typeof expr.value === 'boolean') return String(expr.value ?? 'NULL');
      const text = codecOf(expr.type).format(expr.value, context);
      return /^(int|float|numeric)/.test(expr.type.kind) && /^-?[\d.]+$/.test(text)
        ? text
        : `${quoteLiteral(text)}::${typeName(expr.type)}`;
    }
    case 'call': {
      const name = nameOf(expr.fn);
      if (/^[\w$]/.test(name)) return `${name}(${all(', ', false)})`;
      return grouped(expr.args.length === 1 ? `${name} ${all('')}` : all(` ${name} `));
    }
    case 'cast':
      return `${all('')}::${formatType(expr.type)}`;
    case 'compare':
      return grouped(all(expr.op === 'same' ? ' IS NOT DISTINCT FROM ' : ` ${expr.op} `));
    case 'quantified':
      return grouped(
        `${all(` ${'op' in expr.test ? expr.test.op : nameOf(expr.test.fn)} ${expr.all ? 'ALL' : 'ANY'} (`)})`,
      );
    case 'and':
    case 'or':
      return `(${all(` ${expr.kind.toUpperCase()} `)})`;
    case 'not':
      return grouped(`NOT ${all('')}`);
    case 'isNull':
      return grouped(`${all('')} IS NULL`);
    case 'case': {
      const word = (i: number): string => (i === expr.args.length - 1 ? 'ELSE' : i % 2 === 0 ? 'WHEN' : 'THEN');
      return `CASE ${expr.args.map((arg, i) => `${word(i)} ${showExpr(arg, context)}`).join(' ')} END`;
    }
    case 'raise':
      return `error(${quoteLiteral(expr.message)})`;
    case 'parameter':
      return `$${expr.index + 1}`;
    default:
      return `${expr.kind}(${all(', ', false)})`;
  }
}
