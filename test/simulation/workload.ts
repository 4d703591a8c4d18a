/** What clients do with a writer: check what it has recovered, and then work in several sessions at once. */

import { sourcesUnder } from './model.ts';
import { allOf, GROUPS, groupOf, randomQuery } from './queries.ts';
import { Refusal, Session } from './session.ts';
import { hasRows, produce, randomStatement } from './statements.ts';
import { check } from './world.ts';
import type { Writer } from './writer.ts';

const MAX_SESSIONS = 3;

/** Resolves with whether the work got through. */
export function unlessRefused(work: Promise<void>): Promise<boolean> {
  return work.then(
    () => true,
    (error) => (error instanceof Refusal ? false : Promise.reject(error)),
  );
}

/** Reads all that can be read. No other session of the writer may be at work. */
export async function audit(session: Session): Promise<void> {
  const { relations } = session;
  const found = (await session.lookAtViews()).sort();
  const expected = relations.flatMap(({ name, query }) => (query ? name : [])).sort();
  check(`${found}` === `${expected}`, () => `the views are ${found}, and should be ${expected}`);
  await session.read(
    relations.filter((relation) => hasRows(relation) && session.isReadable(relation)).map(allOf),
    false,
  );
}

/** Resolves once the writer has opened and been audited, which may be never. */
export async function admit(writer: Writer): Promise<void> {
  await writer.opened;
  for (let isDone = false; !isDone; await writer.sleep(1)) {
    if (writer.isStopping) continue;
    const session = new Session(writer);
    isDone = await unlessRefused(session.recover().then(() => audit(session)));
    session.close();
  }
}

function think({ writer }: Session): Promise<void> {
  const { chance } = writer.world;
  return writer.sleep(chance.delay(chance.pick([1, 30, 600])));
}

async function readSomething(session: Session): Promise<void> {
  const { chance } = session.writer.world;
  const readable = session.relations.filter((relation) => hasRows(relation) && session.isReadable(relation));
  if (readable.length === 0) return;
  const query = chance.weighted([
    [3, () => allOf(chance.pick(readable))],
    [2, () => groupOf(chance.pick(readable), chance.below(GROUPS))],
    [1, () => randomQuery(chance, readable)],
  ])();
  await session.read([query], chance.odds(0.3));
}

export async function read(session: Session): Promise<void> {
  const { built, world } = session.writer;
  if (session.relations.some(({ name, query }) => query && !built.has(name))) await session.lookAtViews();
  if (world.chance.odds(0.7)) return readSomething(session);
  // A snapshot that is held for long needs files that compactions and checkpoints have replaced meanwhile.
  const readable = session.relations.filter((relation) => hasRows(relation) && session.isReadable(relation));
  await session.block({ writes: false, isRepeatable: true }, async () => {
    await session.read([], false);
    await session.writer.sleep(world.chance.delay(8000));
    if (readable.length > 0) await session.read([allOf(world.chance.pick(readable))], false);
    return true;
  });
}

function write(session: Session): Promise<void> {
  const { chance } = session.writer.world;
  return session.block({ writes: true, isRepeatable: chance.odds(0.15) }, async () => {
    const { effects } = session.transaction;
    for (let left = chance.pick([1, 1, 2, 3]); left > 0; left--) {
      const kept = chance.odds(0.05) ? effects.length : undefined;
      if (kept !== undefined) await session.run('SAVEPOINT s');
      await randomStatement(session);
      if (kept !== undefined) {
        await session.run('ROLLBACK TO s');
        effects.length = kept;
      }
      if (chance.odds(0.3)) await think(session);
    }
    if (chance.odds(0.1)) await readSomething(session);
    return chance.odds(0.95);
  });
}

function act(session: Session): Promise<void> {
  const { scene, world } = session.writer;
  const sources = sourcesUnder(session.relations);
  return world.chance.weighted([
    [12, () => write(session)],
    [4, () => read(session)],
    [sources.length > 0 ? 4 : 0, async () => produce(scene, world.chance.pick(sources).topic)],
    [1, () => session.flush()],
    [1, () => session.checkpoint()],
  ])();
}

/** Shares so many actions among some new sessions. */
export async function work(writer: Writer, actionCount: number): Promise<void> {
  const { world, scene } = writer;
  let left = actionCount;
  async function converse(session: Session): Promise<void> {
    await session.commitAt(world.chance.pick(['on', 'on', 'local', 'local', 'off']));
    // A view whose source fails while CREATE waits for it is dropped again, by a commit that is not in the journal.
    if (scene.outside.faultRate > 0 || world.chance.odds(0.3)) await session.run('SET background_ddl = on');
    while (left-- > 0 && !writer.isStopping) {
      await unlessRefused(act(session));
      world.count('actions');
      await think(session);
    }
    session.close();
  }
  await writer.sleep(0);
  if (writer.isStopping) return;
  const sessions = Array.from({ length: world.chance.between(1, MAX_SESSIONS) }, () => new Session(writer));
  await Promise.all(sessions.map((session) => unlessRefused(converse(session))));
}
