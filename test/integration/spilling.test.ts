/** Statements and transactions that are far larger than the memory that they are given. */

import { setImmediate } from 'node:timers/promises';
import { PGlite } from '@electric-sql/pglite';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { TestDatabase } from '../support/engine.ts';
import { manualClock } from '../support/manual-clock.ts';

const KIB = 1024;
const SMALL = {
  batchRows: 200,
  poolBytes: 64 * KIB,
  blockCacheBytes: 32 * KIB,
  writeBackBytes: 8 * KIB,
  residentEntries: 50,
  memtableBytes: 32 * KIB,
  pieceBytes: 16 * KIB,
  spillBytes: 48 * KIB,
  commitBytes: 32 * KIB,
  lockBytes: 16 * KIB,
  workBytes: 128 * KIB,
};
const ROWS = 10_000;
const TABLE = 'CREATE TABLE t (id int PRIMARY KEY, k int, v text)';
const LOAD = `INSERT INTO t SELECT i * 7919 % ${ROWS}, i % 100, md5(i::text) FROM generate_series(1, ${ROWS}) i`;

async function open(options = {}) {
  const db = await TestDatabase.open({ tuning: SMALL, ...options });
  onTestFinished(() => db.close());
  return db;
}

const filesOf = (store) => [...store.objects.keys()].filter((name) => name.startsWith('files/'));

describe('as PostgreSQL', () => {
  let postgres: PGlite;
  beforeAll(async () => {
    postgres = await PGlite.create();
    await postgres.exec(`${TABLE}; ${LOAD}`);
  });
  afterAll(() => postgres.close());

  async function expected(...statements) {
    await postgres.exec('BEGIN');
    const results = await postgres.exec(statements.join(';'), { rowMode: 'array' });
    await postgres.exec('ROLLBACK');
    return results.at(-1).rows.map((row) => row.map((value) => (value === null ? null : String(value))));
  }

  test.each([
    'SELECT id FROM t ORDER BY v DESC',
    'SELECT sum(c), max(m) FROM (SELECT count(*) c, max(id) m FROM t GROUP BY v) x',
    'SELECT count(DISTINCT v) FROM t',
    'SELECT count(*), sum(a.id - b.k) FROM t a JOIN t b ON a.v = b.v',
    'SELECT count(*), count(b.v) FROM t a LEFT JOIN t b ON a.id = b.id + b.k AND a.v < b.v',
    'SELECT count(*), max(b.v) FROM t a LEFT JOIN t b ON sign(a.id) = sign(b.k) WHERE a.id < 3',
    'SELECT sum(r * id) FROM (SELECT id, rank() OVER (PARTITION BY k ORDER BY v) r FROM t) x',
    'SELECT sum(id) FROM (SELECT DISTINCT ON (id / 2) id FROM t ORDER BY id / 2, v) x',
    'WITH w AS MATERIALIZED (SELECT upper(v) v FROM t) SELECT count(*) FROM w WHERE v > (SELECT min(v) FROM w)',
  ])('%s', async (query) => {
    const db = await open();
    await db.run(`${TABLE}; ${LOAD}`);
    const create = vi.spyOn(db.scratch, 'create');
    expect(await db.rows(query)).toEqual(await expected(query));
    expect(create).toHaveBeenCalled();
    await setImmediate();
    expect(filesOf(db.scratch)).toEqual([]);
  });

  const SUMMARY = 'SELECT k, count(*), sum(id), sum(ascii(v)) AS letters FROM t GROUP BY k';
  test.each([
    'UPDATE t SET v = upper(v), k = id % 7',
    'DELETE FROM t WHERE id % 3 > 0',
    'UPDATE t SET k = k + 1 FROM generate_series(1, 2) i WHERE id < 1500',
    `INSERT INTO t SELECT id + ${ROWS}, k, v FROM t`,
    'INSERT INTO t SELECT id * 2, 0, v FROM t ON CONFLICT DO NOTHING',
    'SAVEPOINT s; DELETE FROM t; ROLLBACK TO s; UPDATE t SET k = 1 WHERE id > 10',
    'CREATE UNIQUE INDEX ON t (v); CREATE TABLE u AS TABLE t; DELETE FROM t; INSERT INTO t SELECT id, 1, v FROM u',
  ])('%s, under a view and across a crash', async (change) => {
    const db = await open();
    await db.run(`${TABLE}; CREATE MATERIALIZED VIEW summary AS ${SUMMARY}`);
    await db.run(LOAD);
    const wanted = await expected(change, `${SUMMARY} ORDER BY k`);
    await db.run(`BEGIN; ${change}`);
    expect(await db.rows('TABLE summary ORDER BY k')).toEqual(wanted);
    await db.run('COMMIT');
    for (const query of ['TABLE summary', SUMMARY]) expect(await db.rows(`${query} ORDER BY k`)).toEqual(wanted);
    await db.crash();
    for (const query of ['TABLE summary', SUMMARY]) expect(await db.rows(`${query} ORDER BY k`)).toEqual(wanted);
    expect(db.faults).toEqual([]);
  });
});

test('keys and references are judged at the end of a statement, however many pieces it has', async () => {
  const db = await open();
  await db.run(`${TABLE}; ${LOAD}`);
  expect(await db.rows('UPDATE t SET id = id + 1 RETURNING id')).toHaveLength(ROWS);
  await expect(db.run(`UPDATE t SET id = id % ${ROWS - 1}`)).rejects.toMatchObject({ code: '23505' });
  await db.run('CREATE TABLE chain (id int PRIMARY KEY, next int REFERENCES chain)');
  await expect(db.run('INSERT INTO chain SELECT id, id + 1 FROM t')).rejects.toMatchObject({ code: '23503' });
  expect((await db.run(`INSERT INTO chain SELECT id, id % ${ROWS} + 1 FROM t`)).tag).toBe(`INSERT 0 ${ROWS}`);
});

