/** Compares what the database and its sinks hold at the end with what PostgreSQL makes of the same input. */

import { deepStrictEqual } from 'node:assert';
import type pg from 'pg';
import { payloadTag } from '../store/model.ts';
import { DEPENDENT_QUERY, SECOND_QUERY } from './schema.ts';
import { rowSql, type Traffic } from './traffic.ts';

async function rowsOf(client: pg.Client, sql: string): Promise<string[][]> {
  return (await client.query({ text: `${sql} ORDER BY 1`, rowMode: 'array' })).rows;
}

/** PostgreSQL gets only the profiles that some row refers to, and of each payload the start that the view shows. */
export async function audit(
  freshet: pg.Client,
  postgres: pg.Client,
  traffic: Traffic,
  profiles: number,
): Promise<void> {
  await freshet.query('FLUSH');
  const orders = (await rowsOf(freshet, 'SELECT id FROM orders')).map(([id]) => Number(id));
  const kept = new Set(orders);
  deepStrictEqual(
    [...traffic.acknowledged.keys()].filter((id) => !kept.has(id)),
    [],
    'commits were lost',
  );
  deepStrictEqual(kept.size, orders.length, 'commits were doubled');

  const columns = rowSql(profiles);
  await postgres.query(
    `CREATE TABLE events AS SELECT ${columns} FROM generate_series(0::bigint, ${traffic.events - 1}) AS id`,
  );
  await postgres.query(`CREATE TABLE orders AS SELECT ${columns} FROM unnest($1::bigint[]) AS id`, [orders]);
  const ids = (await rowsOf(postgres, 'SELECT profile FROM events UNION SELECT profile FROM orders')).map(Number);
  await postgres.query('CREATE TABLE profiles AS SELECT * FROM unnest($1::bigint[], $2::text[]) AS p (id, payload)', [
    ids,
    ids.map(payloadTag),
  ]);
  await postgres.query(`CREATE TABLE roll_up AS ${SECOND_QUERY}; CREATE TABLE parts AS ${DEPENDENT_QUERY}`);
  for (const view of ['roll_up', 'parts'])
    deepStrictEqual(await rowsOf(freshet, `TABLE ${view}`), await rowsOf(postgres, `TABLE ${view}`));
  for (const wanted of ['* FROM events', '* FROM orders', 'bucket, amount, payloads FROM roll_up']) {
    const [own, sunk] = [`SELECT ${wanted}`, `SELECT ${wanted.replace('FROM ', 'FROM sunk_')}`];
    const differing = await rowsOf(postgres, `(${own} EXCEPT ALL ${sunk}) UNION ALL (${sunk} EXCEPT ALL ${own})`);
    deepStrictEqual(differing.slice(0, 10), [], `${sunk} differs`);
  }
}
