/** CREATE OR REPLACE MATERIALIZED VIEW. The simulation adds crashes and faults, and the integration tests real clients. */

import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { readLatestManifest } from '../../storage/manifest.ts';
import { scratchFolder } from '../connectors/support.ts';
import { TestDatabase, TINY } from '../support/engine.ts';
import { DIVIDED } from '../support/workers.ts';

const SALES = `
  CREATE TABLE sales (id int PRIMARY KEY, shop text, amount int);
  INSERT INTO sales SELECT i, 'shop ' || i % 5, i FROM generate_series(1, 60) i`;
const EVENTS = `
  CREATE TABLE events (n int, at timestamp, WATERMARK FOR at AS at) APPEND ONLY;
  INSERT INTO events SELECT i, timestamp '2025-01-01' + i * interval '10 s' FROM generate_series(1, 60) i`;
const TOTALS = 'SELECT shop, sum(amount) AS total FROM sales GROUP BY shop';
const SOME_TOTALS = 'SELECT shop, sum(amount) AS total FROM sales WHERE id <> 7 GROUP BY shop';

const create = (name, query) => `CREATE MATERIALIZED VIEW ${name} AS ${query}`;
const replace = (name, query) => `CREATE OR REPLACE MATERIALIZED VIEW ${name} AS ${query}`;
const sink = (query) => `CREATE SINK out AS ${query} WITH (connector = 'blackhole')`;

async function open(statements, tuning = {}) {
  const db = await TestDatabase.open({ tuning });
  onTestFinished(async () => {
    await db.close();
    expect(db.faults).toEqual([]);
  });
  for (const sql of statements) await db.run(sql);
  return db;
}

async function expectRows(db, view, query) {
  const rows = await db.rows(`TABLE ${view}`);
  expect(rows.length).toBeGreaterThan(0);
  expect(rows.sort()).toEqual((await db.rows(query)).sort());
}

async function rowsInto(db, view) {
  const sql = `SELECT sum(rows_out) FROM freshet.operators WHERE relation = '${view}' AND operator = 'Read'`;
  return Number((await db.rows(sql))[0][0]);
}

/** Returns what gives the changes since it was last called, without their steps. */
async function follow(db, subject) {
  const session = db.database.connect({ user: 'freshet' }, { notice() {}, parameter() {} });
  const prepared = await session.prepare((await session.parse(`SUBSCRIBE ${subject} WITH (snapshot = false)`))[0], []);
  const { batches } = await session.execute(prepared, []);
  return async () => {
    const lines = [];
    for (let { value } = await batches.next(); value.length > 0; { value } = await batches.next())
      for (let row = 0; row < value.length; row++)
        lines.push(
          value.columns
            .slice(1)
            .map((column) => column.get(row))
            .join(' '),
        );
    return lines;
  };
}

/** A replacement that goes on building until the test ends it. */
async function slowReplacement(db) {
  await db.run('CREATE TABLE large AS SELECT i FROM generate_series(1, 200000) i');
  const builder = db.connect();
  const done = builder.run(
    replace('totals', 'SELECT shop, sum(amount) AS total FROM sales JOIN large ON id = i WHERE id <> 7 GROUP BY 1'),
  );
  done.catch(() => {});
  const status = async () => (await db.rows("SELECT state, progress FROM freshet.views WHERE name = 'totals'"))[0];
  await vi.waitFor(async () => expect((await status())[0]).toBe('replacing'), { timeout: 20_000 });
  return { builder, done, status };
}

async function expectNothingLeft(db) {
  await db.run('DROP SCHEMA public CASCADE');
  await db.run('CHECKPOINT');
  const { version } = await readLatestManifest(db.options.store);
  expect(version.filter(([table]) => table !== 0 && table !== 1)).toEqual([]);
}

