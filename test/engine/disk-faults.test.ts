/** The engine on a real folder store and a real tail, over a disk that fills up or fails to sync. */

import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { openStore } from '../../storage/stores/open.ts';
import { TestDatabase } from '../support/engine.ts';
import { manualClock } from '../support/manual-clock.ts';

/** `fault` gives the code with which a system call on a file fails, if it does. */
const disk = vi.hoisted(() => ({ fault: (_syscall, _path) => undefined, failed: [] }));

vi.mock('node:fs/promises', async (original) => {
  const real = await original();
  const SYSCALLS = { writeFile: 'write', appendFile: 'write', datasync: 'fdatasync', sync: 'fsync' };
  async function open(path, flags) {
    const file = await real.open(path, flags);
    for (const [method, syscall] of Object.entries(SYSCALLS)) {
      const perform = file[method].bind(file);
      file[method] = async (bytes) => {
        const code = disk.fault(syscall, path);
        if (!code) return perform(bytes);
        if (bytes) await perform(bytes.subarray(0, bytes.length >> 1));
        disk.failed.push(path);
        throw Object.assign(new Error(`${code}: ${syscall}`), { code, syscall });
      };
    }
    return file;
  }
  return { ...real, open };
});

async function scene(level) {
  const folder = mkdtempSync(join(tmpdir(), 'freshet-disk-'));
  const clock = manualClock();
  // A journal is made in the background, and might meet the fault that is meant for a commit.
  const store = Object.assign(await openStore(join(folder, 'store')), { isLocal: false });
  const db = await TestDatabase.open({ store, clock, tail: undefined, logFolder: join(folder, 'local') });
  const mend = () => Object.assign(disk, { fault: () => undefined, failed: [] });
  onTestFinished(async () => {
    mend();
    await db.close();
    await store.close();
    rmSync(folder, { recursive: true });
  });
  await db.run(`CREATE TABLE t (i int); SET synchronous_commit = ${level}`);
  await db.run('INSERT INTO t VALUES (1)');
  const until = (condition) => vi.waitUntil(() => clock.advance(500).then(condition), { timeout: 60_000, interval: 1 });
  const recovered = () => db.crash().then(() => db.rows('SELECT i FROM t ORDER BY i'));
  return { db, folder, mend, until, recovered };
}

test.each([
  ['on', 'write'],
  ['on', 'fdatasync'],
  ['local', 'write'],
])('under synchronous_commit = %s, a disk that is full at %s is an outage', async (level, failing) => {
  const { db, folder, mend, until, recovered } = await scene(level);
  disk.fault = (syscall) => (syscall === failing ? 'ENOSPC' : undefined);
  let isAcknowledged = false;
  const queued = db.run('INSERT INTO t VALUES (2)').then(() => {
    isAcknowledged = true;
  });
  await until(() => db.database.isInOutage());
  await expect(db.connect().run('INSERT INTO t VALUES (0)')).rejects.toMatchObject({ code: '53100' });
  expect([isAcknowledged, await db.connect().rows('TABLE t')]).toEqual([false, [['1']]]);
  expect(new Set(disk.failed).size).toBe(disk.failed.length);

  mend();
  await until(() => isAcknowledged);
  await queued;
  await db.run('INSERT INTO t VALUES (3)');
  expect(readdirSync(join(folder, 'store', '.unfinished'))).toEqual([]);
  expect(await recovered()).toEqual([['1'], ['2'], ['3']]);
});

test('when only the tail has no room, commits go to the store, and no later one is lost behind the torn end', async () => {
  const { db, mend, recovered } = await scene('local');
  disk.fault = (syscall, path) => (syscall === 'write' && path.endsWith('tail') ? 'ENOSPC' : undefined);
  await db.run('INSERT INTO t VALUES (2)');
  expect(disk.failed).toHaveLength(1);
  mend();
  await db.run('INSERT INTO t VALUES (3)');
  expect(await recovered()).toEqual([['1'], ['2'], ['3']]);
});

test.each([
  ['an object', 'on', 'fdatasync', 'EIO'],
  ['its folder', 'on', 'fsync', 'EIO'],
  ['its folder', 'on', 'fsync', 'ENOSPC'],
  ['the tail', 'local', 'fdatasync', 'EIO'],
  ['the tail', 'local', 'fdatasync', 'ENOSPC'],
])(
  'a sync of %s that fails (%s, %s, %s) stops the database, though a second would pass',
  async (_, level, failing, code) => {
    const { db, recovered } = await scene(level);
    disk.fault = (syscall) => (syscall === failing && disk.failed.length === 0 ? code : undefined);
    await expect(db.run('INSERT INTO t VALUES (2)')).rejects.toMatchObject({ code: '57P01' });
    expect(await db.database.failure).toMatchObject({ code: '58030', message: expect.stringContaining(code) });
    expect((await recovered())[0]).toEqual(['1']);
  },
);
