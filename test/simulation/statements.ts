/** Random statements for an open transaction. Each runs, and then adds what it did to the transaction's effects. */

import { PARTITIONS, Target, Topic } from './connectors.ts';
import { type Relation, type Row, upstream } from './model.ts';
import { checkReaches, probe, recordsProbe } from './probe.ts';
import { allOf, countOf, GROUPS, otherQuery, randomQuery } from './queries.ts';
import type { Scene } from './scene.ts';
import type { Session } from './session.ts';
import { check } from './world.ts';

/** So few that sessions meet on the same rows. */
const KEYS = 24;
/** A view is built on no more relations than this, which keeps joins of joins small. */
const MAX_UPSTREAM = 3;
const COLUMNS = 'k bigint, v bigint';

export const hasRows = ({ kind }: Relation): boolean => kind !== 'INDEX' && kind !== 'SINK';
const isWritable = ({ kind, topic }: Relation): boolean => kind === 'TABLE' && !topic;

export function produce({ world }: Scene, topic: Topic): void {
  const { chance } = world;
  for (let left = chance.between(1, 6); left > 0; left--) {
    topic.append(chance.below(PARTITIONS), chance.below(GROUPS), chance.below(100));
    world.count('source records');
  }
}

async function create(session: Session, shape: Omit<Relation, 'name'>, rest: (relation: Relation) => string) {
  const { relations } = session.writer.scene;
  const relation: Relation = { ...shape, name: `${shape.kind.split(' ').at(-1).toLowerCase()}${relations.size}` };
  relations.set(relation.name, relation);
  await session.run(`CREATE ${relation.kind} ${relation.name} ${rest(relation)}`);
  session.transaction.effects.push((state) => state.relations.push(relation));
  session.writer.world.count('definitions');
  return relation;
}

async function createTable(session: Session): Promise<void> {
  const hasKey = session.writer.world.chance.odds(0.75);
  await create(
    session,
    { kind: 'TABLE', inputs: [], hasKey },
    () => `(id bigint${hasKey ? ' PRIMARY KEY' : ''}, ${COLUMNS})`,
  );
}

async function createSource(session: Session): Promise<void> {
  const { scene } = session.writer;
  const topic = new Topic();
  produce(scene, topic);
  const kind = scene.world.chance.pick(['SOURCE', 'SOURCE', 'TABLE'] as const);
  const source = await create(session, { kind, inputs: [], topic }, ({ name }) => {
    scene.outside.topics.set(name, topic);
    return `(id bigint, ${COLUMNS}) WITH (connector = 'topic', name = '${name}')`;
  });
  const query = countOf(source);
  source.counter = await create(
    session,
    { kind: 'MATERIALIZED VIEW', inputs: [source], query },
    () => `AS ${query.sql}`,
  );
}

async function createView(session: Session, inputs: readonly Relation[]): Promise<void> {
  const query = randomQuery(session.writer.world.chance, inputs);
  await create(session, { kind: 'MATERIALIZED VIEW', inputs: query.inputs, query }, () => `AS ${query.sql}`);
}

async function replaceView(session: Session, view: Relation): Promise<void> {
  const query = otherQuery(session.writer.world.chance, view.query);
  // This would make a view anew that had been dropped, so it first takes a lock that only one which exists has.
  await session.run(`COMMENT ON MATERIALIZED VIEW ${view.name} IS 'replaced'`);
  await session.run(`CREATE OR REPLACE MATERIALIZED VIEW ${view.name} AS ${query.sql}`);
  session.transaction.effects.push((state) => state.replacements.set(view, query));
  session.writer.world.count('replacements');
}

async function changeWorkers(session: Session): Promise<void> {
  await session.run(`ALTER SYSTEM SET workers = ${session.writer.world.chance.between(1, 5)}`);
  session.writer.world.count('changes of workers');
}

async function createIndex(session: Session, on: Relation): Promise<void> {
  await create(session, { kind: 'INDEX', inputs: [on] }, () => `ON ${on.name} (k)`);
}

/** Whatever it commits to its target is checked there and then, and no crash may take it back. */
async function createSink(session: Session, from: Relation): Promise<void> {
  const { world, outside, history, delivered } = session.writer.scene;
  const { sql, inputs, verify } = from.topic && world.chance.odds(0.5) ? recordsProbe(from) : probe([allOf(from)]);
  await create(session, { kind: 'SINK', inputs }, (sink) => {
    const target = new Target((rows) => {
      const moment = verify(rows, history);
      checkReaches(`the target of ${sink.name}`, moment, delivered.get(sink));
      history.promise(moment.transactions ?? [], 'store');
      delivered.set(sink, moment);
    });
    delivered.set(sink, verify([], history));
    outside.targets.set(sink.name, target);
    return `AS ${sql} WITH (connector = 'target', name = '${sink.name}')`;
  });
}

