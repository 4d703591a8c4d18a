/**
 * A materialized view that runs on Flink. Its job is a hidden source that replicates, and the job's rows are a hidden
 * table that follows it. The view itself is an ordinary one over that table, so nothing that reads it need know.
 */

import { isDeepStrictEqual } from 'node:util';
import type { Catalog } from '../../catalog/catalog.ts';
import type { ColumnDefinition, Connection, MaterializedView, Source, Table } from '../../catalog/definition.ts';
import { jobOf } from '../../catalog/remote.ts';
import { FRESHET } from '../../catalog/system.ts';
import { explain } from '../../planner/explain/explain.ts';
import type { ColumnRef } from '../../planner/expr.ts';
import { type Job, MAX_PARALLELISM, scriptOf } from '../../planner/flink/job.ts';
import { splitForFlink } from '../../planner/flink/split.ts';
import type { Query } from '../../planner/plan.ts';
import { maintenanceOf, planView, type ViewPlan } from '../../planner/plan-view.ts';
import { restoreLogical } from '../../planner/stored.ts';
import { unsupported } from '../../types/errors.ts';
import { checkConnector } from '../access/ownership.ts';
import { viewContext } from '../context.ts';
import { rowCounts } from './row-counts.ts';
import type { Running } from './statement.ts';
import { invalidSetting, type OptionList, type Setting } from './stream/options.ts';
import { checked } from './stream/source.ts';

/** For the hidden objects of a view that is only explained. No real one has such an id. */
const UNUSED_ID = 2 ** 40;
/** The options of a Kafka source that say how to connect. */
const CONNECTING = /^properties\.(?!group\.id$|client\.id$)/;

type Described = Pick<MaterializedView, 'id' | 'query' | 'timeZone' | 'emitsOnClose' | 'dependsOn'>;

interface Remote {
  readonly job: Job;
  readonly source: Source;
  readonly table: Table;
  /** With those two. */
  readonly catalog: Catalog;
  readonly planned: ViewPlan;
}

export function takeParallelism(options: OptionList<Setting>): number | undefined {
  const option = options.take('parallelism');
  const count = /^\d+$/.test(option?.value ?? '') ? Number(option?.value) : 0;
  if (option && (count < 1 || count > MAX_PARALLELISM))
    throw invalidSetting(option, `a number from 1 to ${MAX_PARALLELISM}`);
  return option && count;
}

/** The parallelism, if the view is to run on Flink. */
export function takeEngine(options: OptionList<Setting>): number | undefined {
  const [engine, parallelism] = [options.take('engine'), takeParallelism(options)];
  if (engine && !/^(flink|local)$/i.test(engine.value)) throw invalidSetting(engine, "'flink' or 'local'");
  if (engine?.value.toLowerCase() === 'flink') return parallelism ?? 1;
  if (parallelism !== undefined) throw notOnFlink();
  return undefined;
}

function notOnFlink(): Error {
  return unsupported('parallelism of a view that does not run on Flink', { hint: 'See ALTER SYSTEM SET workers.' });
}

/** Enters the hidden objects of `view`, which has been planned to run here, and returns it as it is over those. */
export async function moveToFlink(
  running: Running,
  view: MaterializedView,
  parallelism: number,
): Promise<MaterializedView> {
  const { engine, access, transaction } = running;
  checkConnector(access, 'flink', false);
  if (view.retention !== undefined) throw unsupported('on Flink, retention');
  const { source, table, planned } = planRemote(running, view, parallelism, engine.newObjectId);
  transaction.edit({ put: await checked(running, await engine.specs.connectors.source('flink'), source) });
  transaction.edit({ put: table });
  return {
    ...view,
    ...maintenanceOf(planned, undefined),
    isHistorical: view.isHistorical,
    dependsOn: [...view.dependsOn, source.id, table.id],
    remote: { source: source.id, table: table.id },
  };
}

