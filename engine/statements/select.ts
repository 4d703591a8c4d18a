/** SELECT, and its kin VALUES and TABLE. */

import type { SelectStmt } from 'libpg-query';
import { repeated } from '../../executor/once.ts';
import type { Binder } from '../../planner/bind/binder.ts';
import { bindLocking } from '../../planner/bind/locking.ts';
import { bindQuery } from '../../planner/bind/query.ts';
import { type BoundQuery, branchOf, topScope } from '../../planner/bind/scope.ts';
import { contains, functionOf } from '../../planner/expr.ts';
import type { Query } from '../../planner/plan.ts';
import { keptForm } from '../../planner/template.ts';
import { exprsOf, nodesOf } from '../../planner/walk.ts';
import type { Batch } from '../../types/batch.ts';
import type { ResultColumn } from '../api.ts';
import { selectLocking } from './locking.ts';
import { collect } from './pieces.ts';
import { Reading } from './reading.ts';
import { type Command, each } from './statement.ts';

export function bindTopQuery(binder: Binder, node: SelectStmt): BoundQuery {
  return bindQuery(topScope(binder, 'SELECT'), node);
}

export function queryOf(bound: BoundQuery): Query {
  return { ...branchOf(bound), order: bound.order };
}

export function resultColumns({ outputs }: BoundQuery): ResultColumn[] {
  return outputs.map(({ name, column, origin }) => ({ name, type: column.type, origin }));
}

export function select(binder: Binder, node: SelectStmt): Command {
  if (node.lockingClause) return selectLocking(bindLocking(binder, node));
  const bound = bindTopQuery(binder, node);
  const waits = [...nodesOf(bound.plan)]
    .flatMap(exprsOf)
    .some((expr) => contains(expr, (part) => part.kind === 'call' && functionOf(part.fn).waits === true));
  const query = keptForm(binder, queryOf(bound));
  return {
    columns: resultColumns(bound),
    isReusable: true,
    async run(running) {
      const reading = new Reading(running, [query]);
      const found = await reading.lookUp(reading.plans[0]);
      if (found) reading.close();
      const batches = found ? each(found.length > 0 ? [found] : []) : rowsOf(reading, running.engine.tuning.batchRows);
      return {
        batches: waits ? each(await collect(running, batches)) : batches,
        tag: (rowCount) => `SELECT ${rowCount}`,
      };
    },
  };
}

async function* rowsOf(reading: Reading, batchRows: number): AsyncGenerator<Batch> {
  try {
    yield* repeated(reading.run(reading.plans[0]), batchRows);
  } finally {
    reading.close();
  }
}
