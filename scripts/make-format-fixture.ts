/**
 * Writes those of the present format's fixtures that test/storage/fixtures/ lacks: stores as a crash left them, one with
 * a log tail and one with a journal.
 * Run it with `npx tsx` when the format gets a new version. The fixture of a released version is never made again.
 */

import { existsSync, readFileSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { FORMAT_VERSION } from '../storage/frame.ts';
import { listJournals } from '../storage/log/journal.ts';
import { fileTail } from '../storage/log/tail.ts';
import { openStore } from '../storage/stores/open.ts';
import { HISTORY, JOURNAL_HISTORY, LOCAL_HISTORY } from '../test/storage/format-sample.ts';
import { TestDatabase } from '../test/support/engine.ts';
import { manualClock } from '../test/support/manual-clock.ts';

const KEPT_ZEROS = 64;

for (const [suffix, ending] of [
  ['', LOCAL_HISTORY],
  ['-journal', JOURNAL_HISTORY],
] as const) {
  const folder = join(import.meta.dirname, `../test/storage/fixtures/v${FORMAT_VERSION}${suffix}`);
  if (existsSync(folder)) continue;
  const store = Object.assign(await openStore(join(folder, 'store')), { isLocal: suffix !== '' });
  // With a clock that stands still, the last commits never reach a log object.
  const db = await TestDatabase.open({ store, tail: fileTail(join(folder, 'log')), clock: manualClock() });
  for (const statement of [...HISTORY, ...ending]) await db.run(statement);
  await db.close();
  // Most of a journal is zeros, which a reader does not need.
  for (const name of await listJournals(store)) {
    const path = join(folder, 'store', name);
    truncateSync(path, readFileSync(path).findLastIndex((byte) => byte !== 0) + KEPT_ZEROS);
  }
  await store.close();
}
