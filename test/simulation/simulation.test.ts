import { expect, test } from 'vitest';
import { simulate, simulateAll } from './simulate.ts';

const QUICK_SEEDS = 8;

test(`${QUICK_SEEDS} runs of faults, crashes and takeovers agree with the model`, async () => {
  const { totals, failures } = await simulateAll(1, QUICK_SEEDS);
  expect(failures.join('\n\n')).toBe('');
  for (const name of [
    'commits',
    'checked reads',
    'sink commits',
    'crashes',
    'writers fenced',
    'store faults',
    'replacements',
    'promotions',
  ])
    expect(totals[name], name).toBeGreaterThan(0);
});

test('a seed gives the same run, whatever has run before it, and another seed gives another', async () => {
  const traces = [];
  for (const seed of [101, 102, 103, 103, 102, 101]) traces.push((await simulate(seed)).trace);
  expect(traces.slice(3)).toEqual(traces.slice(0, 3).reverse());
  expect(traces[0]).not.toEqual(traces[1]);
});
