/** Building text from values of any type: concatenation, `format` and quoting. */

import { codecOf } from '../../types/codecs.ts';
import type { Datum, Value } from '../../types/datum.ts';
import { withoutPadding } from '../../types/text.ts';
import type { SqlType } from '../../types/type.ts';
import { type Builtin, type Call, type CallContext, contextual, scalar } from '../definition.ts';
import { format } from './format.ts';
import { quoteIdentifier, quoteLiteral } from './quote.ts';
import { concatenate } from './size.ts';
import { concatenating } from './utf8.ts';

type Texts = readonly (string | null)[];

/** A variadic function of its arguments' output forms. */
function ofOutputForms(build: (texts: Texts) => string | null): (call: Call) => (...values: Datum[]) => string | null {
  return ({ args, context }) => {
    const codecs = args.map(codecOf);
    return (...values) => build(values.map((value, i) => (value === null ? null : codecs[i].format(value, context))));
  };
}

/** The cast to text, which is the output form except for these two types. */
function castToText(type: SqlType, context: CallContext): (value: Value) => string {
  if (type.kind === 'bool') return String;
  if (type.kind === 'bpchar') return (value) => withoutPadding(value as string);
  const codec = codecOf(type);
  return (value) => codec.format(value, context);
}

function concatenateCasts({ args, context }: Call): (left: Value, right: Value) => string {
  const [leftText, rightText] = args.map((type) => castToText(type, context));
  return (left, right) => concatenate(leftText(left), rightText(right));
}

function quoteCast({ args: [type], context }: Call): (value: Datum) => string {
  const text = castToText(type, context);
  return (value) => (value === null ? 'NULL' : quoteLiteral(text(value)));
}

function join(separator: string, texts: Texts): string {
  let result: string | undefined;
  for (const text of texts)
    if (text !== null) result = result === undefined ? text : concatenate(result + separator, text);
  return result ?? '';
}

const concat = ofOutputForms((texts) => join('', texts));
const concatWithSeparator = ofOutputForms(([separator, ...texts]) =>
  separator === null ? null : join(separator, texts),
);
const formatValues = ofOutputForms(([template, ...texts]) => (template === null ? null : format(template, texts)));

const VARIADIC = { variadic: true, takesNulls: true };

export const concatFunctions: readonly Builtin[] = [
  scalar('||', ['text', 'text'], 'text', concatenate, { onBytes: concatenating }),
  contextual('||', ['text', 'anynonarray'], 'text', concatenateCasts),
  contextual('||', ['anynonarray', 'text'], 'text', concatenateCasts),
  contextual('concat', ['any'], 'text', concat, VARIADIC),
  contextual('concat_ws', ['text', 'any'], 'text', concatWithSeparator, VARIADIC),
  contextual('format', ['text'], 'text', formatValues),
  contextual('format', ['text', 'any'], 'text', formatValues, VARIADIC),
  scalar('quote_ident', ['text'], 'text', quoteIdentifier, { total: true }),
  ...(['text', 'anyelement'] as const).flatMap((param) => [
    contextual('quote_literal', [param], 'text', quoteCast),
    contextual('quote_nullable', [param], 'text', quoteCast, { takesNulls: true }),
  ]),
];
