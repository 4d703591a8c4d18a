/**
 * `npm run bench:latency`: how stale a view is, and how quick its reads are, while a file feeds it at half of its peak.
 * Results go to standard output as Markdown, and progress to standard error. docs/performance.md has the method.
 */

import { readFileSync } from 'node:fs';
import { type FileHandle, open } from 'node:fs/promises';
import { join } from 'node:path';
import { Command } from 'commander';
import pg from 'pg';
import { Random } from '../../connectors/generators/random.ts';
import { messageOf } from '../../types/errors.ts';
import { parseCount } from '../arguments.ts';
import { withServer } from '../freshet.ts';
import { AGGREGATE } from '../kafka/queries.ts';
import { describeMachine, pinToCores } from '../machine.ts';
import { nexmarkInput } from '../nexmark/input.ts';
import { filesOf } from '../nexmark/records.ts';
import { columnList } from '../nexmark/tables.ts';
import { markdownTable, medianOf, percentileOf, whole } from '../report.ts';
import { CACHE_FOLDER, quoted, SEED } from '../system.ts';
import { within } from '../turns.ts';
import { Feed } from './feed.ts';
import { schedule } from './schedule.ts';
import { Subscriber } from './subscriber.ts';

const PEAK_PASSES = 3;
const WARM_UP_SECONDS = 3;
/** The periods share no factor, so that reads fall at every distance from a write. */
const WRITE_PERIOD_MS = 5;
const READ_PERIOD_MS = 2;
const READERS = 8;
const VIEW_TARGET_MS = 100;
const READ_TARGET_MS = 10;
const PERCENTILES = [50, 99, 99.9];
/** For all but the timed seconds. */
const TIMEOUT_SECONDS = 600;

interface Options {
  readonly events: number;
  readonly seconds: number;
  readonly workers?: number;
}

interface Measure {
  readonly name: string;
  readonly timesMs: readonly number[];
  /** For p99. */
  readonly targetMs?: number;
}

async function bench({ events, seconds, workers }: Options): Promise<void> {
  pinToCores();
  const input = nexmarkInput(CACHE_FOLDER, SEED, events);
  if (input.rows.bid === 0) throw new Error('there is no bid among so few events');
  const bids = Buffer.concat(filesOf(input, 'bid').map((path) => readFileSync(path)));
  const measures = await within(TIMEOUT_SECONDS + seconds, (deadline) =>
    withServer({ workers, deadline }, async (client, _, folder) => {
      const path = join(folder, 'bids.jsonl');
      const file = await open(path, 'a');
      await client.query(`
        CREATE SOURCE bid (${columnList('bid')})
        WITH (connector = 'file', path = ${quoted(path)}) FORMAT PLAIN ENCODE JSON`);
      await client.query(`CREATE MATERIALIZED VIEW totals AS ${AGGREGATE.sql}`);
      return measure(client, file, new Feed(file, bids), seconds).finally(() => file.close());
    }),
  );
  const header = ['Milliseconds', 'Target', 'Samples', ...PERCENTILES.map((percent) => `p${percent}`)];
  console.log(markdownTable(header, measures.map(row), 2));
  if (measures.some(isMissed)) throw new Error('a target was missed');
}

async function measure(client: pg.Client, file: FileHandle, feed: Feed, seconds: number): Promise<Measure[]> {
  const { host, port, user, database } = client;
  const connection = { host, port, user, database, ssl: false };
  // A lost connection also fails the statement in flight, which is where it is reported.
  const readers = new pg.Pool({ ...connection, max: READERS, idleTimeoutMillis: 0 }).on('error', () => {});
  const listener = new pg.Client(connection).on('error', () => {});
  try {
    await listener.connect();
    const subscriber = await Subscriber.open(listener);
    const peak = await peakRate(feed, subscriber);
    // What the passes left to write would otherwise go to the disk during the timed seconds.
    await client.query('FLUSH');
    await file.sync();
    const { rows: keys } = await client.query<string[]>({ text: 'SELECT auction FROM totals', rowMode: 'array' });

    const recordsPerWrite = Math.ceil(((peak / 2) * WRITE_PERIOD_MS) / 1000);
    const load = (duration: number) =>
      Promise.all([writeSteadily(feed, subscriber, recordsPerWrite, duration), readSteadily(readers, keys, duration)]);
    await load(WARM_UP_SECONDS);
    const [{ rate, staleMs, writeMs }, { readMs, lateMs }] = await load(seconds);

    const { rows } = await client.query('SELECT sum(count) AS bids FROM totals');
    const written = feed.records + feed.writes;
    if (Number(rows[0].bids) !== written) throw new Error(`the view counts ${rows[0].bids} bids of ${written}`);
    const fed = `Fed ${whole(rate)} a second for ${seconds} s, into ${whole(keys.length)} groups`;
    console.log(`\nThe peak is ${whole(peak)} records a second. ${fed}. ${describeMachine()}.\n`);
    return [
      { name: 'From a write to the file until a subscriber has it', timesMs: staleMs, targetMs: VIEW_TARGET_MS },
      { name: 'Of that, the write itself', timesMs: writeMs },
      { name: 'A keyed read, from when it was due', timesMs: readMs, targetMs: READ_TARGET_MS },
      { name: "Of that, the benchmark's own delay in sending it", timesMs: lateMs },
    ];
  } finally {
    await Promise.all([readers.end(), listener.end()]);
  }
}

