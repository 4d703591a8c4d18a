/** The rows of the tables in the schema `freshet`: how sources, views and checkpoints are doing. */

import type { Access } from '../catalog/access.ts';
import { type Definition, homeOf, isRelation, type SystemTable, typesOf } from '../catalog/definition.ts';
import type { STATUS_TABLES } from '../catalog/system.ts';
import { operatorName } from '../planner/explain.ts';
import { type Batch, batchOf } from '../types/batch.ts';
import { codecOf } from '../types/codecs.ts';
import { timestampFromUnixMs } from '../types/datetime/calendar.ts';
import type { Interval, Row } from '../types/datum.ts';
import type { Soon } from '../types/deferred.ts';
import { Types } from '../types/type.ts';
import { viewContext } from './context.ts';
import type { Engine } from './engine.ts';
import type { Feed } from './sources/feed.ts';
import { type ListedReject, MAX_LISTED_ERRORS } from './sources/rejects.ts';
import { builtShare } from './steps/built-share.ts';
import type { Runner } from './steps/runner.ts';
import type { Published } from './steps/stepper.ts';
import type { StatePart } from './steps/stored-state.ts';
import { readViewErrors } from './steps/view-errors.ts';
import { errorsTable, readRecords } from './tables.ts';

/** A standby goes by the log, and not by the sources. */
function lagOf({ clock, following }: Engine, feeds: readonly Pick<Feed, 'behindSince'>[]): Interval {
  const since = following()?.levelAt ?? Math.min(clock.now(), ...feeds.map((feed) => feed.behindSince ?? Infinity));
  return { months: 0, days: 0, micros: Math.max(0, Math.round((clock.now() - since) * 1000)) };
}

/** Entries that a merge will cancel are counted until it does. */
function stateBytes({ lsm }: Engine, parts: readonly StatePart[]): number {
  const tables = [...new Set(parts.map(({ table }) => table))];
  const sizes = [
    ...parts.map(({ dirtyBytes }) => dirtyBytes),
    ...tables.map((table) => lsm.published(table).entryBytes),
  ];
  return sizes.reduce((sum, bytes) => sum + bytes, 0);
}

function partsOf({ state, division }: Runner): StatePart[] {
  return [...state.parts, ...division.parts];
}

function runnersOf({ stepper }: Engine, kind?: string): Runner[] {
  const isShown = ({ id, definition }: Runner): boolean =>
    stepper.published.catalog.find(id) !== undefined && (!kind || definition.kind === kind);
  return [...stepper.network.runners.values()].filter(isShown);
}

function draftsFor({ withDrafts, catalog }: Published, view: number): number[] {
  return withDrafts === catalog ? [] : withDrafts.all().flatMap(({ id, draft }) => (draft?.of === view ? id : []));
}

function progressOf({ stepper: { published, network } }: Engine, view: number): number | null {
  const built = published.building.has(view) ? [view] : draftsFor(published, view);
  const runners = built.flatMap((id) => network.runners.get(id) ?? []);
  return runners.length > 0 ? builtShare(network, runners) : null;
}

function statusOf(engine: Engine, { id, definition }: Runner): Row {
  const { network, published } = engine.stepper;
  const upstream = published.catalog.upstream(id);
  const feeds = upstream.flatMap((input) => network.feeds.get(input.id) ?? []);
  const [failure] = upstream.flatMap((input) => network.runners.get(input.id)?.progress.failure ?? []);
  const outlet = engine.links.outlets.get(id);
  const outage = [outlet, ...feeds, ...upstream.map((input) => engine.links.followers.get(input.id))].find(
    (link) => link?.error,
  )?.error;
  const work = published.building.has(id) ? 'building' : draftsFor(published, id).length > 0 ? 'replacing' : 'running';
  const state = failure ? 'failed' : outage ? 'stalled' : work;
  return [
    published.catalog.displayName(definition),
    state,
    (failure ?? outage)?.message ?? null,
    lagOf(engine, outlet ? [outlet, ...feeds] : feeds),
  ];
}

/** A payload is a row of some input, so a relation's errors are for those who may read all of its inputs. */
async function errorRows(engine: Engine, access: Access): Promise<Row[]> {
  const { catalog } = engine.stepper.published;
  const relations = catalog
    .all()
    .filter(({ kind }) => kind === 'source' || kind === 'table' || kind === 'materialized view' || kind === 'sink')
    .filter((relation) => access.isSuperuser || (access.catalog.find(relation.id) && access.maySeeInputs(relation)));
  const snapshot = engine.lsm.snapshot(relations.map((relation) => errorsTable(homeOf(relation))));
  const lists = relations.map(async (relation): Promise<Row[]> => {
    const [name, tree] = [catalog.displayName(relation), snapshot.tree(errorsTable(homeOf(relation)))];
    if (relation.kind !== 'source' && relation.kind !== 'table') {
      return (await readViewErrors(tree, MAX_LISTED_ERRORS)).map(({ code, message, payload }) => [
        name,
        'expression',
        code,
        message,
        null,
        payload || null,
        null,
      ]);
    }
    const rejects = await readRecords<ListedReject>(tree);
    return [...rejects.values()].map(({ kind = 'decode', code, message, position, payload, at }) => [
      name,
      kind,
      code,
      message,
      position,
      payload,
      timestampFromUnixMs(at),
    ]);
  });
  return (await Promise.all(lists).finally(snapshot.release)).flat();
}

