/** A session's temporary objects live in a schema of its own, which goes when the session does. */

import type { OnCommitAction } from 'libpg-query';
import type { Definition } from '../../catalog/definition.ts';
import { SqlError, SqlState, unsupported } from '../../types/errors.ts';
import { dropObjects } from './drop.ts';
import type { Running } from './statement.ts';

export function temporarySchemaName(processId: number): string {
  return `pg_temp_${processId}`;
}

/** The session whose temporary schema has this name, if it is one. */
export function temporaryOwner(schemaName: string): number | undefined {
  const [, processId] = /^pg_temp_(\d+)$/.exec(schemaName) ?? [];
  return processId === undefined ? undefined : Number(processId);
}

export function isTemporarySchema(object: Definition | undefined): boolean {
  return object?.kind === 'schema' && temporaryOwner(object.name) !== undefined;
}

export function isTransient(object: Definition): boolean {
  return object.kind === 'materialized view' && object.isTransient === true;
}

export function isTemporary({ catalog }: Running, id: number): boolean {
  return isTemporarySchema(catalog.find(catalog.get(id).schema));
}

/** Makes the schema if need be, and returns its name. */
export function openTemporarySchema({ catalog, engine, transaction, processId }: Running): string {
  const name = temporarySchemaName(processId);
  if (!catalog.schemaNamed(name))
    transaction.edit({ put: { kind: 'schema', id: engine.newObjectId(), schema: 0, name, dependsOn: [], sql: '' } });
  return name;
}

export async function dropTemporarySchema(running: Running): Promise<void> {
  const schema = running.catalog.schemaNamed(temporarySchemaName(running.processId));
  if (schema && !running.engine.following())
    await dropObjects(Object.create(running, { notice: { value() {} } }), [schema], true);
}

/** Sees to the ON COMMIT of a table that has just been made. */
export function arrangeOnCommit(running: Running, id: number, action: OnCommitAction = 'ONCOMMIT_NOOP'): void {
  if (action === 'ONCOMMIT_NOOP') return;
  if (!isTemporary(running, id))
    throw new SqlError(SqlState.invalidTableDefinition, 'ON COMMIT can only be used on temporary tables');
  if (action === 'ONCOMMIT_DELETE_ROWS') throw unsupported('ON COMMIT DELETE ROWS');
  if (action !== 'ONCOMMIT_DROP') return;
  const { transaction } = running;
  // Whatever has come to depend on it, this transaction has made or changed, and so has locked.
  transaction.beforeCommit.push((catalog) => {
    const doomed = new Set(catalog.find(id) ? [id] : []);
    for (const next of doomed) for (const dependent of catalog.dependents(next)) doomed.add(dependent.id);
    const table = [...doomed].map((each) => catalog.get(each)).find((each) => each.kind === 'table' && each.id !== id);
    if (table) throw unsupported(`ON COMMIT DROP of a table that table "${table.name}" uses`);
    for (const child of catalog.tablesReferringTo(id))
      transaction.edit({ put: { ...child, foreignKeys: child.foreignKeys.filter(({ parent }) => parent !== id) } });
    for (const drop of [...doomed].sort((a, b) => b - a)) transaction.edit({ drop });
  });
}
