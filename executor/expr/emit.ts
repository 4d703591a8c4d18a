/**
 * Turns an expression into JavaScript statements that compute it for one row. NULL travels as a flag beside the
 * value, so that numbers stay unboxed, and text stays bytes until something needs a string.
 */

import { bindCast, castIsFree } from '../../functions/casts.ts';
import type { CallContext, ScalarFunction } from '../../functions/definition.ts';
import { type ColumnRef, type Comparison, type Constant, type Expr, functionOf } from '../../planner/expr.ts';
import { fingerprint } from '../../planner/fingerprint.ts';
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

interface Calling {
  readonly takesNulls?: boolean;
  /** One of the values. The call is not made again while that stays the same. */
  readonly memoKey?: Source;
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

const TIMES = new Set(['date', 'timestamp', 'timestamptz']);

/** For a result that is a `Utf8`. */
function utf8Operand({ isNull, value }: Operand): Operand {
  const range = js`${value}.start, ${value}.end`;
  return { isNull, value: js`${value}.bytes.toString('utf8', ${range})`, bytes: js`${value}.bytes, ${range}` };
}

/**
 * The rows of a stream often have the time or the id of the one before. A call that depends on nothing else is worth
 * remembering if it is dear: if it works on a time, or makes a string.
 */
function isWorthMemo({ args, type }: Expr, position: number): boolean {
  const key = args[position].type;
  const isOnlyVariable = args.every(({ kind }, i) => (kind === 'constant') !== (i === position));
  return isOnlyVariable && hasIntegerKey(key) && (layoutOf(type) === 'text' || TIMES.has(key.kind));
}

/** The code that it emits expects `columns` and `row` to be in scope. */
export class Emitter {
  readonly program = new Program();
  readonly #context: CallContext;
  readonly #inputs = new Map<number, Source>();
  readonly #memos: Source[] = [];
  /** The results that the next statement can use, by what was computed. */
  readonly #known = new Map<string, Operand>();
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
      case 'call':
        return this.#function(expr);
      case 'cast': {
        const [arg] = expr.args;
        const operand = this.emit(arg);
        if (castIsFree(arg.type, expr.type)) return operand;
        return this.#once(expr, [operand], () =>
          this.#call(bindCast(arg.type, expr.type, expr.explicit, this.#context), [operand]),
        );
      }
      case 'compare':
        return this.#compare(expr.op, expr.args);
      case 'quantified':
        return this.#call(quantifier(expr, this.#context), this.#operands(expr), { takesNulls: true });
      case 'identity':
        return this.#call(identityOf(expr.args[0].type), this.#operands(expr));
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

  #operands({ args }: Expr): Operand[] {
    return args.map((arg) => this.emit(arg));
  }

  #function(expr: Extract<Expr, { kind: 'call' }>): Operand {
    const fn = functionOf(expr.fn) as ScalarFunction;
    const { takesNulls } = fn;
    const operands = this.#operands(expr);
    const types = expr.args.map(({ type }) => type);
    const bind = (): unknown => fn.bind({ args: types, result: expr.type, context: this.#context });
    if (fn.volatility === 'volatile') return this.#call(bind(), operands, { takesNulls });
    return this.#once(expr, operands, () => {
      const given = operands.map(({ value, bytes }, i) => (layoutOf(types[i]) === 'text' ? bytes : value));
      if (fn.onBytes && given.every((arg) => arg !== undefined)) {
        const result = this.#call(
          fn.onBytes(),
          operands.map(({ isNull }, i) => ({ isNull, value: given[i] })),
        );
        return layoutOf(expr.type) === 'text' ? utf8Operand(result) : result;
      }
      const memoKey = operands.find((_, i) => !takesNulls && isWorthMemo(expr, i))?.value;
      return this.#call(bind(), operands, { takesNulls, memoKey });
    });
  }

  /** A call or cast is made again only if the code may not have passed through one with the same operands. */
  #once(expr: Expr, operands: readonly Operand[], emit: () => Operand): Operand {
    const args = expr.args.map((arg, i) => (arg.kind === 'constant' ? arg : [arg.type, operands[i]]));
    const key = fingerprint({ ...expr, args });
    const result = this.#known.get(key) ?? emit();
    this.#known.set(key, result);
    return result;
  }

  /** For code that may be skipped, or left midway. */
  #inBlock(emit: () => void): void {
    const { size } = this.#known;
    emit();
    if (this.#known.size > size) for (const key of [...this.#known.keys()].slice(size)) this.#known.delete(key);
  }

  #call(implementation: unknown, operands: readonly Operand[], { takesNulls, memoKey }: Calling = {}): Operand {
    const result = this.#result();
    const values = operands.map(({ isNull, value }) => (takesNulls ? js`${isNull} ? null : ${value}` : value));
    const anyNull =
      takesNulls || operands.length === 0
        ? js`false`
        : joinSource(
            operands.map(({ isNull }) => isNull),
            js` || `,
          );
    const call = js`${this.program.bind(implementation)}(${joinSource(values, js`, `)})`;
    this.line(js`if (!(${anyNull})) {
      ${memoKey ? this.#remembered(call, memoKey) : js`const value = ${call};`}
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
    this.#inBlock(() => {
      for (const arg of args) {
        const operand = this.emit(arg);
        this.line(js`if (${operand.isNull}) ${isNull} = true;
          else if (${operand.value} === ${decisive}) { ${isNull} = false; ${value} = ${decisive}; break ${done}; }`);
      }
    });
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
    this.#inBlock(() => {
      for (let i = 0; i < args.length; i++) {
        if (kind === 'coalesce' || i === args.length - 1) {
          take(args[i]);
          continue;
        }
        const when = this.emit(args[i]);
        this.line(js`if (!${when.isNull} && ${when.value}) {`);
        this.#inBlock(() => take(args[++i]));
        this.line(js`break ${done}; }`);
      }
    });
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