describe.each([
  ['the usual settings', {}],
  ['no memory, and three workers', { ...TINY, ...DIVIDED, batchRows: 3 }],
])('with %s', (_, tuning) => {
  test('dependents and subscribers get only the difference, and all goes on through restarts', async () => {
    const large = 'SELECT shop, total + 1 AS more FROM totals';
    const db = await open(
      [SALES, create('totals', TOTALS), create('large', large), 'CREATE INDEX ON totals (total)'],
      tuning,
    );
    const [changes, before] = [await follow(db, 'totals'), await rowsInto(db, 'large')];
    const wider = SOME_TOTALS.replace(' FROM', ', count(*) FROM');
    await db.run(replace('totals', wider));
    expect(await changes()).toEqual(['-1 shop 2 354', '1 shop 2 347']);
    expect((await rowsInto(db, 'large')) - before).toBe(2);
    await db.run("INSERT INTO sales VALUES (100, 'shop 1', 0), (101, 'shop 3', 4)");
    expect(await changes()).toEqual(['-1 shop 3 366', '1 shop 3 370']);
    for (const stop of ['crash', 'restart']) {
      await db[stop]();
      await db.run('UPDATE sales SET amount = amount + 1 WHERE id = 8');
      await expectRows(db, 'totals', wider);
      await expectRows(db, 'large', large);
    }
    expect(await db.rows('SELECT shop, count FROM totals WHERE total = 347')).toEqual([['shop 2', '11']]);
    await expectNothingLeft(db);
  });

  test('a view may come to read a younger one', async () => {
    const db = await open([SALES, create('totals', TOTALS), create('top', 'SELECT max(total) FROM totals')], tuning);
    await db.run(create('parts', 'SELECT shop, id % 2 AS odd, max(amount) AS amount FROM sales GROUP BY 1, 2'));
    await db.run(replace('totals', TOTALS.replace('sales', 'parts')));
    await db.run('UPDATE sales SET amount = 1000 WHERE id = 1');
    expect(await db.rows('TABLE top')).toEqual([['1056']]);
    await expect(
      db.run(replace('parts', 'SELECT shop, 1 AS odd, max::int AS amount FROM top, sales')),
    ).rejects.toMatchObject({ code: '42P17' });
    await expectNothingLeft(db);
  });

  test('a migration adds a column, tables and views, replaces two views, and drops what they read', async () => {
    const db = await open(
      [
        SALES,
        'CREATE TABLE old AS SELECT 1 AS factor',
        create('totals', TOTALS.replace('sales', 'sales, old')),
        create('top', 'SELECT max(total) FROM totals'),
        create('twice', 'SELECT max * 2 FROM top'),
      ],
      tuning,
    );
    const changes = await follow(db, 'twice');
    await db.run(`BEGIN;
      ALTER TABLE sales ADD tax int DEFAULT 1; UPDATE sales SET tax = 3 WHERE id = 5;
      CREATE TABLE shops (shop text PRIMARY KEY, factor int); INSERT INTO shops SELECT DISTINCT shop, 2 FROM sales;
      ${create('scaled', 'SELECT shop, amount * factor AS amount, tax FROM sales JOIN shops USING (shop)')};
      ${replace('totals', 'SELECT shop, 0::bigint AS total FROM scaled GROUP BY 1')};
      ${replace('totals', 'SELECT shop, sum(amount) AS total, sum(tax) AS taxes FROM scaled GROUP BY 1')};
      ${replace('top', 'SELECT max(total + taxes) FROM totals')};
      ${create('taxes', 'SELECT sum(taxes) FROM totals')}; DROP TABLE old`);
    expect([await db.rows('TABLE twice'), await db.connect().rows('TABLE twice')]).toEqual([[['1588']], [['780']]]);
    await db.run('COMMIT');
    expect(await changes()).toEqual(['-1 780', '1 1588']);
    await db.crash();
    await db.run("INSERT INTO sales VALUES (61, 'shop 0', 1, 10)");
    expect([await db.rows('TABLE twice'), await db.rows('TABLE taxes')]).toEqual([[['1612']], [['72']]]);
    await expectNothingLeft(db);
  });

  test('dependents that count on rows only coming, or on a watermark, are planned anew', async () => {
    const queries = {
      best: 'SELECT max(n) FROM kept',
      doubled: 'SELECT n * 2 AS n FROM kept',
      least: 'SELECT n FROM doubled ORDER BY n LIMIT 2',
      minutes: "SELECT window_start, count(*) FROM TUMBLE(kept, at, INTERVAL '1 minute') GROUP BY 1",
      counted: 'SELECT count(*) FROM kept',
    };
    const db = await open(
      [EVENTS, create('kept', 'TABLE events'), ...Object.entries(queries).map((each) => create(...each))],
      tuning,
    );
    for (const query of [
      'SELECT * FROM events WHERE n BETWEEN 9 AND 50',
      'SELECT count(*)::int AS n, min(at) AS at FROM events GROUP BY n % 7',
    ]) {
      await db.run(replace('kept', query));
      await db.run("INSERT INTO events VALUES (30, '2025-01-02')");
      for (const [name, own] of Object.entries(queries)) await expectRows(db, name, own);
    }
    await expectNothingLeft(db);
  });
});

