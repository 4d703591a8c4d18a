// Views on a real Flink with two task managers, each beside the same view on this node.

import { describe, expect, test } from 'vitest';
import { events } from '../../bench/nexmark/events.ts';
import { QUERIES } from '../../bench/nexmark/queries.ts';
import { columnList } from '../../bench/nexmark/tables.ts';
import { FRESHET_SQL } from '../../bench/query.ts';
import { freePort } from '../../scripts/services/service.ts';
import { EVENTUALLY, useFlink } from '../support/flink.ts';
import { COLUMNS, row, START, timeAt, VIEWS } from '../support/flink-views.ts';
import { withList } from '../support/upstream.ts';

const site = useFlink();
const PARTITIONS = 3;

async function createSource(name, columns, options = {}) {
  await site.kafka.client.createTopic(name, PARTITIONS);
  const all = { connector: 'kafka', topic: name, 'properties.bootstrap.server': site.kafka.addresses.PLAINTEXT };
  const idle = columns.includes('WATERMARK') && { 'watermark.idle_timeout': '1h' };
  await site.run(
    `CREATE SOURCE ${name} (${columns}) ${withList({ ...all, ...idle, ...options })} FORMAT PLAIN ENCODE JSON`,
  );
}

const textOf = (record) => (typeof record === 'string' ? record : JSON.stringify(record));
const send = (topic, records) =>
  site.kafka.client.produce(
    topic,
    records.map((record, i) => ({ value: textOf(record), partition: i % PARTITIONS })),
  );

describe('Nexmark', () => {
  const NAMES = ['q1', 'q3', 'q4', 'q5', 'q7', 'q8', 'q17', 'q19'];
  const TABLES = ['person', 'auction', 'bid'];
  const ROUND_EVENTS = 3000;
  const stream = events(7, 1e9);
  let [origin, rounds, counts] = [undefined, 0, NAMES.map(() => 0)];

  /** Time is stretched, so that a round fills several windows. A row in each partition then closes them all. */
  async function feed(afterPersons = () => {}) {
    const all = Array.from({ length: ROUND_EVENTS }, () => stream.next().value);
    origin ??= Date.parse(`${all[0].row.date_time}Z`);
    const stretched = (time) => origin + (Date.parse(`${time}Z`) - origin) * 100 + rounds * 60_000;
    const end = timeAt(stretched(all.at(-1).row.date_time) + 50_000);
    for (const table of TABLES) {
      const rows = all.flatMap(({ table: own, row }) =>
        own === table
          ? {
              ...row,
              date_time: timeAt(stretched(row.date_time)),
              expires: row.expires && timeAt(stretched(row.expires)),
            }
          : [],
      );
      await send(table, rows);
      await send(table, Array(PARTITIONS).fill({ date_time: end }));
      if (table === 'person') await afterPersons();
    }
    rounds++;
  }

  async function expectAllSame() {
    await site.flush();
    const before = counts;
    counts = [];
    for (const name of NAMES) counts.push(await site.expectSame(name));
    expect(NAMES.filter((_, i) => counts[i] <= before[i] && NAMES[i] !== 'q4')).toEqual([]);
    expect(await site.run('SELECT DISTINCT state FROM freshet.views')).toEqual([['running']]);
    expect(await site.run('TABLE freshet.errors')).toEqual([]);
  }

  const jobIds = async () => (await site.jobs()).map(({ jid }) => jid).sort();

  test('eight queries give the same rows', { timeout: 600_000 }, async () => {
    for (const table of TABLES)
      await createSource(table, `${columnList(table)}, WATERMARK FOR date_time AS date_time - INTERVAL '4 seconds'`);
    await feed();
    await site.run('SET background_ddl = on');
    for (const { name, sql, windowed } of QUERIES.filter(({ name }) => NAMES.includes(name)))
      await site.createBoth(name, `${sql(FRESHET_SQL)} ${windowed ? 'EMIT ON WINDOW CLOSE' : ''}`);
    await expectAllSame();
    expect(await jobIds()).toHaveLength(NAMES.length);
    expect(await site.operatorsOf('q5')).toMatch(/WindowAggregate OverAggregate TableSourceScan WindowJoin$/);
    expect(await site.operatorsOf('q7')).toBe(
      'GlobalWindowAggregate IntervalJoin LocalWindowAggregate OverAggregate TableSourceScan',
    );
  });

  test('and after a task manager is killed', async () => {
    const before = await jobIds();
    await feed();
    await site.flink.killTaskManager();
    await feed();
    await expectAllSame();
    expect(await jobIds()).toEqual(before);
    const restores = before.map(async (id) => (await site.flink.ask(`/jobs/${id}/checkpoints`)).counts.restored);
    expect(Math.max(...(await Promise.all(restores)))).toBeGreaterThan(0);
  });

  test('and after Freshet is killed, which finds the same jobs again', async () => {
    const before = await jobIds();
    await feed();
    await site.server.kill();
    await feed();
    await site.restart();
    await expectAllSame();
    expect(await jobIds()).toEqual(before);
  });

  test('and after a change of parallelism, through a savepoint', { timeout: 600_000 }, async () => {
    await feed();
    const rescale = (name) =>
      site.run(`ALTER MATERIALIZED VIEW ${name} SET (parallelism = ${NAMES.indexOf(name) % 2 === 0 ? 3 : 1})`);
    for (const name of NAMES.filter((name) => name !== 'q8')) await rescale(name);
    // A savepoint holds no watermarks, so q8 forgets that of the persons, and its windows wait for the next round.
    await feed(async () => {
      await site.flush();
      await rescale('q8');
      await site.flush();
    });
    await site.flush();
    expect(await site.run('SELECT (SELECT count(*) FROM q8) < (SELECT count(*) FROM q8_here)')).toEqual([['t']]);
    await feed();
    await expectAllSame();
    const found = (await jobIds()).map(async (id) => {
      const [{ vertices }, { latest }] = await Promise.all(
        ['', '/checkpoints'].map((path) => site.flink.ask(`/jobs/${id}${path}`)),
      );
      return `${Math.max(...vertices.map(({ parallelism }) => parallelism))} ${latest.restored.external_path.includes('savepoint-')}`;
    });
    expect((await Promise.all(found)).sort()).toEqual([...Array(4).fill('1 true'), ...Array(4).fill('3 true')]);
  });

  test('DROP cancels the jobs, deletes their topics, and leaves nothing behind', async () => {
    const [{ name: topic }] = await site.jobs();
    await site.run(`DROP SOURCE ${TABLES} CASCADE`);
    expect(await site.jobs()).toEqual([]);
    expect(await site.run('SELECT name FROM freshet.relations')).toEqual([]);
    await expect(site.kafka.client.deleteTopic(topic)).rejects.toThrow(/UnknownTopic/);
  });
});

