/** Drops what belonged to sessions that have gone: their temporary objects, their subscriptions' views and their drafts. */

import { discardsOf } from '../catalog/catalog.ts';
import { SUPERUSER_NAME } from '../catalog/system.ts';
import type { SessionListener } from './api.ts';
import type { Engine } from './engine.ts';
import { ClientSession } from './session.ts';
import { isTransient, temporaryOwner, temporarySchemaName } from './statements/temporary.ts';

const DEAF: SessionListener = { notice() {}, parameter() {}, terminate() {} };

/** It acts as the session that has gone. If it fails, the next start tries again. */
export async function discardTemporary(
  engine: Engine,
  processId: number,
  onError: (processId: number, error: unknown) => void,
): Promise<void> {
  if (!engine.stepper.published.catalog.schemaNamed(temporarySchemaName(processId))) return;
  const heir = new ClientSession(
    { ...engine, following: () => undefined },
    processId,
    { user: SUPERUSER_NAME },
    DEAF,
    () => {},
  );
  try {
    await heir.execute(await heir.prepare((await heir.parse('DISCARD TEMP'))[0], []), []);
    await heir.sync();
  } catch (error) {
    onError(processId, error);
  } finally {
    heir.close();
  }
}

/** Call it when this process has become the writer, before any session of its own can write. */
export async function discardLeftovers(
  engine: Engine,
  onError: (processId: number, error: unknown) => void,
): Promise<void> {
  const { stepper } = engine;
  const all = stepper.published.withDrafts.all();
  const edits = [...discardsOf(all), ...all.filter(isTransient).map(({ id }) => ({ drop: id }))];
  if (edits.length > 0) await engine.unlessStopped(stepper.commit({ edits, writes: [] }, 'off'));
  const owners = all.flatMap(({ kind, name }) => (kind === 'schema' && temporaryOwner(name)) || []);
  await Promise.all(owners.map((processId) => discardTemporary(engine, processId, onError)));
}
