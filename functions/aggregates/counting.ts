/** The aggregates that come down to counting rows: count itself, and the boolean and bitwise ones. */

import { NULL, PLAIN, type ValueColumn } from '../../types/column.ts';
import { narrow } from '../../types/datum.ts';
import { SCALARS } from '../../types/type.ts';
import type { Accumulator, AggregateFunction } from '../definition.ts';
import { accumulating, accumulator, Counters } from './slots.ts';

function countRows(): Accumulator {
  const rows = new Counters();
  return accumulator([rows], {
    update(slots, _args, weights, length) {
      const { counts } = rows;
      for (let i = 0; i < length; i++) counts[slots[i]] += weights[i];
    },
    result: (slot) => rows.counts[slot],
  });
}

function countValues(): Accumulator {
  const values = new Counters();
  return accumulator([values], {
    update(slots, [{ tags }], weights, length) {
      const { counts } = values;
      for (let i = 0; i < length; i++) if (weights[i] !== 0 && tags[i] !== NULL) counts[slots[i]] += weights[i];
    },
    result: (slot) => values.counts[slot],
  });
}

/** One bit of the result, given in how many of the rows that bit is set. */
type BitRule = (ones: number, rows: number) => boolean;

const all: BitRule = (ones, rows) => ones === rows;
const some: BitRule = (ones) => ones > 0;
const odd: BitRule = (ones) => ones % 2 !== 0;

/** A slot counts the ones at each of `width` bits, lowest first, and then its rows. A boolean has one bit. */
function countBits(width: number, rule: BitRule): Accumulator {
  const bits = new Counters(width + 1);
  const mask = width < 32 ? (1 << width) - 1 : -1;

  function addWord(word: number, start: number, weight: number): void {
    for (let rest = word; rest !== 0; rest &= rest - 1) bits.counts[start + 31 - Math.clz32(rest & -rest)] += weight;
  }

  return accumulator([bits], {
    update(slots, args, weights, length) {
      const { tags, numbers, boxes } = args[0] as ValueColumn;
      for (let i = 0; i < length; i++) {
        if (tags[i] === NULL) continue;
        const start = slots[i] * (width + 1);
        const box = tags[i] === PLAIN ? undefined : (boxes[i] as bigint);
        bits.counts[start + width] += weights[i];
        addWord((box ? Number(BigInt.asIntN(32, box)) : numbers[i]) & mask, start, weights[i]);
        if (width > 32) addWord(box ? Number(box >> 32n) : Math.floor(numbers[i] / 2 ** 32), start + 32, weights[i]);
      }
    },
    result(slot) {
      const start = slot * (width + 1);
      const rows = bits.counts[start + width];
      if (rows === 0) return null;
      if (width === 1) return rule(bits.counts[start], rows);
      let value = 0n;
      for (let bit = 0; bit < width; bit++) if (rule(bits.counts[start + bit], rows)) value |= 1n << BigInt(bit);
      return narrow(BigInt.asIntN(width, value));
    },
  });
}

export const countingAggregates: readonly AggregateFunction[] = [
  accumulating('count', [], 'int8', countRows),
  accumulating('count', ['any'], 'int8', countValues),
  ...Object.entries({ bool_and: all, every: all, bool_or: some }).map(([name, rule]) =>
    accumulating(name, ['bool'], 'bool', () => countBits(1, rule)),
  ),
  ...Object.entries({ bit_and: all, bit_or: some, bit_xor: odd }).flatMap(([name, rule]) =>
    (['int2', 'int4', 'int8'] as const).map((kind) =>
      accumulating(name, [kind], kind, () => countBits(8 * SCALARS[kind].size, rule)),
    ),
  ),
];
