import { once } from 'node:events';
import { beforeEach, expect, test, vi } from 'vitest';
import { checked } from '../../bench/kafka/contest.ts';
import { AGGREGATE } from '../../bench/kafka/queries.ts';
import { benchCommand } from '../../bench/options.ts';
import { RunFailure, takeTurns } from '../../bench/turns.ts';

const USAGE = { seconds: 1, cpuSeconds: 1, peakRssBytes: 1 };

beforeEach(() => {
  const log = vi.spyOn(console, 'error').mockImplementation(() => {});
  return () => log.mockRestore();
});

test('systems take turns, and one that fails or hangs drops out', async () => {
  const order = [];
  const contender = (system, work) => ({
    system,
    async measure(deadline) {
      order.push(system);
      await work(deadline);
      return USAGE;
    },
  });
  const outcomes = await takeTurns(
    'q',
    [
      contender('a', () => {}),
      contender('b', () => order.length > 4 && Promise.reject(new RunFailure('out of memory', ''))),
      contender('c', (deadline) => once(deadline, 'abort').then(() => Promise.reject(new Error('killed')))),
      contender('d', () => Promise.reject(new Error('broken'))),
    ],
    { runs: 3, timeoutSeconds: 0.05 },
  );
  expect(order.join('')).toBe('abcdaba');
  expect(outcomes.map(({ failure }) => failure)).toEqual([undefined, 'out of memory', 'timed out', 'failed']);
  expect(outcomes[0].runs).toHaveLength(3);
});

test('a run on Kafka counts only with the right answer', async () => {
  const giving = (row) => {
    const system = { name: row, run: async () => ({ usage: USAGE, changes: [[1, row]] }) };
    return checked(system, AGGREGATE, { address: 'unused', rows: 1 }, [[1, 'x']]);
  };
  const outcomes = await takeTurns('q', [giving('x'), giving('y')], { runs: 1, timeoutSeconds: 60 });
  expect(outcomes.map(({ failure }) => failure)).toEqual([undefined, 'wrong answer']);
});

const parse = (line) =>
  benchCommand()
    .exitOverride()
    .configureOutput({ writeErr() {} })
    .parse(line.split(' '), { from: 'user' })
    .opts();

test('options take lists and groups, and the last of two counts', () => {
  expect(parse('--events 5 --queries q2,kafka,q2 --only flink,freshet --workers 1,2 --events 7')).toMatchObject({
    events: 7,
    queries: ['q2', 'kafka-aggregate', 'kafka-join'],
    only: ['flink', 'freshet'],
    workers: [2, 1],
  });
});

test.each(['--only freshet,spark', '--queries q23', '--workers 1,0', '--workers 1,'])('%s is refused', (line) => {
  expect(() => parse(line)).toThrow('is invalid');
});
