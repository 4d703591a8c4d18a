/** What a store may hold once its writer has come to rest. */

import { CATALOG_TABLE, PROGRESS_TABLE } from '../../engine/tables.ts';
import { logNumber } from '../../storage/log/format.ts';
import { filesOf } from '../../storage/lsm/lsm.ts';
import { type Manifest, manifestName, padded, readLatestManifest } from '../../storage/manifest.ts';
import { check } from './world.ts';
import { MAX_CHECKPOINT_INTERVAL_MS, type Writer } from './writer.ts';

/** Longer than a writer waits before a checkpoint, or between two looks for files to delete. */
const QUIET_MS = MAX_CHECKPOINT_INTERVAL_MS + 6000;
const MAX_WAITS = 20;

/**
 * Waits until the writer is idle, and checks that the store holds no more than its manifest needs. An object that
 * arrived behind the writer's back is excused: only the next writer looks for those.
 */
export async function checkNoGarbage(writer: Writer): Promise<Manifest> {
  const { world, store } = writer.scene;
  for (let waits = 0; waits === 0 || world.elapsedMs - store.lastWriteAt < QUIET_MS; waits++) {
    check(waits < MAX_WAITS, () => 'an idle database goes on writing');
    await world.sleep(QUIET_MS);
  }
  const manifest = await readLatestManifest(store.reach(writer));
  const files = filesOf(manifest.version);
  const missing = [...files].filter((name) => !store.objects.has(name));
  check(missing.length === 0, () => `the manifest names files that are gone: ${missing}`);
  const isNeeded = (name: string): boolean =>
    name.startsWith('log/')
      ? logNumber(name) >= manifest.logFrom - 1 || manifest.fences.includes(logNumber(name))
      : name === manifestName(manifest) || files.has(name) || name.startsWith(`journals/${padded(manifest.epoch)}`);
  const garbage = [...store.objects]
    .filter(([, { maker, madeAt, isLate }]) => madeAt < writer.startedAt || (maker === writer && !isLate))
    .flatMap(([name]) => (isNeeded(name) ? [] : name));
  check(garbage.length === 0, () => `the store holds garbage: ${garbage}`);
  return manifest;
}

export function checkNoRows({ version }: Manifest): void {
  const left = version.map(([table]) => table).filter((table) => table !== CATALOG_TABLE && table !== PROGRESS_TABLE);
  check(left.length === 0, () => `everything has been dropped, and the store still has the tables ${left}`);
}
