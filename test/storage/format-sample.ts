/** The database that the stored fixtures hold: every kind of object and of operator state. */

const SCHEMA = [
  `CREATE TYPE mood AS ENUM ('low', 'high')`,
  'CREATE TABLE items (id int PRIMARY KEY, parent int, kind text, price numeric, weight float8, code text UNIQUE)',
  'CREATE INDEX by_kind ON items (kind, price DESC)',
  'CREATE TABLE notes (item int, mood mood, at timestamptz, span interval, tags text[], body jsonb, raw bytea)',
  `CREATE TABLE events (k int, n int, at timestamptz AS to_timestamp(n), WATERMARK FOR at AS at - interval '8 seconds')
    APPEND ONLY WITH (retention = '40 seconds')`,
  `CREATE ROLE reader LOGIN PASSWORD 'word'`,
  'GRANT SELECT ON items TO reader',
];

export const VIEWS = {
  sums: `SELECT kind, count(*), sum(id) AS ids, avg(price), sum(weight) AS weights, var_pop(id), bool_or(id > 9),
    min(price), max(code), count(DISTINCT parent) AS parents, string_agg(code, ',' ORDER BY id),
    percentile_disc(0.5) WITHIN GROUP (ORDER BY price) FROM items GROUP BY kind`,
  joined: 'SELECT id, item, mood, at, tags FROM items FULL JOIN notes ON item = id',
  cheaper: 'SELECT a.id, b.id AS other FROM items a LEFT JOIN items b ON a.kind = b.kind AND b.price + 6 < a.price',
  labelled: `SELECT id, label FROM items JOIN (SELECT i, i * 2 AS label FROM generate_series(0, 9) i) l ON i = parent`,
  unnoted: 'SELECT id FROM items WHERE NOT EXISTS (SELECT FROM notes WHERE item = id)',
  dear: 'SELECT id FROM items WHERE price > (SELECT avg(price) FROM items)',
  top: 'SELECT id, price FROM items ORDER BY price DESC, id LIMIT 3',
  running: `SELECT id, lag(code) OVER w, sum(price) OVER w, rank() OVER w, max(price) OVER (PARTITION BY kind)
    FROM items WINDOW w AS (PARTITION BY kind ORDER BY id)`,
  ancestry: `WITH RECURSIVE up (id, above) AS
    (SELECT id, parent FROM items UNION SELECT up.id, parent FROM up JOIN items ON items.id = above) TABLE up`,
  stacked: 'SELECT mood, count(DISTINCT id) FROM joined GROUP BY mood',
};

/** No query gives these again, so they are compared with views that have had the same history. */
export const RECORDS = {
  hops: `SELECT window_end, k, count(*), max(n) FROM HOP(events, at, interval '4 seconds', interval '12 seconds') GROUP BY 1, 2`,
  sessions: `SELECT window_start, window_end, k, sum(n) FROM SESSION(events, at, interval '5 seconds', k) GROUP BY 1, 2, 3`,
  near: `SELECT a.n, b.n AS later FROM events a LEFT JOIN events b ON a.k = b.k AND b.at > a.at AND b.at < a.at + interval '4 seconds'`,
  previous: 'SELECT a.n, b.n AS earlier FROM events a ASOF LEFT JOIN events b ON a.k = b.k AND a.at > b.at',
  blocks:
    'SELECT k, (r - 1) / 4, sum(n) FROM (SELECT *, row_number() OVER (PARTITION BY k ORDER BY at) AS r FROM events) e GROUP BY 1, 2',
  priced: 'SELECT n, at, price FROM events JOIN items FOR SYSTEM_TIME AS OF PROCTIME() ON id = k + 3',
};

/** The writes of one round. They depend on nothing but its number. */
export function changes(round) {
  const ids = `generate_series(${round * 6 + 1}, ${round * 6 + 6}) i`;
  return [
    `INSERT INTO items SELECT i, i / 2, 'kind ' || i % 3, i * 7 % 11 + 0.25, i / 4.0, 'c' || i FROM ${ids}`,
    `INSERT INTO notes SELECT i * 2 % 17, CASE WHEN i % 2 = 0 THEN 'low'::mood ELSE 'high' END, to_timestamp(i * 1e6),
      i * interval '1 day 1 second', ARRAY['é', NULL, i::text], jsonb_build_object('i', i), '\\x00ff' FROM ${ids}`,
    `UPDATE items SET price = price + 3, kind = 'kind 0' WHERE id % 5 = ${round % 5}`,
    `DELETE FROM items WHERE id = ${round * 3 + 2}`,
    `DELETE FROM notes WHERE item = ${round * 4}`,
    `INSERT INTO events SELECT i % 2, i * 3 - i % 5 FROM ${ids}`,
    'INSERT INTO events VALUES (0, -100)',
  ];
}

/** Two checkpoints, and a log after them. */
export const HISTORY = [
  ...SCHEMA,
  ...changes(0),
  ...Object.entries(VIEWS).map(([name, query]) => `CREATE MATERIALIZED VIEW ${name} AS ${query}`),
  ...Object.entries(RECORDS).map(
    ([name, query]) =>
      `CREATE MATERIALIZED VIEW ${name} WITH (retain_changes = '100000 days') AS ${query} EMIT ON WINDOW CLOSE`,
  ),
  'CHECKPOINT',
  ...changes(1),
  'CHECKPOINT',
  ...changes(2),
  'CREATE MATERIALIZED VIEW logged AS SELECT kind, count(*) FROM items GROUP BY kind',
];

/** The second fixture of a version goes on with these instead. Its last commits are left in the journal alone. */
export const JOURNAL_HISTORY = [
  'CREATE TABLE scores (k int, v int) APPEND ONLY',
  'INSERT INTO scores SELECT i % 3, i * 7 % 10 FROM generate_series(1, 20) i',
  `CREATE MATERIALIZED VIEW podium AS
    SELECT * FROM (SELECT *, row_number() OVER (PARTITION BY k ORDER BY v DESC) AS place FROM scores) s WHERE place <= 3`,
  'CHECKPOINT',
  'INSERT INTO scores VALUES (0, 8), (1, 20)',
  'INSERT INTO notes (item) VALUES (2)',
];

/** These are left in the local tail alone. */
export const LOCAL_HISTORY = ['SET synchronous_commit = local', 'INSERT INTO notes (item) VALUES (1), (1)'];
