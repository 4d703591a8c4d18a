/** Joins. Where the conditions allow, they are said again in Flink's own terms of time, so that it frees their state. */

import { type Expr, MIRRORED } from '../expr.ts';
import { idsOf, type Join, outputs, type Plan } from '../plan.ts';
import { sidesOf } from '../properties.ts';
import { showExpr } from '../show-expr.ts';
import { type JobBuilder, type Relation, untimed, WINDOW_COLUMNS } from './builder.ts';
import { translate } from './expressions.ts';
import { moved } from './ticks.ts';
import { refusal, type Value } from './value.ts';

/** An input whose columns all have names that the other's do not. */
interface Side extends Relation {
  /** What it calls the `WINDOW_COLUMNS`. */
  readonly windowColumns: readonly string[];
}

/** A condition on two times: the left side's event time stands to the right side's, plus `ticks`, as `op` says. */
interface Bound {
  readonly op: string;
  readonly ticks: number;
  readonly isOfEdges: boolean;
}

function sideOf(job: JobBuilder, input: Relation, plan: Plan): Side {
  const { list, columns } = job.stored(outputs(plan).map((each) => [each, input.columns.get(each.id) as Value]));
  const times = input.window ? WINDOW_COLUMNS : input.rowtime ? [input.rowtime] : [];
  const names = times.map((name) => job.name(name));
  const from = job.view('side', [...list, ...times.map((name, i) => `${name} AS ${names[i]}`)], `FROM ${input.from}`);
  const { appendOnly, window } = input;
  return { from, columns, appendOnly, window, rowtime: names.at(-1), windowColumns: window ? names : [] };
}

/** Rows that fail the conditions `above` will be removed, so those bound an inner join too. */
export function join(
  job: JobBuilder,
  inputs: readonly Relation[],
  plan: Join,
  above: readonly Expr[],
  emitsOnClose: boolean,
): Relation {
  const { type } = plan;
  if (type === 'mark') throw refusal('EXISTS or IN anywhere but as a condition of WHERE');
  const [left, right] = [sideOf(job, inputs[0], plan.left), sideOf(job, inputs[1], plan.right)];
  const scope = { columns: new Map([...left.columns, ...right.columns]), context: job.context };
  const conditions = plan.conditions.map((condition) => {
    const { sql, failures } = translate(condition, scope);
    if (failures?.length)
      throw refusal(
        `the join condition ${showExpr(condition, job.context)}, which can overflow or fail,`,
        'Compute its operands in subqueries.',
      );
    return sql;
  });

  const bounds = [...plan.conditions, ...(type === 'inner' ? above : [])].flatMap((condition): Bound[] => {
    const sides = sidesOf(condition, idsOf(outputs(plan.left)), idsOf(outputs(plan.right)));
    if (!sides || condition.kind !== 'compare' || !left.appendOnly || !right.appendOnly) return [];
    const [a, b] = [sides.left, sides.right].map((expr: Expr) => translate(expr, scope));
    if (a.ticksAfter === undefined || b.ticksAfter === undefined) return [];
    const op = (sides.mirrored ? MIRRORED[condition.op] : condition.op).replace('same', '=');
    return [{ op, ticks: b.ticksAfter - a.ticksAfter, isOfEdges: !!a.edge && !!b.edge }];
  });
  const isByWindow =
    left.window !== undefined &&
    left.window.grid === right.window?.grid &&
    bounds.some(({ op, ticks, isOfEdges }) => op === '=' && ticks === 0 && isOfEdges);
  const [lower, upper] = ['>', '<'].map((sign) =>
    bounds.find(({ op }) => op === '=' || op === sign || op === `${sign}=`),
  );
  // Flink gives a row that has no partner only once none can come, and Freshet at once.
  const isByInterval = !isByWindow && lower && upper && (type === 'inner' || (type === 'left' && emitsOnClose));
  if (isByWindow) conditions.push(...[0, 1].map((i) => `${left.windowColumns[i]} = ${right.windowColumns[i]}`));
  if (isByInterval) {
    const [from, to] = [lower, upper].map(({ ticks }) => moved(right.rowtime as string, ticks));
    conditions.push(`${left.rowtime} BETWEEN ${from} AND ${to}`);
  }
  const appendOnly = isByWindow || !!isByInterval || (left.appendOnly && right.appendOnly && /inner|semi/.test(type));
  if (emitsOnClose && !appendOnly)
    throw refusal('EMIT ON WINDOW CLOSE of an outer join that is not by a window or an interval');

  const isTimed = isByWindow || !!isByInterval;
  const columns = new Map([
    ...(isTimed ? left.columns : untimed(left.columns)),
    ...(type === 'inner' || type === 'left' ? untimed(right.columns) : []),
  ]);
  const times = isByWindow ? left.windowColumns.map((name, i) => `${name} AS ${WINDOW_COLUMNS[i]}`) : [];
  const list = [
    ...Array.from(columns.values(), ({ sql }) => sql),
    ...(isByInterval ? [left.rowtime as string] : times),
  ];
  const on = conditions.join(' AND ') || 'TRUE';
  const clause =
    type === 'inner' || type === 'left'
      ? `${type.toUpperCase()} JOIN ${right.from} ON ${on}`
      : `WHERE ${type === 'anti' ? 'NOT ' : ''}EXISTS (SELECT * FROM ${right.from} WHERE ${on})`;
  const from = job.view('joined', list, `FROM ${left.from}`, clause);
  if (isByWindow) return { from, columns, appendOnly, rowtime: 'window_time', window: left.window };
  return { from, columns, appendOnly, rowtime: isByInterval ? left.rowtime : undefined };
}
