/** Views that are divided among workers. The fuzzer, the tests of event time and the simulation run divided too. */

import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { balanced, isUneven } from '../../engine/workers/owners.ts';
import { startThread } from '../../engine/workers/pool.ts';
import { chainsOf } from '../../executor/chains.ts';
import { PaneCuts } from '../../executor/state/pane-cuts.ts';
import { readLatestManifest } from '../../storage/manifest.ts';
import { TestDatabase, TINY } from '../support/engine.ts';
import { manualClock } from '../support/manual-clock.ts';
import { DIVIDED, workersHere } from '../support/workers.ts';

const TABLES = `
  CREATE TABLE items (id int PRIMARY KEY, kind text);
  CREATE TABLE bids (item int, price numeric, note text, at timestamp, WATERMARK FOR at AS at - interval '50 s') APPEND ONLY;
  INSERT INTO items SELECT i, 'kind ' || i % 7 FROM generate_series(1, 200) i`;
const VIEWS = {
  best: 'SELECT kind, sum(top) FROM (SELECT id, kind, max(price) AS top FROM items JOIN bids ON id = item GROUP BY 1, 2) t GROUP BY 1',
  unsold: 'SELECT id FROM items LEFT JOIN bids ON id = item AND price > 900 WHERE item IS NULL',
  top: 'SELECT * FROM (SELECT item, price, row_number() OVER (PARTITION BY item ORDER BY price DESC) AS n FROM bids) t WHERE n <= 2',
  minutes:
    "SELECT item % 9, window_start, count(DISTINCT note) FROM TUMBLE(bids, at, INTERVAL '1 minute') GROUP BY 1, 2",
};

const bids = (from, to) => `
  INSERT INTO bids SELECT i * 7 % 220, i * 13 % 1000 + 0.5, 'né ' || i % 50, timestamp '2025-01-01' + i * interval '1 s'
  FROM generate_series(${from}, ${to}) i`;

/** `sent` has the kind of each message to a worker. */
async function open(tuning, { start = workersHere(), ...options } = {}) {
  const [sent, links] = [[], []];
  function startWorker(own, onMessage, onDeath) {
    const link = start(own, onMessage, onDeath);
    const watched = {
      ...link,
      isStopped: false,
      kinds: [],
      die: onDeath,
      post: (message) => sent.push(message.kind) && watched.kinds.push(message.kind) && link.post(message),
      stop() {
        watched.isStopped = true;
        link.stop();
      },
    };
    links.push(watched);
    return watched;
  }
  const db = await TestDatabase.open({ tuning, startWorker, ...options });
  onTestFinished(() => db.close());
  await db.run(TABLES);
  return { db, sent, links };
}

async function makeViews(db) {
  for (const [name, query] of Object.entries(VIEWS)) await db.run(`CREATE MATERIALIZED VIEW ${name} AS ${query}`);
}

async function expectCurrent(db) {
  for (const [name, query] of Object.entries(VIEWS)) {
    const [held, computed] = [await db.rows(`TABLE ${name}`), await db.rows(query)];
    expect(held.length).toBeGreaterThan(0);
    expect(held.sort()).toEqual(computed.sort());
  }
  expect(db.faults).toEqual([]);
}

