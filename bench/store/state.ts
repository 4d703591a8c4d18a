/** Does the same work on a small state and on a large one, and compares throughput, checkpoints and recovery. */

import { SIZE_UNITS } from '../../cli/values.ts';
import { percentileOf, whole } from '../report.ts';
import { type Database, withDatabase } from './database.ts';
import { atLeast, atMost, type Findings, megabytes, peakRss, ratio, sizeText, under } from './figures.ts';
import type { Options } from './options.ts';
import { PAGE_CACHES, setPageCache } from './page-cache.ts';
import { type Recovery, recover } from './recovery.ts';
import { type Load, type Pace, Workload } from './workload.ts';

const CHANGED_KEYS = 1000;
/** Of `--seconds`. A phase must be long beside a checkpoint's interval and a compaction, or they decide its figure. */
const PHASE_FACTOR = 2;

/** One of the two databases, loaded. */
interface Side {
  readonly database: Database;
  readonly workload: Workload;
  readonly load: Load;
  /** For each of `PAGE_CACHES`: until FLUSH returned. */
  readonly phaseSeconds: number[];
  /** For each, from then until the server was quiet. */
  readonly settleSeconds: number[];
}

interface Run extends Side {
  readonly storedBytesAfter: number;
  readonly changeBytes: number;
  readonly recovery: Recovery;
  readonly pausesMs: readonly number[];
  readonly peakRssBytes: number;
}

export function state(options: Options): Promise<Findings> {
  return withDatabase('state-small', options, (small) =>
    withDatabase('state-large', options, async (large) => {
      const sides = [await loaded(small, options.small), await loaded(large, options.large)];
      const pace = await timePhases(sides, options);
      const runs: Run[] = [];
      for (const side of sides) runs.push(await finish(side, pace, options));
      return findingsOf(runs, pace, options);
    }),
  );
}

function findingsOf(runs: readonly Run[], pace: Pace, options: Options): Findings {
  const both = (figure: (run: Run) => number): number[] => runs.map(figure);
  const pauses = (percent: number) => both(({ pausesMs }) => percentileOf(pausesMs, percent));
  const changes = both((run) => run.changeBytes / SIZE_UNITS.kB);
  const peaks = both((run) => run.peakRssBytes);
  const settledRates = both(
    ({ phaseSeconds, settleSeconds }) =>
      (pace.timed * PAGE_CACHES.length) / [...phaseSeconds, ...settleSeconds].reduce((sum, each) => sum + each),
  );
  return {
    title: 'Join and aggregate state',
    columns: [options.small, options.large].map(sizeText),
    figures: [
      { name: 'Profiles', values: both(({ load }) => load.profiles) },
      { name: 'Stored after the load, MB', values: both(({ load }) => megabytes(load.storedBytes)) },
      { name: 'Load, rows/s', values: both(({ load }) => (2 * load.profiles) / load.seconds) },
      {
        name: 'Load, stored MB/s',
        values: both(({ load }) => megabytes(load.storedBytes) / load.seconds),
        decimals: 1,
      },
      { name: 'Skewed events in a phase', values: both(() => pace.timed) },
      { name: 'Stored after the phases, MB', values: both((run) => megabytes(run.storedBytesAfter)) },
      ...PAGE_CACHES.flatMap((pageCache, i) => {
        const rates = both((run) => pace.timed / run.phaseSeconds[i]);
        return [
          { name: `Events/s, page cache ${pageCache}`, values: rates },
          ratio('Large over small', rates, atLeast(0.5)),
        ];
      }),
      { name: 'Events/s in all phases, until quiet', values: settledRates },
      ratio('Large over small', settledRates, atLeast(0.5)),
      peakRss(peaks, options.memory),
      { name: 'Checkpoints', values: both((run) => run.pausesMs.length) },
      { name: 'Pause at p50, ms', values: pauses(50), decimals: 1 },
      { name: 'Pause at p99, ms', values: pauses(99), decimals: 1, target: under(50) },
      { name: 'Longest pause, ms', values: pauses(100), decimals: 1 },
      { name: `Checkpoint of ${whole(CHANGED_KEYS)} changed keys, kB`, values: changes },
      ratio('That checkpoint, large over small', changes, atMost(2)),
      {
        name: 'Empty disk to first correct read, s',
        values: both(({ recovery }) => recovery.firstReadSeconds),
        decimals: 2,
        target: under(3),
      },
      { name: 'Events still to read then', values: both(({ recovery }) => recovery.remainder) },
      {
        name: 'From then to the exact answer, s',
        values: both(({ recovery }) => recovery.catchUpSeconds),
        decimals: 2,
      },
    ],
  };
}

async function loaded(database: Database, bytes: number): Promise<Side> {
  const workload = new Workload(database);
  const load = await workload.load(bytes);
  await database.settle();
  return { database, workload, load, phaseSeconds: [], settleSeconds: [] };
}

/** The two take turns, so that the machine's drift falls on both. Each waits until the other is quiet. */
async function timePhases(sides: readonly Side[], options: Options): Promise<Pace> {
  const [small, large] = sides;
  const pace = await small.workload.warmUp(options.seconds * PHASE_FACTOR);
  await small.database.settle();
  await large.workload.timeSkewed(pace.warmUp);
  await large.database.settle();
  for (const pageCache of PAGE_CACHES) {
    for (const { database, workload, phaseSeconds, settleSeconds } of sides) {
      await setPageCache(database.cacheFolder, pageCache);
      phaseSeconds.push(await workload.timeSkewed(pace.timed));
      settleSeconds.push(await database.settle());
    }
    const rates = sides.map(({ phaseSeconds }) => whole(pace.timed / (phaseSeconds.at(-1) as number)));
    console.error(`${whole(pace.timed)} skewed events at ${rates.join(' and ')} a second, page cache ${pageCache}`);
  }
  return pace;
}

async function finish(side: Side, pace: Pace, options: Options): Promise<Run> {
  const { database, workload } = side;
  const storedBytesAfter = await database.storedBytes();
  const changeBytes = await checkpointBytes(database, workload);
  workload.check(await workload.read());

  if (options.profile) await database.restart();
  const recovery = await recover(database, workload, pace.timed);
  const pausesMs = (await database.checkpoints()).map(({ pauseMs }) => pauseMs);
  const peakRssBytes = await database.peakRssBytes();
  await database.stop();
  return { ...side, storedBytesAfter, changeBytes, recovery, pausesMs, peakRssBytes };
}

/** What checkpoints write for one event to each of the first profiles. Call it just after a checkpoint. */
async function checkpointBytes(database: Database, workload: Workload): Promise<number> {
  const earlier = (await database.checkpoints()).length;
  const first = workload.events;
  workload.feed(CHANGED_KEYS, (id) => id - first);
  await workload.flush();
  await database.client.query('CHECKPOINT');
  return (await database.checkpoints()).slice(earlier).reduce((sum, { writtenBytes }) => sum + writtenBytes, 0);
}
