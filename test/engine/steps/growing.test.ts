/** The cheaper operators for an input that only grows, against the general ones, which a one-shot query uses. */

import { expect, onTestFinished, test } from 'vitest';
import { TestDatabase, TINY } from '../../support/engine.ts';
import { dice } from '../../support/manual-clock.ts';
import { DIVIDED } from '../../support/workers.ts';

const ranked = (columns, order, limit) =>
  `SELECT ${columns} FROM (SELECT *, row_number() OVER (PARTITION BY k ORDER BY ${order}) AS n FROM t) r WHERE n <= ${limit}`;
const counts = 'SELECT k, count(*) AS n FROM t GROUP BY k';
const QUERIES = [
  ranked('k, v, s', 'v DESC', 1),
  ranked('k, v, s', 'v NULLS FIRST, s', 3),
  ranked('*', 'v DESC, s', 4),
  ranked('*', 'v', 2),
  ranked('*', 'v', 0),
  'SELECT * FROM t ORDER BY s, v DESC, k LIMIT 7',
  'SELECT k, count(DISTINCT v), count(DISTINCT s) FILTER (WHERE v > 4) AS high, sum(DISTINCT v) FROM t GROUP BY k',
  `SELECT a.k FROM (${counts}) a JOIN (SELECT max(n) FROM (${counts}) c) m ON a.n = m.max`,
];

test.each([
  [1, {}],
  [2, { ...TINY, batchRows: 5, memtableBytes: 2 ** 14 }],
  [3, { ...DIVIDED, batchRows: 7 }],
])('views equal their queries over rows with many ties and copies, seed %i', async (seed, tuning) => {
  const roll = dice(seed);
  const db = await TestDatabase.open({ tuning });
  onTestFinished(() => db.close());
  await db.run('CREATE TABLE t (k int, v int, s text) APPEND ONLY');
  for (const [i, query] of QUERIES.entries()) await db.run(`CREATE MATERIALIZED VIEW v${i} AS ${query}`);
  for (let round = 0; round < 8; round++) {
    const row = () => `(${roll(5)}, ${roll(9) === 0 ? 'NULL' : roll(3 + round)}, '${'aé'.repeat(roll(3))}')`;
    await db.run(`INSERT INTO t VALUES ${Array.from({ length: 1 + roll(30) }, row)}`);
    if (round % 3 === 1) await (roll(2) ? db.restart() : db.crash());
    for (const [i, query] of QUERIES.entries())
      expect((await db.rows(`TABLE v${i}`)).sort(), query).toEqual((await db.rows(query)).sort());
  }
  expect(db.faults).toEqual([]);
});

test('a Top-N numbers its own rows, and a subquery that is written twice is computed once', async () => {
  const db = await TestDatabase.open();
  onTestFinished(() => db.close());
  await db.run('CREATE TABLE t (k int, v int, s text) APPEND ONLY');
  const plan = async (query) => (await db.rows(`EXPLAIN CREATE MATERIALIZED VIEW v AS ${query}`)).join('\n');
  expect(await plan(QUERIES[2])).toMatch(/^Top-N by k order by v DESC, s limit 4, numbered\n/);
  expect((await plan(QUERIES.at(-1))).match(/Aggregate count/g)).toHaveLength(1);
});
