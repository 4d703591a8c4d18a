/** A statement that runs again and again is bound and planned once. Nobody must be able to tell. */

import { PGlite } from '@electric-sql/pglite';
import { afterEach, beforeEach, expect, type MockInstance, onTestFinished, test, vi } from 'vitest';
import { Template } from '../../planner/template.ts';
import { TestDatabase } from '../support/engine.ts';
import { manualClock } from '../support/manual-clock.ts';

const SCHEMA = `
  CREATE TABLE t (id bigint PRIMARY KEY, k int, v text, d date, n serial);
  CREATE INDEX by_k ON t (k, id);
  INSERT INTO t SELECT i, nullif(i % 5, 0), 'v' || i, '2026-01-01'::date + i FROM generate_series(1, 20) i`;
/** By then a text has been kept, described, and run on a template. */
const WARM_RUNS = 3;

let db: TestDatabase;
let plans: MockInstance;

beforeEach(async () => {
  db = await TestDatabase.open();
  await db.run(SCHEMA);
  plans = vi.spyOn(Template.prototype, 'plan');
});

afterEach(async () => {
  vi.restoreAllMocks();
  await db.close();
  expect(db.faults).toEqual([]);
});

async function warm(text, values = [], client = db.client) {
  for (let run = 0; run < WARM_RUNS; run++) await client.run(text, values);
  return async (given = values) => (await client.run(text, given)).rows.map((row) => row.join(' '));
}

/** What is reused: the plan, only the binding, or nothing. */
const CASES = [
  ['plan', 'SELECT v FROM t WHERE id = $1', [1], [99], [null], [2]],
  ['plan', 'SELECT v FROM t WHERE id = $1::int + 1', [1], [2147483647], [3]],
  ['plan', 'SELECT id FROM t WHERE k IS NOT DISTINCT FROM $1 ORDER BY id', [1], [null]],
  ['plan', 'SELECT id FROM t WHERE k = $1 AND id > $2 ORDER BY id DESC LIMIT 2', [1, 0], [2, 15], [null, 0], [1, null]],
  ['plan', 'SELECT 10 / $2::int, upper($3) FROM t WHERE id = $1', [1, 2, 'a'], [99, 5, 'b'], [1, 0, null]],
  ['binding', 'SELECT v FROM t WHERE id = CASE WHEN $1 THEN 1 ELSE 2 END', [true], [false]],
  ['plan', 'SELECT $1::numeric(4, 1), $2::text IS NULL', ['1.25', null], ['1000', 'a']],
  ['plan', 'UPDATE t SET v = v || $2 WHERE id = $1 RETURNING v', [1, 'a'], [2, null], [99, 'c']],
  ['plan', 'DELETE FROM t WHERE k = $1', [1], [null], [2]],
  ['plan', 'INSERT INTO t (id, v) VALUES ($1, $2) RETURNING n', [30, 'a'], [31, null], [null, 'b']],
  ['plan', 'INSERT INTO t (id) VALUES ($1) ON CONFLICT (id) DO UPDATE SET v = $2 RETURNING v', [1, 'a'], [40, 'b']],
  ['binding', 'SELECT id FROM t WHERE id = ANY ($1) ORDER BY id', ['{1,2}'], ['{}'], [null]],
  ['binding', 'SELECT id FROM t WHERE v LIKE $1 ORDER BY id', ['v1_'], ['v2%']],
  ['binding', 'SELECT id FROM t WHERE d < $1::timestamp ORDER BY id', ['2026-01-03 12:00'], ['2026-01-03']],
  ['binding', 'SELECT id FROM t WHERE id = 5 AND 1 / (id - 5) > 0 AND $1', [false], [true]],
  ['nothing', 'SELECT id FROM t ORDER BY id LIMIT $1', [1], [3], [-1]],
  ['nothing', 'SELECT count(*) FROM t a JOIN t b USING (k) WHERE a.id < $1', [3], [9]],
  ['nothing', 'SELECT v FROM t WHERE id = $1 FOR UPDATE', [1], [2]],
];

test("a read by a view's key finds no row, one, or many, and no row for NULL", async () => {
  await db.run('CREATE MATERIALIZED VIEW loose AS SELECT k, id / 11 AS half FROM t WHERE id < 17 AND id NOT IN (2, 7)');
  const read = await warm('SELECT half, k FROM loose WHERE k = $1', ['1']);
  expect([await read(), await read(['2']), await read(['9']), await read([null])]).toEqual([
    ['0 1', '0 1', '1 1', '1 1'],
    ['1 2'],
    [],
    [],
  ]);
});

