/** `freshet backup` and `freshet verify`, as processes, on folders. */

import {
  existsSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { FORMAT_VERSION } from '../../storage/frame.ts';
import { openStore } from '../../storage/stores/open.ts';
import { TestDatabase } from '../support/engine.ts';
import { runProcess, startProcess } from '../support/process.ts';

const root = mkdtempSync(join(tmpdir(), 'freshet-backup-'));
afterAll(() => rmSync(root, { recursive: true, force: true }));

const newPath = () => join(mkdtempSync(join(root, 'test-')), 'new');
const pathsIn = (folder: string) =>
  readdirSync(folder)
    .map((name) => join(folder, name))
    .sort();

/** With a manifest, a file and a log, as a crash left it. */
async function newStore() {
  const store = await openStore(newPath());
  const db = await TestDatabase.open({ store });
  for (const sql of ['CREATE TABLE t AS SELECT 1 AS a', 'CHECKPOINT', 'INSERT INTO t VALUES (2)']) await db.run(sql);
  await db.close().then(() => store.close());
  return store.location;
}

function contentsOf(folder: string) {
  // Opening a folder clears away the temporary files of a crash, which are no part of the store.
  const names = readdirSync(folder, { recursive: true }).filter((name) => !name.startsWith('.'));
  const paths = names.map((name) => join(folder, name));
  return paths.sort().map((path) => [path, statSync(path).isFile() && readFileSync(path, 'hex')]);
}

async function start(...flags: string[]) {
  const server = await startProcess(flags);
  onTestFinished(async () => void (await server.kill()));
  return server;
}

async function expectRefusal(parameters: string[], reason: RegExp) {
  const { code, stdout, stderr } = await runProcess(parameters);
  expect({ code, stdout }).toEqual({ code: 1, stdout: '' });
  expect(stderr).toMatch(/^error: .*\n$/);
  expect(stderr).toMatch(reason);
}

test('a backup of a running server is served from the same data folder, without what came after', async () => {
  const [dataDir, backup] = [newPath(), newPath()];
  const first = await start('--data-dir', dataDir);
  await first.client.query('CREATE TABLE t (a int); CREATE MATERIALIZED VIEW total AS SELECT sum(a) FROM t');
  for (const sql of ['INSERT INTO t VALUES (1)', 'CHECKPOINT', 'INSERT INTO t VALUES (2)'])
    await first.client.query(sql);
  await expectRefusal(
    ['backup', '--store', dataDir, '--to', backup],
    /no Freshet database.*"store" in its data folder/,
  );
  const copied = await runProcess(['backup', '--store', join(dataDir, 'store'), '--to', backup]);
  expect(copied).toEqual({
    code: 0,
    stdout: expect.stringMatching(/^Copied 1 file and \d+ log objects?, .*B\.\n/),
    stderr: '',
  });
  // The checkpoint moves the log on, so that the tail does not start where the backup ends.
  for (const sql of ['INSERT INTO t VALUES (4)', 'CHECKPOINT', 'SET synchronous_commit = local', 'DELETE FROM t'])
    await first.client.query(sql);
  await first.kill();

  const checked = await runProcess(['verify'], { FRESHET_STORE: backup });
  expect(checked).toEqual({ code: 0, stdout: expect.stringMatching(/^No damage\. Intact: 1 file/), stderr: '' });
  const second = await start('--data-dir', dataDir, '--store', backup);
  expect((await second.client.query('TABLE total')).rows).toEqual([{ sum: '3' }]);
});

test('verify prints each damaged object, and exits with 1', async () => {
  const store = await newStore();
  const damaged = [pathsIn(join(store, 'log')).at(-1), pathsIn(join(store, 'files')).at(-1)];
  for (const path of damaged) writeFileSync(path, readFileSync(path).subarray(0, -1));
  const { code, stdout } = await runProcess(['verify', '--store', store]);
  const lines = [...damaged.map((path) => path.slice(store.length + 1)), '2 objects damaged or missing'];
  expect([code, stdout.trimEnd().split('\n')]).toEqual([1, lines.map((text) => expect.stringContaining(text))]);
});

test('a mistake is one line, and makes no folder', async () => {
  const [store, mistyped, target, alias] = [await newStore(), newPath(), newPath(), newPath()];
  symlinkSync(store, alias);
  await expectRefusal(['verify', '--store', mistyped], /there is no folder/);
  await expectRefusal(['backup', '--store', pathToFileURL(mistyped).href, '--to', target], /there is no folder/);
  await expectRefusal(['backup', '--store', store], /--to/);
  await expectRefusal(['backup', '--store', store, '--to', alias], /already holds a database/);
  expect([mistyped, target].filter(existsSync)).toEqual([]);
});

test.each(['manifests', 'log'])('a store with a newer format in %s/ is refused untouched', async (folder) => {
  const [store, target] = [await newStore(), newPath()];
  const path = pathsIn(join(store, folder)).at(-1);
  const bytes = readFileSync(path);
  bytes.writeInt16BE(FORMAT_VERSION + 1, 5);
  writeFileSync(path, bytes);
  const before = contentsOf(store);
  for (const command of [['serve', '--data-dir', newPath()], ['backup', '--to', target], ['verify']]) {
    await expectRefusal([...command, '--store', store], /upgrade Freshet/);
  }
  expect([contentsOf(store), existsSync(target)]).toEqual([before, false]);
});
