/**
 * Making, adding, dropping and retyping a table's columns. No column ever moves, so views keep reading by position:
 * a new one goes last, and one that is dropped is only hidden.
 */

import type { ColumnDef, Constraint, Node, TypeName } from 'libpg-query';
import type { ColumnDefinition, Definition, Sequence } from '../../../catalog/definition.ts';
import { castIsFree } from '../../../functions/casts.ts';
import { type IndexExpressions, sharesKeys } from '../../../planner/access.ts';
import type { Binder } from '../../../planner/bind/binder.ts';
import { callBuiltin } from '../../../planner/bind/call.ts';
import { coerce, coerceForColumn, tryCoerce } from '../../../planner/bind/coerce.ts';
import { bindExpr, checkCollation } from '../../../planner/bind/expression.ts';
import { topScope } from '../../../planner/bind/scope.ts';
import { consume, expect, itemsOf, mistake, required, strings } from '../../../planner/bind/syntax.ts';
import { defaultOf, positionalScope } from '../../../planner/bind/target.ts';
import { bindTypeName } from '../../../planner/bind/type-name.ts';
import { columnAt, constant, type Expr } from '../../../planner/expr.ts';
import { fold } from '../../../planner/rewrite/fold.ts';
import { readsColumn, restore, store } from '../../../planner/stored.ts';
import { columnsIn, substitute } from '../../../planner/walk.ts';
import { SqlError, SqlState, unsupported } from '../../../types/errors.ts';
import { MAX_COLUMNS } from '../../../types/limits.ts';
import { type SqlType, Types, typeName, withoutModifiers } from '../../../types/type.ts';
import { checkParents, foreignKeysAround } from '../../transactions/foreign-keys.ts';
import { claimName, dependenciesOf, generatedName, type Identity } from '../define.ts';
import { dropObjects } from '../drop.ts';
import { newSequence, retyped } from '../sequence.ts';
import { isGeneration, useOf, withGenerated } from '../stream/columns.ts';
import { addConstraint, checkKeyTypes } from './constraints.ts';
import { indexUses, TableEditor } from './editor.ts';

const SERIALS: Readonly<Record<string, SqlType>> = {
  smallserial: Types.int2,
  serial2: Types.int2,
  serial: Types.int4,
  serial4: Types.int4,
  bigserial: Types.int8,
  serial8: Types.int8,
};

export interface BoundColumn {
  readonly column: ColumnDefinition;
  /** Those that belong to the table. */
  readonly constraints: readonly Constraint[];
  /** The options of the sequence that numbers it, if it is serial or an identity. */
  readonly sequence?: readonly Node[];
}

export function bindDefault(binder: Binder, node: Node | undefined, column: ColumnDefinition): string {
  return store(coerceForColumn(binder, bindExpr(topScope(binder, 'DEFAULT expressions'), node), column));
}

export function bindColumn(binder: Binder, node: ColumnDef): BoundColumn {
  const {
    colname: name = '',
    typeName: written,
    constraints = [],
  } = consume(node, 'a column', 'colname', 'typeName', 'constraints', 'is_local', 'collClause');
  const word = written?.arrayBounds ? '' : strings(written?.names).join('.');
  const serial = Object.hasOwn(SERIALS, word) ? SERIALS[word] : undefined;
  let column: ColumnDefinition = serial
    ? { name, type: serial, notNull: true }
    : { name, type: bindTypeName(binder, required(written)) };
  if (node.collClause) checkCollation(node.collClause, column.type);
  let sequence: readonly Node[] | undefined = serial && [];
  const others: Constraint[] = [];
  for (const constraint of constraints.map((each) => expect(each, 'Constraint'))) {
    const { contype, location } = constraint;
    if ((contype === 'CONSTR_DEFAULT' || contype === 'CONSTR_IDENTITY') && (sequence || column.default)) {
      throw mistake(SqlState.syntaxError, `multiple default values specified for column "${name}"`, location);
    }
    if (contype === 'CONSTR_DEFAULT') {
      column = { ...column, default: bindDefault(binder, constraint.raw_expr, column) };
    } else if (contype === 'CONSTR_IDENTITY') {
      column = { ...column, notNull: true, identity: constraint.generated_when === 'a' ? 'always' : 'by default' };
      sequence = constraint.options ?? [];
    } else if (contype === 'CONSTR_NOTNULL' || contype === 'CONSTR_NULL') {
      column = { ...column, notNull: contype === 'CONSTR_NOTNULL' };
    } else if (contype !== 'CONSTR_ATTR_NOT_DEFERRABLE' && contype !== 'CONSTR_ATTR_IMMEDIATE') {
      others.push({ ...constraint, keys: [{ String: { sval: name } }] });
    }
  }
  return { column, constraints: others, sequence };
}

