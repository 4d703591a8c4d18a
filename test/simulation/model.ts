/**
 * What the database should hold, worked out in the plainest way. Every relation has the columns `id`, `k` and `v`,
 * so that any query can be built on any of them. No name is used twice.
 */

import type { Offsets, Topic } from './connectors.ts';

export type Row = readonly [id: number, k: number, v: number];

export interface Query {
  readonly sql: string;
  readonly inputs: readonly Relation[];
  /** Given the rows of each input. */
  evaluate(...inputs: Row[][]): Row[];
}

export interface Relation {
  /** As DROP names it. */
  readonly kind: 'TABLE' | 'SOURCE' | 'MATERIALIZED VIEW' | 'INDEX' | 'SINK';
  readonly name: string;
  /** Dropping one of these drops it too. */
  readonly inputs: readonly Relation[];
  /** Its first. A replacement has the same inputs. */
  readonly query?: Query;
  /** For a source, or a table that a connector fills: its records, and the view that counts those read so far. */
  readonly topic?: Topic;
  counter?: Relation;
  readonly hasKey?: boolean;
  /** Someone has tried to drop it, so a statement may find it gone. */
  isDoomed?: boolean;
}

/** These relations, and all that they are built on. */
export function upstream(relations: readonly Relation[]): Relation[] {
  return [...new Set(relations.flatMap((relation) => [relation, ...upstream(relation.inputs)]))];
}

export function sourcesUnder(relations: readonly Relation[]): Relation[] {
  return upstream(relations).filter(({ topic }) => topic);
}

export function mayBeGone(relation: Relation): boolean {
  return upstream([relation]).some(({ isDoomed }) => isDoomed);
}

/** What one statement did. */
export type Effect = (state: State) => void;

export class State {
  relations: Relation[] = [];
  readonly replacements = new Map<Relation, Query>();
  readonly #tables = new Map<Relation, Map<number, Row>>();

  constructor(effects: readonly Effect[]) {
    for (const effect of effects) effect(this);
  }

  drop(dropped: Relation): void {
    this.relations = this.relations.filter((relation) => !upstream([relation]).includes(dropped));
  }

  /** By id. */
  table(relation: Relation): Map<number, Row> {
    if (!this.#tables.has(relation)) this.#tables.set(relation, new Map());
    return this.#tables.get(relation);
  }

  answer({ inputs, evaluate }: Query, read: ReadonlyMap<Relation, Offsets>): Row[] {
    const rowsOf = (relation: Relation): Row[] => {
      if (relation.query) return this.answer(this.replacements.get(relation) ?? relation.query, read);
      return relation.topic ? relation.topic.upTo(read.get(relation)) : [...this.table(relation).values()];
    };
    return evaluate(...inputs.map(rowsOf));
  }
}
