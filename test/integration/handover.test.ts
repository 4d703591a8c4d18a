/** Replacements, workers and standbys with real processes, services and drivers. */

import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import postgres from 'postgres';
import { expect, onTestFinished, test } from 'vitest';
import { Cluster } from '../../bench/changes/cluster.ts';
import { rehearse } from '../../bench/changes/rehearsal.ts';
import { postgresPrograms } from '../../scripts/services/postgres.ts';
import { installJars, JVM_FLAGS, PGJDBC } from './drivers/install.ts';

const run = promisify(execFile);
const FAILOVER = fileURLToPath(new URL('drivers/Failover.java', import.meta.url));

test('on MinIO and under load, nothing is lost, doubled or wrong', { timeout: 600_000 }, async () => {
  const { commits, events } = await rehearse({ stateBytes: 2 ** 21, calmMs: 1000, log() {} });
  expect(Math.min(commits, events)).toBeGreaterThan(10);
});

test('libpq, pgJDBC and postgres.js find the primary and the standby among two hosts', {
  timeout: 300_000,
}, async () => {
  const folder = mkdtempSync(join(tmpdir(), 'freshet-handover-'));
  const cluster = new Cluster(folder, [`--store=${join(folder, 'store')}`], {});
  onTestFinished(() => cluster.stop().then(() => rmSync(folder, { recursive: true })));
  const [psql, jars] = [join(await postgresPrograms(), 'psql'), await installJars(PGJDBC)];

  async function found(nodes) {
    const hosts = nodes.map(({ port }) => `127.0.0.1:${port}`).join();
    const url = (wanted) => `postgresql://freshet@${hosts}/freshet?target_session_attrs=${wanted}`;
    const names = { primary: new Set(), standby: new Set() };
    const note = (role, name) => names[role].add(name.trim());
    for (const [role, kinds] of Object.entries({
      primary: ['read-write', 'primary'],
      standby: ['read-only', 'standby'],
    })) {
      for (const kind of kinds) {
        note(role, (await run(psql, ['-XAtc', 'SELECT name FROM freshet.node', url(kind)])).stdout);
        // For these postgres.js looks only at default_transaction_read_only, which PostgreSQL's standbys leave off too.
        if (kind.startsWith('read-')) continue;
        const sql = postgres(url(kind), { max: 1 });
        note(role, (await sql`SELECT name FROM freshet.node`)[0].name);
        await sql.end();
      }
    }
    const urls = ['primary', 'secondary'].map(
      (type) => `jdbc:postgresql://${hosts}/freshet?user=freshet&targetServerType=${type}`,
    );
    const [primary, standby] = (await run('java', [...JVM_FLAGS, '-cp', jars, FAILOVER, ...urls])).stdout.split('\n');
    note('primary', primary);
    note('standby', standby);
    return { primary: [...names.primary], standby: [...names.standby] };
  }

  const a = await cluster.start('a');
  await a.client.query('CREATE TABLE t (n int)');
  const b = await cluster.start('b', ['--standby']);
  expect(await found([b, a])).toEqual({ primary: ['a'], standby: ['b'] });
  for (let n = 1; n <= 20; n++) await a.client.query(`INSERT INTO t VALUES (${n})`);
  await b.client.query('FLUSH');
  expect((await b.client.query('SELECT count(*) FROM t')).rows).toEqual([{ count: '20' }]);
  await a.client.query('INSERT INTO t VALUES (21)');
  await b.client.query('SELECT pg_promote()');
  await expect(a.client.query('INSERT INTO t VALUES (22)')).rejects.toMatchObject({ code: '57P01' });
  expect((await a.exit).code).toBe(1);
  const again = await cluster.start('a');
  expect(await found([again, b])).toEqual({ primary: ['b'], standby: ['a'] });
  expect((await again.client.query('SELECT count(*) FROM t')).rows).toEqual([{ count: '21' }]);
  const statusOf = async ({ httpPort }, path, request?) =>
    (await fetch(`http://127.0.0.1:${httpPort}${path}`, request)).status;
  const row = { method: 'POST', body: '{"n": 22}', headers: { 'content-type': 'application/json' } };
  for (const [node, status] of [
    [again, 503],
    [b, 200],
  ]) {
    expect(await statusOf(node, '/readyz')).toBe(200);
    expect([await statusOf(node, '/readyz?primary'), await statusOf(node, '/ingest/t', row)]).toEqual([status, status]);
  }

  // The last of these are almost always in the journal alone.
  for (let n = 23; n <= 60; n++) await b.client.query(`INSERT INTO t VALUES (${n})`);
  await b.kill();
  const outcome = await again.client.query('FLUSH; SELECT count(*) FROM t').then(
    ([, { rows }]) => rows[0].count,
    ({ code }) => code,
  );
  expect(['55000', '60']).toContain(outcome);
  await again.client.query('SELECT pg_promote()');
  expect((await again.client.query('SELECT count(*) FROM t')).rows).toEqual([{ count: '60' }]);
  expect((await again.stop()).code).toBe(0);
});