test('it creates a view that is not there, also one that its own transaction replaces again', async () => {
  const db = await open([SALES]);
  await db.run(`${replace('totals', TOTALS)}; ${create('copy', 'TABLE totals')}; ${replace('totals', SOME_TOTALS)}`);
  await expectRows(db, 'copy', SOME_TOTALS);
  await db.run(`${replace('totals', TOTALS)}; DROP MATERIALIZED VIEW totals CASCADE`);
  await expectNothingLeft(db);
});

test('the view keeps its OID, owner, privileges and comments, and a dump has its new text', async () => {
  const db = await open([
    SALES,
    create('totals', TOTALS),
    `CREATE ROLE reader; GRANT SELECT ON totals TO reader;
    COMMENT ON MATERIALIZED VIEW totals IS 'by shop'; COMMENT ON COLUMN totals.total IS 'in cents'`,
  ]);
  const facts =
    "SELECT oid, relowner, relacl, obj_description(oid), col_description(oid, 2) FROM pg_class WHERE relname = 'totals'";
  const before = await db.rows(facts);
  await db.run(replace('totals', SOME_TOTALS));
  expect(await db.rows(facts)).toEqual(before);
  expect(await db.rows("SELECT pg_relation_size('totals') > 0")).toEqual([['t']]);
  expect((await db.rows('SHOW DUMP')).join('')).toContain('WHERE id <> 7');
  await expect(db.run(`SET ROLE reader; ${replace('totals', TOTALS)}`)).rejects.toMatchObject({ code: '42501' });
});

test('columns that nothing uses may change, and the others may not', async () => {
  const db = await open([
    SALES,
    create('totals', TOTALS),
    'CREATE VIEW names AS SELECT shop FROM totals',
    create('shops', 'TABLE names'),
  ]);
  const changes = await follow(db, 'totals');
  await db.run(replace('totals', "SELECT shop, 'x' AS label FROM sales WHERE shop <> 'shop 1' GROUP BY 1"));
  expect(await db.rows('TABLE shops')).toHaveLength(4);
  await expect(changes()).rejects.toThrow('the columns of "totals" have changed');
  for (const query of ['SELECT shop AS name FROM sales', 'SELECT id AS shop FROM sales', 'SELECT FROM sales'])
    await expect(db.run(replace('totals', query))).rejects.toMatchObject({ code: '42P16' });
  await expect(db.run(replace('sales', TOTALS))).rejects.toMatchObject({ code: '42809' });
});

test('a sink that only appends takes added rows and columns, and keeps rows from going', async () => {
  const db = await open([EVENTS, create('kept', 'SELECT n FROM events WHERE n > 50'), sink('TABLE kept')]);
  await db.run(replace('kept', 'SELECT n, at FROM events WHERE n > 47'));
  expect(await rowsInto(db, 'out')).toBe(13);
  const refusal = (reason) => ({ code: '2BP01', message: expect.stringContaining(reason) });
  await expect(
    db.run(`SET timezone = 'Asia/Tokyo'; ${replace('kept', 'SELECT n, at FROM events WHERE n > 55')}`),
  ).rejects.toMatchObject(refusal('cannot take back'));
  await expect(db.run(replace('kept', 'SELECT max(n) AS n, max(at) AS at FROM events'))).rejects.toMatchObject(
    refusal('ever changed'),
  );
  expect([(await db.rows('TABLE kept')).length, await db.rows('SHOW timezone')]).toEqual([13, [['UTC']]]);
  await db.run(`DROP SINK out; ${replace('kept', 'SELECT n, at FROM events WHERE n > 55')}; ${sink('TABLE kept')}`);
  expect(await rowsInto(db, 'out')).toBe(5);
  await expectNothingLeft(db);
});

