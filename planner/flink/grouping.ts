/** Aggregates and Top-N. */

import type { ColumnRef } from '../expr.ts';
import { type Aggregate, type AggregateCall, outputs, type SortKey, type TopN, type Window } from '../plan.ts';
import { showExpr } from '../show-expr.ts';
import { type JobBuilder, type Relation, untimed, WINDOW_COLUMNS } from './builder.ts';
import { cast, decimal, FORMS, type Form, refusal, type Value } from './value.ts';
import { fixWindow } from './windows.ts';

/** A sum's type holds a billion of the greatest values of its argument's. */
const SUM_DIGITS = 9;
const BIGINT_DIGITS = 19;
const EXTREMES = new Map(Object.entries({ min: 'MIN', max: 'MAX', bool_and: 'MIN', every: 'MIN', bool_or: 'MAX' }));
const FLOAT_HINT = 'Floats round, and order NaN and -0, in another way there. Declare it as numeric(p, s).';

/** For a column that rows are grouped or ordered by. */
export function keyIn({ columns }: Relation, { id, name }: ColumnRef): Value {
  const value = columns.get(id) as Value;
  if (value.form.kind === 'float') throw refusal(`grouping or ordering by "${name}", a float,`, FLOAT_HINT);
  return value;
}

function notClosed(what: string): Error {
  return refusal(`EMIT ON WINDOW CLOSE of ${what}`, 'Group or partition by window_start and window_end.');
}

export function aggregate(job: JobBuilder, input: Relation, plan: Aggregate, emitsOnClose: boolean): Relation {
  const keys = plan.groups.map((column) => [column, keyIn(input, column)] as const);
  const values = keys.map(([, value]) => value);
  if (emitsOnClose && !fixWindow(input, values)) throw notClosed('an aggregate that is not by a window');
  const windows = emitsOnClose ? WINDOW_COLUMNS : [];
  const grouped = [...windows, ...new Set(values.flatMap(({ sql, isOfWindow }) => (isOfWindow ? [] : sql)))];
  const calls = plan.calls.map((call) => [call.column, aggregateCall(job, input, call)] as const);
  const { list, columns } = job.stored([...keys, ...calls], true);
  const clause = grouped.length > 0 ? `GROUP BY ${grouped.join(', ')}` : '';
  const from = job.view('groups', [...list, ...windows], `FROM ${input.from}`, clause);
  if (!emitsOnClose) return { from, columns: untimed(columns), appendOnly: false };
  return { from, columns, appendOnly: true, rowtime: 'window_time', window: input.window };
}

function aggregateCall(job: JobBuilder, input: Relation, call: AggregateCall): Value {
  const name = call.fn.slice(0, call.fn.indexOf('('));
  const [arg, another] = call.args.map(({ id }) => input.columns.get(id) as Value);
  const filter = call.filter && ` FILTER (WHERE ${input.columns.get(call.filter.id)?.sql} IS TRUE)`;
  const of = (fn: string, sql: string, form: Form): Value => ({
    sql: `${fn}(${call.distinct ? 'DISTINCT ' : ''}${sql})${filter ?? ''}`,
    form,
  });
  const isFloat = arg?.form.kind === 'float';
  if (name === 'count' && !(isFloat && call.distinct)) return of('COUNT', arg?.sql ?? '*', FORMS.whole);
  const extreme = EXTREMES.get(name);
  if (extreme && !isFloat && !another) return of(extreme, arg.sql, arg.form);
  if (name === 'sum' && call.column.type.kind === 'int8') return of('SUM', arg.sql, FORMS.whole);
  if (name === 'sum' && call.column.type.kind === 'numeric') {
    const { digits, scale } = arg.form.kind === 'decimal' ? arg.form : { digits: BIGINT_DIGITS, scale: 0 };
    const form = decimal(digits + SUM_DIGITS, scale);
    if (form) return { sql: cast(of('SUM', cast(arg.sql, form), form).sql, form), form };
  }
  const written = `${name}(${call.args.map((each) => showExpr(each, job.context)).join(', ')})`;
  throw refusal(`the aggregate ${written}`, isFloat ? FLOAT_HINT : undefined);
}

function rankingOf({ partition, order }: Pick<TopN, 'partition' | 'order'>): string {
  const keys = order.map(({ column, descending, nullsFirst }) => [column.id, !descending, !nullsFirst]);
  return JSON.stringify([partition.map(({ id }) => id), keys]);
}

