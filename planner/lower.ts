/** From an optimized logical plan to a stream plan. */

import type { Catalog } from '../catalog/catalog.ts';
import { assert, SqlError, SqlState } from '../types/errors.ts';
import type { KeyPart } from '../types/key.ts';
import type { AccessChooser } from './access.ts';
import { type ColumnRef, columnAt, type Expr, isHarmless, isVolatile, MIRRORED, withArgs } from './expr.ts';
import { fuse } from './fuse.ts';
import { withLookups } from './lookups.ts';
import {
  type Branch,
  type Expiry,
  type FrameBound,
  type Horizon,
  idsOf,
  type Join,
  outputs,
  type Plan,
  type PointJoin,
  type Query,
  type Recursive,
  type Scan,
  type Share,
  type SortKey,
  type TopN,
  withColumns,
} from './plan.ts';
import { bare, isAppendOnly, isEquality, sidesOf } from './properties.ts';
import {
  type Access,
  type Limit,
  type Operation,
  PLAN_VERSION,
  type StreamNode,
  type StreamPlan,
} from './stream-plan.ts';
import { openLoops } from './walk.ts';

/** The numbers of a view's tables of state have room for this many. */
const MAX_OPERATORS = 16_000;
const MAX_CALLS = 1000;
/** A row that joins the leaders costs as much as they are many. */
const MAX_LEADERS = 200;

export interface Lowering {
  readonly catalog: Catalog;
  /** Given for a query that runs once, which may use keys and indexes. */
  readonly once?: AccessChooser;
}

/** A node, and the logical columns at its positions. */
interface Stream {
  readonly node: StreamNode;
  readonly columns: readonly ColumnRef[];
}

/** The recursion whose body is being lowered. */
interface Loop {
  readonly id: number;
  /** Lowers a plan that does not depend on the loop outside the body, and says where its rows come in. */
  port(plan: Plan): { port: number; columns: readonly ColumnRef[] };
}

export function lower(query: Query, lowering: Lowering): StreamPlan {
  const graph = new Graph(lowering, { count: 0 });
  graph.select(graph.sorted(query.plan, lowering.once ? query.order : []), query.columns, true);
  const plan = { version: PLAN_VERSION, nodes: graph.nodes };
  return lowering.once ? withLookups(plan, lowering.once) : { ...plan, nodes: fuse(plan.nodes) };
}

function positionOf(column: ColumnRef, columns: readonly ColumnRef[]): number {
  const position = columns.findIndex(({ id }) => id === column.id);
  assert(position >= 0, `column ${column.name} is in the input`);
  return position;
}

function positioned<T extends Expr>(expr: T, columns: readonly ColumnRef[]): T {
  if (expr.kind === 'column') return columnAt(positionOf(expr, columns), expr.name, expr.type) as T;
  return withArgs(expr, (arg) => positioned(arg, columns)) as T;
}

function keyParts(order: readonly SortKey[], columns: readonly ColumnRef[]): KeyPart[] {
  return order.map((key) => ({ ...key, column: positionOf(key.column, columns) }));
}

/** `expiries` are by port. */
function limitsOf(expiries: readonly (Expiry | undefined)[], inputs: readonly Stream[]): Limit[] | undefined {
  const limits = expiries.flatMap((expiry, port) =>
    expiry
      ? [{ port, column: positionOf(expiry.column, inputs[port].columns), horizon: { frontier: expiry.frontier } }]
      : [],
  );
  return limits.length > 0 ? limits : undefined;
}

class Graph {
  readonly nodes: StreamNode[] = [];
  readonly #lowering: Lowering;
  readonly #ids: { count: number };
  readonly #shares = new Map<Share, Stream>();
  readonly #loop: Loop | undefined;

  constructor(lowering: Lowering, ids: { count: number }, loop?: Loop) {
    this.#lowering = lowering;
    this.#ids = ids;
    this.#loop = loop;
  }

  /** Only these columns, in this order. */
  select(input: Stream, columns: readonly ColumnRef[], asLast = false): Stream {
    const isSame = columns.length === input.columns.length && columns.every(({ id }, i) => id === input.columns[i].id);
    if (isSame && (!asLast || input.node === this.nodes.at(-1))) return input;
    return this.#project(input, columns, columns);
  }