/** Gives a column a sequence of its own, and the default that draws on it. */
export async function numberColumn(editor: TableEditor, position: number, options: readonly Node[]): Promise<void> {
  const { running, table } = editor;
  const { catalog, transaction } = running;
  const column = table.columns[position];
  const given = options.map((option) => expect(option, 'DefElem')).find(({ defname }) => defname === 'sequence_name');
  const name =
    strings(itemsOf(given?.arg)).at(-1) ??
    generatedName([table.name, column.name], 'seq', (taken) => catalog.objectNamed(table.schema, taken) !== undefined);
  const identity = (await claimName(running, { schema: catalog.get(table.schema).name, name })) as Identity;
  transaction.edit({
    put: { ...newSequence(identity, column.type, options), partOf: table.id, column: position, dependsOn: [table.id] },
  });
  const binder = running.binder();
  editor.updateColumn(position, {
    default: store(
      coerceForColumn(binder, callBuiltin(binder, 'nextval', [constant(identity.id, Types.regclass)]), column),
    ),
  });
}

export function sequencesOf({ running, table }: TableEditor, position?: number): Sequence[] {
  const owned = running.catalog.dependents(table.id).filter((object) => object.kind === 'sequence');
  return owned.filter(({ column }) => position === undefined || column === position);
}

function append(editor: TableEditor, column: ColumnDefinition, missing: Expr): number {
  const { columns } = editor.table;
  if (columns.length > MAX_COLUMNS)
    throw mistake(SqlState.tooManyColumns, `tables can have at most ${MAX_COLUMNS} columns`);
  editor.update({ columns: [...columns, { ...column, missing: store(missing) }] });
  return columns.length;
}

/** A column whose default is a constant is added without touching a row. */
export async function addColumn(editor: TableEditor, node: ColumnDef, ifNotExists: boolean): Promise<void> {
  const { running, table } = editor;
  const binder = running.binder();
  const { column: plain, constraints, sequence } = bindColumn(binder, node);
  const generations = [...table.columns.map(() => undefined), constraints.find(isGeneration)];
  const column = withGenerated(binder, { ...table, columns: [...table.columns, plain] }, generations)[
    table.columns.length
  ];
  if (table.columns.some(({ name, hidden }) => name === column.name && !hidden)) {
    const taken = `column "${column.name}" of relation "${table.name}" already exists`;
    if (!ifNotExists) throw mistake(SqlState.duplicateColumn, taken);
    return running.notice('NOTICE', SqlState.duplicateColumn, `${taken}, skipping`);
  }
  editor.dependOn(await dependenciesOf(running, binder));
  if (column.generated) editor.update({ timeZone: table.timeZone ?? running.call.timeZone });
  const value = column.generated ? restore<Expr>(column.generated) : fold(defaultOf(column), running.call);
  await editor.withoutIndexes(async () => {
    const position = append(editor, column, value.kind === 'constant' ? value : constant(null, column.type));
    if (sequence) await numberColumn(editor, position, sequence);
    if (sequence || value.kind !== 'constant')
      await editor.fill(position, sequence ? defaultOf(editor.table.columns[position]) : value);
    else if (column.notNull && value.value === null) await editor.checkRows();
  });
  for (const constraint of constraints.filter((each) => !isGeneration(each))) await addConstraint(editor, constraint);
}

/** The views and functions that read a column. */
function readersOf({ running, table }: TableEditor, position: number): Definition[] {
  return running.catalog.dependents(table.id).filter((object) => readsColumn(object, table.id, position));
}

function refuseUsed({ table }: TableEditor, position: number, change: string): void {
  const use = useOf(table, position);
  if (use) throw unsupported(`${change} a column that ${use} uses`);
}

function refuseKey({ table }: TableEditor, position: number, change: string): void {
  if (!table.key.some(({ column }) => column === position)) return;
  throw unsupported(`${change} a column of the primary key that a table was created with`, {
    hint: 'Its rows are stored by that key. Copy them to a new table.',
  });
}

export async function dropColumn(editor: TableEditor, position: number, cascade: boolean): Promise<void> {
  const { running, table } = editor;
  refuseUsed(editor, position, 'dropping');
  refuseKey(editor, position, 'dropping');
  const readers = readersOf(editor, position);
  if (readers.length > 0 && !cascade) {
    const column = `column ${table.columns[position].name} of table ${table.name}`;
    const detail = readers.map(({ kind, name }) => `${kind} ${name} depends on ${column}`).join('\n');
    throw new SqlError(
      SqlState.dependentObjectsStillExist,
      `cannot drop ${column} because other objects depend on it`,
      { detail, hint: 'Use DROP ... CASCADE to drop the dependent objects too.' },
    );
  }
  editor.update({
    checks: table.checks.filter(({ condition }) => !columnsIn([restore<Expr>(condition)]).has(position)),
    foreignKeys: table.foreignKeys.filter(({ columns }) => !columns.includes(position)),
  });
  await dropObjects(
    running,
    [...readers, ...sequencesOf(editor, position), ...editor.indexes.filter((index) => indexUses(index, position))],
    cascade,
  );
  editor.updateColumn(position, {
    hidden: true,
    notNull: false,
    default: undefined,
    identity: undefined,
    generated: undefined,
    comment: undefined,
  });
}

