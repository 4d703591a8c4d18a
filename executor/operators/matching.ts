/** What all kinds of join have in common: their keys, and what they say about a left row with or without a match. */

import { typesOf } from '../../catalog/definition.ts';
import type { NodeOf, StreamNode } from '../../planner/stream-plan.ts';
import { type Batch, negated, select } from '../../types/batch.ts';
import { NULL, nullColumn, ValueColumn } from '../../types/column.ts';
import { type RowKeys, rowKeys } from '../state/row-keys.ts';

export const LEFT = 0;
export const RIGHT = 1;

type JoinNode = NodeOf<'join' | 'threshold' | 'asof'>;

export class JoinKeys {
  /** Those of the batch at hand. */
  readonly current: RowKeys;
  /** A NULL in one of these matches nothing. */
  readonly #strict: readonly number[];

  /** `compared` are further columns that match nothing when they are NULL. */
  constructor(node: JoinNode, side: 'left' | 'right', input: StreamNode, compared: readonly number[] = []) {
    this.current = rowKeys(
      typesOf(input),
      node.keys.map((key) => key[side]),
    );
    this.#strict = [...node.keys.filter((key) => !key.matchesNull).map((key) => key[side]), ...compared];
  }

  /** Separates the rows that cannot match, and makes the keys of the others current. */
  split(batch: Batch): { keyed: Batch; unmatchable?: Batch } {
    const nullable = this.#strict.map((column) => batch.columns[column].tags).filter((tags) => tags.includes(NULL));
    const canMatch = (row: number): boolean => nullable.every((tags) => tags[row] !== NULL);
    const keyed = nullable.length === 0 ? batch : select(batch, canMatch);
    this.current.fill(keyed);
    return { keyed, unmatchable: keyed === batch ? undefined : select(batch, (row) => !canMatch(row)) };
  }
}

/** What a join emits, pairs aside, for left rows that have a match, or have none. */
export function verdicts(node: JoinNode, left: Batch, hasMatch: boolean): Batch[] {
  if (left.length === 0 || node.type === 'inner') return [];
  if (node.type === 'mark') {
    const mark = new ValueColumn(left.length, true);
    mark.numbers.fill(Number(hasMatch));
    return [{ ...left, columns: [...left.columns, mark] }];
  }
  if (hasMatch !== (node.type === 'semi')) return [];
  const padding = node.columns.slice(left.columns.length).map(({ type }) => nullColumn(type, left.length));
  return [{ ...left, columns: [...left.columns, ...padding] }];
}

export function mixedVerdicts(node: JoinNode, left: Batch, hasMatch: (row: number) => boolean): Batch[] {
  return [
    ...verdicts(node, select(left, hasMatch), true),
    ...verdicts(
      node,
      select(left, (row) => !hasMatch(row)),
      false,
    ),
  ];
}

/** For left rows that have just gained their first match, or lost their last. */
export function changedVerdicts(node: JoinNode, left: Batch, hasMatch: boolean): Batch[] {
  return [...verdicts(node, negated(left), !hasMatch), ...verdicts(node, left, hasMatch)];
}
