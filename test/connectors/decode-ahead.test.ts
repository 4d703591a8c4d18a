/** Pieces of a large file that a second thread has decoded must be those that the first would have made. */

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { DecodeAhead } from '../../connectors/file/decode-ahead.ts';
import { arrayOf, Types } from '../../types/type.ts';
import { TestDatabase } from '../support/engine.ts';
import { columnsOf, Follower, openFiles, scratchFolder } from './support.ts';

const COLUMNS = columnsOf({ id: Types.int8, name: Types.text, amount: Types.numeric, tags: arrayOf(Types.text) });
const FILLER = 'x'.repeat(8000);
const RECORDS = Array.from({ length: 4400 }, (_, i) => ({
  id: i % 97 === 0 ? 'bad' : String(2n ** BigInt(i % 63)),
  name: i % 5 === 0 ? null : `é"${i}\n`,
  amount: `${i}e${i % 40}`,
  tags: `{a,${i}}`,
  filler: FILLER,
}));

const field = (text) => (text === null ? '' : `"${text.replaceAll('"', '""')}"`);

test.each([
  ['json', () => RECORDS.map((record) => JSON.stringify(record))],
  ['csv', () => [Object.keys(RECORDS[0]), ...RECORDS.map(Object.values)].map((row) => row.map(field).join(','))],
])('%s gives the same rows, rejects and position on two threads as on one', async (encode, lines) => {
  const path = join(scratchFolder(), 'large');
  writeFileSync(path, `${lines().join('\n')}\n`);
  const open = await openFiles(path, COLUMNS, encode);
  const whole = new Follower(open());
  const expected = await whole.read({ maxBytes: 2 ** 26 });
  expect(expected.rows.length + expected.rejects.length).toBe(RECORDS.length);

  const take = vi.spyOn(DecodeAhead.prototype, 'take');
  onTestFinished(() => take.mockRestore());
  // The thread takes a while to start, and until then this one does it all.
  while (take.mock.settledResults.filter(({ value }) => value).length < 10) {
    const follower = new Follower(open());
    expect(await follower.read()).toEqual(expected);
    expect(follower.positions).toEqual(whole.positions);
  }
});

test.each([3, 300])('a view gets its columns of %i bytes, whatever earlier views have asked for', async (width) => {
  const path = join(scratchFolder(), 'large');
  const text = (i) => (i % 7 === 0 ? null : `é${i % 10}`.padEnd(width, '.'));
  const records = Array.from({ length: 100_000 }, (_, i) => ({
    id: i,
    a: text(i),
    b: text(i + 1),
    n: i % 1000 || 'bad',
  }));
  writeFileSync(path, records.map((record) => `${JSON.stringify(record).padEnd(350)}\n`).join(''));
  const good = records.filter(({ n }) => n !== 'bad');
  const db = await TestDatabase.open({ workers: 2 });
  onTestFinished(() => db.close());
  await db.run(`CREATE SOURCE s (id int, a text, b text, n int) WITH (connector = 'file', path = '${path}')
    FORMAT PLAIN ENCODE JSON`);
  const take = vi.spyOn(DecodeAhead.prototype, 'take');
  onTestFinished(() => take.mockRestore());
  for (let view = 0; view < 2 || take.mock.settledResults.filter(({ value }) => value).length < 10; view++) {
    const column = view % 2 ? 'a' : 'b';
    await db.run(`CREATE MATERIALIZED VIEW v AS SELECT count(*), sum(id * substr(${column}, 2, 1)::int) FROM s`);
    const sum = good.reduce((total, record) => total + record.id * Number(record[column]?.[1] ?? 0), 0);
    expect(await db.rows('TABLE v')).toEqual([[`${good.length}`, `${sum}`]]);
    await db.run('DROP MATERIALIZED VIEW v');
  }
});
