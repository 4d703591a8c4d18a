/** Feeds two streams in an order of the seed's choosing, and compares every case with PostgreSQL as it goes. */

import { appendFileSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect } from 'vitest';
import { Random } from '../fuzz/random.ts';
import { TestDatabase, TINY } from '../support/engine.ts';
import { DIVIDED } from '../support/workers.ts';
import { CASES } from './cases.ts';

const DELAY_MS = 4000;
const START_MS = Date.parse('2026-03-01T00:00:00Z');
const COLUMNS = 'id int, k int, v int, at timestamp';
const WATERMARK = `WATERMARK FOR at AS at - interval '${DELAY_MS} milliseconds'`;

const textOf = (ms) => new Date(START_MS + ms).toISOString().replace('T', ' ').replace('Z', '');
export const sorted = (rows) => rows.map((row) => JSON.stringify(row)).sort();

export async function oracleRows(postgres, sql) {
  const { rows } = await postgres.query(sql, [], {
    rowMode: 'array',
    parsers: Object.fromEntries([20, 23, 1114, 1700].map((oid) => [oid, String])),
  });
  return sorted(rows);
}

/** Times fall on the edges of windows often. Each event arrives up to the watermark's delay after its time. */
function eventsOf(random, count) {
  let ms = 0;
  const events = Array.from({ length: count }, (_, id) => {
    ms += random.pick([0, 0, 1, 499, 500, 500, 1000, 1000, 3000, random.chance(20) ? 90_000 : 2000]);
    const [k, v] = [3, 9].map((limit) => (random.chance(10) ? null : random.below(limit)));
    return {
      stream: random.pick(['a', 'a', 'b']),
      file: random.below(2),
      id,
      k,
      v,
      ms,
      arrival: ms + random.pick([0, DELAY_MS, random.below(DELAY_MS)]),
    };
  });
  return events.sort((x, y) => x.arrival - y.arrival);
}

class Streams {
  /** By stream, and for a source by file. */
  latest = { a: [-Infinity, -Infinity], b: [-Infinity, -Infinity] };

  constructor(
    readonly db,
    readonly postgres,
    readonly folder,
  ) {}

  async create() {
    for (const name of ['a', 'b']) {
      await this.postgres.exec(`DROP TABLE IF EXISTS ${name}; CREATE TABLE ${name} (${COLUMNS})`);
      for (const file of this.folder ? [0, 1] : []) writeFileSync(join(this.folder, `${name}${file}.json`), '');
      await this.db.run(
        this.folder
          ? `CREATE SOURCE ${name} (${COLUMNS}, ${WATERMARK}) WITH (connector = 'file', path = '${this.folder}/${name}*.json', watermark.idle_timeout = '1h')`
          : `CREATE TABLE ${name} (${COLUMNS}, ${WATERMARK}) APPEND ONLY`,
      );
    }
  }

  async add(events) {
    const inserts = events
      .map(({ stream, id, k, v, ms }) => `INSERT INTO ${stream} VALUES (${id}, ${k}, ${v}, '${textOf(ms)}')`)
      .join(';');
    for (const { stream, file, id, k, v, ms } of events) {
      for (const own of this.folder ? [file] : [0, 1])
        this.latest[stream][own] = Math.max(this.latest[stream][own], ms);
      if (this.folder)
        appendFileSync(join(this.folder, `${stream}${file}.json`), `${JSON.stringify({ id, k, v, at: textOf(ms) })}\n`);
    }
    await Promise.all([this.postgres.exec(inserts), this.db.run(this.folder ? 'FLUSH' : inserts)]);
  }

  watermark(name) {
    const ms = Math.min(...(name === 'both' ? [...this.latest.a, ...this.latest.b] : this.latest[name]));
    return `timestamp '${ms === -Infinity ? '-infinity' : textOf(ms - DELAY_MS)}'`;
  }
}

/** The bits of the seed choose tables or sources, tiny sizes or the usual ones, and one worker or several. */
export async function checkSeed(postgres, seed, eventCount) {
  const random = new Random(seed);
  const folder = seed & 1 ? mkdtempSync(join(tmpdir(), 'freshet-time-')) : undefined;
  const sizes = seed & 2 ? { ...TINY, batchRows: random.pick([1, 3]) } : {};
  const db = await TestDatabase.open({ tuning: { ...sizes, ...(seed & 4 ? DIVIDED : {}) } });
  const streams = new Streams(db, postgres, folder);
  const views = Object.entries(CASES).flatMap(([name, { view, batch = view, closed, keepsKeys }]) => [
    { name, view, batch, keepsKeys },
    ...(closed
      ? [
          {
            name: `${name}_closed`,
            view: `${view} EMIT ON WINDOW CLOSE`,
            batch: `SELECT * FROM (${batch}) all_rows WHERE ${closed}`,
            keepsKeys,
          },
        ]
      : []),
  ]);
  const [made, unmade] = [[], [...views]];
  async function makeSome(percent) {
    for (const each of unmade.filter(() => random.chance(percent))) {
      await db.run(`CREATE MATERIALIZED VIEW "${each.name}" AS ${each.view}`);
      made.push(...unmade.splice(unmade.indexOf(each), 1));
    }
  }
  async function compare(percent) {
    for (const { name, batch } of made.filter(() => random.chance(percent))) {
      const expected = await oracleRows(
        postgres,
        batch.replace(/:(a|b|both)\b/g, (_, stream) => streams.watermark(stream)),
      );
      expect(sorted(await db.rows(`SELECT * FROM "${name}"`)), `${name}, seed ${seed}`).toEqual(expected);
    }
  }

  try {
    await streams.create();
    await makeSome(60);
    for (const events = eventsOf(random, eventCount); events.length > 0; ) {
      await streams.add(events.splice(0, random.pick([1, 2, 5, 15])));
      if (random.chance(15)) await (random.chance(50) ? db.crash() : db.restart());
      await makeSome(10);
      await compare(25);
    }
    await makeSome(100);
    await compare(100);

    // Many rows at one time, and then a few much later: the state of the many must go.
    const sizes = [];
    for (const [days, count] of [
      [30, 32],
      [3000, 4],
    ]) {
      const event = (id) => ({
        stream: 'ab'[id % 2],
        file: (id >> 1) % 2,
        id: -id,
        k: id >> 1,
        v: id,
        ms: days * 86_400_000,
      });
      await streams.add(Array.from({ length: count }, (_, id) => event(id)));
      await db.run('CHECKPOINT');
      sizes.push(new Map(await db.rows('SELECT name, state_bytes FROM freshet.views')));
    }
    await compare(100);
    for (const { name } of views.filter(({ keepsKeys }) => !keepsKeys)) {
      const [many, few] = sizes.map((size) => Number(size.get(name)));
      expect(few, `state of ${name}, seed ${seed}`).toBeLessThan(Math.max(many / 2, 300));
    }
    expect(await db.rows('SELECT * FROM freshet.errors')).toEqual([]);
    expect(db.faults).toEqual([]);
  } finally {
    await db.close();
    if (folder) rmSync(folder, { recursive: true });
  }
}
