/** Answers the catalog's functions for one session. Each answer comes from the catalog as the session then sees it. */

import type { Access } from '../../catalog/access.ts';
import type { Catalog } from '../../catalog/catalog.ts';
import { type Definition, homeOf, isStored, type Schema } from '../../catalog/definition.ts';
import { DATABASE_ID } from '../../catalog/system.ts';
import type { Introspection } from '../../functions/catalog/introspection.ts';
import type { Expr } from '../../planner/expr.ts';
import { restore } from '../../planner/stored.ts';
import type { TextContext } from '../../types/codec.ts';
import { SqlError, SqlState } from '../../types/errors.ts';
import { accessInquiries } from '../access/inquiries.ts';
import type { Engine } from '../engine.ts';
import type { SessionSettings } from '../session-settings.ts';
import { isTemporarySchema } from '../statements/temporary.ts';
import { rowsTable } from '../tables.ts';
import { definitionOf } from './definitions.ts';
import { deparse } from './deparse.ts';
import { Names } from './names.ts';
import { relationsOf } from './relations.ts';
import { listingTable } from './rows/dependencies.ts';

export interface SessionView {
  readonly engine: Engine;
  readonly settings: SessionSettings;
  catalog(): Catalog;
  access(): Access;
  context(): TextContext;
  /** `withImplicit` adds the schemas that are searched although the setting does not name them. */
  searchPath(withImplicit: boolean): readonly Schema[];
}

export function sessionCatalog({ engine, settings, catalog, access, context, searchPath }: SessionView): Introspection {
  const names = (): Names => new Names(catalog(), searchPath(true));
  const bytesOf = (objects: readonly Definition[]): number =>
    objects.reduce((sum, object) => sum + engine.lsm.published(rowsTable(homeOf(object))).entryBytes, 0);
  return {
    nameOf: (kind, oid) => names().nameOf(kind, oid),
    oidOf: (kind, name) => names().oidOf(kind, name),
    isVisible: (kind, oid) => names().isVisible(kind, oid),
    searchPath: (withImplicit) => searchPath(withImplicit).map(({ name }) => name),
    temporarySchema: () => searchPath(true).find(isTemporarySchema)?.id,
    isTemporarySchema: (oid) => isTemporarySchema(catalog().find(oid)),
    formatType: (oid, typmod) => names().formatType(oid, typmod),
    definition: (what, oid, pretty = false, column = 0) =>
      definitionOf(what, oid, column, { names: names(), context: context(), pretty }),
    ...accessInquiries(access),
    set: (name, value, isLocal) => settings.set(name, value, isLocal),

    expression(tree, oid, pretty) {
      const relation = catalog().find(oid);
      const style = { columns: relation && 'columns' in relation ? relation.columns : [], context: context(), pretty };
      return [restore<Expr | Expr[]>(tree)]
        .flat()
        .map((expr) => deparse(expr, style))
        .join(', ');
    },

    comment(oid, column, table) {
      const object = catalog().find(oid);
      if (!object || (table !== undefined && table !== listingTable(object))) return undefined;
      if (column === 0) return object.comment;
      return relationsOf(catalog())
        .all.get(oid)
        ?.attributes.find(({ number }) => number === column)?.comment;
    },

    ownedSequence(oid, column) {
      const relations = relationsOf(catalog());
      const table = relations.all.get(oid);
      const attribute = table?.attributes.find(({ name }) => name === column);
      if (!attribute) {
        throw new SqlError(SqlState.undefinedColumn, `column "${column}" of relation "${table?.name}" does not exist`);
      }
      const sequence = relations.sequenceOf(oid, attribute);
      return sequence && names().qualified(sequence);
    },

    lastValue(oid) {
      const sequence = catalog().find(oid);
      if (!sequence) return undefined;
      if (sequence.kind !== 'sequence')
        throw new SqlError(SqlState.wrongObjectType, `"${sequence.name}" is not a sequence`);
      if (!access().has(sequence, 'select') && !access().has(sequence, 'usage')) return undefined;
      const { value, isCalled } = engine.sequences.counter(sequence);
      return isCalled ? BigInt(value) : undefined;
    },

    size(oid) {
      if (oid === DATABASE_ID) return { rows: bytesOf(catalog().all().filter(isStored)), indexes: 0 };
      const listed = relationsOf(catalog()).all.get(oid);
      const stored =
        listed?.definition && isStored(listed.definition) && listed.definition.id === oid ? [listed.definition] : [];
      return listed && { rows: bytesOf(stored), indexes: bytesOf(catalog().indexesOf(oid)) };
    },
  };
}