test('parameters give the answers that they do in PostgreSQL', async () => {
  const oracle = new PGlite();
  onTestFinished(() => oracle.close());
  await oracle.exec(SCHEMA);
  const raw = Object.fromEntries([16, 20, 23, 25, 1016, 1114, 1700].map((oid) => [oid, (text) => text]));
  const outcome = (work) => work.then(({ rows }) => rows).catch(({ code }) => code);

  for (const [reused, text, ...uses] of CASES) {
    plans.mockClear();
    for (const values of [...uses, ...uses, ...uses]) {
      const texts = values.map((value) => (value === null ? null : String(value)));
      const expected = await outcome(oracle.query(text, texts, { rowMode: 'array', parsers: raw, serializers: raw }));
      expect(await outcome(db.client.run(text, texts)), `${text} with ${values}`).toEqual(expected);
    }
    const results = plans.mock.results.map(({ value }) => value);
    const found = results.length === 0 ? 'nothing' : results.some(Boolean) ? 'plan' : 'binding';
    expect(found, text).toBe(reused);
  }
});

test.each([
  ['SELECT id FROM t WHERE id = 1 AND (10 / (k - 1) > 0 OR $1)', 'true', ['1']],
  ['SELECT id FROM t WHERE id < 3 AND 10 / (k - 1) > 0 AND v LIKE $1', '%2', ['2']],
  ['SELECT id FROM (SELECT id, k, 10 / (k - 1) AS q FROM t WHERE id < 3) z WHERE q > 0 AND k > $1 + 1', '0', ['2']],
])('an error that the first run is spared does not come later: %s', async (text, value, rows) => {
  const read = await warm(text, [value]);
  expect(await read()).toEqual(rows);
});

test('the time is that of each run', async () => {
  const clock = manualClock();
  await db.close();
  db = await TestDatabase.open({ clock });
  const reads = [await warm('SELECT now()::date'), await warm("SELECT 'today'::date")];
  const [before] = await reads[0]();
  await clock.advance(48 * 3600 * 1000);
  const [after] = await reads[0]();
  expect(Date.parse(after) - Date.parse(before)).toBe(48 * 3600 * 1000);
  expect(await reads[1]()).toEqual([after]);
});

test('settings are those of each run, and of each session', async () => {
  await db.run('CREATE SCHEMA other; CREATE TABLE other.t AS SELECT 1::bigint AS id, text $$other$$ AS v');
  const text = "SELECT v, '2026-01-01'::timestamptz, current_setting('application_name') FROM t WHERE id = $1";
  const read = await warm(text, ['1']);
  await db.run("SET application_name = 'me'");
  expect(await read()).toEqual(['v1 2026-01-01 00:00:00+00 me']);
  await db.run("SET timezone = 'Asia/Tokyo'");
  expect(await read()).toEqual(['v1 2026-01-01 00:00:00+09 me']);
  await warm(text, ['1']);
  await db.run('SET search_path = other');
  expect(await read()).toEqual(['other 2026-01-01 00:00:00+09 me']);

  const [first, second] = [db.connect(), db.connect()];
  await first.run('CREATE TEMP TABLE t AS SELECT 1::bigint AS id, text $$own$$ AS v');
  await warm(text, ['1'], first);
  expect((await second.run(text, ['1'])).rows[0][0]).toBe('v1');
});

test('privileges are those of each run, and of each session', async () => {
  await db.run('CREATE ROLE reader LOGIN; CREATE ROLE stranger LOGIN; GRANT SELECT ON t TO reader');
  const text = 'SELECT v FROM t WHERE id = 1';
  const read = await warm(text, [], db.connect('reader'));
  await expect(db.connect('stranger').run(text)).rejects.toMatchObject({ code: '42501' });
  expect(await read()).toEqual(['v1']);
  await db.run('REVOKE SELECT ON t FROM reader');
  await expect(read()).rejects.toMatchObject({ code: '42501' });
});

test('a changed table is seen, also inside the transaction that changes it', async () => {
  const read = await warm('SELECT * FROM t WHERE k = $1 AND id = 1', ['1']);
  await db.run('BEGIN; DROP INDEX by_k; ALTER TABLE t DROP d, DROP n');
  expect(await read()).toEqual(['1 1 v1']);
  await db.run('ROLLBACK');
  expect(await read()).toEqual(['1 1 v1 2026-01-02 1']);
});

test("a view shows the transaction's own writes", async () => {
  await db.run('CREATE MATERIALIZED VIEW counts AS SELECT k, count(*) FROM t GROUP BY k');
  const read = await warm('SELECT count FROM counts WHERE k = $1', ['1']);
  expect(plans).toHaveLastReturnedWith(expect.anything());
  await db.run('BEGIN; INSERT INTO t VALUES (21, 1)');
  expect(await read()).toEqual(['5']);
  await db.run('ROLLBACK');
  expect(await read()).toEqual(['4']);
});

test('a snapshot does not use an index that is newer than it', async () => {
  const old = db.connect();
  await old.run('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
  await db.run('CREATE INDEX ON t (v)');
  const read = await warm('SELECT id FROM t WHERE v = $1', ['v3'], old);
  expect(await read()).toEqual(['3']);
});
