import { renameSync, rmSync } from 'node:fs';
import { describe, expect, test, vi } from 'vitest';
import { TINY } from '../../support/engine.ts';
import { dice } from '../../support/manual-clock.ts';
import { createSource, createViews, expectViewsToHold, start } from './support.ts';

const TABLES = `
  CREATE TABLE t (id int PRIMARY KEY, k int, v int);
  CREATE TABLE u (k int, w int);
  INSERT INTO t SELECT i, i % 5, i * 7 % 11 FROM generate_series(1, 30) i;
  INSERT INTO u SELECT i % 4, i % 3 FROM generate_series(1, 12) i`;

const OVER_TABLES = {
  grouped: 'SELECT k, count(*) AS n, sum(v), min(v) FROM t GROUP BY k',
  joined: 'SELECT id, v, w FROM t LEFT JOIN u USING (k)',
  stacked: 'SELECT n, count(*), sum(id) FROM grouped JOIN t USING (k) GROUP BY n',
  best: 'SELECT * FROM joined ORDER BY v DESC, id, w LIMIT 4',
};

const OVER_SOURCE = {
  totals: 'SELECT k, count(*) AS n, sum(v) AS total FROM s GROUP BY k',
  mixed: 'SELECT w, count(*), sum(s.v) FROM s JOIN u USING (k) GROUP BY w',
  overall: 'SELECT sum(n) AS n, sum(total) AS total FROM totals',
};

function randomWrite(roll) {
  return [
    `INSERT INTO t VALUES (${roll(40)}, ${roll(5)}, ${roll(11)}) ON CONFLICT DO NOTHING`,
    `UPDATE t SET k = ${roll(5)}, v = v + 1 WHERE id % 13 = ${roll(13)}`,
    `DELETE FROM t WHERE id = ${roll(40)}`,
    `INSERT INTO u VALUES (${roll(5)}, ${roll(3)})`,
    `DELETE FROM u WHERE k = ${roll(5)} AND w = ${roll(3)}`,
  ][roll(5)];
}

const building = async (db) => (await db.rows(`SELECT name FROM freshet.views WHERE state = 'building'`)).flat();

test('views are built over existing rows, and stay right', async () => {
  const { db } = await start();
  const roll = dice(1);
  for (const sql of [TABLES, 'CHECKPOINT', 'DELETE FROM t WHERE id < 4']) await db.run(sql);
  await createViews(db, OVER_TABLES);
  await expectViewsToHold(db, OVER_TABLES);
  for (let i = 0; i < 20; i++) await db.run(randomWrite(roll));
  await expectViewsToHold(db, OVER_TABLES);
});

test.each([1, 2])('builds go on among writes, appends, checkpoints and crashes (seed %i)', async (seed) => {
  const { db } = await start({ tuning: TINY });
  const roll = dice(seed);
  const { append } = await createSource(db);
  let count = 40;
  append('a', 1, count);
  await db.run(TABLES);
  let writesDuringBuilds = 0;
  for (const [name, query] of Object.entries({ ...OVER_TABLES, ...OVER_SOURCE })) {
    await db.run(`SET background_ddl = on; CREATE MATERIALIZED VIEW ${name} AS ${query}`);
    for (let i = 0; i < 4; i++) {
      await db.run(randomWrite(roll));
      if ((await building(db)).length > 0) writesDuringBuilds++;
      append('abc'[roll(3)], ++count, ++count);
      if (roll(6) === 0) await db.run('CHECKPOINT');
      if (roll(6) === 0) await db.crash();
    }
  }
  await db.run('FLUSH');
  expect([writesDuringBuilds > 8, await building(db), db.faults]).toEqual([true, [], []]);
  await expectViewsToHold(db, { ...OVER_TABLES, ...OVER_SOURCE });
  expect(await db.rows('TABLE overall')).toEqual([[`${count}`, `${(count * (count + 1)) / 2}`]]);
});

describe('a later view on a source', () => {
  const COUNT = 'SELECT count(*), sum(v) FROM s';

  async function withEarlyView() {
    const { db } = await start({ tuning: { chunkBytes: 64, stepMs: 0 } });
    const source = await createSource(db);
    source.append('a', 1, 60);
    source.append('b', 61, 100);
    await createViews(db, { early: COUNT });
    return { db, ...source };
  }

  test('catches up with the shared reader while that moves on', async () => {
    const { db, append } = await withEarlyView();
    append('b', 101, 200);
    await db.run(`SET background_ddl = on; CREATE MATERIALIZED VIEW late AS ${COUNT}`);
    expect(await building(db)).toEqual(['late']);
    append('c', 201, 300);
    await db.run('FLUSH');
    append('a', 301, 400);
    await db.run('FLUSH');
    const all = ['400', '80200'];
    expect(await db.rows('TABLE early UNION ALL TABLE late')).toEqual([all, all]);
    expect(await db.rows('SELECT records FROM freshet.sources')).toEqual([['400']]);
  });

  test('holds what the source holds now, if files that were read have been deleted', async () => {
    const { db, append, path } = await withEarlyView();
    await db.run('FLUSH');
    rmSync(path('a'));
    await createViews(db, { late: COUNT });
    await db.crash();
    append('b', 101, 101);
    await db.run('FLUSH');
    await expectViewsToHold(db, { late: COUNT });
    expect(await db.rows('SELECT count FROM early UNION ALL SELECT count FROM late ORDER BY 1')).toEqual([
      ['41'],
      ['101'],
    ]);
  });

  test('and the views on it survive a recovery that cannot read the source', async () => {
    const { db, path } = await withEarlyView();
    const views = { copy: 'SELECT v FROM s', total: 'SELECT sum(v) FROM copy' };
    db.options.tuning.scanRows = 7;
    await db.crash();
    await createViews(db, views);
    for (const file of 'ab') renameSync(path(file), `${path(file)}.away`);
    await db.crash();
    await db.run('CHECKPOINT');
    for (const file of 'ab') renameSync(`${path(file)}.away`, path(file));
    await db.run('FLUSH');
    expect([await db.rows('TABLE total'), db.faults]).toEqual([[['5050']], []]);
  });
});

test('a view is not taken for built while a replay has left the view that it reads unfinished', async () => {
  const { db } = await start({ tuning: { chunkBytes: 64, stepMs: 0 } });
  const { path, append } = await createSource(db);
  await db.run('CREATE TABLE t (i int); CREATE MATERIALIZED VIEW first AS SELECT count(*) FROM s');
  await db.run('CHECKPOINT');
  append('a', 1, 400);
  await vi.waitUntil(async () => (await db.rows('TABLE first'))[0][0] === '400', { timeout: 20_000 });
  await db.run('SET background_ddl = on; CREATE MATERIALIZED VIEW second AS SELECT v FROM s');
  await db.database.abandon();

  // Without the file, the second view is level with the first at once, and a third is built on it.
  renameSync(path('a'), `${path('a')}.away`);
  await db.reopen();
  await db.run('SET background_ddl = on; CREATE MATERIALIZED VIEW third AS SELECT count(*) FROM second');
  await db.run('INSERT INTO t VALUES (1)');
  await db.database.abandon();

  renameSync(`${path('a')}.away`, path('a'));
  await db.reopen();
  expect(await db.rows('TABLE third')).toEqual([['400']]);
});