/** A table is listed if a connector fills it, or it has a watermark or rejected records. */
function sourceRows(engine: Engine, definition: Definition): Row[] {
  const { network, published } = engine.stepper;
  const { id } = definition;
  if (
    definition.kind !== 'source' &&
    !(definition.kind === 'table' && (definition.connection || definition.watermark || network.tables.has(id)))
  )
    return [];
  const [feed, follower] = [network.feeds.get(id), engine.links.followers.get(id)];
  const error = (feed ?? follower)?.error;
  const isRead = definition.kind === 'table' || network.isRead(id) || network.replicas.has(id);
  const state = definition.connection?.isPaused ? 'paused' : error ? 'stalled' : isRead ? 'running' : 'idle';
  const { rejected = 0, late = 0, watermark = null } = feed?.progress ?? network.tables.get(id) ?? {};
  const records = (feed?.progress ?? network.replicas.get(id))?.records ?? null;
  const isLocal = definition.watermark && definition.columns[definition.watermark.column].type.kind === 'timestamp';
  const shown =
    watermark === null || !definition.watermark
      ? null
      : codecOf(isLocal ? Types.timestamp : Types.timestamptz).format(
          watermark,
          viewContext(definition.watermark.timeZone),
        );
  return [
    [
      published.catalog.displayName(definition),
      state,
      error?.message ?? null,
      lagOf(engine, feed ? [feed] : []),
      records,
      rejected,
      feed?.unreadBytes ?? null,
      late,
      shown,
    ],
  ];
}

const ROWS: Readonly<Record<keyof typeof STATUS_TABLES, (engine: Engine, access: Access) => Soon<Row[]>>> = {
  errors: errorRows,
  sources: (engine) => engine.stepper.published.catalog.all().flatMap((definition) => sourceRows(engine, definition)),
  views: (engine) =>
    runnersOf(engine, 'materialized view').map((runner) => [
      ...statusOf(engine, runner),
      stateBytes(engine, partsOf(runner)),
      progressOf(engine, runner.id),
    ]),
  sinks: (engine) => runnersOf(engine, 'sink').map((runner) => statusOf(engine, runner)),
  operators: (engine) =>
    runnersOf(engine).flatMap((runner) =>
      runner.dataflow.vertices.map(({ node, rowsIn, rowsOut }) => {
        const bytes = stateBytes(
          engine,
          partsOf(runner).filter(({ operator }) => operator === node.id),
        );
        return [
          engine.stepper.published.catalog.displayName(runner.definition),
          node.id,
          operatorName(node),
          rowsIn,
          rowsOut,
          bytes,
        ];
      }),
    ),
  node(engine) {
    const [{ storage, stepper }, following] = [engine, engine.following()];
    const lag = lagOf(engine, []);
    return [
      [
        storage.node.name,
        following ? 'standby' : 'primary',
        storage.roles?.primary ?? null,
        stepper.published.step,
        lag,
      ],
    ];
  },
  checkpoints: ({ stepper }) =>
    stepper.checkpoints.history.map(({ step, at, durationMs, files, bytes, pauseMs, writtenBytes }) => [
      step,
      timestampFromUnixMs(at),
      durationMs,
      files,
      bytes,
      pauseMs,
      writtenBytes,
    ]),
};

export async function statusRows(engine: Engine, table: SystemTable, access: Access): Promise<Batch> {
  const rows = await ROWS[table.name as keyof typeof ROWS](engine, access);
  const position = table.columns.findIndex(({ name }) => name === 'error');
  if (position < 0 || access.isSuperuser) return batchOf(typesOf(table), rows);
  // An error may quote a row, or tell of a host, and a watermark is a row's time.
  const isPrivate = table.columns.map(({ name }) => name === 'error' || name === 'watermark');
  const { catalog } = access;
  const closed = new Set(
    catalog
      .all()
      .flatMap((object) => (isRelation(object) && !access.maySeeInputs(object) ? catalog.displayName(object) : [])),
  );
  return batchOf(
    typesOf(table),
    rows.map((row) => (closed.has(row[0] as string) ? row.map((value, i) => (isPrivate[i] ? null : value)) : row)),
  );
}