test('retained changes go on across a replacement with the same columns, and otherwise start afresh', async () => {
  const retained = "totals WITH (retain_changes = '1h')";
  const db = await open([SALES, create(retained, TOTALS)]);
  const changes = await follow(db, 'totals');
  await db.run(replace(retained, SOME_TOTALS));
  expect(await changes()).toEqual(['-1 shop 2 354', '1 shop 2 347']);
  await db.run(replace(retained, SOME_TOTALS.replace(' FROM', ', count(*) FROM')));
  await expect(changes()).rejects.toMatchObject({ code: '72000' });
  const later = await follow(db, 'totals');
  await db.run('DELETE FROM sales WHERE id = 2');
  expect(await later()).toEqual(['-1 shop 2 347 11', '1 shop 2 345 10']);
  await expectNothingLeft(db);
});

test('a snapshot from before a replacement keeps the old rows, and has no new column', async () => {
  const db = await open([
    SALES,
    create('totals', TOTALS),
    create('copy', 'TABLE totals'),
    'CREATE INDEX ON totals (total)',
  ]);
  const reader = db.connect();
  const expected = await reader.rows(`BEGIN ISOLATION LEVEL REPEATABLE READ; ${TOTALS} ORDER BY 1`);
  await db.run('CREATE TABLE later AS TABLE sales');
  await db.run(replace('totals', 'SELECT shop, id::bigint AS total, amount FROM later'));
  for (const view of ['totals', 'copy']) {
    expect(await reader.rows(`SELECT shop, total FROM ${view} ORDER BY 1`)).toEqual(expected);
    for (const condition of ["shop = 'shop 2'", 'total = 354'])
      expect(await reader.rows(`SELECT shop, total FROM ${view} WHERE ${condition}`)).toEqual([['shop 2', '354']]);
  }
  await expect(reader.rows('SELECT amount FROM totals')).rejects.toMatchObject({ code: '40001' });
});

test('a dependent that reads a source keeps what that has let go, unless it is replaced too', async () => {
  const folder = scratchFolder();
  writeFileSync(join(folder, 'first'), '{"n": 55}\n');
  writeFileSync(join(folder, 'second'), '{"n": 60}\n');
  const matched = 'SELECT sum(n) FROM hits JOIN kept USING (n)';
  const db = await open([
    EVENTS,
    `CREATE SOURCE hits (n int) WITH (connector = 'file', path = '${folder}') FORMAT PLAIN ENCODE JSON`,
    create('kept', 'SELECT n FROM events'),
    create('matched', matched),
    'FLUSH',
  ]);
  rmSync(join(folder, 'first'));
  await db.run(replace('kept', 'SELECT n, at FROM events'));
  expect(await db.rows('TABLE matched')).toEqual([['115']]);
  const fewer = replace('kept', 'SELECT n, at FROM events WHERE n > 9');
  await expect(db.run(fewer)).rejects.toMatchObject({ code: '2BP01' });
  await db.run(`FLUSH; ${replace('matched', matched)}; ${fewer}`);
  expect(await db.rows('TABLE matched')).toEqual([['60']]);
});

test('a count of distinct values, made over rows that only grow, follows a replacement that takes some away', async () => {
  const distinct = 'SELECT count(DISTINCT k), sum(DISTINCT k) FROM kinds';
  const db = await open([EVENTS, create('kinds', 'SELECT n % 7 AS k FROM events'), create('counted', distinct)]);
  await db.run(replace('kinds', 'SELECT n % 7 AS k FROM events WHERE n < 4'));
  expect(await db.rows('TABLE counted')).toEqual([['3', '6']]);
});

test('a view that rows are looked up in may change, and the rows that were made stay', async () => {
  const lookUp = "SELECT n, total FROM events JOIN totals FOR SYSTEM_TIME AS OF PROCTIME() ON shop = 'shop ' || n";
  const db = await open([SALES, EVENTS, create('totals', TOTALS), create('looked_up', lookUp)]);
  const second = 'SELECT total FROM looked_up WHERE n = 2 ORDER BY 1';
  expect(await db.rows(`BEGIN; ${replace('totals', SOME_TOTALS)}; ${second}`)).toEqual([['354']]);
  await db.run("COMMIT; INSERT INTO events VALUES (2, '2025-01-02')");
  expect(await db.rows(second)).toEqual([['347'], ['354']]);
});