describe('where Flink would differ', () => {
  test('it gives the same rows, and lists the same bad and late ones', { timeout: 600_000 }, async () => {
    const { addresses, username, password } = site.kafka;
    await createSource('t', COLUMNS, {
      'properties.bootstrap.server': addresses.SASL_SSL,
      'properties.security.protocol': 'SASL_SSL',
      'properties.ssl.ca.location': site.certificate.cert,
      'properties.sasl.mechanism': 'SCRAM-SHA-256',
      'properties.sasl.username': username,
      'properties.sasl.password': password,
    });
    await site.run('SET background_ddl = on');
    for (const [name, query] of Object.entries(VIEWS)) await site.createBoth(name, query, 1 + (name.length % 2));
    await send(
      't',
      Array.from({ length: 90 }, (_, id) => row(id, id * 500 + Math.floor(id / 10) * 1000)),
    );
    const bad = [
      'nonsense',
      '[1]',
      { ...row(200, 60_000), n: 1.5 },
      { ...row(201, 60_000), price: 10_000 },
      { at: timeAt(START) },
      row(202, 60_000),
    ];
    await send('t', [...bad, row(203, 0), row(204, 40_000), row(205, 56_999)]);
    await send(
      't',
      [300, 301, 302].map((id) => row(id, 100_000)),
    );
    await site.flush();
    expect(await site.operatorsOf('pairs')).toBe('IntervalJoin OverAggregate TableSourceScan');
    expect(await site.operatorsOf('busiest')).toMatch(/WindowAggregate OverAggregate TableSourceScan WindowRank$/);
    for (const name of Object.keys(VIEWS)) await site.expectSame(name);

    const listed = (relation) =>
      site.run(
        `SELECT kind, sqlstate, count(DISTINCT payload) FROM freshet.errors WHERE relation = ANY ('{${relation}}') GROUP BY 1, 2 ORDER BY 1, 2`,
      );
    expect(await listed('totals')).toEqual(await listed('t,totals_here'));
    expect(new Set((await listed('totals')).map(([kind]) => kind))).toEqual(new Set(['decode', 'expression', 'late']));
    await site.run(`DROP MATERIALIZED VIEW ${Object.keys(VIEWS)}`);
  });

  test('views, sinks and subscribers read it as any other, and a job that is cancelled comes back', async () => {
    await site.run('RESET background_ddl');
    await site.createBoth('counts', 'SELECT ok, count(*) FROM t GROUP BY ok');
    await site.expectSame('counts');
    await site.kafka.client.createTopic('out');
    await site.run(`CREATE MATERIALIZED VIEW above AS SELECT sum(count) FROM counts;
      CREATE MATERIALIZED VIEW above_here AS SELECT sum(count) FROM counts_here;
      CREATE SINK out FROM counts WITH (connector = 'kafka', topic = 'out', primary_key = 'ok',
        properties.bootstrap.server = '${site.kafka.addresses.PLAINTEXT}') FORMAT UPSERT ENCODE JSON`);
    const [[count]] = await site.run('SELECT count FROM counts WHERE NOT ok');
    const subscriber = await site.server.connect();
    await subscriber.query('BEGIN; DECLARE c CURSOR FOR SUBSCRIBE counts WITH (snapshot = false)');
    const changes = subscriber.query("FETCH 2 c WITH (timeout = '200s')");

    const [{ jid }] = await site.jobs();
    await site.flink.ask(`/jobs/${jid}?mode=cancel`, 'PATCH');
    await send('t', [row(303, 100_000)]);
    expect((await changes).rows.map(({ _diff, count }) => `${_diff} ${count}`)).toEqual([
      `-1 ${count}`,
      `1 ${Number(count) + 1}`,
    ]);
    await site.flush();
    await site.expectSame('above');
    expect((await site.kafka.client.consume('out')).at(-1).value).toBe(`{"ok":false,"count":${Number(count) + 1}}`);
    expect(await site.jobs()).toHaveLength(1);
    const dump = (await site.run('SHOW DUMP')).join('');
    expect(dump).toMatch(/counts .*WITH \(engine = 'flink', parallelism = '2'/);
    expect(dump).not.toContain('flink_');
  });

  test('a job for which the cluster has too few slots fails its CREATE, and is cancelled', async () => {
    await expect(
      site.run("CREATE MATERIALIZED VIEW wide WITH (engine = 'flink', parallelism = 40) AS SELECT id FROM t"),
    ).rejects.toMatchObject({ message: expect.stringContaining('view "wide"'), hint: expect.stringContaining('slot') });
    await expect.poll(site.jobs, EVENTUALLY).toHaveLength(1);
    expect(await site.run("SELECT name FROM freshet.views WHERE name = 'wide'")).toEqual([]);
  });

  test('without its cluster a view says so and still serves, CREATE leaves nothing, and DROP is finished later', async () => {
    await site.restart(['--flink-url', `http://127.0.0.1:${await freePort()}`]);
    const status = () => site.run("SELECT state, error FROM freshet.views WHERE name = 'counts'");
    await expect
      .poll(status, EVENTUALLY)
      .toEqual([['stalled', expect.stringContaining("no connection to Flink's SQL Gateway")]]);
    await site.expectSame('counts');
    const before = await site.run('SELECT id FROM freshet.relations');
    await expect(
      site.run("CREATE MATERIALIZED VIEW v WITH (engine = 'flink') AS SELECT id FROM t"),
    ).rejects.toMatchObject({ code: '08006' });
    expect(await site.run('SELECT id FROM freshet.relations')).toEqual(before);
    await site.run('DROP MATERIALIZED VIEW counts CASCADE');
    expect(await site.jobs()).toHaveLength(1);
    await site.restart();
    await expect.poll(site.jobs, EVENTUALLY).toEqual([]);
  });
});