/** The job sees that its options have changed, and goes through a savepoint. */
export async function setParallelism(running: Running, view: MaterializedView, parallelism: number): Promise<void> {
  const source = jobOf(running.catalog, view);
  if (!source) throw notOnFlink();
  await running.lockObject(source.id, 'exclusive', 'anyone');
  const options = { ...source.connection.options, parallelism: `${parallelism}` };
  running.transaction.edit({ put: { ...source, connection: { ...source.connection, options } } });
}

export function explainOnFlink(running: Running, view: Omit<Described, 'id'>, parallelism: number): string[] {
  let id = UNUSED_ID;
  const { job, catalog, planned } = planRemote(running, { ...view, id: 0 }, parallelism, () => id++);
  const { definitions, inserts } = scriptOf(job, { name: 'freshet-view', options: {} });
  return [
    ...explain(planned.plan.nodes, { catalog, context: running.call, isMaintained: true }),
    '',
    `On Flink, with a parallelism of ${parallelism}, and leaving out how to reach Kafka:`,
    ...[...definitions, `EXECUTE ${inserts}`].flatMap((statement) => `${statement};`.split('\n')),
  ];
}

function planRemote(running: Running, view: Described, parallelism: number, newId: () => number): Remote {
  const optimizer = { catalog: running.catalog, context: viewContext(view.timeZone), rowCounts: rowCounts(running) };
  const { job, columns, key, appendOnly, rest } = splitForFlink(
    restoreLogical<Query>(view.query),
    optimizer,
    view.emitsOnClose === true,
  );
  const hidden = { schema: FRESHET.id, sql: '' };
  const source: Source = {
    ...hidden,
    ...connecting(running.catalog, view, {
      connector: 'flink',
      parallelism: `${parallelism}`,
      job: JSON.stringify(job),
    }),
    kind: 'source',
    id: newId(),
    name: `flink_${view.id}`,
    columns: [],
    timeZone: 'UTC',
    replicates: true,
  };
  const table: Table = {
    ...hidden,
    kind: 'table',
    id: newId(),
    name: `${source.name}_rows`,
    columns: withDistinctNames(columns),
    key: (key ?? [...columns.keys()].slice(0, 1)).map((column) => ({ column })),
    keyIsUnique: key !== undefined,
    appendOnly: appendOnly || undefined,
    checks: [],
    foreignKeys: [],
    replicaOf: { source: source.id, upstream: source.name },
    dependsOn: [source.id],
  };
  const catalog = running.catalog.apply([{ put: source }, { put: table }]);
  return {
    job,
    source,
    table,
    catalog,
    planned: planView(rest(table.id), { ...optimizer, catalog, rowCounts: () => 1 }),
  };
}

/** The job writes its changes to the cluster that it reads, in the name that it reads under. */
function connecting(
  catalog: Catalog,
  { dependsOn }: Described,
  own: Connection['options'],
): Pick<Source, 'connection' | 'dependsOn'> {
  const sources = dependsOn.flatMap((id) => catalog.upstream(id)).filter((input) => input.kind === 'source');
  const only = <T>(all: Readonly<Record<string, T>> = {}): Record<string, T> =>
    Object.fromEntries(Object.entries(all).filter(([name]) => CONNECTING.test(name)));
  const [first] = sources;
  if (!first) throw unsupported('on Flink, a view that reads no source');
  const [options, credentials] = [only(first.connection.options), only(first.connection.credentials)];
  const other = sources.find(({ connection }) => !isDeepStrictEqual(only(connection.options), options));
  if (other)
    throw unsupported(
      `on Flink, reading "${first.name}" and "${other.name}", which connect to Kafka in different ways,`,
    );
  const secrets = Object.values(credentials).flatMap((credential) =>
    credential.kind === 'secret' ? credential.id : [],
  );
  return { connection: { options: { ...options, ...own }, credentials }, dependsOn: [...new Set(secrets)] };
}

function withDistinctNames(columns: readonly ColumnRef[]): ColumnDefinition[] {
  const names = new Set<string>();
  return columns.map(({ name, type }) => {
    let own = name;
    for (let count = 2; names.has(own); count++) own = `${name}_${count}`;
    names.add(own);
    return { name: own, type };
  });
}