describe('chains', () => {
  const node = (id, inputs, operation, width = 2) => ({ id, inputs, columns: Array(width).fill({}), ...operation });
  const reads = [node(0, [], { kind: 'read' }), node(1, [], { kind: 'read' })];
  const join = (type) => node(2, [0, 1], { kind: 'join', type, keys: [{ left: 0, right: 1 }] }, 4);
  const grouped = (id, groups) => node(id, [id - 1], { kind: 'aggregate', groups });
  const idsIn = (nodes) => chainsOf(nodes).map((chain) => chain.nodes.map(({ id }) => id));

  test.each([
    ['inner', [1, 0], [[2, 3]]],
    ['inner', [3], [[2, 3]]],
    ['inner', [1], [[2], [3]]],
    ['inner', [], [[2]]],
    ['left', [0], [[2, 3]]],
    ['left', [3], [[2], [3]]],
  ])('a %s join that is grouped by %j', (type, groups, chains) => {
    expect(idsIn([...reads, join(type), grouped(3, groups)])).toEqual(chains);
  });

  test('a key is followed through a projection, but not into an expression', () => {
    const project = node(3, [2], { kind: 'project', exprs: [{ kind: 'call' }, { kind: 'column', id: 3 }] });
    expect(idsIn([...reads, join('inner'), project, grouped(4, [1])])).toEqual([[2, 3, 4]]);
    expect(idsIn([...reads, join('inner'), project, grouped(4, [0])])).toEqual([[2, 3], [4]]);
  });

  test('one ends where its rows have two users', () => {
    const second = node(4, [2], { kind: 'filter' });
    expect(idsIn([...reads, join('inner'), grouped(3, [0]), second])).toEqual([[2], [3]]);
  });
});

test('workers that want different panes get ones that do not overlap', () => {
  const first = new PaneCuts();
  const second = new PaneCuts(first.memory);
  expect(first.agree(1, 10, { from: 8, to: 16 }, 0)).toEqual({ from: 8, to: 16 });
  expect(second.agree(1, 12, { from: 0, to: 32 }, 0)).toEqual({ from: 8, to: 16 });
  expect(second.agree(1, 20, { from: 0, to: 32 }, 0)).toEqual({ from: 16, to: 32 });
  expect(first.agree(1, 2, { from: 0, to: 64 }, 0)).toEqual({ from: 0, to: 8 });
  expect(first.agree(2, 2, { from: 0, to: 64 }, 0)).toEqual({ from: 0, to: 64 });
});

test.each([
  ['two threads', { workers: 2 }, startThread],
  ['five workers', { workers: 5 }, undefined],
  ['three workers with no memory', { ...TINY, batchRows: 64, scanRows: 64, memtableBytes: 2 ** 16 }, undefined],
])(
  '%s give the answers of the query, through checkpoints and crashes',
  { timeout: 60_000 },
  async (_, tuning, start) => {
    const { db, sent } = await open({ ...DIVIDED, maxSmallSteps: 1000, ...tuning }, { start });
    await db.run(bids(1, 1000));
    await makeViews(db);
    await db.run(bids(1001, 2000));
    await db.run("CHECKPOINT; UPDATE items SET kind = 'other' WHERE id % 3 = 0; DELETE FROM items WHERE id % 11 = 0");
    await expectCurrent(db);
    await db.crash();
    await db.run(bids(2001, 3000));
    await expectCurrent(db);
    expect(sent).toEqual(expect.arrayContaining(['push', 'writeBack', 'answer']));
  },
);

test('operators count the same rows however many workers share them, and DROP frees the state of all', async () => {
  const counts = [];
  for (const workers of [1, 4]) {
    const { db } = await open({ ...DIVIDED, workers, maxSmallSteps: 1000 });
    await makeViews(db);
    await db.run(bids(1, 500));
    counts.push(await db.rows('SELECT relation, id, rows_in, rows_out, state_bytes > 0 FROM freshet.operators'));
    await db.run('CHECKPOINT');
    await db.run(`DROP MATERIALIZED VIEW ${Object.keys(VIEWS)}; DROP TABLE items, bids`);
    await db.run('CHECKPOINT');
    const { version } = await readLatestManifest(db.options.store);
    expect(version.filter(([table]) => table !== 0 && table !== 1)).toEqual([]);
  }
  expect(counts[1]).toEqual(counts[0]);
});

test('operators that trim by an agenda stay whole through dividing, checkpoints and restarts', async () => {
  const { db } = await open({ ...DIVIDED, maxSmallSteps: 6 });
  const queries = [
    'SELECT item % 20, at, row_number() OVER (PARTITION BY item % 20 ORDER BY at) FROM bids',
    'SELECT a.at, b.price FROM bids a ASOF JOIN bids b ON a.note = b.note AND a.at > b.at',
  ];
  await db.run(bids(0, 199));
  for (const [i, query] of queries.entries()) await db.run(`CREATE MATERIALIZED VIEW v${i} AS ${query}`);
  for (let i = 200; i < 700; i += 20) {
    await db.run(bids(i, i + 19));
    if (i % 60 === 0) await db.run('CHECKPOINT');
    if (i % 200 === 0) await db.restart();
  }
  for (const [i, query] of queries.entries())
    expect((await db.rows(`TABLE v${i}`)).sort()).toEqual((await db.rows(query)).sort());
  expect(db.faults).toEqual([]);
});