/** Records a second, when all the bids come at once: the median of some passes, after one to warm up. */
async function peakRate(feed: Feed, subscriber: Subscriber): Promise<number> {
  const rates: number[] = [];
  for (let pass = 0; pass <= PEAK_PASSES; pass++) {
    const startMs = performance.now();
    const [[seenMs]] = await Promise.all([subscriber.watch(1), feed.write(feed.lines)]);
    rates.push((feed.lines * 1000) / (seenMs - startMs));
    console.error(`${pass === 0 ? 'Warming up' : `Pass ${pass}`}: ${whole(rates[pass])} records a second`);
  }
  return medianOf(rates.slice(1));
}

/** No write waits for the server. Returns the records that it wrote a second, and how long each write took to show. */
async function writeSteadily(
  feed: Feed,
  subscriber: Subscriber,
  recordsPerWrite: number,
  seconds: number,
): Promise<{ rate: number; staleMs: number[]; writeMs: number[] }> {
  const count = (seconds * 1000) / WRITE_PERIOD_MS;
  const startMs = performance.now();
  const writtenMs: number[] = [];
  const writeMs: number[] = [];
  async function write(): Promise<number> {
    for await (const _ of schedule(startMs, WRITE_PERIOD_MS, count)) {
      const atMs = performance.now();
      writtenMs.push(atMs);
      await feed.write(recordsPerWrite);
      writeMs.push(performance.now() - atMs);
    }
    return (count * recordsPerWrite * 1000) / (performance.now() - startMs);
  }
  const [seenMs, rate] = await Promise.all([subscriber.watch(count), write()]);
  return { rate, staleMs: seenMs.map((ms, index) => ms - writtenMs[index]), writeMs };
}

/** No read waits for another's reply, and each is timed from when it was due, so a stall counts for all that it delays. */
async function readSteadily(
  readers: pg.Pool,
  keys: readonly string[][],
  seconds: number,
): Promise<{ readMs: number[]; lateMs: number[] }> {
  const random = new Random(SEED);
  async function read(dueMs: number): Promise<number> {
    const values = keys[random.below(keys.length)];
    const { rowCount } = await readers.query({ name: 'read', text: 'SELECT * FROM totals WHERE auction = $1', values });
    if (rowCount !== 1) throw new Error(`a read of auction ${values} gave ${rowCount} rows`);
    return performance.now() - dueMs;
  }
  const replies: Promise<number>[] = [];
  const lateMs: number[] = [];
  for await (const dueMs of schedule(performance.now(), READ_PERIOD_MS, (seconds * 1000) / READ_PERIOD_MS)) {
    lateMs.push(performance.now() - dueMs);
    const reply = read(dueMs);
    // A failure is reported when the schedule is over.
    reply.catch(() => {});
    replies.push(reply);
  }
  return { readMs: await Promise.all(replies), lateMs };
}

function isMissed({ timesMs, targetMs }: Measure): boolean {
  return targetMs !== undefined && !(percentileOf(timesMs, 99) < targetMs);
}

function row(measure: Measure): string[] {
  const { name, timesMs, targetMs } = measure;
  const verdict = targetMs === undefined ? '' : `p99 under ${targetMs}: ${isMissed(measure) ? 'MISSED' : 'met'}`;
  return [name, verdict, whole(timesMs.length), ...PERCENTILES.map((p) => percentileOf(timesMs, p).toFixed(2))];
}

const command = new Command('npm run bench:latency --')
  .description('Time records from a file to a view, and keyed reads of the view, at half of the peak rate.')
  .option('--events <count>', 'the Nexmark events whose bids are fed, over and over', parseCount, 2_000_000)
  .option('--seconds <count>', 'how long to measure', parseCount, 30)
  .option('--workers <count>', "the server's --workers", parseCount)
  .parse();

try {
  await bench(command.opts<Options>());
} catch (error) {
  command.error(messageOf(error));
}