export function renameColumn(editor: TableEditor, position: number, name: string): void {
  editor.updateColumn(position, { name });
  const renamed = new Map([[position, editor.column(position)]]);
  const revise = (expr: Expr): Expr => substitute(expr, renamed);
  reviseChecks(editor, revise);
  for (const index of editor.indexes) {
    const { keys, conditions } = restore<IndexExpressions>(index.expressions);
    const columns = index.columns.with(position, { ...index.columns[position], name });
    editor.running.transaction.edit({
      put: { ...index, columns, expressions: store({ keys: keys.map(revise), conditions: conditions.map(revise) }) },
    });
  }
}

function reviseChecks(editor: TableEditor, revise: (expr: Expr) => Expr): void {
  editor.update({
    checks: editor.table.checks.map(({ name, condition }) => ({
      name,
      condition: store(revise(restore<Expr>(condition))),
    })),
  });
}

/** Unless the stored bytes stay the same, the values go to a new place in the row, and the old place is hidden. */
export async function retypeColumn(
  editor: TableEditor,
  position: number,
  written: TypeName,
  using: Node | undefined,
): Promise<void> {
  const { running, table } = editor;
  const binder = running.binder();
  const old = table.columns[position];
  const type = bindTypeName(binder, written);
  refuseUsed(editor, position, 'converting');
  if (old.generated) throw unsupported('converting a generated column');
  const [reader] = readersOf(editor, position);
  if (reader) {
    throw new SqlError(SqlState.featureNotSupported, 'cannot alter type of a column used by a view or rule', {
      detail: `${reader.kind} ${reader.name} depends on column "${old.name}"`,
    });
  }
  const converted = (expr: Expr, what: string): Expr => {
    const result = tryCoerce(binder, expr, type, 'assignment');
    if (result) return result;
    throw mistake(
      SqlState.datatypeMismatch,
      `${what} "${old.name}" cannot be cast automatically to type ${typeName(type)}`,
      undefined,
      'You might need to specify USING.',
    );
  };
  const value = converted(
    using ? bindExpr(positionalScope(binder, table, 'check constraints'), using) : editor.column(position),
    'column',
  );
  const fallback = old.default && store(converted(restore<Expr>(old.default), 'default for column'));
  const keepsBytes = !using && castIsFree(old.type, type);
  if (!keepsBytes) refuseKey(editor, position, 'converting');
  editor.dependOn(await dependenciesOf(running, binder));

  // Expressions were bound for the old type. They go on working only where the new one can stand for it.
  const retypedColumn = columnAt(position, old.name, type);
  const revise = (expr: Expr): Expr => {
    if (expr.kind === 'column' && expr.id === position) return retypedColumn;
    if (!columnsIn([expr]).has(position)) return expr;
    if (!sharesKeys(old.type, type))
      throw unsupported(`converting column "${old.name}" while a check or an index expression uses it`);
    return substitute(
      expr,
      new Map([[position, coerce(binder, retypedColumn, withoutModifiers(old.type), 'explicit')]]),
    );
  };
  await editor.withoutIndexes(async () => {
    reviseChecks(editor, revise);
    if (keepsBytes) return editor.updateColumn(position, { type, default: fallback });
    const place = table.columns.length;
    editor.update({
      columns: [
        ...table.columns,
        { name: old.name, type: old.type, hidden: true, missing: old.missing, place: old.place ?? position },
      ],
    });
    editor.updateColumn(position, { type, default: fallback, place, missing: store(constant(null, type)) });
    await editor.fill(position, substitute(value, new Map([[position, columnAt(place, old.name, old.type)]])));
  }, revise);

  for (const sequence of old.identity ? sequencesOf(editor, position) : [])
    running.transaction.edit({ put: retyped(sequence, type) });
  for (const { child, key, parent } of foreignKeysAround(running.catalog, editor.table)) {
    const isInvolved =
      (child.id === table.id && key.columns.includes(position)) ||
      (parent.id === table.id && key.parentColumns.includes(position));
    if (!isInvolved) continue;
    checkKeyTypes(child, key, parent);
    if (using) await new TableEditor(running, child.id).scan((rows) => checkParents(running, child, key, rows));
  }
}