test('a row that fails on another worker is an error of the view until it is corrected', async () => {
  const { db } = await open({ ...DIVIDED, maxSmallSteps: 1000 });
  await db.run('CREATE MATERIALIZED VIEW shares AS SELECT id, 1 / min(length(kind)) FROM items GROUP BY id');
  await db.run("UPDATE items SET kind = '' WHERE id <= 20");
  await expect(db.rows('TABLE shares')).rejects.toMatchObject({ code: '22012' });
  await db.run("UPDATE items SET kind = 'x' WHERE id <= 20");
  expect(await db.rows('TABLE shares')).toHaveLength(200);
});

test('one row may match more than can wait between threads, on its way to another chain', async () => {
  const { db } = await open({ ...DIVIDED, batchRows: 2 });
  await db.run(
    'CREATE MATERIALIZED VIEW pairs AS SELECT b.id % 5, count(*) FROM items a JOIN items b USING (kind) GROUP BY 1',
  );
  expect((await db.rows('TABLE pairs')).sort()).toEqual(
    await db.rows('SELECT b.id % 5, count(*) FROM items a JOIN items b USING (kind) GROUP BY 1 ORDER BY 1'),
  );
});

test('only a backlog divides a view, small steps bring it back, and then the worker ends', async () => {
  const clock = manualClock();
  const { db, sent, links } = await open({ workers: 2, backlogRows: 1000, maxSmallSteps: 5 }, { clock });
  await db.run('CREATE MATERIALIZED VIEW few AS SELECT kind, count(*) FROM items GROUP BY 1');
  expect(sent).toEqual([]);
  await db.run(bids(1, 3000));
  await makeViews(db);
  expect(sent).toContain('push');
  for (let i = 3001; i < 3010; i++) await db.run(bids(i, i));
  sent.length = 0;
  await db.run(bids(3010, 3020));
  await clock.advance(10_000);
  expect([sent, links.map(({ isStopped }) => isStopped)]).toEqual([[], [true]]);
  await expectCurrent(db);
});

test('the death of a worker stops the database, which loses nothing', async () => {
  const { db, links } = await open({ ...DIVIDED, maxSmallSteps: 1000 });
  await makeViews(db);
  await db.run(bids(1, 500));
  links[0].die('out of memory');
  expect((await db.database.failure).message).toBe('a worker thread has died: out of memory');
  await db.crash();
  await expectCurrent(db);
});

test('the rows of a hot key reach its worker pre-aggregated, and give the same answers', async () => {
  const received = [];
  const start = (...given) => {
    const link = workersHere()(...given);
    return { ...link, post: (message) => received.push(message.parcel?.length ?? 0) && link.post(message) };
  };
  const { db } = await open({ ...DIVIDED, maxSmallSteps: 1000 }, { start });
  const queries = [
    `SELECT item % 6, window_end, count(*), min(note), max(price), avg(price) FILTER (WHERE item > 50), sum(price::float8),
       stddev(item), approx_count_distinct(note) FROM TUMBLE(bids, at, INTERVAL '1 hour') GROUP BY 1, 2`,
    'SELECT kind, count(*), sum(id), bit_xor(id) FROM items GROUP BY 1',
  ];
  for (const [i, query] of queries.entries()) await db.run(`CREATE MATERIALIZED VIEW v${i} (a, b, c, d) AS ${query}`);
  await db.run(bids(1, 8000));
  await db.run("UPDATE items SET id = id + 1000 WHERE id % 2 = 0; DELETE FROM items WHERE kind = 'kind 3'");
  for (const [i, query] of queries.entries())
    expect((await db.rows(`TABLE v${i}`)).sort()).toEqual((await db.rows(query)).sort());
  const total = received.reduce((sum, rows) => sum + rows);
  expect(total).toBeGreaterThan(0);
  expect(total).toBeLessThan(400);
});

