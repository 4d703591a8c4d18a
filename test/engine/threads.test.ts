/** Real worker threads, ended in the middle of their work. */

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { parse } from '../../parser/parse.ts';
import { merge } from '../../storage/lsm/merge.ts';
import { deferred } from '../../types/deferred.ts';
import { Types } from '../../types/type.ts';
import { columnsOf, Follower, openFiles, scratchFolder } from '../connectors/support.ts';
import { start } from './steps/support.ts';

const threads = vi.hoisted(() => ({ started: [], onStart: (_worker) => {} }));

vi.mock('../../types/threads.ts', async (original) => {
  const real = await original();
  function startWorker(...parameters) {
    const worker = real.startWorker(...parameters);
    threads.started.push(worker);
    threads.onStart(worker);
    return worker;
  }
  return { ...real, startWorker };
});

afterEach(async () => {
  threads.onStart = () => {};
  await Promise.all(threads.started.splice(0).map((worker) => worker.terminate()));
});

const endAtOnce = (worker) => queueMicrotask(() => worker.terminate());

test('a merge thread that dies between two files is replaced, and its job is done again', async () => {
  const warnings = [];
  const logger = { warn: (message) => warnings.push(message) };
  const { db, store } = await start({ merge: undefined, logger, tuning: { memtableBytes: 200_000 } });
  let fileCount = 0;
  store.after = (method, name) =>
    method === 'create' && name.startsWith('files/') && ++fileCount === 2 ? threads.started[0].terminate() : undefined;
  await db.run('CREATE TABLE t AS SELECT i, md5(i::text) FROM generate_series(1, 30000) i');
  await db.restart();
  expect(await db.rows('SELECT count(*), sum(i) FROM t')).toEqual([['30000', '450015000']]);
  expect(warnings).toEqual([expect.stringContaining('the merge thread has died')]);
});

test('a small checkpoint starts no thread', async () => {
  const { db, store } = await start({ merge: undefined });
  await db.run('CREATE TABLE t AS SELECT 1 AS i');
  await db.restart();
  expect([await db.rows('TABLE t'), (await store.list('files')).length, threads.started]).toEqual([[['1']], 1, []]);
});

test('a job that kills three merge threads stops the database, which loses nothing', async () => {
  const { db } = await start({ merge: undefined });
  await db.run("CREATE TABLE t AS SELECT 1 AS i, repeat('x', 300000) AS filler");
  threads.onStart = endAtOnce;
  await expect(db.run('CHECKPOINT')).rejects.toThrow('the merge thread has died 3 times');
  expect(threads.started).toHaveLength(3);
  threads.onStart = () => {};
  await db.crash();
  expect(await db.rows('SELECT i FROM t')).toEqual([['1']]);
});

test("the parser's thread is replaced whether it dies at work or idle, but not for ever", async () => {
  const text = 'SELECT 1;'.repeat(8000);
  threads.onStart = (worker) => threads.started.length === 1 && endAtOnce(worker);
  expect(await parse(text)).toHaveLength(8000);
  await threads.started[1].terminate();
  threads.onStart = endAtOnce;
  await expect(parse(text)).rejects.toMatchObject({ code: 'XX000', message: expect.stringContaining('has died') });
  threads.onStart = () => {};
  expect([(await parse(text)).length, threads.started.length]).toEqual([8000, 5]);
});

test('what a decoding thread had been given when it died is decoded without it', async () => {
  const path = join(scratchFolder(), 'large');
  const ids = Array.from({ length: 4400 }, (_, id) => id);
  writeFileSync(path, ids.map((id) => `${JSON.stringify({ id, filler: 'x'.repeat(8000) })}\n`).join(''));
  const open = await openFiles(path, columnsOf({ id: Types.int4 }), 'json');
  const expected = await new Follower(open()).read({ maxBytes: 2 ** 26 });
  expect(expected.rows).toHaveLength(ids.length);

  // The thread dies instead of getting its first order, and no timer comes to the rescue.
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  const order = vi.spyOn(MessagePort.prototype, 'postMessage').mockImplementation(() => threads.started[0].terminate());
  onTestFinished(() => void [order.mockRestore(), vi.useRealTimers()]);
  while (order.mock.calls.length === 0) expect(await new Follower(open()).read()).toEqual(expected);
});

test('a view that is waiting for a merge when the database stops is not blamed', async () => {
  const stuck = deferred();
  let isStuck = false;
  const waiting = (job, files) => (isStuck ? stuck.promise : merge(job, files));
  const { db } = await start({ merge: waiting, tuning: { memtableBytes: 2048, writeBackBytes: 256, batchRows: 16 } });
  await db.run('CREATE TABLE t (i int)');
  await db.run('CREATE MATERIALIZED VIEW v AS SELECT i, j FROM t, generate_series(1, 1000) j');
  isStuck = true;
  const insert = db.run('INSERT INTO t VALUES (1)').catch(() => {});
  await sleep(300);
  isStuck = false;
  await db.crash();
  stuck.reject(new Error('the merge thread was stopped'));
  await insert;
  await sleep(50);
  expect(db.faults).toEqual([]);
});
