import { expect, test } from 'vitest';
import { Portion } from '../../engine/steps/portion.ts';

/** The shares taken of chunks whose whole would cost these times. */
async function sharesOf(costsMs, { isContended = () => true, hasMore = true, waitMs = 0 } = {}) {
  const [portion, shares] = [new Portion(), []];
  let now = 0;
  for (const [i, costMs] of costsMs.entries()) {
    await portion.take(
      isContended(i),
      () => now,
      async (share) => {
        shares.push(share);
        now += waitMs + share * costMs;
        return hasMore;
      },
    );
  }
  return shares;
}

test('a slow reader takes less at once, and works its way back when it has become quick', async () => {
  expect(await sharesOf([1000, 1000, 1000, 10, 10, 10, 10, 10])).toEqual([
    1,
    1 / 16,
    1 / 16,
    1 / 16,
    1 / 8,
    1 / 4,
    1 / 2,
    1,
  ]);
});

test('without commits it takes whole chunks, and is ready for the first that comes', async () => {
  expect(await sharesOf([1000, 1000, 1000], { isContended: (i) => i === 2 })).toEqual([1, 1, 1 / 16]);
});

test('being quick with the little that there was proves nothing', async () => {
  expect(await sharesOf([1000, 1, 1, 1], { hasMore: false })).toEqual([1, 1 / 16, 1 / 16, 1 / 16]);
});

test('a reader that only waits for a network goes back to whole chunks', async () => {
  expect(await sharesOf([5, 5, 5, 5, 5], { waitMs: 120 })).toEqual([1, 1 / 2, 1, 1, 1]);
});
