import fc from 'fast-check';
import { expect, test } from 'vitest';
import { KeyIndex } from '../../executor/state/key-index.ts';
import { Packed } from '../../executor/state/packed.ts';
import { rowKeys } from '../../executor/state/row-keys.ts';
import { batchOf } from '../../types/batch.ts';
import { compareBytes, copyBytes } from '../../types/bytes.ts';
import { ascending, keyWriter } from '../../types/key.ts';
import { Types } from '../../types/type.ts';

const SEEDED = { seed: 1, numRuns: 500 };
/** Many of their words are NaNs, quiet and signalling, when taken for doubles. */
const bytes = fc
  .array(fc.constantFrom(0, 1, 0x7f, 0x80, 0xf0, 0xf7, 0xff), { maxLength: 300, size: 'max' })
  .map((values) => Buffer.from(values));

test('a copy has every bit of its source, and touches nothing beside it', () => {
  fc.assert(
    fc.property(bytes, fc.nat(300), (source, skipped) => {
      const start = Math.min(skipped, source.length);
      const target = Buffer.alloc(source.length - start + 6, 9);
      copyBytes(source, start, source.length, target, 3);
      expect(target).toEqual(Buffer.of(9, 9, 9, ...source.subarray(start), 9, 9, 9));
    }),
    SEEDED,
  );
});

test('bytes compare as the runtime compares them', () => {
  fc.assert(
    fc.property(bytes, bytes, bytes, (shared, ...rests) => {
      const [a, b] = rests.map((rest) => Buffer.concat([shared, rest]));
      expect(Math.sign(compareBytes(a, 0, a.length, b, 0, b.length))).toBe(Buffer.compare(a, b));
    }),
    SEEDED,
  );
});

test('rows get the same slots whether or not their repeats are found first', () => {
  const types = [Types.int8, Types.float8, Types.text];
  // The values of each column differ only where the quick hash does not look.
  const row = fc.tuple(
    fc.constantFrom(null, 0, 2 ** 32, 2n ** 60n, 2n ** 61n),
    fc.constantFrom(null, 0, -0, 0.25, 0.5, Number.NaN),
    fc.constantFrom(null, '', 'a', 'xbcdefghijklm', 'ybcdefghijklm'),
  );
  const batches = fc.array(fc.array(row, { maxLength: 200, size: 'max' }), { maxLength: 4 });
  let spared = 0;
  fc.assert(
    fc.property(batches, fc.subarray([0, 1, 2]), (inputs, positions) => {
      const [keys, plain] = [rowKeys(types, positions), new Packed(keyWriter(types, ascending(positions)))];
      const [index, plainIndex] = [new KeyIndex(), new KeyIndex()];
      for (const batch of inputs.map((rows) => batchOf(types, rows))) {
        keys.fill(batch);
        expect(keys.byRow(index.slots(keys.packed))).toEqual(plainIndex.slots(plain.fill(batch)));
        spared += batch.length - keys.packed.length;
      }
    }),
    SEEDED,
  );
  expect(spared).toBeGreaterThan(0);
});
