/** Arrival order, batch size and restarts change no answer. */

import { PGlite } from '@electric-sql/pglite';
import { afterAll, expect, test } from 'vitest';
import { Random } from '../fuzz/random.ts';
import { TestDatabase, TINY } from '../support/engine.ts';
import { asOf, session } from '../time/cases.ts';
import { checkSeed, oracleRows, sorted } from '../time/check.ts';

const postgres = new PGlite();
afterAll(() => postgres.close());

test.each([0, 1, 2, 3, 5, 6])('every operator gives the answer of its batch query, seed %i', (seed) =>
  checkSeed(postgres, seed, seed & 2 ? 30 : 70),
);

test.each([1, 2])('sessions split and ASOF matches move as rows are deleted and updated, seed %i', async (seed) => {
  const random = new Random(seed);
  const db = await TestDatabase.open(seed & 2 ? { tuning: TINY } : {});
  const both = (sql) => Promise.all([db.run(sql), postgres.exec(sql)]);
  const totals = (from) =>
    `SELECT k, window_start, window_end, count(*), max(v) FROM ${from} w GROUP BY k, window_start, window_end`;
  const ours = "SESSION(x, at, interval '3 seconds', k)";
  const cases = [
    { view: `SELECT * FROM ${ours}`, batch: `SELECT * FROM ${session('x', 3)} w` },
    { view: totals(ours), batch: totals(session('x', 3)) },
    ...['>=', '>', '<=', '<'].map((op, i) => asOf(i % 2 ? 'LEFT' : '', op, ['x', 'y'])),
  ];
  await both(
    'DROP TABLE IF EXISTS x, y; CREATE TABLE x (id int, k int, v int, at timestamp); CREATE TABLE y (id int, k int, v int, at timestamp)',
  );
  for (const [i, { view }] of cases.entries()) await db.run(`CREATE MATERIALIZED VIEW v${i} AS ${view}`);
  const time = () => (random.chance(5) ? 'NULL' : `timestamp '2026-01-01' + ${random.below(40)} * interval '1 second'`);
  const change = () => {
    const [table, id] = [random.pick(['x', 'y']), random.below(12)];
    const insert = `INSERT INTO ${table} VALUES (${id}, ${random.pick([0, 0, 1, 'NULL'])}, ${random.below(3)}, ${time()})`;
    return random.pick([
      insert,
      insert,
      insert,
      insert,
      `DELETE FROM ${table} WHERE id = ${id}`,
      `UPDATE ${table} SET at = ${time()} WHERE id = ${id}`,
    ]);
  };
  for (let round = 0; round < 30; round++) {
    await both(Array.from({ length: 1 + random.below(8) }, change).join(';'));
    if (random.chance(10)) await db.crash();
    for (const [i, { view, batch }] of cases.entries()) {
      const expected = await oracleRows(postgres, batch);
      expect(sorted(await db.rows(`SELECT * FROM v${i}`)), `${view}, round ${round}`).toEqual(expected);
      if (round % 10 === 9) expect(sorted(await db.rows(view)), `${view}, once`).toEqual(expected);
    }
  }
  expect(db.faults).toEqual([]);
  await db.close();
});
