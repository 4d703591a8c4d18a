/**
 * The counters of sequences. They are outside transactions: a rollback gives no number back. A commit records the
 * counters that its transaction has moved, so no number that is in committed data is handed out again after a crash.
 */

import type { Sequence } from '../../catalog/definition.ts';
import { SqlError, SqlState } from '../../types/errors.ts';

/** Stored as JSON. */
export interface Counter {
  readonly value: string;
  /** Otherwise `value` is the next number, and not the last. */
  readonly isCalled: boolean;
}

export class Sequences {
  readonly #recorded: ReadonlyMap<number, Counter>;
  /** Those that this process has moved. */
  readonly #counters = new Map<number, { value: bigint; isCalled: boolean }>();

  constructor(recorded: ReadonlyMap<number, Counter>) {
    this.#recorded = recorded;
  }

  counter({ id, start }: Sequence): Counter {
    const counter = this.#counters.get(id);
    if (counter) return { value: String(counter.value), isCalled: counter.isCalled };
    return this.#recorded.get(id) ?? { value: start, isCalled: false };
  }

  restore({ id }: Sequence, { value, isCalled }: Counter): void {
    this.#counters.set(id, { value: BigInt(value), isCalled });
  }

  next(sequence: Sequence): bigint {
    const { id, name, increment, min, max, cycles } = sequence;
    const counter = this.#counters.get(id) ?? this.counter(sequence);
    let value = BigInt(counter.value) + (counter.isCalled ? BigInt(increment) : 0n);
    if (value > BigInt(max) || value < BigInt(min)) {
      const [which, limit, other] = value > BigInt(max) ? ['maximum', max, min] : ['minimum', min, max];
      if (!cycles)
        throw new SqlError(
          SqlState.sequenceLimitExceeded,
          `nextval: reached ${which} value of sequence "${name}" (${limit})`,
        );
      value = BigInt(other);
    }
    this.#counters.set(id, { value, isCalled: true });
    return value;
  }

  set({ id, name, min, max }: Sequence, value: bigint, isCalled: boolean): void {
    if (value < BigInt(min) || value > BigInt(max)) {
      throw new SqlError(
        SqlState.numericValueOutOfRange,
        `setval: value ${value} is out of bounds for sequence "${name}" (${min}..${max})`,
      );
    }
    this.#counters.set(id, { value, isCalled });
  }
}
