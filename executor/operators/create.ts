/** The list of operators. */

import { typesOf } from '../../catalog/definition.ts';
import type { NodeOf, StreamNode } from '../../planner/stream-plan.ts';
import { type Batch, batchOf, negated } from '../../types/batch.ts';
import { type Evaluation, evaluate, filterer, projector } from '../expr/kernels.ts';
import { Aggregate } from './aggregate/aggregate.ts';
import { expand } from './expand.ts';
import { Join } from './join.ts';
import { Leaders } from './leaders.ts';
import { Limit } from './limit.ts';
import type { Operator, OperatorContext, Runtime } from './operator.ts';
import { Recursive } from './recursive.ts';
import { sort } from './sort.ts';
import { Threshold } from './threshold.ts';
import { AsOf } from './time/asof.ts';
import { Numbering } from './time/numbering.ts';
import { paned } from './time/paned.ts';
import { joinAtProcessTime } from './time/process-time.ts';
import { Session } from './time/session.ts';
import { Sweep } from './time/sweep.ts';
import { TopN } from './top-n.ts';
import { Window } from './window/window.ts';

export type Mapping = (batch: Batch) => Batch;

export function isMapping(node: StreamNode): node is NodeOf<'filter' | 'project'> {
  return node.kind === 'filter' || node.kind === 'project';
}

export function mappingOf(node: NodeOf<'filter' | 'project'>, evaluation: Evaluation): Mapping {
  return node.kind === 'filter' ? filterer(node.conditions, evaluation) : projector(node.exprs, evaluation);
}

function mapping(map: Mapping): Operator {
  return { push: (_, batch) => [map(batch)] };
}

/** Nodes with no inputs pass on what they are given from outside. */
export function createOperator(node: StreamNode, context: OperatorContext): Operator {
  switch (node.kind) {
    case 'read':
    case 'port':
    case 'values':
    case 'union':
      return mapping((batch) => batch);
    case 'filter':
    case 'project':
      return mapping(mappingOf(node, context));
    case 'negate':
      return mapping(negated);
    case 'expand':
      return expand(node, context);
    case 'join':
      return node.atProcessTime ? joinAtProcessTime(node, context) : new Join(node, context);
    case 'asof':
      return new AsOf(node as NodeOf<'asof'>, context);
    case 'threshold':
      return new Threshold(node as NodeOf<'threshold'>, context);
    case 'aggregate':
      return paned(node, context, (own) => new Aggregate(node, own));
    case 'topN':
      return paned(node, context, (own) => new (node.leaders ? Leaders : TopN)(node, own));
    case 'window':
      return paned(node, context, (own) => new Window(node, own));
    case 'session':
      return new Session(node, context);
    case 'numbering':
      return new Numbering(node, context);
    case 'sweep':
      return new Sweep(node, context);
    case 'recursive':
      return new Recursive(node, context);
    case 'sort':
      return sort(node, context);
    case 'limit':
      return new Limit(node);
  }
}

export function* valuesOf(node: NodeOf<'values'>, runtime: Omit<Runtime, 'state'>): Generator<Batch> {
  for (let start = 0; start < node.rows.length; start += runtime.batchRows) {
    const rows = node.rows.slice(start, start + runtime.batchRows).map((exprs) => evaluate(exprs, runtime));
    yield batchOf(
      typesOf(node),
      rows.filter((row) => row !== undefined),
    );
  }
}
