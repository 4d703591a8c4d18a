/** Gives the operators of one view their state, each part in a table of the LSM. */

import type { Keeper } from '../../executor/dataflow.ts';
import type { PaneCuts } from '../../executor/state/pane-cuts.ts';
import type { PaneSpace, StateCache, StateSpace, StoredTable } from '../../executor/state/state.ts';
import type { StreamNode } from '../../planner/stream-plan.ts';
import type { Run } from '../../storage/lsm/run.ts';
import type { TableId } from '../../storage/lsm/tree.ts';
import { panesPrefix, stateTable } from '../tables.ts';
import type { Tuning } from '../tuning.ts';
import type { StateBudget } from './state-budget.ts';

/** The LSM, or a worker's way to it. */
export interface StateTables {
  tree(table: TableId): StoredTable;
  write(table: TableId, run: Run): void;
  namesUnder(prefix: string): string[];
  makeRoom(): Promise<void>;
}

export interface StatePart {
  readonly operator: number;
  readonly table: TableId;
  readonly dirtyBytes: number;
}

interface StoredCache {
  readonly cache: StateCache;
  readonly operator: number;
  readonly table: TableId;
}

export class StoredState implements Keeper {
  readonly caches = new Set<StoredCache>();
  /** Set while other workers have state in the same tables. */
  cuts: PaneCuts | undefined;
  readonly #view: number;
  readonly #tables: StateTables;
  readonly #budget: StateBudget;
  readonly #tuning: Tuning;
  readonly #expired = new Set<TableId>();

  constructor(view: number, tables: StateTables, budget: StateBudget, tuning: Tuning) {
    this.#view = view;
    this.#tables = tables;
    this.#budget = budget;
    this.#tuning = tuning;
  }

  get parts(): StatePart[] {
    return Array.from(this.caches, ({ operator, table, cache }) => ({ operator, table, dirtyBytes: cache.dirtyBytes }));
  }

  of(operator: number): StateSpace {
    return this.#space(operator, (part) => stateTable(this.#view, operator, part));
  }

  isCrowded(node: StreamNode, takenBytes: number): boolean {
    return takenBytes >= this.#tuning.pieceBytes || this.#budget.isCrowdedBy(this.#cachesOf(node));
  }

  relieve(node: StreamNode): Promise<void> {
    this.#budget.relieve(this.#cachesOf(node));
    return this.#tables.makeRoom();
  }

  /** Writes back the state of these operators, which will not be used again. */
  close(operators: ReadonlySet<number>): void {
    const closed = [...this.caches].filter(({ operator }) => operators.has(operator));
    for (const { cache } of closed) cache.writeBack();
    this.release(closed);
  }

  /** Lets go of caches without writing them back. */
  release(caches: Iterable<StoredCache> = this.caches): void {
    for (const stored of caches) {
      this.caches.delete(stored);
      this.#budget.forget(stored.cache);
    }
  }

  /** Lets go of their tables too. */
  drop(caches: readonly StoredCache[] = [...this.caches]): void {
    this.release(caches);
    for (const { table } of caches) this.expire(table);
  }

  expire(table: TableId): void {
    this.#expired.add(table);
  }

  /** The tables for the caller to drop, which must wait until no worker can be using them. */
  takeExpired(): TableId[] {
    const tables = [...this.#expired];
    this.#expired.clear();
    return tables;
  }

  #cachesOf({ id }: StreamNode): StateCache[] {
    const caches: StateCache[] = [];
    for (const { operator, cache } of this.caches) if (operator === id) caches.push(cache);
    return caches;
  }

  #space(operator: number, tableOf: (part: number) => TableId): PaneSpace {
    const tables = this.#tables;
    const own: StoredCache[] = [];
    const prefix = (family: number): string => panesPrefix(this.#view, operator, family);
    return {
      residentEntries: this.#tuning.residentEntries,
      open: (part, create) => {
        const table = tableOf(part);
        const stored = {
          cache: create({ tree: () => tables.tree(table), write: (run) => tables.write(table, run) }),
          operator,
          table,
        };
        own.push(stored);
        this.caches.add(stored);
        return stored.cache;
      },
      cut: (family, time, wanted, horizon) =>
        this.cuts?.agree(stateTable(this.#view, operator, family), time, wanted, horizon) ?? wanted,
      pane: (family, { from, to }) => this.#space(operator, (part) => `${prefix(family)}${from}/${to}/${part}`),
      storedPanes(family) {
        const bounds = tables.namesUnder(prefix(family)).map((name) => name.split('/').map(Number));
        return [...new Map(bounds.map(([from, to]) => [from, { from, to }])).values()];
      },
      drop: () => this.drop(own),
    };
  }
}