  sorted(plan: Plan, order: readonly SortKey[]): Stream {
    if (order.length === 0) return this.stream(plan);
    const inOrder = this.#inOrder(plan, order);
    if (inOrder) return inOrder;
    const input = this.stream(plan);
    return this.#add({ kind: 'sort', order: keyParts(order, input.columns) }, [input], input.columns);
  }

  stream(plan: Plan): Stream {
    if (this.#loop && !openLoops(plan).includes(this.#loop.id)) {
      const { port, columns } = this.#loop.port(plan);
      return this.#add({ kind: 'port', port }, [], columns, false);
    }
    switch (plan.kind) {
      case 'scan':
        return this.#read(plan);
      case 'values':
        return this.#add({ kind: 'values', rows: plan.rows }, [], plan.columns);
      case 'feedback':
        return this.#add({ kind: 'port', port: 0 }, [], plan.columns, false);
      case 'shared': {
        const source = this.#shares.get(plan.share) ?? this.stream(plan.share.plan);
        this.#shares.set(plan.share, source);
        const exprs = plan.sources.map((id) => source.columns.find((column) => column.id === id) as ColumnRef);
        return this.#project(source, exprs, plan.columns);
      }
      case 'union':
        return this.#add(
          { kind: 'union' },
          plan.branches.map((branch) => this.#branch(branch)),
          plan.columns,
        );
      case 'join':
      case 'pointJoin':
        return this.#join(plan);
      case 'recursive':
        return this.#recursive(plan);
      case 'filter': {
        const { input, conditions } = plan;
        const access = input.kind === 'scan' ? this.#lowering.once?.(input, conditions, []) : undefined;
        return this.#unary(plan, input.kind === 'scan' ? this.#read(input, access) : this.stream(input));
      }
      case 'topN':
        return this.#limit(plan) ?? this.#unary(plan, this.stream(plan.input));
      default:
        return this.#unary(plan, this.stream(plan.input));
    }
  }