test('ON CONFLICT too may refer to a row of a later piece', async () => {
  const db = await open();
  await db.run('CREATE TABLE chain (id int PRIMARY KEY, next int REFERENCES chain); INSERT INTO chain VALUES (1, 1)');
  // Several pieces, but few enough keys for ON CONFLICT to remember.
  const rows = 1500;
  const upsert = (last) => `INSERT INTO chain SELECT i, ${last} FROM generate_series(1, ${rows}) i
    ON CONFLICT (id) DO UPDATE SET next = excluded.next`;
  await expect(db.run(upsert(rows + 1))).rejects.toMatchObject({ code: '23503' });
  expect((await db.run(upsert(rows))).tag).toBe(`INSERT 0 ${rows}`);
  expect(await db.rows('SELECT next, count(*) FROM chain GROUP BY next')).toEqual([[`${rows}`, `${rows}`]]);
});

test.each([
  ['id + 1', ''],
  ['1999 - id', ''],
  ['id + 1', 'UNIQUE'],
])('children follow their own parents to %s, across pieces %s', async (moved, constraint) => {
  const db = await open();
  await db.run(`CREATE TABLE parents (id int PRIMARY KEY); INSERT INTO parents SELECT generate_series(0, 1999);
    CREATE TABLE children (id int, parent int ${constraint} REFERENCES parents ON UPDATE CASCADE);
    INSERT INTO children SELECT id, id FROM parents`);
  await db.run(`UPDATE parents SET id = ${moved}`);
  expect(await db.rows(`SELECT count(*) FROM children WHERE parent = ${moved}`)).toEqual([['2000']]);
});

test('the children of one parent spill', async () => {
  const db = await open();
  await db.run(`CREATE TABLE parents (id int PRIMARY KEY); INSERT INTO parents VALUES (1), (2);
    CREATE TABLE children (id int, parent int REFERENCES parents ON DELETE CASCADE);
    INSERT INTO children SELECT i, sign(i) + 1 FROM generate_series(0, ${ROWS}) i`);
  const create = vi.spyOn(db.scratch, 'create');
  await db.run('DELETE FROM parents WHERE id = 2');
  expect(create).toHaveBeenCalled();
  expect(await db.rows('TABLE children')).toEqual([['0', '1']]);
});

test('what cannot spill is refused', async () => {
  const db = await open();
  await db.run(`${TABLE}; ${LOAD}`);
  await expect(db.run('SELECT array_agg(v) FROM t')).rejects.toMatchObject({ code: '53200' });
});

test('the files of a transaction that rolls back are collected', async () => {
  const db = await open();
  await db.run(`${TABLE}; CHECKPOINT`);
  await db.run('CHECKPOINT');
  const before = filesOf(db.options.store);
  await db.run(`BEGIN; ${LOAD}`);
  expect(filesOf(db.options.store).length).toBeGreaterThan(before.length + 10);
  await db.run('ROLLBACK');
  await db.run('CREATE TABLE other ()');
  await db.run('CHECKPOINT');
  expect(filesOf(db.options.store)).toHaveLength(before.length + 1);
});

test('the files that the log names outlive compaction until a checkpoint', async () => {
  const clock = manualClock();
  const db = await open({ clock, tuning: { ...SMALL, replayBytes: Infinity } });
  await db.run(TABLE);
  await db.run('CHECKPOINT');
  for (const change of [LOAD, 'DELETE FROM t WHERE id > 0']) await db.run(change);
  for (let poll = 0; poll < 5; poll++) await clock.advance(10_000);
  await db.crash();
  expect(await db.rows('SELECT id FROM t')).toEqual([['0']]);
});

test('a transaction with very many keys locks their range, and no more', async () => {
  const db = await open();
  await db.run(TABLE);
  const other = db.connect();
  await other.run('SET lock_timeout = 20; BEGIN; INSERT INTO t VALUES (3)');
  await db.run(`BEGIN; INSERT INTO t SELECT i * 2 FROM generate_series(1, ${ROWS}) i`);
  await other.run(`INSERT INTO t VALUES (0), (${2 * ROWS + 1}); COMMIT`);
  for (const id of [4, ROWS, ROWS + 1])
    await expect(other.run(`INSERT INTO t VALUES (${id})`)).rejects.toMatchObject({ code: '55P03' });
  await db.run('COMMIT');
  await other.run(`INSERT INTO t VALUES (${ROWS + 1})`);
  expect(await db.rows('SELECT count(*) FROM t')).toEqual([[`${ROWS + 4}`]]);
});

test('very many rows that are locked one by one stay locked, in their mode, until a rollback', async () => {
  const db = await open();
  await db.run(`${TABLE}; ${LOAD}; CREATE TABLE children (parent int REFERENCES t)`);
  const other = db.connect();
  await other.run('SET lock_timeout = 20');
  await db.run('BEGIN; SAVEPOINT s; INSERT INTO children SELECT id FROM t');
  await other.run('INSERT INTO children VALUES (9000)');
  await expect(other.run('DELETE FROM t WHERE id = 8000')).rejects.toMatchObject({ code: '55P03' });
  await db.run('ROLLBACK TO s');
  expect((await other.run('DELETE FROM t WHERE id = 8000')).tag).toBe('DELETE 1');
  expect(await db.rows('SELECT v FROM t WHERE id > 0 FOR UPDATE')).toHaveLength(ROWS - 2);
  expect(await other.rows('SELECT id FROM t FOR UPDATE SKIP LOCKED')).toEqual([['0']]);
});
