import fc from 'fast-check';
import { expect, test } from 'vitest';
import { families, idOf } from '../../../functions/registry.ts';
import { Types } from '../../../types/type.ts';

const twins = families.flatMap(({ functions }) => functions).filter((fn) => fn.onBytes);

const short = fc.string({ unit: fc.constantFrom(...'ab/@AZ[`z{é€😀'), maxLength: 3 });
const long = fc
  .array(
    fc.oneof(
      short,
      fc.nat(300).map((count) => 'a'.repeat(count)),
    ),
    { maxLength: 8 },
  )
  .map((parts) => parts.join(''));
const integer = fc.oneof(fc.integer({ min: -6, max: 9 }), fc.constantFrom(-(2 ** 31), 2 ** 31 - 1, 300));

function outcome(call) {
  try {
    const result = call();
    return result?.bytes ? result.bytes.toString('utf8', result.start, result.end) : result;
  } catch (error) {
    return { code: error.code, message: error.message };
  }
}

/** Among other bytes, which a function must not take for its own. */
function amid(text: string) {
  return [Buffer.from(`a/${text}/ab`), 2, 2 + Buffer.byteLength(text)];
}

test.each(twins.map((fn) => [idOf(fn), fn]))('%s gives the same on bytes as on strings', (_, fn) => {
  const onStrings = fn.bind({ args: fn.params.map((param) => Types[param]), result: Types[fn.returns] });
  const onBytes = fn.onBytes();
  const args = fc.tuple(...fn.params.map((param, i) => (param !== 'text' ? integer : i === 0 ? long : short)));
  fc.assert(
    fc.property(args, (values) => {
      const spread = values.flatMap((value) => (typeof value === 'string' ? amid(value) : value));
      expect(outcome(() => onBytes(...spread))).toEqual(outcome(() => onStrings(...values)));
    }),
    { seed: 1, numRuns: 1000 },
  );
});
