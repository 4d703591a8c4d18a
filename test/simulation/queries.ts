/** One query for each kind of operator state, in SQL and as the model computes it. */

import type { Chance } from './chance.ts';
import { PARTITIONS } from './connectors.ts';
import type { Query, Relation, Row } from './model.ts';

/** `k` is below this in tables and topics. */
export const GROUPS = 4;

export function byColumns(a: readonly number[], b: readonly number[]): number {
  const differing = a.findIndex((value, i) => value !== b[i]);
  return differing < 0 ? 0 : a[differing] - b[differing];
}

const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);
const vs = (rows: Row[]): number[] => rows.map(([, , v]) => v);

function grouped(rows: Row[], keyOf: (row: Row) => number): [number, Row[]][] {
  return [...new Set(rows.map(keyOf))].map((key) => [key, rows.filter((row) => keyOf(row) === key)]);
}

/** `$a` and `$b` stand for the inputs. */
const SHAPES: readonly (readonly [sql: string, evaluate: Query['evaluate']])[] = [
  [
    'SELECT id, k, v + 1 AS v FROM $a WHERE v % 3 > 0',
    (a) => a.flatMap(([id, k, v]) => (v % 3 ? [[id, k, v + 1]] : [])),
  ],
  [
    'SELECT k AS id, count(*) AS k, sum(v)::bigint AS v FROM $a GROUP BY $a.k',
    (a) => grouped(a, ([, k]) => k).map(([k, rows]) => [k, rows.length, sum(vs(rows))]),
  ],
  [
    'SELECT k AS id, min(id) AS k, max(v) AS v FROM $a GROUP BY $a.k',
    (a) => grouped(a, ([, k]) => k).map(([k, rows]) => [k, Math.min(...rows.map(([id]) => id)), Math.max(...vs(rows))]),
  ],
  ['SELECT id, k, v FROM $a ORDER BY id DESC, k DESC, v DESC LIMIT 3', (a) => a.toSorted(byColumns).slice(-3)],
  [
    'SELECT id, k, (sum(v) OVER (PARTITION BY k ORDER BY id))::bigint AS v FROM $a',
    (a) => a.map(([id, k]) => [id, k, sum(vs(a.filter((other) => other[1] === k && other[0] <= id)))]),
  ],
  ['SELECT id, k, v FROM $a UNION ALL SELECT id, k, v FROM $b', (a, b) => [...a, ...b]],
  [
    'SELECT a.id, b.k, a.v + b.v AS v FROM $a a JOIN $b b ON a.k = b.id',
    (a, b) =>
      a.flatMap(([id, k, v]) => b.filter((right) => right[0] === k).map((right) => [id, right[1], v + right[2]])),
  ],
  [
    'SELECT a.id, a.k, coalesce(b.v, 0) AS v FROM $a a LEFT JOIN $b b ON a.id = b.id',
    (a, b) =>
      a.flatMap(([id, k]) => {
        const matches = vs(b.filter((right) => right[0] === id));
        return (matches.length > 0 ? matches : [0]).map((v) => [id, k, v]);
      }),
  ],
  [
    'SELECT id, k, v FROM $a a WHERE NOT EXISTS (SELECT FROM $b b WHERE b.k = a.k AND b.v > a.v)',
    (a, b) => a.filter(([, k, v]) => !b.some((right) => right[1] === k && right[2] > v)),
  ],
];

export function randomQuery(chance: Chance, relations: readonly Relation[]): Query {
  const shape = chance.pick(SHAPES);
  return queryOf(
    shape,
    Array.from({ length: shape[1].length }, () => chance.pick(relations)),
  );
}

export function otherQuery(chance: Chance, { inputs }: Query): Query {
  return queryOf(chance.pick(SHAPES.filter(([, { length }]) => length === inputs.length)), inputs);
}

function queryOf([text, evaluate]: (typeof SHAPES)[number], inputs: readonly Relation[]): Query {
  return { sql: text.replaceAll('$a', inputs[0].name).replaceAll('$b', inputs[1]?.name), inputs, evaluate };
}

export function allOf(relation: Relation): Query {
  return { sql: `SELECT id, k, v FROM ${relation.name}`, inputs: [relation], evaluate: (rows) => rows };
}

/** An index answers this, if there is one. */
export function groupOf(relation: Relation, k: number): Query {
  const { sql, inputs } = allOf(relation);
  return { sql: `${sql} WHERE k = ${k}`, inputs, evaluate: (rows) => rows.filter((row) => row[1] === k) };
}

/** For each partition, how many records have been read. A record that counted twice would spoil the sum. */
export function countOf(source: Relation): Query {
  return {
    sql: `SELECT id % ${PARTITIONS} AS id, count(*) AS k, sum(id)::bigint AS v FROM ${source.name} GROUP BY 1`,
    inputs: [source],
    evaluate: (records) =>
      grouped(records, ([id]) => id % PARTITIONS).map(([id, rows]) => [id, rows.length, sum(rows.map(([n]) => n))]),
  };
}