export async function drop(session: Session, relation: Relation): Promise<void> {
  relation.isDoomed = true;
  await session.run(`DROP ${relation.kind} ${relation.name} CASCADE`);
  session.transaction.effects.push((state) => state.drop(relation));
  session.writer.world.count('drops');
}

async function insert(session: Session, table: Relation): Promise<void> {
  const { scene } = session.writer;
  const { chance } = scene.world;
  const count = chance.pick([1, 2, 4, 16]);
  const ids = new Set(Array.from({ length: count }, () => (table.hasKey ? chance.below(KEYS) : scene.rowCount++)));
  const rows = [...ids].map((id): Row => [id, chance.below(GROUPS), chance.below(100)]);
  const orAdd = table.hasKey ? ` ON CONFLICT (id) DO UPDATE SET v = ${table.name}.v + excluded.v` : '';
  // A snapshot would show the new row beside one with its key that has since been deleted, as in PostgreSQL.
  if (table.hasKey && session.isRepeatable)
    await session.run(`SELECT id FROM ${table.name} WHERE id IN (${[...ids]}) FOR UPDATE`);
  await session.run(`INSERT INTO ${table.name} VALUES (${rows.join('), (')})${orAdd}`);
  session.transaction.effects.push((state) => {
    for (const [id, k, v] of rows) {
      const [, oldK, oldV] = state.table(table).get(id) ?? [id, k, 0];
      state.table(table).set(id, [id, oldK, oldV + v]);
    }
  });
}

/** Which rows a condition meets depends on timing, so the model is told. It checks that they were as the engine found them. */
async function change(session: Session, table: Relation, deletes: boolean): Promise<void> {
  const { chance } = session.writer.world;
  const condition = chance.pick([
    `k = ${chance.below(GROUPS)}`,
    `id = ${chance.below(KEYS)}`,
    `id % 3 = ${chance.below(3)}`,
  ]);
  const action = deletes ? `DELETE FROM ${table.name}` : `UPDATE ${table.name} SET k = (k + 1) % ${GROUPS}, v = v + 7`;
  const sql = `${action} WHERE ${condition} RETURNING id, k, v`;
  const returned = await session.run(sql);
  // The rows may be those of a commit that has been published, and not yet acknowledged.
  if (returned.length > 0) await session.read([], false);
  session.transaction.effects.push((state) => {
    const rows = state.table(table);
    for (const row of returned) {
      const [id, k, v] = rows.get(row[0]) ?? [];
      const expected: Row = deletes ? [id, k, v] : [id, (k + 1) % GROUPS, v + 7];
      check(`${row}` === `${expected}`, () => `${sql} returned (${row}) for the row (${rows.get(row[0]) ?? ''})`);
      if (deletes) rows.delete(id);
      else rows.set(id, expected);
    }
  });
}

/** The fewer relations there are, the likelier it is to make one. */
export function randomStatement(session: Session): Promise<void> {
  const { chance } = session.writer.world;
  const { relations } = session;
  const tables = relations.filter(isWritable);
  const inputs = relations.filter((relation) => hasRows(relation) && upstream([relation]).length <= MAX_UPSTREAM);
  const stored = inputs.filter(({ kind }) => kind !== 'SOURCE');
  const droppable = relations.filter((relation) => relation.inputs[0]?.counter !== relation);
  const views = droppable.filter(({ query }) => query);
  const count = (test: (relation: Relation) => unknown): number => relations.filter(test).length;
  const given = (some: readonly Relation[], weight: number): number => (some.length > 0 ? weight : 0);
  return chance.weighted<() => Promise<void>>([
    [tables.length === 0 ? 40 : 1, () => createTable(session)],
    [count(({ topic }) => topic) === 0 ? 12 : 1, () => createSource(session)],
    [given(inputs, count(({ query }) => query) < 4 ? 14 : 2), () => createView(session, inputs)],
    [given(inputs, count(({ kind }) => kind === 'SINK') === 0 ? 7 : 1), () => createSink(session, chance.pick(inputs))],
    [given(views, 7), () => replaceView(session, chance.pick(views))],
    [2, () => changeWorkers(session)],
    [given(stored, 2), () => createIndex(session, chance.pick(stored))],
    [given(droppable, 3), () => drop(session, chance.pick(droppable))],
    [given(tables, 24), () => insert(session, chance.pick(tables))],
    [given(tables, 10), () => change(session, chance.pick(tables), false)],
    [given(tables, 6), () => change(session, chance.pick(tables), true)],
  ])();
}
