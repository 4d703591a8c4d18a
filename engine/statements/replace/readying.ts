/**
 * What a commit does before it can replace views. Until its last step, every failure leaves the old definitions.
 *
 * 1. Commit a draft of each new definition, and one of its difference from the old. Wait until they are built.
 * 2. Take a checkpoint, so that no replay can meet them half built. Merge each difference down to what really differs.
 * 3. Commit the transaction. Its step lets the drafts take over, and hands on the differences.
 */

import { type Catalog, type CatalogEdit, discardsOf } from '../../../catalog/catalog.ts';
import {
  commonPositions,
  type Dataflowing,
  type Definition,
  hasDataflow,
  homeOf,
  type MaterializedView,
} from '../../../catalog/definition.ts';
import { readsRelation, toleranceOf } from '../../../planner/reliance.ts';
import { forEach } from '../../../types/deferred.ts';
import { SqlError, SqlState } from '../../../types/errors.ts';
import type { Difference } from '../../steps/record.ts';
import { readViewErrors } from '../../steps/view-errors.ts';
import { errorsTable, rowsTable } from '../../tables.ts';
import type { Readied } from '../../transactions/block.ts';
import type { Transaction } from '../../transactions/transaction.ts';
import { catchUp, upstreamOf } from '../builds.ts';
import type { Running } from '../statement.ts';
import { differenceOf, draftsOf } from './drafts.ts';
import { cannotReplace } from './replace.ts';

export async function readyReplacements(running: Running, transaction: Transaction): Promise<Readied | undefined> {
  const { stepper, lsm, newObjectId } = running.engine;
  const committed = stepper.published.catalog;
  const edited = transaction.catalogOver(committed);
  const isAt = (catalog: Catalog, object: Definition): boolean => {
    const found = catalog.find(object.id);
    return found !== undefined && homeOf(found) === homeOf(object);
  };
  const isRehoused = (edit: CatalogEdit): edit is { put: Dataflowing } =>
    'put' in edit && homeOf(edit.put) !== edit.put.id && !isAt(committed, edit.put);
  if (!transaction.edits.some(isRehoused)) return undefined;
  // A definition that the transaction has gone on to replace or drop is never built.
  const edits = transaction.edits.filter((edit) => !isRehoused(edit) || isAt(edited, edit.put));
  const ids = new Set(edits.filter(isRehoused).map(({ put }) => put.id));
  const replacements = [...ids].filter((id) => committed.find(id)).map((id) => edited.get(id) as Dataflowing);
  if (replacements.length === 0) return { parts: { edits } };
  if (running.settings.get('background_ddl') === 'on')
    running.notice(
      'NOTICE',
      SqlState.successfulCompletion,
      'a replacement is built before its commit, also under background_ddl',
    );

  const drafts = draftsOf(replacements, edited, committed);
  const changes = replacements.flatMap((now) => {
    const old = committed.get(now.id) as MaterializedView;
    return now.kind === 'materialized view' ? { old, now, draft: differenceOf(newObjectId(), old, now) } : [];
  });
  const all = [...drafts, ...changes.map(({ draft }) => draft)];
  const begun = stepper.commit({ edits: all.map((put) => ({ put })), writes: [] }, 'off');
  transaction.defer(() => {
    if (!isAt(stepper.published.catalog, replacements[0]))
      void stepper.commit({ edits: discardsOf(all), writes: [] }, 'off');
  });
  await running.wait(begun);
  await awaitDrafts(
    running,
    all,
    changes.map(({ old }) => old.id),
    replacements.map(homeOf),
  );
  await running.wait(stepper.checkpoints.request());
  for (const { draft } of changes) await running.wait(lsm.consolidate(rowsTable(draft.id)));

  const differences = changes.map(({ old, now, draft }) => ({
    view: old.id,
    draft: draft.id,
    positions: commonPositions(old.columns, now.columns),
  }));
  const stays = (reader: Definition): reader is Dataflowing => hasDataflow(reader) && isAt(edited, reader);
  return {
    parts: { edits: [...edits, ...differences.map(({ draft }) => ({ drop: draft }))], differences },
    async check() {
      const failure = all.map(({ id }) => stepper.network.runners.get(id)?.progress.failure).find(Boolean);
      if (failure) return new SqlError(failure.code, `the new definition has stopped: ${failure.message}`);
      const refusals = [
        ...changes.map(({ old, now }) => newErrorOf(running, transaction, edited, old, now)),
        ...differences.map((difference) => refusalOf(running, difference, stays)),
      ];
      return (await Promise.all(refusals).catch((error: SqlError) => [error])).find(Boolean);
    },
  };
}

/** A reader that is still scanning an old view goes by the order of its rows, so it must get to the end first. */
async function awaitDrafts(
  running: Running,
  drafts: readonly Definition[],
  olds: readonly number[],
  news: readonly number[],
): Promise<void> {
  const { network, published } = running.engine.stepper;
  const scanners = [...network.building].filter(({ progress }) => olds.some((id) => id in progress.scans));
  const runners = new Set([...drafts.flatMap(({ id }) => network.runners.get(id) ?? []), ...scanners]);
  // An old view's sources matter only to its own build. A broken one may be why it is being replaced.
  const unbuilt = [...olds, ...scanners.flatMap(({ id, definition }) => (definition.draft ? [] : id))];
  const sources = upstreamOf(running, [...news, ...unbuilt.filter((id) => published.building.has(id))]);
  await catchUp(running, [...runners], sources, false);
}

/** A view that can be read must not give way to one that cannot. The transaction's own writes may yet correct its rows. */
async function newErrorOf(
  { engine: { lsm } }: Running,
  transaction: Transaction,
  edited: Catalog,
  old: MaterializedView,
  now: MaterializedView,
): Promise<SqlError | undefined> {
  if (now.onError === 'skip' || edited.upstream(now.id).some(({ id }) => transaction.hasWritten(id))) return undefined;
  const tables = [old, now].map((view) => errorsTable(homeOf(view)));
  const snapshot = lsm.snapshot(tables);
  const [[before], [error]] = await Promise.all(tables.map((table) => readViewErrors(snapshot.tree(table), 1))).finally(
    snapshot.release,
  );
  if (!error || (before && old.onError === 'fail')) return undefined;
  return new SqlError(error.code, error.message, {
    detail: `A row of the new definition of materialized view "${now.name}" fails, so the old one stays.`,
    hint: "Correct the query or its input, or give it on_error = 'skip'.",
  });
}

/** Call it between steps. */
async function refusalOf(
  running: Running,
  { view, draft }: Difference,
  stays: (reader: Definition) => reader is Dataflowing,
): Promise<SqlError | undefined> {
  const { stepper, lsm } = running.engine;
  const { catalog } = stepper.published;
  const old = catalog.get(view) as MaterializedView;
  const readers = catalog
    .downstream(view)
    .filter(stays)
    .filter((reader) => readsRelation(reader, view));
  const [strict, growing] = ['none', 'additions'].map((kind) =>
    readers.find((each) => toleranceOf(each, old) === kind),
  );
  const reader = strict ?? growing;
  if (!reader) return undefined;
  const snapshot = lsm.snapshot([rowsTable(draft)]);
  let isTolerated = true;
  try {
    await forEach(snapshot.tree(rowsTable(draft)).scan(), ({ weight }) => (isTolerated = !strict && weight > 0));
  } finally {
    snapshot.release();
  }
  const reason = strict ? 'cannot take a change to rows of the past' : 'cannot take back the rows that would go';
  return isTolerated ? undefined : cannotReplace(running, old, reader, reason);
}
