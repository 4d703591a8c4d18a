/**
 * Takes one database, under steady traffic, through a replacement, changes of its workers, three promotions and a long
 * query on a standby. It throws if anything is lost, doubled or wrong, and otherwise returns how long things took.
 */

import { deepStrictEqual } from 'node:assert';
import { linkSync, mkdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { startKafka } from '../../scripts/services/kafka.ts';
import { startMinio } from '../../scripts/services/minio.ts';
import { startPostgres } from '../../scripts/services/postgres.ts';
import type { ServerProcess } from '../../test/support/process.ts';
import { secondsOf } from '../store/figures.ts';
import { cachedLines } from '../store/lines.ts';
import { profileLines } from '../store/model.ts';
import { withStateFolder } from '../system.ts';
import { audit } from './audit.ts';
import { BarePuts } from './bare-puts.ts';
import { askFor, Cluster } from './cluster.ts';
import { definitions, SECOND_QUERY, TARGETS } from './schema.ts';
import { type Timed, TOPIC, Traffic } from './traffic.ts';

const STORED_BYTES_PER_PROFILE = 320;
const FILE_PROFILES = 100_000;
const WORKER_COUNTS = [3, 1, 2];
const WORKER_CHANGE_MS = 1500;
/** By then a standby has found a new checkpoint. */
const NEW_MANIFEST_MS = 1500;
const MAX_READY_LAG = "interval '1 s'";

/** What becomes of the old primary just before the promotion. */
const FATES = { alive: undefined, stalled: 'SIGSTOP', dead: 'SIGKILL' } as const;

export interface Setting {
  readonly stateBytes: number;
  /** How long traffic runs between two changes. */
  readonly calmMs: number;
  readonly log: (message: string) => void;
}

export interface Timings {
  readonly stateBytes: number;
  readonly commits: number;
  readonly events: number;
  readonly replacementSeconds: number;
  /** The slowest commit: with nothing going on, during the replacement, and just after a change of the workers.
   * During the replacement, also that of 99 in 100, and the slowest bare PUT. */
  readonly slowestMs: Record<'calm' | 'replacement' | 'workers' | 'p99' | 'put', number>;
  /** From sending `pg_promote()` until a commit has been acknowledged. */
  readonly promotionSeconds: Record<string, number>;
}

type Span = readonly [from: number, to: number];

export function rehearse(setting: Setting): Promise<Timings> {
  return withStateFolder(async (folder) => {
    const endings: (() => Promise<unknown>)[] = [];
    const begun = async <T extends { stop(): Promise<void> }>(starting: T | Promise<T>): Promise<T> => {
      const service = await starting;
      endings.unshift(() => service.stop());
      return service;
    };
    try {
      const [minio, kafka, server] = [
        await begun(startMinio()),
        await begun(startKafka()),
        await begun(startPostgres()),
      ];
      const postgres = new pg.Client(server.connectionString);
      await postgres.connect();
      endings.unshift(() => postgres.end());
      await Promise.all([postgres.query(TARGETS), kafka.client.createTopic(TOPIC, 2)]);
      const flags = [`--store=s3://${await minio.createBucket()}/db`, '--memory=2GB', '--workers=2'];
      const cluster = new Cluster(folder, flags, minio.env);
      const profiles = writeProfiles(join(folder, 'profiles'), setting.stateBytes);
      const traffic = await begun(new Traffic(kafka.client, profiles));
      await begun(cluster);
      const first = await cluster.start('a');
      for (const sql of definitions(join(folder, 'profiles'), kafka.addresses.PLAINTEXT, server.port, 'postgres'))
        await first.client.query(sql);
      await first.client.query('CHECKPOINT');
      const stateBytes = Number(await askFor(first, 'SELECT sum(state_bytes) FROM freshet.views'));

      traffic.orderFrom(await first.connect());
      const puts = await begun(new BarePuts(minio.env, await minio.createBucket()));
      const replacement = await replace(first, traffic, puts, setting);
      await puts.stop();
      const { primary, promotionSeconds } = await promoteInTurn(cluster, first, traffic, setting);
      await outlastGarbage(cluster, primary, setting);
      await traffic.stop();
      await audit(primary.client, postgres, traffic, profiles);
      return {
        stateBytes,
        commits: traffic.acknowledged.size,
        events: traffic.events,
        ...replacement,
        promotionSeconds,
      };
    } finally {
      for (const end of endings) await end();
    }
  });
}

function writeProfiles(folder: string, stateBytes: number): number {
  const count = Math.ceil(stateBytes / STORED_BYTES_PER_PROFILE);
  mkdirSync(folder);
  for (let first = 0; first < count; first += FILE_PROFILES) {
    const path = cachedLines('profiles', profileLines(first, Math.min(FILE_PROFILES, count - first)));
    linkSync(path, join(folder, basename(path)));
  }
  return count;
}

/** The workers change during the build, as a large one is what they share. */
async function replace(
  server: ServerProcess,
  traffic: Traffic,
  puts: BarePuts,
  { calmMs, log }: Setting,
): Promise<Pick<Timings, 'replacementSeconds' | 'slowestMs'>> {
  async function spanOf(work: () => Promise<unknown>): Promise<Span> {
    const from = performance.now();
    await work();
    return [from, performance.now()];
  }
  await sleep(calmMs);
  const calm = await spanOf(() => sleep(calmMs));
  log('Replacing the view');
  const builder = await server.connect();
  builder.on('notice', ({ message }) => log(`${message}`));
  const building = spanOf(() => builder.query(`CREATE OR REPLACE MATERIALIZED VIEW roll_up AS ${SECOND_QUERY}`));
  const changes: Span[] = [];
  for (const workers of WORKER_COUNTS) {
    await sleep(WORKER_CHANGE_MS);
    changes.push(
      await spanOf(() =>
        server.client.query(`ALTER SYSTEM SET workers = ${workers}`).then(() => sleep(WORKER_CHANGE_MS)),
      ),
    );
  }
  const built = await building;
  await sleep(calmMs);
  const timesIn = (spans: readonly Span[], all: Iterable<Timed> = traffic.acknowledged.values()): number[] =>
    [...all]
      .filter(({ sentAt, answeredAt }) => spans.some(([from, to]) => sentAt < to && answeredAt > from))
      .map(({ sentAt, answeredAt }) => answeredAt - sentAt)
      .sort((a, b) => b - a);
  const [during, [put]] = [timesIn([built]), timesIn([built], puts.timed)];
  const p99 = during[Math.floor(during.length / 100)];
  const slowestMs = { calm: timesIn([calm])[0], replacement: during[0], workers: timesIn(changes)[0], p99, put };
  return { replacementSeconds: (built[1] - built[0]) / 1000, slowestMs };
}

async function promoteInTurn(
  cluster: Cluster,
  first: ServerProcess,
  traffic: Traffic,
  { calmMs, log }: Setting,
): Promise<{ primary: ServerProcess; promotionSeconds: Timings['promotionSeconds'] }> {
  const promotionSeconds: Timings['promotionSeconds'] = {};
  let [primary, standby] = [first, await cluster.start('b', ['--standby'])];
  for (const [i, [fate, signal]] of Object.entries(FATES).entries()) {
    await sleep(calmMs);
    while (!(await askFor(standby, `SELECT lag < ${MAX_READY_LAG} FROM freshet.node`))) await sleep(100);
    const [heir, client] = [standby, await standby.connect()];
    if (signal) process.kill(primary.pid, signal);
    promotionSeconds[fate] = await secondsOf(() =>
      client.query('SELECT pg_promote()').then(() => traffic.order(client)),
    );
    log(`Promoted over a primary that is ${fate}, in ${promotionSeconds[fate].toFixed(2)} s`);
    traffic.orderFrom(client);
    await sleep(calmMs / 4);
    if (signal === 'SIGSTOP') process.kill(primary.pid, 'SIGCONT');
    await primary.exit;
    [primary, standby] = [heir, await cluster.start(i % 2 === 0 ? 'a' : 'b')];
    deepStrictEqual(await askFor(standby, 'SELECT pg_is_in_recovery()'), true);
  }
  await standby.stop();
  return { primary, promotionSeconds };
}

/** This standby has next to no disk cache, so only its pin can save the query. */
async function outlastGarbage(cluster: Cluster, primary: ServerProcess, { log }: Setting): Promise<void> {
  log('Reading a dropped table on a standby');
  const { rows: expected } = await primary.client.query('TABLE ballast');
  const standby = await cluster.start('c', ['--standby', '--disk-cache=1MB']);
  const reader = await standby.connect();
  await reader.query('BEGIN; DECLARE old CURSOR FOR TABLE ballast');
  const { rows: first } = await reader.query('FETCH 10 old');
  // Rewriting all rows brings on a compaction, and garbage goes at the second checkpoint after it at the latest.
  for (const sql of ['UPDATE ballast SET i = -i', 'DROP TABLE ballast', 'SELECT', 'SELECT']) {
    await primary.client.query(sql);
    await primary.client.query('CHECKPOINT');
    await sleep(NEW_MANIFEST_MS);
    await standby.client.query('FLUSH');
  }
  deepStrictEqual([...first, ...(await reader.query('FETCH ALL old')).rows], expected);
  await standby.stop();
}
