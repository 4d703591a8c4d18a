/**
 * Copies a database, as of one step, into a store of its own. Nothing that the target holds is ever changed or
 * deleted, so no mistake in naming it can cost a database or an earlier backup.
 *
 * 1. Pin the source's latest manifest.
 * 2. Mark the target as unfinished. No server opens it while it is.
 * 3. Copy what its journal holds, the log and the files, checking each, and then the manifest.
 * 4. Delete the mark.
 *
 * What an interrupted run has left is older than what the next one copies, and the first checkpoint of a server that
 * opens the target collects it.
 */

import { SqlError, SqlState } from '../../types/errors.ts';
import { decodeLog, LOG, logName } from '../log/format.ts';
import { encodeManifest, FILES, latestManifestName, MANIFESTS, type Manifest, manifestName } from '../manifest.ts';
import type { Pin } from '../pins.ts';
import { MissingObject, type Store } from '../store.ts';
import { EMPTY, listLog, type ReadOptions, readObjects, refuseUnreadable, type Totals, withPin } from './reader.ts';
import { markOf, UNFINISHED } from './unfinished.ts';

const ELSEWHERE = { hint: 'Give each backup a folder or a prefix of its own.' };

/** `openTarget` is called only once the source has proved to be a database. */
export async function backUp(source: Store, openTarget: () => Promise<Store>, options: ReadOptions): Promise<Totals> {
  await refuseUnreadable(source);
  const target = await openTarget();
  if (target.location === source.location) throw refusal(target, 'is the store to be copied');
  return withPin(source, options, async (manifest, pin) => {
    await mark(target, manifest?.database ?? (await firstWriterOf(source)));
    const totals = await copy(source, target, manifest, pin);
    await target.delete([UNFINISHED]);
    return totals;
  });
}

async function firstWriterOf(store: Store): Promise<string> {
  const bytes = await store.get(logName(0));
  if (!bytes) throw new MissingObject(store, logName(0));
  return decodeLog('log', bytes, logName(0)).writer.database;
}

async function mark(target: Store, database: string): Promise<void> {
  const earlier = await target.get(UNFINISHED);
  if (!earlier) {
    const held = await Promise.all([MANIFESTS, LOG, FILES].map((folder) => target.list(folder)));
    if (held.some((names) => names.length > 0)) throw refusal(target, 'already holds a database or a finished backup');
  }
  // An earlier mark is not made again: its backup may have finished since.
  const isOurs = earlier?.equals(markOf(database)) ?? (await target.create(UNFINISHED, markOf(database)));
  if (!isOurs) throw refusal(target, 'holds an unfinished backup of another database');
}

async function copy(
  source: Store,
  target: Store,
  manifest: Manifest | undefined,
  pin: Pin | undefined,
): Promise<Totals> {
  const diverged = refusal(target, 'holds part of another history of this database');
  // A file's name never stands for other bytes, whereas a log object's can, in a database that was restored.
  const present = new Set(await target.list(FILES));
  async function put(name: string, bytes: Buffer): Promise<void> {
    if (!present.has(name) && !(await target.create(name, bytes))) throw diverged;
  }

  const { totals, logEnd } = await readObjects(source, manifest ?? EMPTY, pin, {
    intact: put,
    damaged(error) {
      throw error;
    },
  });
  if (manifest) {
    // As in any store, one log object too many makes the loss of the manifest show.
    const spent = logName(manifest.logFrom - 1);
    const bytes = await source.get(spent);
    if (bytes) await put(spent, bytes);
    await put(manifestName(manifest), encodeManifest(manifest));
  }
  const [latest, log] = await Promise.all([latestManifestName(target), listLog(target)]);
  if (latest !== (manifest && manifestName(manifest)) || log.some((number) => number >= logEnd)) throw diverged;
  return totals;
}

function refusal(target: Store, problem: string): SqlError {
  return new SqlError(SqlState.objectNotInPrerequisiteState, `${target.location} ${problem}`, ELSEWHERE);
}