test('a hot key group gets a worker to itself', () => {
  const loads = new Float64Array(256).fill(10).fill(5000, 7, 8);
  const owners = balanced(3, loads);
  expect(owners.filter((worker) => worker === owners[7])).toHaveLength(1);
  expect([isUneven(balanced(3), 3, loads.with(7, 1000)), isUneven(owners, 3, loads)]).toEqual([true, false]);
});

test('a lasting skew moves key groups, and an even load does not', async () => {
  const tuning = { ...DIVIDED, workers: 2, backlogRows: 2000, maxSmallSteps: 1000, poolBytes: 0 };
  const { db, sent } = await open(tuning);
  const query = 'SELECT item, count(DISTINCT note) FROM bids GROUP BY 1';
  await db.run(bids(1, 6000));
  await db.run(`CREATE MATERIALIZED VIEW v AS ${query}`);
  await db.run(bids(6001, 12_000));
  const openings = () => sent.filter((kind) => kind === 'open').length;
  expect(openings()).toBe(1);
  for (let round = 0; round < 6; round++)
    await db.run(bids(12_001, 14_200).replace('i * 7 % 220', 'CASE WHEN i % 2 = 0 THEN 5 ELSE i * 7 % 220 END'));
  expect(openings()).toBe(2);
  expect((await db.rows('TABLE v')).sort()).toEqual((await db.rows(query)).sort());
});

test('ALTER SYSTEM changes the workers between two steps, rewrites no file, and outlasts a restart', async () => {
  const clock = manualClock();
  const { db, links } = await open({ ...DIVIDED, workers: 2, maxSmallSteps: 1000 }, { clock });
  const files = async () => (await db.options.store.list('files')).sort();
  await makeViews(db);
  for (const [i, workers] of [5, 3, 1, 4].entries()) {
    await db.run(`${bids(i * 300 + 1, i * 300 + 300)}`);
    await db.run('CHECKPOINT');
    const before = await files();
    await db.run(`ALTER SYSTEM SET workers = ${workers}`);
    expect([await db.rows('SHOW workers'), await files()]).toEqual([[[`${workers}`]], before]);
    await db.run(bids(i * 300 + 300, i * 300 + 300));
    await clock.advance(10_000);
    expect(links.filter(({ isStopped }) => !isStopped)).toHaveLength(workers - 1);
    await expectCurrent(db);
  }
  await db.crash();
  expect(await db.rows('SHOW workers')).toEqual([['4']]);
  await db.run('ALTER SYSTEM RESET workers');
  expect(await db.rows("SELECT setting FROM pg_settings WHERE name = 'workers'")).toEqual([['2']]);
});

test.each([
  ['ALTER SYSTEM SET workers = 0', '22023'],
  ['ALTER SYSTEM SET workers = 2, 3', '22023'],
  ["ALTER SYSTEM SET work_mem = '1GB'", '0A000'],
  ['SET workers = 2', '55P02'],
  ['CREATE ROLE guest; SET ROLE guest; ALTER SYSTEM SET workers = 2', '42501'],
])('%s is refused', async (sql, code) => {
  await expect((await open({})).db.run(sql)).rejects.toMatchObject({ code });
});

test('a new thread gets its key groups once it is up', async () => {
  const { db, links } = await open({ ...DIVIDED, workers: 2, maxSmallSteps: 1000 }, { start: startThread });
  await makeViews(db);
  await db.run(bids(1, 500));
  await db.run('ALTER SYSTEM SET workers = 3');
  expect(links[1].kinds).toEqual([]);
  await vi.waitFor(() => expect(links.map((link) => link.isStarting())).toEqual([false, false]), { timeout: 30_000 });
  await db.run(bids(501, 1000));
  await db.run(bids(1001, 1500));
  expect(links[1].kinds).toContain('push');
  await expectCurrent(db);
});
