/**
 * Turns an expression into JavaScript statements that compute it for one row. NULL travels as a flag beside the
 * value, so that numbers stay unboxed, and text stays bytes until something needs a string.
 */

import { bindCast, castIsFree } from '../../functions/casts.ts';
import type { CallContext } from '../../functions/definition.ts';
import { type ColumnRef, type Comparison, type Constant, type Expr, functionOf } from '../../planner/expr.ts';
import { compareBytes } from '../../types/bytes.ts';
import { codecOf } from '../../types/codecs.ts';
import { joinSource, js, Program, type Source } from '../../types/codegen.ts';
import { NULL, PLAIN } from '../../types/column.ts';
import { SqlError } from '../../types/errors.ts';
import { hasIntegerKey, hasTextKey } from '../../types/key.ts';
import { layoutOf, type SqlType } from '../../types/type.ts';
import { identityOf, quantifier } from './runtime.ts';

export interface Operand {
  readonly isNull: Source;
  /** Meaningless if it is NULL. */
  readonly value: Source;
  /** For text that is at hand as UTF-8: a buffer, a start and an end, as three arguments. */
  readonly bytes?: Source;
}

const OPERATORS: Readonly<Record<Comparison, Source>> = {
  '=': js`===`,
  same: js`===`,
  '<>': js`!==`,
  '<': js`<`,
  '<=': js`<=`,
  '>': js`>`,
  '>=': js`>=`,
};

/** The types whose values always fit a double. */
const NEVER_BOXED = new Set(['int2', 'int4', 'float4', 'float8', 'date', 'time', 'enum']);

/** The code that it emits expects `columns` and `row` to be in scope. */
export class Emitter {
  readonly program = new Program();
  readonly #context: CallContext;
  readonly #inputs = new Map<number, Source>();
  readonly #memos: Source[] = [];
  #lines: Source[] = [];

  constructor(context: CallContext) {
    this.#context = context;
  }

  /** Goes before the loop over the rows. */
  prologue(): Source[] {
    return [...this.#inputs.values(), ...this.#memos];
  }

  line(line: Source): void {
    this.#lines.push(line);
  }

  /** The statements so far. */
  take(): Source[] {
    return this.#lines.splice(0);
  }

  emit(expr: Expr): Operand {
    switch (expr.kind) {
      case 'column':
        return this.#column(expr);
      case 'constant':
        return this.#constant(expr);
      case 'call': {
        const fn = functionOf(expr.fn);
        const implementation = fn.bind({
          args: expr.args.map((arg) => arg.type),
          result: expr.type,
          context: this.#context,
        });
        const varying = expr.args.filter(({ kind }) => kind !== 'constant');
        // Making a string is dear, and the rows of a stream often have the time or the id of the one before.
        const isWorthMemo = layoutOf(expr.type) === 'text' && varying.length === 1 && hasIntegerKey(varying[0].type);
        const memoKey = isWorthMemo && fn.volatility !== 'volatile' && !fn.takesNulls ? varying[0] : undefined;
        return this.#call(implementation, expr.args, fn.takesNulls, memoKey);
      }
      case 'cast': {
        const [arg] = expr.args;
        if (castIsFree(arg.type, expr.type)) return this.emit(arg);
        return this.#call(bindCast(arg.type, expr.type, expr.explicit, this.#context), expr.args);
      }
      case 'compare':
        return this.#compare(expr.op, expr.args);
      case 'quantified':
        return this.#call(quantifier(expr, this.#context), expr.args, true);
      case 'identity':
        return this.#call(identityOf(expr.args[0].type), expr.args);
      case 'not': {
        const { isNull, value } = this.emit(expr.args[0]);
        return { isNull, value: js`(!${value})` };
      }
      case 'isNull':
        return { isNull: js`false`, value: this.emit(expr.args[0]).isNull };
      case 'and':
      case 'or':
        return this.#logic(expr.args, expr.kind === 'or' ? js`true` : js`false`);
      case 'case':
      case 'coalesce':
        return this.#choice(expr);
      case 'greatest':
      case 'least':
        return this.#extreme(expr.args, expr.kind === 'greatest' ? '>' : '<');
      case 'raise':
        this.line(js`throw ${this.program.bind(new SqlError(expr.code, expr.message))};`);
        return { isNull: js`true`, value: js`null` };
      case 'parameter':
      case 'subquery':
        throw new Error(`the planner has left a ${expr.kind} in an expression`);
    }
  }

  #column({ id, type }: ColumnRef): Operand {
    const layout = layoutOf(type);
    const isNull = js`(tags${id}[row] === ${NULL})`;
    const fields =
      layout === 'text'
        ? js`bytes: bytes${id}, starts: starts${id}, ends: ends${id}`
        : js`numbers: numbers${id}, boxes: boxes${id}`;
    const input = js`const { tags: tags${id}, ${fields} } = columns[${id}];`;
    this.#inputs.set(id, layout === 'text' ? js`${input} let text${id}, textRow${id} = -1;` : input);
    if (layout === 'text') {
      const range = js`starts${id}[row], ends${id}[row]`;
      // A row's string is made once, however many functions take it.
      const made = js`(textRow${id} = row, text${id} = bytes${id}.toString('utf8', ${range}))`;
      return { isNull, value: js`(textRow${id} === row ? text${id} : ${made})`, bytes: js`bytes${id}, ${range}` };
    }
    const number = js`numbers${id}[row]`;
    if (layout === 'boolean') return { isNull, value: js`(${number} !== 0)` };
    return {
      isNull,
      value: NEVER_BOXED.has(type.kind) ? number : js`(tags${id}[row] === ${PLAIN} ? ${number} : boxes${id}[row])`,
    };
  }

