import { expect, test } from 'vitest';
import { agreedRowCount } from '../../bench/check.ts';
import { QUERIES } from '../../bench/nexmark/queries.ts';
import { percentileOf, ResultTable } from '../../bench/report.ts';
import { summary } from '../../bench/summary.ts';

const answer = (system, text) => ({
  system,
  changes: (text.match(/\S+/g) ?? []).map((change) => [change[0] === '+' ? 1 : -1, change.slice(1)]),
});
const compare = (left, right) => agreedRowCount(answer('A', left), answer('B', right));

test('the check folds a changelog, in any order', () => {
  expect(compare('+x +y +y', '+y +z +y -z +x')).toBe(3);
});

test.each([
  ['a different value', '+1.5', '+1', '1 in A, 0 in B: 1.5'],
  ['a missing row', '+x', '+x +y', '0 in A, 1 in B: y'],
  ['a repeated row', '+x +x', '+x', '2 in A, 1 in B: x'],
  ['the retraction of a row that was never there', '+x', '+x -y', '0 in A, -1 in B: y'],
  ['two empty tables', '', '+x -x', 'both tables are empty'],
])('the check fails on %s', (_, left, right, message) => {
  expect(() => compare(left, right)).toThrow(message);
});

const timed = (system, gibibytes, ...times) => ({
  system,
  runs: times.map((seconds) => ({ seconds, cpuSeconds: 2 * seconds, peakRssBytes: gibibytes * 2 ** 30 })),
});
const failed = (system, failure) => ({ ...timed(system, 1, 1), failure });
const result = (number, ...outcomes) => ({ query: QUERIES[number], rows: 8000, outcomes });
const RESULTS = [
  result(0, timed('A', 1, 10, 1, 2), timed('B', 8, 4, 4, 3), timed('C', 1, 1)),
  result(2, timed('A', 1, 1, 3), timed('B', 2, 16, 16), failed('C', 'out of memory')),
  result(14, failed('A', 'timed out'), timed('B', 1, 8), timed('C', 1, 8)),
];

test('the table gives medians, speed-ups and failures', () => {
  const table = new ResultTable([QUERIES[0], QUERIES[2], QUERIES[14]], ['A', 'B', 'C']);
  expect([table.header(), ...RESULTS.map((each) => table.rows(each))].join('\n').split('\n')).toEqual([
    '| Query           | System |           Rows/s |   CPU s | Peak RSS MiB | Speed-up |',
    '| --------------- | ------ | ---------------: | ------: | -----------: | -------: |',
    '| q0 pass through | A      |            4,000 |     4.0 |        1,024 |          |',
    '|                 | B      |            2,000 |     8.0 |        8,192 |     2.00 |',
    '|                 | C      |            8,000 |     2.0 |        1,024 |     0.50 |',
    '| q2 selection    | A      |            4,000 |     4.0 |        1,024 |          |',
    '|                 | B      |              500 |    32.0 |        2,048 |     8.00 |',
    '|                 | C      |    out of memory |         |              |          |',
    '| q14 calculation | A      |        timed out |         |              |          |',
    '|                 | B      |            1,000 |    16.0 |        1,024 |          |',
    '|                 | C      |            1,000 |    16.0 |        1,024 |          |',
  ]);
});

test('the summary keeps groups apart, and names what it leaves out', () => {
  const [, table, ...notes] = summary({ Many: RESULTS, None: [], One: [RESULTS[1]] }).split('\n\n');
  expect(table.split('\n')).toEqual([
    '| Queries | Rival | Counted | Speed-up, mean |     Least | Memory, mean |     Worst |',
    '| ------- | ----- | ------: | -------------: | --------: | -----------: | --------: |',
    '| Many    | B     |  2 of 3 |           4.00 | 2.00 (q0) |         0.25 | 0.50 (q2) |',
    '| Many    | C     |  1 of 3 |           0.50 | 0.50 (q0) |         1.00 | 1.00 (q0) |',
    '| One     | B     |  1 of 1 |           8.00 | 8.00 (q2) |         0.50 | 0.50 (q2) |',
    '| One     | C     |  0 of 1 |                |           |              |           |',
  ]);
  expect(notes).toEqual([
    'Left out of Many against B: q14 (A: timed out).',
    'Left out of Many against C: q2 (out of memory), q14 (A: timed out).',
    'Left out of One against C: q2 (out of memory).',
  ]);
});

test('one system has no summary', () => {
  expect(summary({ Alone: [result(0, timed('A', 1, 1))] })).toBe('');
});

test('a percentile is one of the values', () => {
  const values = Array.from({ length: 1000 }, (_, index) => 1000 - index);
  expect([50, 99, 99.9, 100].map((percent) => percentileOf(values, percent))).toEqual([500, 990, 999, 1000]);
});