test('a refusal for the sake of an index or a dependent names that', async () => {
  const db = await open([
    SALES,
    EVENTS,
    create('totals', TOTALS),
    'CREATE UNIQUE INDEX by_shop ON totals (shop)',
    create('kept', 'TABLE events'),
    create("recent WITH (retention = '1h')", 'TABLE kept'),
  ]);
  await expect(db.run(replace('totals', 'SELECT shop, 1::bigint AS total FROM sales'))).rejects.toThrow(
    'index "by_shop"',
  );
  await expect(db.run(replace('kept', 'SELECT n, max(at) AS at FROM events GROUP BY 1'))).rejects.toThrow(
    'view "recent"',
  );
});

test('a view that can be read does not give way to one whose rows fail', async () => {
  const db = await open([SALES, create('shares', 'SELECT id, 1 AS share FROM sales')]);
  const failing = 'SELECT id, 10 / (id - 3) AS share FROM sales';
  await expect(db.run(replace('shares', failing))).rejects.toMatchObject({ code: '22012' });
  expect(await db.rows('TABLE shares')).toHaveLength(60);
  await db.run(replace("shares WITH (on_error = 'skip')", failing));
  expect(await db.rows('TABLE shares')).toHaveLength(59);
});

test('replacing a view whose rows fail cures it and its dependents', async () => {
  const db = await open([
    SALES,
    create('shares', 'SELECT id, 10 / (id - 3) AS share FROM sales'),
    create('n', 'SELECT count(*) FROM shares'),
  ]);
  await expect(db.rows('TABLE n')).rejects.toMatchObject({ code: '22012' });
  await db.run(replace('shares', 'SELECT id, 10 / nullif(id - 3, 0) AS share FROM sales'));
  expect([await db.rows('TABLE n'), await db.rows('TABLE freshet.errors')]).toEqual([[['60']], []]);
});

describe('while the new definition is being built', () => {
  const start = () =>
    open([SALES, create('totals', TOTALS), create('copy', 'TABLE totals')], { scanRows: 20, stepMs: 1 });

  test('the old one serves and follows commits, and progress shows', async () => {
    const db = await start();
    const { done, status } = await slowReplacement(db);
    const [, first] = await status();
    await db.run('UPDATE sales SET amount = 0 WHERE id < 9; FLUSH');
    await expectRows(db, 'copy', TOTALS);
    await vi.waitFor(async () => expect(Number((await status())[1])).toBeGreaterThan(Number(first)));
    await db.run('UPDATE sales SET amount = 77 WHERE id = 7');
    await done;
    await expectRows(db, 'copy', SOME_TOTALS);
    expect(await status()).toEqual(['running', null]);
  });

  test.each([
    ['a cancel', (_, builder) => builder.cancel()],
    ['the end of its session', (_, builder) => builder.close()],
    ['a crash', (db) => db.run('CHECKPOINT').then(() => db.crash())],
  ])('%s leaves the old one', async (_, end) => {
    const db = await start();
    const { builder, done } = await slowReplacement(db);
    await end(db, builder);
    await expect(done).rejects.toMatchObject({ code: expect.stringMatching(/^57/) });
    await db.run('DELETE FROM sales WHERE id = 1');
    await expectRows(db, 'copy', TOTALS);
    await expectNothingLeft(db);
  });
});

test('the operators of a view that was replaced along with its input name that input', async () => {
  const db = await open([SALES, create('totals', TOTALS), create('shops', 'SELECT shop FROM totals')]);
  await db.run(`${replace('totals', SOME_TOTALS)}; ${replace('shops', 'SELECT shop FROM totals WHERE total > 0')}`);
  const [read] = await db.rows("SELECT * FROM freshet.operators WHERE relation = 'shops' AND operator = 'Read'");
  expect(read).toContainEqual(expect.stringContaining('materialized view totals'));
});