/** Flink takes NULL for the least value, whatever it is told. */
function sortedBy(input: Relation, { column, descending, nullsFirst }: SortKey): string[] {
  const { sql } = keyIn(input, column);
  const key = `${sql} ${descending ? 'DESC' : 'ASC'}`;
  return !descending === !!nullsFirst ? [key] : [`(${sql} IS NULL) ${nullsFirst ? 'DESC' : 'ASC'}`, key];
}

export function topN(job: JobBuilder, input: Relation, plan: TopN, emitsOnClose: boolean): Relation {
  const { partition, offset, limit, withTies } = plan;
  const order = plan.order.filter(({ column }) => !partition.some(({ id }) => id === column.id));
  // With an offset, Flink loses retractions.
  if (withTies || offset > 0 || limit === undefined) throw refusal(withTies ? 'rank() or WITH TIES' : 'OFFSET');
  const keys = partition.map((column) => keyIn(input, column));
  const isByWindow = emitsOnClose && fixWindow(input, keys);
  const isFirst = limit === 1 && order.length === 1 && !order[0].descending;
  const isByTime = emitsOnClose && !isByWindow && isFirst && keyIn(input, order[0].column).ticksAfter === 0;
  if (emitsOnClose && !isByWindow && !isByTime) throw notClosed('a Top-N that is not by a window');

  // Without a full order, which rows stay would depend on when they came.
  const rest = outputs(plan).filter(({ id }) => input.columns.get(id)?.form.kind !== 'float');
  const sorting = [
    ...order.flatMap((key) => sortedBy(input, key)),
    ...rest
      .filter((column) => ![...partition, ...order.map((key) => key.column)].includes(column))
      .map((column) => keyIn(input, column).sql),
  ];
  const parts = [
    ...(isByWindow ? WINDOW_COLUMNS.slice(0, 2) : []),
    ...keys.flatMap((key) => (isByWindow && key.isOfWindow ? [] : key.sql)),
  ];
  const over = [
    parts.length > 0 ? `PARTITION BY ${[...new Set(parts)].join(', ')} ` : '',
    `ORDER BY ${isByTime ? input.rowtime : sorting.join(', ') || 'PROCTIME()'}`,
  ].join('');
  const { list, columns } = job.stored(
    outputs(plan).map((column) => [column, input.columns.get(column.id) as Value]),
    isByWindow,
  );
  const rank = job.name('rank');
  const windows = isByWindow ? WINDOW_COLUMNS : [];
  const numbering = `ROW_NUMBER() OVER (${over}) AS ${rank}`;
  let { from } = input;
  // Over rows that only arrive, Flink 2.1 leaves out the retractions of a Top-1. Over those of a Top-2 it does not.
  if (limit === 1 && input.appendOnly && !emitsOnClose) {
    const both = job.view('ranked', ['*', numbering], `FROM ${from}`);
    const own = new Set(outputs(plan).map(({ id }) => input.columns.get(id)?.sql as string));
    from = job.view('top', [...own], `FROM ${both}`, `WHERE ${rank} <= 2`);
  }
  const ranked = job.view('ranked', [...list, ...windows, numbering], `FROM ${from}`);
  const bounds = `WHERE ${rank} <= ${limit}`;
  return {
    from: job.view('top', ['*'], `FROM ${ranked}`, bounds),
    columns: isByWindow ? columns : untimed(columns),
    appendOnly: emitsOnClose,
    rank: { column: rank, of: rankingOf(plan) },
    ...(isByWindow && { rowtime: 'window_time', window: input.window }),
  };
}

/** Flink numbers rows that change only within a Top-N. */
export function numbered(input: Relation, plan: Window): Relation {
  const other = plan.calls.find(({ fn }) => fn !== 'row_number') ?? plan.calls[0];
  if (other.fn !== 'row_number' || input.rank?.of !== rankingOf(plan))
    throw refusal(
      `the window function ${other.fn.replace(/\(.*/, '')}()`,
      'Only row_number() with a bound, as in "rank <= 10", is.',
    );
  const rank = { sql: input.rank.column, form: FORMS.whole };
  return {
    ...input,
    columns: new Map([...input.columns, ...plan.calls.map(({ column }) => [column.id, rank] as const)]),
  };
}
