/** CREATE, ALTER and REFRESH MATERIALIZED VIEW, and the planning of any query that is to be kept up to date. */

import type { AlterTableStmt, Node, RefreshMatViewStmt } from 'libpg-query';
import type { Definition, MaterializedView } from '../../catalog/definition.ts';
import { Dataflow } from '../../executor/dataflow.ts';
import { transientSpace } from '../../executor/state/state.ts';
import type { CreateView } from '../../parser/statement.ts';
import type { Binder } from '../../planner/bind/binder.ts';
import type { BoundQuery } from '../../planner/bind/scope.ts';
import { consume, expect, itemsOf, match, mistake, nameOf, required, strings } from '../../planner/bind/syntax.ts';
import { explain } from '../../planner/explain/explain.ts';
import { maintenanceOf, planView, type ViewOptions, type ViewPlan } from '../../planner/plan-view.ts';
import { storeLogical } from '../../planner/stored.ts';
import { SqlState, unsupported } from '../../types/errors.ts';
import { viewContext } from '../context.ts';
import type { Identity } from './define.ts';
import { claimName, definition, dependenciesOf, namedColumns, nameToCreate } from './define.ts';
import { explainOnFlink, moveToFlink, setParallelism, takeEngine, takeParallelism } from './flink-view.ts';
import { replaceable, replaceView } from './replace/replace.ts';
import { rowCounts } from './row-counts.ts';
import { bindTopQuery, queryOf } from './select.ts';
import type { Command, Running } from './statement.ts';
import { OptionList, type Setting } from './stream/options.ts';
import { isTemporary } from './temporary.ts';

/** Binds and plans a query that is to be kept up to date. */
export function planMaintained(
  running: Running,
  node: Node | undefined,
  options: ViewOptions,
): ViewPlan & { binder: Binder; bound: BoundQuery; query: string } {
  const context = viewContext(running.call.timeZone);
  const binder = running.binder(context);
  const select = match(node, 'SelectStmt');
  if (!select) throw unsupported('EXECUTE as the query of a view');
  const bound = bindTopQuery(binder, select);
  const query = storeLogical({ ...queryOf(bound), order: [] });
  const planned = planView(
    queryOf(bound),
    { catalog: running.catalog, context, rowCounts: rowCounts(running) },
    options,
  );
  // Whatever would stop its operators from being made must come to light now, and not in the step that commits it.
  // Those that are made for each pane are made here as if there were just one.
  new Dataflow(
    planned.plan.nodes.map((each) =>
      ['aggregate', 'topN', 'window'].includes(each.kind) ? { ...each, limits: undefined } : each,
    ),
    {
      ...running.engine.tuning,
      call: context,
      once: false,
      fail() {},
      pause: () => undefined,
      scratch: running.transaction.scratch,
      state: () => transientSpace(),
    },
    () => {},
  );
  return { ...planned, binder, bound, query };
}

function optionsOf(options: readonly Node[]): OptionList<Setting> {
  const written = options.map((option) => {
    const { defname: name = '', arg, location } = expect(option, 'DefElem');
    return {
      name,
      location,
      value:
        match(arg, 'String')?.sval ?? strings(match(arg, 'TypeName')?.names)[0] ?? `${match(arg, 'Integer')?.ival}`,
    };
  });
  return new OptionList(written);
}

function takeOnError(options: OptionList<Setting>): MaterializedView['onError'] | undefined {
  const { value, location } = options.take('on_error') ?? {};
  if (value === undefined || value === 'fail' || value === 'skip') return value;
  throw mistake(SqlState.invalidParameterValue, "on_error must be 'fail' or 'skip'", location);
}

function refuseOthers({ rest: [option] }: OptionList<Setting>, hint: string): void {
  if (option) throw unsupported(`option "${option.name}" of a materialized view`, { location: option.location, hint });
}

/** Rows that cannot be corrected must not stop all reading for good when one of them fails. */
function usualOnError({ catalog }: Running, dependsOn: readonly number[]): MaterializedView['onError'] {
  const isFinal = (input: Definition): boolean =>
    input.kind === 'source'
      ? !input.replicates
      : input.kind === 'table' && (input.appendOnly || (!!input.connection && !input.primaryKey));
  return dependsOn.flatMap((id) => catalog.upstream(id)).some(isFinal) ? 'skip' : 'fail';
}