  #unary(plan: Extract<Plan, { input: Plan }>, input: Stream): Stream {
    const { columns } = input;
    const at = <T extends Expr>(expr: T): T => positioned(expr, columns);
    const positions = (list: readonly ColumnRef[]): number[] => list.map((column) => positionOf(column, columns));
    const limit = (column: ColumnRef, horizon: Horizon): Limit[] => [
      { port: 0, column: positionOf(column, columns), horizon },
    ];
    const changing = (
      operation: Operation,
      result: readonly ColumnRef[],
      limits = limitsOf(['expiry' in plan ? plan.expiry : undefined], [input]),
    ): Stream => this.#add({ ...operation, limits }, [input], result, this.#isFinal(plan));
    switch (plan.kind) {
      case 'filter':
        return this.#add({ kind: 'filter', conditions: plan.conditions.map(at) }, [input], columns);
      case 'project':
        return this.#project(
          input,
          plan.assignments.map(({ expr }) => expr),
          outputs(plan),
        );
      case 'expand': {
        const calls = plan.calls.map((call) => ({ ...call, args: call.args.map(at) }));
        return this.#add({ kind: 'expand', calls }, [input], [...columns, ...plan.columns]);
      }
      case 'aggregate': {
        const calls = plan.calls.map((call, i) => ({
          ...call,
          column: columnAt(plan.groups.length + i, call.column.name, call.column.type),
          args: call.args.map(at),
          direct: call.direct.map((expr) => positioned(expr, outputs(plan))),
          filter: call.filter && at(call.filter),
          order: call.order.map((key) => ({ ...key, column: at(key.column) })),
        }));
        return changing({ kind: 'aggregate', groups: positions(plan.groups), calls }, outputs(plan));
      }
      case 'topN': {
        const { offset, limit, withTies } = plan;
        const order = keyParts(plan.order, columns);
        const onlyGrows = input.node.appendOnly && !this.#isFinal(plan);
        const leaders =
          onlyGrows && (limit ?? Infinity) <= MAX_LEADERS && offset === 0 && !withTies ? 'plain' : undefined;
        return changing(
          { kind: 'topN', partition: positions(plan.partition), order, offset, limit, withTies, leaders },
          columns,
        );
      }
      case 'window': {
        const bound = (edge: FrameBound): FrameBound =>
          edge.kind === 'value' ? { ...edge, from: at(edge.from), to: at(edge.to) } : edge;
        const calls = plan.calls.map((call, i) => ({
          ...call,
          column: columnAt(columns.length + i, call.column.name, call.column.type),
          args: call.args.map(at),
          filter: call.filter && at(call.filter),
          frame: { ...call.frame, start: bound(call.frame.start), end: bound(call.frame.end) },
        }));
        const operation = { partition: positions(plan.partition), order: keyParts(plan.order, columns), calls };
        return changing({ kind: 'window', ...operation }, [...columns, ...plan.calls.map(({ column }) => column)]);
      }
      case 'session': {
        const { gap, frontier } = plan;
        const [first, last] = positions([plan.first, plan.last]);
        const limits = frontier && [{ port: 0, column: columns.length + 1, horizon: { frontier } }];
        return changing(
          { kind: 'session', partition: positions(plan.partition), first, last, gap },
          [...columns, ...plan.columns],
          limits,
        );
      }
      case 'numbering': {
        const operation = {
          partition: positions(plan.partition),
          order: keyParts(plan.order, columns),
          block: plan.block,
        };
        return changing(
          { kind: 'numbering', ...operation },
          [...columns, ...plan.columns],
          limit(plan.order[0].column, { frontier: plan.frontier }),
        );
      }
      case 'sweep':
        return changing({ kind: 'sweep', mode: plan.mode }, columns, limit(plan.column, plan.horizon));
    }
  }

  #read(scan: Scan, access?: Access): Stream {
    const { relation, positions, columns, ignoresExpiry } = scan;
    return this.#add({ kind: 'read', relation, positions, access, ignoresExpiry }, [], columns, this.#isFinal(scan));
  }

  /** The rows of `plan` in `order` with no sort, if a key or a Top-N gives them so. */
  #inOrder(plan: Plan, order: readonly SortKey[], conditions: readonly Expr[] = []): Stream | undefined {
    if (plan.kind === 'scan') {
      const access = this.#lowering.once?.(plan, conditions, order);
      return access && this.#read(plan, access);
    }
    if (plan.kind === 'topN' && plan.order.length === order.length) {
      const same = (key: SortKey, i: number): boolean =>
        key.column.id === order[i].column.id &&
        key.descending === order[i].descending &&
        key.nullsFirst === order[i].nullsFirst;
      return plan.partition.length === 0 && plan.order.every(same) ? this.stream(plan) : undefined;
    }
    if (plan.kind !== 'filter' && plan.kind !== 'project') return undefined;
    const below = order.flatMap((key) => {
      const expr =
        plan.kind === 'filter' ? key.column : plan.assignments.find(({ column }) => column.id === key.column.id)?.expr;
      return expr?.kind === 'column' ? [{ ...key, column: expr }] : [];
    });
    if (below.length < order.length) return undefined;
    const input = this.#inOrder(plan.input, below, plan.kind === 'filter' ? plan.conditions : []);
    return input && this.#unary(plan, input);
  }

  /** A query that runs once can stop as soon as it has its rows, if they come in the right order. */
  #limit({ input, partition, order, offset, limit, withTies }: TopN): Stream | undefined {
    if (!this.#lowering.once || partition.length > 0 || withTies) return undefined;
    const rows = order.length === 0 ? this.stream(input) : this.#inOrder(input, order);
    return rows && this.#add({ kind: 'limit', offset, limit }, [rows], rows.columns);
  }

  #join(plan: Join | PointJoin): Stream {
    const { type } = plan;
    const { point, frontier, mark, expiries }: Partial<Omit<Join, 'kind' | 'type'> & Omit<PointJoin, 'kind' | 'type'>> =
      plan;
    const [leftIds, rightIds] = [idsOf(outputs(plan.left)), idsOf(outputs(plan.right))];
    const comparisons = plan.conditions.flatMap((condition) => {
      const sides = isVolatile(condition) ? undefined : sidesOf(condition, leftIds, rightIds);
      if (!sides || condition.kind !== 'compare') return [];
      return [{ ...sides, condition, op: sides.mirrored ? MIRRORED[condition.op] : condition.op }];
    });
    const equalities = comparisons.filter(({ condition }) => isEquality(condition));
    const harmless = equalities.filter(({ condition }) => isHarmless(condition));
    const keyed = harmless.length > 0 && point !== 'asof' ? harmless : equalities;
    const rest = plan.conditions.filter((condition) => !keyed.some((key) => key.condition === condition));
    const beyond = comparisons.find(
      ({ condition, op }) => rest.length === 1 && condition === rest[0] && op !== '<>' && !isEquality(condition),
    );
    const threshold = point === 'asof' || (type !== 'inner' && type !== 'left' && !expiries) ? beyond : undefined;

    const operands = threshold ? [...keyed, threshold] : keyed;
    const [left, right] = (['left', 'right'] as const).map((side) => {
      const { plan: input, columns } = withColumns(
        plan[side],
        operands.map((operand) => bare(operand[side])),
      );
      const stream = this.stream(input);
      return { ...stream, operands: columns.map((column) => positionOf(column, stream.columns)) };
    });
    const keys = keyed.map(({ op }, i) => ({
      left: left.operands[i],
      right: right.operands[i],
      matchesNull: op === 'same',
    }));
    const both = [...left.columns, ...right.columns];
    const columns = type === 'inner' || type === 'left' ? both : [...left.columns, ...(mark ? [mark] : [])];
    const operation: Operation = threshold
      ? {
          kind: point === 'asof' ? point : 'threshold',
          type,
          keys,
          left: left.operands[keys.length],
          op: threshold.op as '<',
          right: right.operands[keys.length],
        }
      : {
          kind: 'join',
          type,
          keys,
          conditions: rest.map((condition) => positioned(condition, both)),
          atProcessTime: point && !this.#lowering.once,
        };
    const limits = frontier
      ? [{ port: 0, column: left.operands[keys.length], horizon: { frontier } }]
      : limitsOf(expiries ?? [], [left, right]);
    return this.select(this.#add({ ...operation, limits }, [left, right], columns, this.#isFinal(plan)), outputs(plan));
  }

  #recursive(plan: Recursive): Stream {
    const inputs = [this.#branch(plan.base)];
    const port = (outside: Plan): { port: number; columns: readonly ColumnRef[] } => {
      const stream = this.stream(outside);
      return { port: inputs.push(stream) - 1, columns: stream.columns };
    };
    const body = new Graph({ catalog: this.#lowering.catalog }, this.#ids, { id: plan.loop, port });
    body.select(body.stream(plan.step.plan), plan.step.columns, true);
    return this.#add(
      { kind: 'recursive', body: body.nodes, distinct: plan.distinct },
      inputs,
      plan.columns,
      this.#isFinal(plan),
    );
  }

  #branch({ plan, columns }: Branch): Stream {
    return this.select(this.stream(plan), columns);
  }

  #project(input: Stream, exprs: readonly Expr[], columns: readonly ColumnRef[]): Stream {
    const values = exprs.map((expr) => positioned(expr, input.columns));
    const isSame =
      values.length === input.columns.length && values.every((expr, i) => expr.kind === 'column' && expr.id === i);
    if (isSame && input.node === this.nodes.at(-1)) return { node: input.node, columns };
    return this.#add({ kind: 'project', exprs: values }, [input], columns);
  }

  #isFinal(plan: Plan): boolean {
    return this.#lowering.once !== undefined || isAppendOnly(plan, this.#lowering.catalog);
  }

  #add(
    operation: Operation & Pick<StreamNode, 'limits'>,
    inputs: readonly Stream[],
    columns: readonly ColumnRef[],
    appendOnly = inputs.every(({ node }) => node.appendOnly),
  ): Stream {
    if (this.#ids.count === MAX_OPERATORS)
      throw new SqlError(SqlState.statementTooComplex, 'the query needs too many operators');
    if ('calls' in operation && operation.calls.length > MAX_CALLS)
      throw new SqlError(
        SqlState.statementTooComplex,
        `a query can have at most ${MAX_CALLS} aggregates or window functions`,
      );
    const fields = columns.map(({ name, type }) => ({ name, type }));
    const node = {
      ...operation,
      id: this.#ids.count++,
      inputs: inputs.map(({ node }) => node.id),
      columns: fields,
      appendOnly,
    };
    this.nodes.push(node);
    return { node, columns };
  }
}