  #constant({ value }: Constant): Operand {
    if (value === null) return { isNull: js`true`, value: js`null` };
    const utf8 = typeof value === 'string' ? Buffer.from(value) : undefined;
    return {
      isNull: js`false`,
      value: this.program.bind(value),
      bytes: utf8 && js`${this.program.bind(utf8)}, 0, ${utf8.length}`,
    };
  }

  /** Declares a result that is NULL until it is set. */
  #result(type?: SqlType): Operand {
    const [isNull, value] = [this.program.fresh(), this.program.fresh()];
    this.line(js`let ${isNull} = true, ${value} = ${type && layoutOf(type) === 'boolean' ? js`false` : js`0`};`);
    return { isNull, value };
  }

  /** With `memoKey`, which is one of `args`, the call is not made again while that keeps its value. */
  #call(implementation: unknown, args: readonly Expr[], takesNulls = false, memoKey?: Expr): Operand {
    const operands = args.map((arg) => this.emit(arg));
    const result = this.#result();
    const values = operands.map(({ isNull, value }) => (takesNulls ? js`${isNull} ? null : ${value}` : value));
    const anyNull =
      takesNulls || args.length === 0
        ? js`false`
        : joinSource(
            operands.map(({ isNull }) => isNull),
            js` || `,
          );
    const call = js`${this.program.bind(implementation)}(${joinSource(values, js`, `)})`;
    this.line(js`if (!(${anyNull})) {
      ${memoKey ? this.#remembered(call, values[args.indexOf(memoKey)]) : js`const value = ${call};`}
      if (value !== null) { ${result.isNull} = false; ${result.value} = value; }
    }`);
    return result;
  }

  /** Declares `value`. */
  #remembered(call: Source, key: Source): Source {
    const [lastKey, lastValue] = [this.program.fresh(), this.program.fresh()];
    this.#memos.push(js`let ${lastKey} = NaN, ${lastValue} = null;`);
    return js`if (${key} !== ${lastKey}) { ${lastValue} = ${call}; ${lastKey} = ${key}; }
      const value = ${lastValue};`;
  }

  /** For operands that are not NULL. */
  #test(op: Comparison, left: Operand, right: Operand, type: SqlType): Source {
    const operator = OPERATORS[op];
    if (hasIntegerKey(type) || type.kind === 'bool') return js`${left.value} ${operator} ${right.value}`;
    if (hasTextKey(type) && left.bytes && right.bytes) {
      return js`${this.program.bind(compareBytes)}(${left.bytes}, ${right.bytes}) ${operator} 0`;
    }
    return js`${this.program.bind(codecOf(type))}.compare(${left.value}, ${right.value}) ${operator} 0`;
  }

  #compare(op: Comparison, args: readonly Expr[]): Operand {
    const [left, right] = args.map((arg) => this.emit(arg));
    const [isNull, value] = [this.program.fresh(), this.program.fresh()];
    const ifNull = op === 'same' ? js`${left.isNull} && ${right.isNull}` : js`false`;
    this.line(js`const ${isNull} = ${left.isNull} || ${right.isNull};
      const ${value} = ${isNull} ? ${ifNull} : ${this.#test(op, left, right, args[0].type)};`);
    return { isNull: op === 'same' ? js`false` : isNull, value };
  }

  /** `decisive` is the value that settles the result: true for OR, and false for AND. */
  #logic(args: readonly Expr[], decisive: Source): Operand {
    const [isNull, value, done] = [this.program.fresh(), this.program.fresh(), this.program.fresh()];
    this.line(js`let ${isNull} = false, ${value} = !${decisive}; ${done}: {`);
    for (const arg of args) {
      const operand = this.emit(arg);
      this.line(js`if (${operand.isNull}) ${isNull} = true;
        else if (${operand.value} === ${decisive}) { ${isNull} = false; ${value} = ${decisive}; break ${done}; }`);
    }
    this.line(js`}`);
    return { isNull, value };
  }

  #choice({ kind, args, type }: Expr): Operand {
    const result = this.#result(type);
    const done = this.program.fresh();
    const take = (arg: Expr): void => {
      const { isNull, value } = this.emit(arg);
      this.line(js`if (!${isNull}) { ${result.isNull} = false; ${result.value} = ${value}; break ${done}; }`);
    };
    this.line(js`${done}: {`);
    for (let i = 0; i < args.length; i++) {
      if (kind === 'coalesce' || i === args.length - 1) {
        take(args[i]);
        continue;
      }
      const when = this.emit(args[i]);
      this.line(js`if (!${when.isNull} && ${when.value}) {`);
      take(args[++i]);
      this.line(js`break ${done}; }`);
    }
    this.line(js`}`);
    return result;
  }

  #extreme(args: readonly Expr[], beats: Comparison): Operand {
    const result = this.#result(args[0].type);
    for (const arg of args) {
      const next = this.emit(arg);
      this.line(js`if (!${next.isNull} && (${result.isNull} || ${this.#test(beats, next, result, arg.type)})) {
        ${result.isNull} = false; ${result.value} = ${next.value};
      }`);
    }
    return result;
  }
}