export async function materializedViewOf(
  running: Running,
  identity: Identity,
  { into, query: node, emitsOnClose, replaces }: CreateView,
  sql: string,
): Promise<MaterializedView> {
  const options = optionsOf(into?.options ?? []);
  const [onError, retention, retainChangesMs] = [
    takeOnError(options),
    options.micros('retention'),
    options.milliseconds('retain_changes'),
  ];
  const parallelism = takeEngine(options);
  refuseOthers(options, 'The options are on_error, retention, retain_changes, engine and parallelism.');
  if (parallelism && replaces) throw replacingOnFlink();
  if (parallelism && onError === 'fail') throw failingOnFlink();
  const { binder, bound, query, ...planned } = planMaintained(running, node, { emitsOnClose });
  const maintenance = maintenanceOf(planned, retention);
  const dependsOn = await dependenciesOf(running, binder);
  const view: MaterializedView = {
    ...identity,
    ...maintenance,
    kind: 'materialized view',
    sql,
    columns: namedColumns(bound, into?.colNames),
    dependsOn,
    query,
    timeZone: running.call.timeZone,
    onError: onError ?? usualOnError(running, dependsOn),
    emitsOnClose,
    retention,
    retainChangesMs,
  };
  return parallelism ? moveToFlink(running, view, parallelism) : view;
}

function failingOnFlink(): Error {
  return unsupported("on Flink, on_error = 'fail'");
}

function replacingOnFlink(): Error {
  return unsupported('CREATE OR REPLACE of a view on Flink', {
    hint: 'Create it under another name, and rename that.',
  });
}

export function explainView(running: Running, { into, query: node, emitsOnClose }: CreateView): string[] {
  const parallelism = takeEngine(optionsOf(into?.options ?? []));
  const { plan, query, binder } = planMaintained(running, node, { emitsOnClose });
  const { catalog, call } = running;
  if (!parallelism) return explain(plan.nodes, { catalog, context: call, isMaintained: true });
  const view = { query, emitsOnClose, timeZone: call.timeZone, dependsOn: [...binder.dependencies] };
  return explainOnFlink(running, view, parallelism);
}

export function createMaterializedView(node: CreateView, sql: string): Command {
  return definition('CREATE MATERIALIZED VIEW', async (running) => {
    const { rel } = consume(required(node.into), 'CREATE MATERIALIZED VIEW', 'rel', 'colNames', 'options', 'onCommit');
    const name = nameToCreate(running, rel);
    const old = node.replaces ? await replaceable(running, name) : undefined;
    if (old?.remote) throw replacingOnFlink();
    const identity = old
      ? { id: old.id, schema: old.schema, name: old.name }
      : await claimName(running, name, node.if_not_exists);
    if (!identity) return;
    const view = await materializedViewOf(running, identity, node, sql);
    if (view.dependsOn.some((id) => isTemporary(running, id)))
      throw mistake(SqlState.featureNotSupported, 'materialized views must not use temporary tables or views');
    if (old) await replaceView(running, old, view);
    else running.transaction.edit({ put: view });
  });
}

function ownedView(running: Running, node: AlterTableStmt['relation']): MaterializedView {
  const view = running.binder().relation(nameOf(required(node)));
  if (view.kind !== 'materialized view')
    throw mistake(SqlState.wrongObjectType, `"${view.name}" is not a materialized view`);
  running.access.requireOwner(view);
  return view;
}

export function alterMaterializedView({ relation, cmds = [], missing_ok }: AlterTableStmt): Command {
  return definition('ALTER MATERIALIZED VIEW', async (running) => {
    if (missing_ok && !running.binder().find(nameOf(required(relation)))) return;
    let view = ownedView(running, relation);
    await running.lockObject(view.id, 'exclusive');
    for (const { subtype, def } of cmds.map((command) => expect(command, 'AlterTableCmd'))) {
      if (subtype !== 'AT_SetRelOptions')
        throw unsupported('this form of ALTER MATERIALIZED VIEW', { hint: 'Only SET (option = ...) is.' });
      const options = optionsOf(itemsOf(def));
      view = { ...view, onError: takeOnError(options) ?? view.onError };
      const parallelism = takeParallelism(options);
      refuseOthers(options, 'Only on_error and parallelism can be changed.');
      if (parallelism) await setParallelism(running, view, parallelism);
      if (view.remote && view.onError === 'fail') throw failingOnFlink();
    }
    running.transaction.edit({ put: view });
  });
}

/** There is nothing to do: the view is always current. */
export function refreshMaterializedView(node: RefreshMatViewStmt): Command {
  return definition('REFRESH MATERIALIZED VIEW', async (running) => {
    ownedView(running, consume(node, 'REFRESH MATERIALIZED VIEW', 'relation', 'concurrent').relation);
  });
}
